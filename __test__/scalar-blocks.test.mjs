// Whole blocks of ordinary values, which take the kernels' quick paths, against DuckDB and plain JavaScript.

import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { Context } from 'pilaster';
import { DuckDb, quoteText } from './support/duckdb.mjs';
import { Random } from './support/random.mjs';
import { scratchFolder } from './support/scratch.mjs';

const ROWS = 600;
const ctx = new Context({ threads: 1 });
const file = scratchFolder();
const random = new Random(1);
const word = (letters, longest) => random.array(random.int(0, longest), () => random.pick([...letters])).join('');
const instant = (days) => new Date(1.7e12 + random.int(0, days * 86_400) * 1000 + random.int(0, 999)).toISOString();

const COLUMNS = {
  a: ['BIGINT', () => random.int(-2000, 2000) * 5],
  b: ['BIGINT', () => random.pick([-1, 1]) * random.int(1, 40)],
  big: ['BIGINT', () => BigInt(random.int(-(2 ** 31), 2 ** 31)) * BigInt(random.int(0, 2 ** 31))],
  x: ['DOUBLE', () => random.int(-80_000, 80_000) / random.pick([8, 1000])],
  price: ['DECIMAL(12,3)', () => (random.int(-99_999, 99_999) * 0.005).toFixed(3)],
  recent: ['TIMESTAMP', () => instant(200)],
  ts: ['TIMESTAMP', () => instant(-30_000)],
  plain: ['VARCHAR', () => word('abAZ@[`{z/ ', 90)],
  other: ['VARCHAR', () => word('abAZ', 150)],
  mixed: ['VARCHAR', () => word('aZ /éÜЖ日😀ıȺａ\u00a0', 30)],
  ints: ['INTEGER[]', () => `[${random.array(random.int(0, 20), () => random.pick([1, 2, 3, 4, 5, 6, 7, 'NULL']))}]`],
};

const each = (list, template) => list.split(' ').map((item) => template.replaceAll('@', item));
const CALLS = [
  ...['a', 'big'].flatMap((column) => [...each('1 7 1024 -3 b', `${column} // @`), ...each('1 7 1024 -3 b', `${column} % @`)]),
  ...each('floor ceil trunc round', '@(price)'),
  ...each('round trunc round_even', '@(price, 2)'),
  ...each('a big price', 'round(@, -2)'),
  ...each('gcd lcm', '@(a, b)'),
  ...each('INTEGER DECIMAL(9,2) DECIMAL(30,1)', 'price::@'),
  ...each('a x price', 'TRY_CAST(@ AS TINYINT)'),
  ...each('DECIMAL(18,2) DECIMAL(38,2)', 'TRY_CAST(big AS @)'),
  ...each('price ts a>0 ints::DOUBLE[] plain::BLOB', '(@)'),
  'x::INTEGER',
  ...each('TINYINT SMALLINT', 'b::INTEGER::@::INTEGER'),
  ...each('TINYINT USMALLINT', 'TRY_CAST(a::INTEGER AS @)'),
  'decode(encode(mixed))',
  "struct_extract({'a': a, 'b': b}, 'b')",
  'x::FLOAT::DOUBLE',
  "printf('%.2f %8.0f %06d %,d', x, x, a, big)",
  ...['recent', 'ts'].flatMap((column) => [
    ...each('dayofyear week isoyear yearweek decade century hour minute millisecond epoch_ms', `@(${column})`),
    ...each('quarter week day minute', `date_diff('@', ${column}, recent + INTERVAL 40 DAY)`),
    `${column} - INTERVAL '13 months 2 hours'`,
    `timezone('America/Sao_Paulo', ${column}::TIMESTAMP)::TIMESTAMP`,
    `strftime(${column}, '%j %-d %y %g %f %c')`,
  ]),
  'to_timestamp(x)::TIMESTAMP',
  ...['plain', 'mixed'].flatMap((column) => [
    ...each('length upper lower reverse trim ltrim unicode', `@(${column})`),
    ...each('left right substr', `@(${column}, b)`),
    `string_split(${column}, '/')`,
    `translate(${column}, 'aZaé日/', 'é-x😀e')`,
    `regexp_replace(${column}, '(a+)|/', '<\\1>', 'g')`,
    `concat(${column}, '-', other)`,
  ]),
  'levenshtein(plain, other)',
  ...each('md5 sha256 hex', '@(mixed)'),
  ...each('big hex(big) big::DECIMAL(38,12) to_hours(a)', '(@)'),
  "printf('%.0d %.12d %.25d', a + 1, a, big)",
  ...each('%Z% %b/%a% ab% %AZab %abAZabAZ', "other LIKE '@'"),
  "starts_with(left(plain, 1) || 'abcdefghi', 'aabcdefg')",
  'right(repeat(plain, 400), 20)',
  ...each('list_contains list_position', '@(ints, 7)'),
  'list_position(ints[2:], 7)',
  "list_position(string_split(plain, '/'), 'a')",
  'ints[1:2] <> [1, 2]',
  'CASE WHEN a < 0 THEN b WHEN x < 0 THEN 7 ELSE coalesce(big, a) END',
];

