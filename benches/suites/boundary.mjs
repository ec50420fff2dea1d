// The cost of crossing between JavaScript and the engine.

import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { Random } from '../../__test__/support/random.mjs';
import { answerOfObjects } from '../harness/answers.mjs';

/** Objects of two numbers and two strings, one repetitive and one not. */
export function people(count) {
  const random = new Random(1);
  return random.array(count, (id) => ({
    id,
    score: random.int(0, 100_000) / 100,
    team: `team${random.int(1, 20)}`,
    name: `user${random.int(0, 1e9)}`,
  }));
}

const toObjects = (run) => ({ run, answer: answerOfObjects });

function toRows(count) {
  const sql = 'FROM first_sales';
  return {
    name: 'toRows',
    tables: ['sales'],
    forms: {
      async pilaster({ tables }) {
        const table = await tables.sales.head(count).collect();
        return { fluent: toObjects(() => table.toRows()) };
      },
      async duckdb({ plain, coded }) {
        for (const connection of [plain, coded])
          await connection.run(`CREATE TABLE first_sales AS FROM sales LIMIT ${count}`);
        return {
          'JS values': toObjects(async () => (await plain.runAndReadAll(sql)).getRowObjectsJS()),
          'own values': { run: async () => (await plain.runAndReadAll(sql)).getRowObjects() },
          'enum, own values': { run: async () => (await coded.runAndReadAll(sql)).getRowObjects() },
        };
      },
      polars: ({ plain }) => ({ records: toObjects(() => plain.sales.head(count).toRecords()) }),
    },
  };
}

const CREATE_PEOPLE = 'CREATE OR REPLACE TABLE result (id INTEGER, score DOUBLE, team VARCHAR, name VARCHAR)';

async function appendRows(connection, rows) {
  await connection.run(CREATE_PEOPLE);
  const appender = await connection.createAppender('result');
  for (const { id, score, team, name } of rows) {
    appender.appendInteger(id);
    appender.appendDouble(score);
    appender.appendVarchar(team);
    appender.appendVarchar(name);
    appender.endRow();
  }
  appender.closeSync();
}

async function appendChunks(connection, rows, { DuckDBDataChunk, INTEGER, DOUBLE, VARCHAR }) {
  await connection.run(CREATE_PEOPLE);
  const appender = await connection.createAppender('result');
  for (let start = 0; start < rows.length; start += 2048) {
    const chunk = DuckDBDataChunk.create([INTEGER, DOUBLE, VARCHAR, VARCHAR]);
    chunk.setColumns(Object.values(transposed(rows.slice(start, start + 2048))));
    appender.appendDataChunk(chunk);
  }
  appender.closeSync();
}

const transposed = (rows) => Object.fromEntries(Object.keys(rows[0]).map((key) => [key, rows.map((row) => row[key])]));

function fromRows(count) {
  return {
    name: 'fromRows',
    forms: {
      pilaster(engine) {
        const rows = people(count);
        return { fluent: engine.form(() => engine.ctx.tableFromRows(rows), ['id']) };
      },
      duckdb(engine) {
        const rows = people(count);
        return {
          appender: engine.storing(engine.plain, () => appendRows(engine.plain, rows)),
          chunks: engine.storing(engine.plain, () => appendChunks(engine.plain, rows, engine.api)),
        };
      },
      polars(engine) {
        const rows = people(count);
        return {
          records: engine.form(() => engine.pl.readRecords(rows)),
          columns: engine.form(() => engine.pl.DataFrame(transposed(rows))),
        };
      },
    },
  };
}

/** A thousand queries, each with its own bound. The last one's rows are the answer. */
function small(name, awaited) {
  const repeated = (query) =>
    toObjects(async () => {
      let rows;
      for (let low = 999; low >= 0; low--) rows = awaited ? await query(low / 2) : query(low / 2);
      return rows;
    });
  return {
    name,
    forms: {
      pilaster({ ctx }) {
        const table = ctx.tableFromRows(people(1000));
        const query = (low) => table.filter('score > low', { low }).groupBy('team').agg({ total: 'sum(score)' });
        return { fluent: repeated(awaited ? (low) => query(low).toRowsAsync() : (low) => query(low).toRows()) };
      },
      async duckdb({ plain }) {
        await appendRows(plain, people(1000));
        const sql = 'SELECT team, sum(score) AS total FROM result WHERE score > $1::DOUBLE GROUP BY team';
        const unprepared = async (low) => (await plain.runAndReadAll(sql.replace('$1', low))).getRowObjectsJS();
        // DuckDB has no blocking call, so there it only gives the answer.
        if (!awaited) return { reference: { ...toObjects(() => unprepared(0)), untimed: true } };
        const statement = await plain.prepare(sql);
        const prepared = async (low) => {
          statement.bindDouble(1, low);
          return (await statement.runAndReadAll()).getRowObjectsJS();
        };
        return { prepared: repeated(prepared), text: repeated(unprepared) };
      },
      polars({ pl }) {
        const frame = pl.readRecords(people(1000));
        const query = (low) =>
          frame.lazy().filter(pl.col('score').gt(low)).groupBy('team', false).agg(pl.col('score').sum());
        return {
          lazy: repeated(
            awaited
              ? async (low) => (await query(low).collect()).toRecords()
              : (low) => query(low).collectSync().toRecords(),
          ),
        };
      },
    },
  };
}

function coldStart() {
  const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  const start = (engine) => ({
    run: () =>
      execFileSync(process.execPath, [path('../processes/cold-start.cjs'), engine, path('../../examples/orders.csv')]),
    answer: (output) => ({ rows: [[Number(output)]] }),
  });
  return {
    name: 'coldStart',
    forms: {
      pilaster: () => ({ fluent: start('pilaster') }),
      duckdb: () => ({ process: start('duckdb') }),
      polars: () => ({ process: start('polars') }),
    },
  };
}

function queries({ scale }) {
  const count = Math.round(1e6 * scale);
  return [toRows(count), fromRows(count), small('small1000Sync', false), small('small1000Async', true), coldStart()];
}

export const boundary = { title: 'Boundary', target: 5, stretch: 10, queries };
