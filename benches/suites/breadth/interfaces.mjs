// The same kinds of work through a SplitTable, and through the command line beside a Node script that calls DuckDB.

import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { answerOfObjects } from '../../harness/answers.mjs';
import { inputOf } from './formats.mjs';

const SPLIT_COLUMNS = ['id', 'qty', 'x', 'y', 'city', 'word'];
const TOTALS = { n: 'count()', total: 'sum(x)' };
const SPLIT = {
  filter: [
    'SELECT qty, count(*) AS n, sum(x) AS total FROM t WHERE y > 0 GROUP BY qty',
    (t) => t.filter('y > 0').groupBy('qty').aggAsync(TOTALS),
  ],
  city: ['SELECT city, count(*) AS n, sum(x) AS total FROM t GROUP BY city', (t) => t.groupBy('city').aggAsync(TOTALS)],
  word: ['SELECT word, count(*) AS n, sum(x) AS total FROM t GROUP BY word', (t) => t.groupBy('word').aggAsync(TOTALS)],
  top: ['SELECT id, x FROM t ORDER BY x DESC, id LIMIT 20', (t) => t.select('id', 'x').topAsync(20, ['-x', 'id'])],
};

const script = (relative) => fileURLToPath(new URL(relative, import.meta.url));

export function interfaces({ path }) {
  let loading;
  const split = ([name, [duckdbSql, run]]) => ({
    name: `split.${name}`,
    duckdbSql,
    forms: {
      async pilaster({ ctx, pilaster, form }) {
        const t = await (loading ??= new pilaster.SplitEngine().readParquet(path('t.parquet'), { columns: SPLIT_COLUMNS }));
        const answer = (table) => form().answer(ctx.fromArrow(table.toArrow()));
        return { fluent: { ...form(() => run(t)), answer } };
      },
    },
  });
  function command(name, file) {
    const sql = `SELECT city, sum(x) AS total FROM '${path(`in-${file}`)}' GROUP BY city`;
    const form = (...words) => ({
      run: () => execFileSync(process.execPath, [...words, sql]),
      answer: (output) => answerOfObjects(JSON.parse(output)),
      free() {},
    });
    return {
      name: `cli.${name}`,
      tables: [],
      inputs: inputOf(file),
      forms: {
        duckdb: () => ({ process: form(script('../../processes/duckdb-sql.cjs')) }),
        pilaster: () => ({ fluent: form(script('../../../dist/cli/main.js'), '--format', 'json') }),
      },
    };
  }
  return [...Object.entries(SPLIT).map(split), command('csv', 'mixed.csv'), command('parquet', 'mixed.parquet')];
}