let duck;
before(async () => {
  duck = await DuckDb.open();
  const cell = ([type, make]) => `${random.chance(0.1) ? 'NULL' : `'${make()}'`}::${type}`;
  const rows = random.array(ROWS, (id) => `(${id}, ${Object.values(COLUMNS).map(cell)})`);
  const create = `CREATE TABLE t AS SELECT * FROM (VALUES ${rows}) AS given (id, ${Object.keys(COLUMNS)})`;
  await duck.run(create);
  ctx.executeSync(create);
});
after(() => duck.close());

for (const call of CALLS) {
  test(call, async () => {
    const sql = `SELECT (${call})::VARCHAR AS v FROM t ORDER BY id`;
    assert.deepEqual(ctx.sql(sql).toRows(), await duck.objects(sql));
  });
}

const computed = (call, columns) => ctx.table(columns).select({ v: call }).collectSync().col('v').toArray();

test('levenshtein counts characters rather than bytes', () => {
  const [a, b] = [0, 1].map(() => random.array(60, () => word('aéšЖ😀', 140)));
  const distance = (first, second) => {
    let costs = Array.from({ length: second.length + 1 }, (_, at) => at);
    for (const letter of first) {
      const next = [costs[0] + 1];
      second.forEach((other, at) => next.push(Math.min(costs[at] + (letter !== other), costs[at + 1] + 1, next[at] + 1)));
      costs = next;
    }
    return costs.at(-1);
  };
  const expected = a.map((text, row) => distance([...text], [...b[row]]));
  assert.deepEqual(computed('levenshtein(a, b)', { a, b }), expected);
});

test('float functions are within a few units of the last place, at every magnitude', () => {
  const magnitude = () => random.pick([-1, 1]) * random.float() * 10 ** random.pick([0, 0, 1, 2, 3, 5, random.int(-320, 308)]);
  const edges = [0, -0, 1, -1, 1 - 2 ** -53, 1 + 2 ** -52, 709, -740, Infinity, -Infinity, NaN];
  const turns = random.array(200, (index) => (index * Math.PI) / 4);
  const x = Float64Array.from([...edges, ...turns, ...random.array(3000, magnitude)]);
  const y = x.map((_, row) => (row % 2 ? magnitude() : random.pick(edges)));
  const names = 'exp log log2 log10 cbrt sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh';
  for (const name of names.split(' ')) {
    computed(name === 'atan2' ? 'atan2(x, y)' : `${name}(x)`, { x, y }).forEach((actual, row) => {
      const expected = Math[name](x[row], y[row]);
      const isNear = expected !== 0 && Math.abs(actual - expected) <= 3 * Number.EPSILON * Math.abs(expected) + 5e-324;
      assert.ok(Object.is(actual, expected) || isNear, `${name}(${x[row]}, ${y[row]}) is ${actual}, not ${expected}`);
    });
  }
});

