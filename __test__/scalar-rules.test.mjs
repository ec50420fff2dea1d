// Rules for scalar functions where DuckDB is no oracle, checked against plain JavaScript.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Context, col } from 'pilaster';

const ctx = new Context({ threads: 1, decimal: 'string' });
const valuesOf = (table, expression) => table.derive('result', expression).collectSync().col('result').toArray();
const value = (sql) => ctx.sql(`SELECT ${sql} AS v`).toRows()[0].v;

test('integers and floats compare by value, beyond 2^53 too', () => {
  const integers = [-(2n ** 63n), -(2n ** 53n) - 1n, 0n, 2n ** 53n, 2n ** 53n + 1n, 2n ** 63n - 1n];
  const floats = [-Infinity, -(2 ** 63), -(2 ** 53), 0.5, 2 ** 53, 2 ** 63];
  const pairs = integers.flatMap((a) => floats.map((b) => [a, b]));
  const table = ctx.table({ a: BigInt64Array.from(pairs, ([a]) => a), b: Float64Array.from(pairs, ([, b]) => b) });
  assert.deepEqual(valuesOf(table, 'a < b'), pairs.map(([a, b]) => a < b));
  assert.deepEqual(valuesOf(table, 'b < a'), pairs.map(([a, b]) => b < a));
  assert.deepEqual(valuesOf(table, 'a == b'), pairs.map(([a, b]) => !(a < b) && !(a > b)));
  assert.deepEqual(valuesOf(table, col('a').isIn([0.5, 2 ** 53])), pairs.map(([a]) => a === 2n ** 53n));
});

test('a constant takes the type of the column that it is compared with', () => {
  const table = ctx.sql("SELECT * FROM (VALUES (1::SMALLINT, 0.05::DECIMAL(15,2), DATE '1998-01-01')) t(n, d, day)");
  const filter = "n < 5 AND d >= 0.050 AND day <= DATE '1998-12-01' - INTERVAL '90' DAY";
  const query = ctx.sql(`SELECT * FROM t WHERE ${filter}`, [], { tables: { t: table.collectSync() } });
  assert.doesNotMatch(query.explain(), /cast/i);
  assert.equal(query.toRows().length, 1);
});

test('a slot under a null never overflows', () => {
  const table = ctx.table({ a: BigInt64Array.of(2n ** 63n - 1n, 3n), b: [null, 4] });
  assert.deepEqual(valuesOf(table, '(a + (b - b)) * 2'), [null, 6]);
  assert.throws(() => valuesOf(table, 'a * 2'), { code: 'OVERFLOW', message: /9223372036854775807 \* 2/ });
});

test('decimal products stay exact when they outgrow 64 bits', () => {
  const big = '9999999999999.99::DECIMAL(15,2)';
  assert.equal(value(`${big} * ${big} * 1.5`), `${999999999999999n ** 2n * 15n}`.replace(/(\d{5})$/, '.$1'));
});

test('date parts agree with Date, whether a block spans minutes, months or centuries', () => {
  for (const step of [1_000, 3_600_000, 997 * 3_600_000]) {
    const dates = Array.from({ length: 5000 }, (_, row) => (row % 7 ? new Date((row - 2500) * step) : null));
    const table = ctx.table({ at: dates });
    const expect = (expression, part) => assert.deepEqual(valuesOf(table, expression), dates.map((at) => at && part(at)));
    expect('year(at)', (at) => at.getUTCFullYear());
    expect('day(at)', (at) => at.getUTCDate());
    expect('weekday(at)', (at) => at.getUTCDay() || 7);
    expect(col('at').dateTrunc('month'), (at) => new Date(Date.UTC(at.getUTCFullYear(), at.getUTCMonth())));
    expect(col('at').timeBucket('30 minutes'), (at) => new Date(Math.floor(at / 1_800_000) * 1_800_000));
    const hours = new Intl.DateTimeFormat('en', { timeZone: 'America/New_York', hour: 'numeric', hourCycle: 'h23' });
    expect(col('at').hour('America/New_York'), (at) => Number(hours.format(at)));
  }
});

test('text with an offset or a zone is converted to UTC', () => {
  for (const text of ['2024-07-01T12:00+02:00', '2024-07-01 12:00 Europe/Oslo']) {
    assert.deepEqual(value(`'${text}'::TIMESTAMP`), new Date('2024-07-01T10:00Z'));
  }
  assert.deepEqual(value("strptime('1/7/24 12', '%d/%m/%y %H', 'Europe/Oslo')"), new Date('2024-07-01T10:00Z'));
});

test('vector distances agree with a plain loop at any length', () => {
  for (const size of [1, 31, 32, 100]) {
    const [a, b] = [Math.sin, Math.cos].map((wave) => Array.from({ length: size }, (_, at) => wave(at + 1)));
    const sum = (term) => a.reduce((total, x, at) => total + term(x, b[at]), 0);
    const expected = {
      dot: sum((x, y) => x * y),
      euclidean_distance: Math.sqrt(sum((x, y) => (x - y) ** 2)),
      cosine_similarity: sum((x, y) => x * y) / Math.sqrt(sum((x) => x * x) * sum((_, y) => y * y)),
    };
    for (const [name, score] of Object.entries(expected)) {
      assert.ok(Math.abs(value(`${name}([${a}]::FLOAT[${size}], [${b}])`) - score) < 1e-5, `${name} of ${size}`);
    }
  }
});

test('mistakes name their cause and remedy', () => {
  const mistakes = [
    ["year(DATE '2024-01-01', 'Europe/Olso')", 'UNKNOWN_NAME', /Europe\/Oslo/],
    ["date_trunc('mnth', DATE '2024-01-01')", 'UNKNOWN_NAME', /"month"/],
    ["struct_extract({'price': 1}, 'prize')", 'UNKNOWN_NAME', /"price"/],
    ["regexp_matches('a', '(')", 'BAD_INPUT', /unclosed group/],
    ["'x'::INTEGER", 'BAD_INPUT', /"x".*TRY_CAST/],
    ['300::TINYINT', 'OVERFLOW', /300.*i8/],
    ['1 // 0', 'BAD_INPUT', /division by zero/],
    ['upper(1)', 'TYPE', /cast/],
    ["repeat('ab', 2000000000)", 'LIMIT', /2 GiB/],
    ["strftime(DATE '2024-01-01', '%Q')", 'BAD_INPUT', /unknown code/],
    ["printf('%d %d', 1)", 'TYPE', /more slots/],
  ];
  for (const [sql, code, message] of mistakes) assert.throws(() => value(sql), { code, message }, sql);
});
