// The command line.

import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

const USAGE = `npm run bench -- [FILTER...] [OPTION...]

A filter is a suite (groupby, join, sales, tpch, files, boundary, breadthSmall, breadthLarge, streams, vectors,
graphs, budgets, split, or huge, which runs only when named), or a suite with some of its queries: tpch/q1,q9.
The start of a name stands for all that begin so: breadth/op.join

  --engines LIST     any of pilaster, duckdb, polars; fluent or sql for one of Pilaster's APIs.
                     A peer that is left out shows its last saved time and answer
  --scale N          data size; 1 is full
  --runs N           timed runs of each query (5); the breadth suites set their own
  --no-check         skip checking Pilaster's answers
  --from FORMAT      load Pilaster's tables from csv, where there is one, or from parquet (csv)
  --explain          print Pilaster's plans, analysed
  --perf             record Pilaster's timed runs in perf.data, with any flags in PERF_FLAGS; name one suite
  --params SEED      check TPC-H against DuckDB with random substitution parameters
  --timeout SECONDS  give up on a query after this long (180)

PILASTER_BENCH_DATA names the data folder (benches/data). The run is written there as last-run.json and last-run.md,
and ratios.svg there charts each suite's last complete run.`;

const ENGINES = ['fluent', 'sql', 'duckdb', 'polars'];

export function fail(message) {
  console.error(`${message}\n\n${USAGE}`);
  process.exit(2);
}

export function readOptions() {
  const [text, flag] = [(value) => ({ type: 'string', default: value }), { type: 'boolean' }];
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      engines: { type: 'string' },
      params: { type: 'string' },
      runs: { type: 'string' },
      scale: text('1'),
      from: text('csv'),
      timeout: text('180'),
      'no-check': flag,
      explain: flag,
      perf: flag,
      help: flag,
    },
  });
  if (values.help) {
    console.log(USAGE);
    process.exit();
  }
  const positive = (name, value) => (Number(value) > 0 ? Number(value) : fail(`--${name} takes a positive number.`));
  const seed = values.params && positive('params', values.params);
  const engines = (values.engines ?? (seed ? 'sql,duckdb' : ENGINES.join()))
    .replace('pilaster', 'fluent,sql')
    .split(',');
  for (const engine of engines) if (!ENGINES.includes(engine)) fail(`There is no engine '${engine}'.`);
  if (!['csv', 'parquet'].includes(values.from)) fail('--from takes csv or parquet.');
  return {
    filters: seed && positionals.length === 0 ? ['tpch'] : positionals,
    engines,
    seed,
    scale: positive('scale', values.scale),
    runs: positive('runs', values.runs ?? (seed ? 1 : 5)),
    timeout: positive('timeout', values.timeout),
    from: values.from,
    check: !values['no-check'],
    explain: values.explain,
    perf: values.perf && resolve(process.env.INIT_CWD ?? '.', 'perf.data'),
    perfArguments: process.env.PERF_FLAGS?.split(' ') ?? [],
  };
}