test('logarithms of powers and roots of cubes are exact', () => {
  const whole = random.array(300, (index) => index - 150);
  const of = (value) => ({ x: Float64Array.from(whole, value) });
  assert.deepEqual(computed('log10(x)', of((power) => Number(`1e${power}`))), whole);
  assert.deepEqual(computed('log2(x)', of((power) => 2 ** power)), whole);
  assert.deepEqual(computed('cbrt(x) / 1001', of((root) => Number(BigInt(root * 1001) ** 3n))), whole);
});

test('hash is equal for equal values, nulls included, and spreads the others', () => {
  const hashes = computed('hash(a, b) % 1000000007', { a: [1, 1, 2, null, null], b: ['x', 'x', 'x', 'y', 'y'] });
  assert.deepEqual(hashes.map((hash) => hashes.indexOf(hash)), [0, 0, 2, 3, 3]);
});

test('sums and means of several columns are exact, whether or not a block adds them together', () => {
  const length = 20_003;
  const late = (row, usual, rare) => (row > 17_000 && row % 50 === 0 ? rare : usual);
  for (const groups of [3, 300]) {
    const rows = random.array(length, (row) => ({
      key: random.int(1, groups),
      int: random.int(-(2 ** 31), 2 ** 31 - 1),
      long: late(row, random.pick([-(2 ** 38), 2 ** 38 - 1]), 2 ** 45 + 1),
      float: random.int(-999, 999) / 8,
      gaps: row < 100 && row % 2 ? null : row,
    }));
    const table = ctx.tableFromRows(rows);
    const sums = { int: 'sum(cast(int, "i32"))', long: 'sum(cast(long, "i64"))', float: 'sum(float)', gaps: 'sum(gaps)' };
    const others = { mean: 'mean(float)', positive: 'countIf(int > 0)', present: 'count(gaps)', n: 'count()' };
    for (const { key, ...actual } of table.groupBy('key').agg({ ...sums, ...others }).toRows()) {
      const own = rows.filter((row) => row.key === key);
      const total = (value) => own.reduce((sum, row) => sum + Number(value(row)), 0);
      assert.deepEqual(actual, {
        ...Object.fromEntries(Object.keys(sums).map((name) => [name, total((row) => row[name])])),
        mean: total((row) => row.float) / own.length,
        positive: total((row) => row.int > 0),
        present: total((row) => row.gaps !== null),
        n: own.length,
      });
    }
  }
});

test('the extremes of text are found past a long shared start', () => {
  const rows = random.array(3000, (row) => ({ key: row % 40, text: 'a'.repeat(random.int(5, 26)) + word('ab\0', 3) }));
  const extremes = { least: 'min(text)', most: 'max(text)' };
  for (const { key, ...actual } of ctx.tableFromRows(rows).groupBy('key').agg(extremes).toRows()) {
    const sorted = rows.filter((row) => row.key === key).map((row) => row.text).sort();
    assert.deepEqual(actual, { least: sorted[0], most: sorted.at(-1) });
  }
});

test('a date beyond the range of timestamps is not cast once a filter has dropped it', async () => {
  const path = file('days.parquet');
  await duck.run(`COPY (SELECT DATE '1970-01-01' + unnest([1, 2, 3, 2000000000]) AS day) TO ${quoteText(path)}`);
  ctx.registerTable('days', await ctx.readParquet(path));
  const sql = "SELECT count(*) AS n FROM days WHERE year(day) < 2100 AND day::TIMESTAMP > '1970-01-02 12:00:00'";
  assert.deepEqual(ctx.sql(sql).toRows(), [{ n: 2 }]);
});

test('aggregates that follow the input order keep it across blocks and threads', () => {
  const rows = random.array(30_000, (row) => ({ key: row % 3, value: row < 700 || row % 7 === 0 ? null : row }));
  const table = new Context({ threads: 3, debug: { blockRows: 512 } }).tableFromRows(rows);
  const calls = { first: 'first(value)', last: 'last(value)', any: 'anyValue(value)', all: 'list(value)' };
  for (const keys of [[], ['key']]) {
    for (const { key, ...actual } of table.groupBy(...keys).agg(calls).toRows()) {
      const all = rows.filter((row) => key === undefined || row.key === key).map((row) => row.value);
      assert.deepEqual(actual, { first: all[0], last: all.at(-1), any: all.find((value) => value !== null), all });
    }
  }
});
