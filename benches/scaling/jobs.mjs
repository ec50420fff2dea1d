// Each suite's work, on tables that are grown in memory. Generating ten times the files would take most of an hour.

import { rmSync } from 'node:fs';
import { dataPath, ensureTables } from '../datasets/index.mjs';
import { people } from '../suites/boundary.mjs';
import { SUITES } from '../suites/index.mjs';

export const GROWN = ['groupby', 'join', 'sales', 'tpch', 'files', 'boundary'];

const shifted = (column, step) => `(${column} + copy * ${Math.ceil(step)})::INTEGER AS ${column}`;
const renamed = (column) => `${column} || '-' || copy AS ${column}`;

/** What differs between a row's copies, so that the keys which grow with a suite's scale grow here too. */
function changesOf(table, scale) {
  const keys = { partkey: 2e5, suppkey: 1e4, custkey: 1.5e5, orderkey: 6e6 };
  const tpch = (prefix, ...names) => names.map((name) => shifted(`${prefix}_${name}`, keys[name] * scale));
  const medium = [shifted('id2', 2e4 * scale), renamed('id5')];
  const big = [...medium, shifted('id3', 2e7 * scale), renamed('id6')];
  return {
    g1: [`chr(97 + copy) || substr(id3, 2) AS id3`, shifted('id6', 1e5 * scale)],
    x: big,
    big,
    medium,
    sales: ['ts + copy * INTERVAL 1 MICROSECOND AS ts', shifted('customer', 1e5 * scale), 'account + copy AS account'],
    log: ['id + copy AS id', renamed('hash')],
    supplier: tpch('s', 'suppkey'),
    customer: tpch('c', 'custkey'),
    part: tpch('p', 'partkey'),
    partsupp: tpch('ps', 'partkey', 'suppkey'),
    orders: tpch('o', 'orderkey', 'custkey'),
    lineitem: tpch('l', 'orderkey', 'partkey', 'suppkey'),
  }[table];
}

/** A row's copies follow it, so that all keys are in play at once. TPC-H's follow the table, to stay in key order. */
function grown(ctx, suite, name, { scale, copies }) {
  const original = ctx.readParquetSync(dataPath(scale, `${name}.parquet`));
  const changes = changesOf(name, scale);
  if (!changes) return original;
  const numbers = ctx.table({ copy: Array.from({ length: copies }, (_, copy) => copy) });
  const select = (rows) => ctx.sql(`SELECT * EXCLUDE (copy) REPLACE (${changes}) FROM rows`, {}, { tables: { rows } });
  const [first, ...rest] =
    suite === 'tpch'
      ? numbers.toRows().map((copy) => select(original.derive('copy', '$copy', copy)))
      : [select(original.join(numbers, { how: 'cross' }))];
  const table = (rest.length > 0 ? first.concat(rest) : first).collectSync();
  original.dispose();
  return table;
}

function queryJobs(suite, scale, copies) {
  return SUITES[suite].queries({ scale }).map(({ name, tables, before, sql, after }) => ({
    name,
    tables,
    async run(ctx) {
      if (before) await ctx.execute(before);
      // TPC-H's q11 takes a share that shrinks as the data grows.
      const result = await ctx.sql(sql.replace(/0\.0\d{9}/, (share) => (share / copies).toFixed(12))).collect();
      if (after) await ctx.execute(after);
      result.dispose();
    },
  }));
}

function fileJobs(scale) {
  const both = (format, table) => {
    const path = dataPath(scale, `grown-${table}.${format.toLowerCase()}`);
    return [
      { name: `write${format}`, tables: [table], run: (ctx, tables) => ctx[`write${format}`](tables[table], path) },
      {
        name: `read${format}`,
        tables: [],
        run: async (ctx) => (await ctx[`read${format}`](path)).dispose(),
        finish: () => rmSync(path),
      },
    ];
  };
  return [...both('Csv', 'g1'), ...both('Parquet', 'log'), ...both('Json', 'log')];
}

function boundaryJobs(scale, copies) {
  const count = 1e6 * scale * copies;
  let rows;
  return [
    { name: 'toRows', tables: ['sales'], run: (_, { sales }) => sales.toRowsAsync(count) },
    {
      name: 'fromRows',
      tables: [],
      start: () => (rows = people(count)),
      run: async (ctx) => (await ctx.tableFromRowsAsync(rows)).dispose(),
    },
  ];
}

export function jobsOf(suite, scale, copies) {
  if (suite === 'files') return fileJobs(scale);
  return suite === 'boundary' ? boundaryJobs(scale, copies) : queryJobs(suite, scale, copies);
}

export async function tablesOf(suite, scale) {
  await ensureTables(SUITES[suite].needs ?? [], scale);
  return jobsOf(suite, scale, 1).flatMap((job) => job.tables);
}

/** Holds just the tables that `job` reads, to leave it room. All of TPC-H fits at once. */
export function prepare(ctx, tables, suite, job, size) {
  for (const name of suite === 'tpch' ? [] : Object.keys(tables).filter((held) => !job.tables.includes(held))) {
    ctx.executeSync(`DROP TABLE ${name}`);
    tables[name].dispose();
    delete tables[name];
  }
  for (const name of job.tables.filter((wanted) => !tables[wanted])) {
    tables[name] = grown(ctx, suite, name, size);
    ctx.registerTable(name, tables[name]);
  }
}
