// One seeded table with a column of each kind, loaded into both Pilaster and DuckDB.

import { Context } from 'pilaster';
import { assertSameRows, rowsOf } from './compare.mjs';
import { Random } from './random.mjs';

const WORDS = ['', 'a', 'ab', 'é', 'zebra', 'https://example.org/a', 'https://example.org/b', 'https://example.org/ab'];

/** Each value column's SQL type, and how to make one value as text. */
const VALUES = {
  flag: ['BOOLEAN', (random) => random.chance(0.7)],
  tiny: ['TINYINT', (random) => random.int(-128, 127)],
  byte: ['UTINYINT', (random) => random.int(0, 255)],
  small: ['INTEGER', (random) => random.int(-5, 20)],
  wide: ['INTEGER', (random) => random.int(-(2 ** 31), 2 ** 31 - 1)],
  big: ['BIGINT', (random) => random.int(-1e6, 1e6) * 1_000_003],
  huge: ['UBIGINT', (random) => BigInt(random.int(0, 2 ** 31)) << 33n],
  single: ['FLOAT', (random) => random.int(-400, 400) / 8],
  real: ['DOUBLE', (random) => random.int(-1e5, 1e5) / 100],
  odd: ['DOUBLE', (random) => (random.chance(0.05) ? random.pick(['nan', 'inf', '-inf']) : random.int(-9, 9) / 2)],
  money: ['DECIMAL(12,2)', (random) => (random.int(-1e5, 1e5) / 100).toFixed(2)],
  vast: ['DECIMAL(30,4)', (random) => `${random.int(1, 1e9)}${random.int(1e8, 1e9)}.${random.int(1000, 9999)}`],
  word: ['VARCHAR', (random) => random.pick(WORDS)],
  label: ['VARCHAR', (random) => `${random.pick(WORDS)}${random.int(0, 5000)}`],
  dated: ['DATE', (random) => new Date(random.int(-400, 400) * 864e5).toISOString().slice(0, 10)],
  stamp: ['TIMESTAMP', (random) => new Date(random.int(0, 1e5) * 6e5).toISOString().slice(0, 19)],
};

/** Keys that make few groups, many, long runs, one large group among small ones, and gaps between group numbers. */
const KEYS = {
  id: ['INTEGER', (_, row) => row],
  few: ['INTEGER', (random) => random.int(0, 2)],
  many: ['INTEGER', (random, _, rows) => random.int(0, rows >> 2)],
  runs: ['INTEGER', (_, row) => Math.floor(row / 150) * 9],
  skewed: ['VARCHAR', (random) => (random.chance(0.8) ? null : `k${random.int(0, 30)}`)],
  sparse: ['BIGINT', (random) => random.int(0, 80) * 1e12],
};

export const VALUE_COLUMNS = Object.keys(VALUES);

/** Contexts that between them take every path: one block or many, one thread or several. */
export const SETUPS = [
  { rows: 0, options: {} },
  { rows: 1, options: {} },
  { rows: 700, options: { threads: 3, debug: { blockRows: 3 } } },
  { rows: 2500, options: { threads: 2, debug: { blockRows: 300, optimize: false } } },
  { rows: 1500, nulls: 0, options: { threads: 1 } },
];

export const describeSetup = ({ rows, options }) => `${rows} rows with ${JSON.stringify(options)}`;

/** Makes the table `t` in both engines. `agree(sql)` asserts that they give the same rows in the same order. */
export async function loadTypedTable(duck, { rows, nulls = 0.15, options }, seed) {
  const random = new Random(seed);
  const kinds = Object.entries({ ...KEYS, ...VALUES });
  const text = (name, make, row) => (name in VALUES && random.chance(nulls) ? null : make(random, row, rows));
  const columns = Object.fromEntries(
    kinds.map(([name, [, make]]) => [name, random.array(rows, (row) => text(name, make, row)?.toString() ?? null)]),
  );
  const casts = kinds.map(([name, [type]]) => `${name}::${type} AS ${name}`);
  const create = `CREATE OR REPLACE TABLE t AS SELECT ${casts} FROM raw`;
  const ctx = new Context(options);
  ctx.registerTable('raw', ctx.table(columns));
  await ctx.execute(create);
  await duck.load('raw', columns, Object.fromEntries(kinds.map(([name]) => [name, 'VARCHAR'])));
  await duck.run(create);

  /** `oracleSql` is for DuckDB, where it must be asked in other words. */
  async function agree(sql, oracleSql = sql) {
    const [actual, expected] = await Promise.all([ctx.sql(sql).collect(), duck.rows(oracleSql)]);
    assertSameRows(rowsOf(actual), expected, { ordered: true, message: `seed ${seed}: ${sql}` });
  }
  return { ctx, agree };
}

/** A select list in which every item has a name. */
export const named = (items) => items.map((item, index) => `${item} AS c${index}`).join(', ');
