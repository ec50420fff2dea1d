// Random tables, loaded alike into Pilaster and DuckDB.
//
// A column's `kind` says what generated queries may do with it:
//   int     small integers          big      sparse 64-bit integers     decimal  exact fractions
//   real    multiples of 1/4, whose sums and products are exact         float    any double, NaN and infinities included
//   text, bool, date, timestamp     inexact  a result that may differ in its last digits, so nothing is built on it

import { col } from 'pilaster';

const DAY = 86_400_000;
const WORDS = [
  '',
  'a',
  'ab',
  'Ab',
  'b',
  'ba',
  'a%',
  ' pad ',
  'zèbre',
  '日本',
  '😀',
  'twelve bytes',
  'twelve bytes+',
  'a long label, shared start 1',
  'a long label, shared start 2',
];
const ODD_FLOATS = [NaN, 0, -0, Infinity, -Infinity, 0.1, 1, -1];

const type = (kind, dtype, sql, value) => ({ kind, dtype, sql, value });

/** `value(random, row, rows)` gives one value. */
export const COLUMN_TYPES = {
  few: type('int', 'i32', 'INTEGER', (random) => random.int(-2, 4)),
  many: type('int', 'i32', 'INTEGER', (random, _, rows) => random.int(0, rows)),
  runs: type('int', 'i64', 'BIGINT', (_, row) => Math.floor(row / 5)),
  tiny: type('int', 'i8', 'TINYINT', (random) => random.int(-128, 127)),
  short: type('int', 'i16', 'SMALLINT', (random) => random.int(-9, 9) * 1000),
  byte: type('int', 'u8', 'UTINYINT', (random) => random.int(0, 255)),
  word: type('int', 'u32', 'UINTEGER', (random) => random.int(0, 30)),
  sparse: type('big', 'i64', 'BIGINT', (random, _, rows) =>
    BigInt.asIntN(64, BigInt(random.int(0, rows >> 1)) * 0x9e3779b97f4a7c15n),
  ),
  quarter: type('real', 'f64', 'DOUBLE', (random) => random.int(-20, 40) / 4),
  single: type('real', 'f32', 'FLOAT', (random) => random.int(-400, 400) / 4),
  wild: type('float', 'f64', 'DOUBLE', (random) =>
    random.chance(0.3) ? random.pick(ODD_FLOATS) : random.float() * 200 - 100,
  ),
  money: type('decimal', 'decimal(9,2)', 'DECIMAL(9,2)', (random) => (random.int(-300, 900) / 100).toFixed(2)),
  label: type('text', 'string', 'VARCHAR', (random) => random.pick(WORDS)),
  note: type('text', 'string', 'VARCHAR', (random, _, rows) => `${random.pick(WORDS)}${random.int(0, rows)}`),
  flag: type('bool', 'bool', 'BOOLEAN', (random) => random.chance(0.5)),
  dated: type('date', 'date', 'DATE', (random) => new Date(random.int(-20, 40) * 97 * DAY)),
  stamp: type('timestamp', 'timestamp', 'TIMESTAMP', (random) => new Date(random.int(-400 * DAY, 800 * DAY))),
};

/** `types` maps column names to entries of COLUMN_TYPES. Each column gets its own share of nulls. */
export function randomTable(random, rows, types) {
  const columns = Object.entries(types).map(([name, { value, ...rest }]) => {
    const nulls = random.pick([0, 0, 0, 0, 0, 0, 0.01, 0.1, 0.1, 0.2, 0.2, 0.3, 0.9]);
    const values = random.array(rows, (row) => (random.chance(nulls) ? null : value(random, row, rows)));
    return { name, ...rest, values, coded: rest.kind === 'text' && !values.includes(null) && random.chance(0.5) };
  });
  return { rows, columns };
}

const byName = (columns, value) => Object.fromEntries(columns.map((column) => [column.name, value(column)]));

/** With `ordinal`, DuckDB's table also gets a column of that name holding the row number. */
export function loadIntoDuckDb(duck, name, { rows, columns }, ordinal) {
  if (ordinal)
    columns = [...columns, { name: ordinal, sql: 'BIGINT', values: Array.from({ length: rows }, (_, row) => row) }];
  return duck.load(
    name,
    byName(columns, ({ values }) => values),
    byName(columns, ({ sql }) => sql),
  );
}

function asCodes(values) {
  const codes = new Map(['never used', ...new Set(values.toReversed())].map((label, code) => [label, code]));
  return { codes: Uint32Array.from(values, (value) => codes.get(value)), labels: [...codes.keys()] };
}

export function loadIntoPilaster(ctx, { columns }) {
  return ctx
    .table(byName(columns, ({ values, coded }) => (coded ? asCodes(values) : values)))
    .select(...columns.map(({ name, dtype }) => col(name).cast(dtype).alias(name)))
    .collectSync();
}
