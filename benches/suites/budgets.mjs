// Figures that must stay under a limit, with no peer. `measure` gives the figure, and throws on a wrong answer.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { dataPath, HUGE_COPIES } from '../datasets/index.mjs';
import { median } from '../harness/measure.mjs';
import { people } from './boundary.mjs';

function inFreshProcess(...args) {
  const script = fileURLToPath(new URL('../processes/peak-memory.mjs', import.meta.url));
  return JSON.parse(execFileSync(process.execPath, [script, ...args], { encoding: 'utf8' }));
}

function smallSql({ ctx }, timed) {
  const rows = people(1000);
  ctx.registerTable('people', ctx.tableFromRows(rows));
  const query = (low) =>
    ctx.sql('SELECT team, sum(score) AS total FROM people WHERE score > ? GROUP BY team', [low]).toRows();
  const total = query(0).reduce((sum, row) => sum + row.total, 0);
  assert(Math.abs(total - rows.reduce((sum, row) => sum + row.score, 0)) < 1e-4, 'wrong total');
  // Milliseconds for a thousand queries are microseconds for one.
  return timed(5, () => {
    for (let low = 0; low < 1000; low++) query(low / 2);
  }).then(median);
}

async function insertScaling({ ctx }, timed, scale) {
  const insert = async (fullCount) => {
    const count = Math.ceil(fullCount * scale);
    ctx.executeSync('CREATE OR REPLACE TABLE events (id INTEGER, kind VARCHAR, amount DOUBLE)');
    const [ms] = await timed(1, () => {
      for (let id = 0; id < count; id++)
        ctx.executeSync('INSERT INTO events VALUES (?, ?, ?)', [id, `kind${id % 7}`, id / 4]);
    });
    assert.equal(ctx.sql('SELECT id FROM events').sum('id'), (count * (count - 1)) / 2);
    return ms;
  };
  await insert(2000);
  const [few, many] = [await insert(10_000), await insert(100_000)];
  return { value: many / few, note: `${few.toFixed(0)} ms and ${many.toFixed(0)} ms` };
}

export const budgets = {
  title: 'Budgets',
  queries: ({ scale }) => [
    {
      name: 'smallSql',
      work: 'a SQL query with a parameter on 1,000 rows, rows out',
      unit: 'µs',
      limit: 150,
      measure: async (engine, timed) => ({ value: await smallSql(engine, timed) }),
    },
    {
      name: 'insertScaling',
      work: 'time of 100,000 single-row INSERTs over that of 10,000; 10 is linear',
      unit: 'x',
      limit: 13,
      measure: (engine, timed) => insertScaling(engine, timed, scale),
    },
    {
      name: 'readCsvMemory',
      work: 'peak resident memory of readCsv on G1',
      unit: 'MB',
      limit: 700,
      files: ['g1'],
      measure() {
        const { result, megabytes } = inFreshProcess('read', dataPath(scale, 'g1.csv'));
        assert.equal(result, Math.round(1e7 * scale));
        return { value: megabytes };
      },
    },
  ],
};

/** What DuckDB finds in `path` must be G1 ten times over, plus the last row, whose v1 is 2.5 and v3 above 50. */
async function oracle(scale) {
  const connection = await (await import('@duckdb/node-api')).DuckDBConnection.create();
  const rows = async (sql) => (await connection.runAndReadAll(sql)).getRowObjectsJS();
  const expected = await rows(`SELECT id1, (sum(v1) * ${HUGE_COPIES} + if(id1 = 'id001', 2.5, 0))::DOUBLE AS v1
    FROM '${dataPath(scale, 'g1.parquet')}' WHERE v3 > 50 GROUP BY id1 ORDER BY id1`);
  return {
    expected,
    totalsOf: (path) => rows(`SELECT id1, sum(v1) AS v1 FROM '${path}' WHERE v3 > 50 GROUP BY id1 ORDER BY id1`),
  };
}

function streamed(name, work, run) {
  return {
    name,
    work: `peak resident memory of ${work}, its last row widening a column`,
    unit: 'MB',
    limit: 500,
    files: ['huge'],
    measure: run,
  };
}

export const huge = {
  title: 'A 5 GB CSV',
  optIn: true,
  queries({ scale }) {
    const [input, output] = [dataPath(scale, 'huge.csv'), dataPath(scale, 'huge.parquet')];
    const run = async (timed, ...args) => {
      let outcome;
      const [ms] = await timed(1, () => (outcome = inFreshProcess(...args)));
      return { result: outcome.result, figure: { value: outcome.megabytes, note: `${(ms / 1000).toFixed(1)} s` } };
    };
    return [
      streamed('groupBy', 'a filtered group-by over the file', async (_, timed) => {
        const { result, figure } = await run(timed, 'group', input);
        assert.deepEqual(result, (await oracle(scale)).expected);
        return figure;
      }),
      streamed('toParquet', 'converting the file to Parquet', async (_, timed) => {
        const { figure } = await run(timed, 'convert', input, output);
        const { expected, totalsOf } = await oracle(scale);
        assert.deepEqual(await totalsOf(output), expected);
        rmSync(output);
        return figure;
      }),
    ];
  },
};
