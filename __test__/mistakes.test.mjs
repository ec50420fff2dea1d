// Habits from other tools either work as they do there, or give an error with a remedy.

import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { DuckDBInstance } from '@duckdb/node-api';
import { makeData, makeVector, Table as ArrowTable, tableToIPC, TimestampMillisecond } from 'apache-arrow';
import { col, Context } from 'pilaster';

const ctx = new Context();
const table = ctx.table({ x: [1, 2, 5], name: ['a', 'b', 'c'] });
const duck = await (await DuckDBInstance.create()).connect();

test('an Expr or a Table is never taken for params, options or a number', () => {
  const cases = [
    [/params must be an object, not an Expr/, () => table.filter(col('x').gt(1), col('x').lt(3))],
    [/params must be an object, not an Expr/, () => table.derive(col('x').alias('a'), col('x').alias('b'))],
    [/options must be an object, not an Expr/, () => table.sort(col('x'), col('name'))],
    [/not a Table/, () => table.select('x', table)],
    [/operators do not work/, () => col('x').gt(col('x') * 2)],
    [/operators do not work/, () => table.filter(col('x') > 1)],
    [/call toRows/, () => JSON.stringify(table.filter('x > 1'))],
    [/k must be/, () => table.top('x', 2)],
    [/needs the option index/, () => table.pivot({ on: 'name', values: 'x' })],
    [/tables belong in the options/, () => ctx.sql('FROM t', { tables: { t: table } })],
  ];
  for (const [message, call] of cases) assert.throws(call, { name: 'TypeError', message });
});

test('text in the manner of SQL or Python is told what to write', () => {
  const cases = [
    ['1 < x < 3', /1 < x && x < 3/],
    ['x in [1]', /isIn/],
    ['(x > 1 and x < 3)', /&& for and/],
    ['x is null', /== null/],
    ['x desc', /leading -/],
    ['x // 2', /intDiv/],
    ['count(distinct x)', /countDistinct/],
    ['AVG(x)', /did you mean "mean"/],
    ['*', /derive/],
  ];
  for (const [text, message] of cases) assert.throws(() => table.select(text).toRows(), { message }, text);
  assert.equal(table.count('x > 1 == x < 3'), 1);
});

test("DuckDB's other syntax is named as unsupported", () => {
  for (const text of ["SELECT 'a' GLOB 'a*'", "SELECT 'a' ^@ 'a'", 'PIVOT t ON a USING sum(b)']) {
    assert.throws(() => ctx.executeSync(text), { code: 'UNSUPPORTED' }, text);
  }
});

test('AT TIME ZONE goes the way that it does in DuckDB', async () => {
  await duck.run("SET TimeZone = 'UTC'");
  const times = [
    'ts::TIMESTAMP',
    'epoch_ms(1700000000000)',
    'ts::TIMESTAMPTZ',
    "ts AT TIME ZONE 'UTC'",
    "(ts::TIMESTAMP AT TIME ZONE 'Asia/Tokyo' AT TIME ZONE 'Europe/Oslo')",
    "timezone('Asia/Tokyo', ts::TIMESTAMP)",
    "TIMESTAMPTZ '2024-07-01 10:00:00+02'",
    '(to_timestamp(1700000000) + INTERVAL 1 HOUR)',
    "date_trunc('hour', ts::TIMESTAMPTZ)",
  ];
  for (const time of times) {
    for (const shifted of [`${time} AT TIME ZONE 'America/New_York'`, `timezone('America/New_York', ${time})`]) {
      const text = `SELECT (${shifted})::TIMESTAMP::VARCHAR AS a FROM (SELECT TIMESTAMP '2024-01-05 10:00:00' AS ts)`;
      assert.deepEqual(ctx.sql(text).toRows(), (await duck.runAndReadAll(text)).getRowObjects(), text);
    }
  }
});

test('AT TIME ZONE asks which way to go, rather than guessing what a column holds', () => {
  for (const time of ['ts', 'max(ts)', "date_trunc('day', ts)", "ts AT TIME ZONE 'Asia/Tokyo'"]) {
    for (const shifted of [`${time} AT TIME ZONE 'Europe/Oslo'`, `timezone('Europe/Oslo', ${time})`]) {
      const query = ctx.sql(`SELECT ${shifted} FROM (SELECT TIMESTAMPTZ '2024-01-05 10:00:00+00' AS ts)`);
      assert.throws(() => query.toRows(), { code: 'TYPE', message: /::TIMESTAMPTZ.*\^/s }, shifted);
    }
  }
});

test('a series of timestamps has the rows that DuckDB gives', async () => {
  const bounds = ["DATE '2024-01-15'", "TIMESTAMP '2024-03-15 00:00:00'", "TIMESTAMP '2024-03-14 23:00:00'"];
  for (const name of ['range', 'generate_series']) {
    for (const step of ['1 day', '-31 hours', '1 month', '-2 months']) {
      for (const pair of bounds.flatMap((start) => bounds.map((end) => `${start}, ${end}`))) {
        const text = `SELECT ${name}::VARCHAR AS a FROM ${name}(${pair}, INTERVAL '${step}') ORDER BY a`;
        assert.deepEqual(ctx.sql(text).toRows(), (await duck.runAndReadAll(text)).getRowObjects(), text);
      }
    }
  }
  const drifting = ctx.sql("FROM range(DATE '2024-01-31', DATE '2025-01-01', INTERVAL 1 MONTH)");
  assert.throws(() => drifting.toRows(), { code: 'UNSUPPORTED' });
});

test('a date that no timestamp reaches does not cast to one', async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'pilaster-'));
  t.after(() => rmSync(folder, { recursive: true }));
  const path = join(folder, 'dates.parquet');
  const rows = "(1, '2024-01-01'), (2, NULL), (3, 'infinity'), (4, '500000-01-01'), (5, '500000-01-01 (BC)')";
  await duck.run(`COPY (SELECT id, d::DATE AS d FROM (VALUES ${rows}) v(id, d)) TO '${path}'`);
  const dates = ctx.readParquetSync(path);
  const micros = (some, cast) => some.select({ at: col('d')[cast]('timestamp') }).collectSync();
  for (const id of [4, 5]) {
    assert.throws(() => micros(dates.filter(col('id').eq(id)), 'cast'), { code: 'OVERFLOW' });
  }
  assert.throws(() => dates.select("d + interval('1 day')").collectSync(), { code: 'OVERFLOW' });
  assert.equal(micros(dates, 'tryCast').col('at').nullCount, 3);
  const { values, validity } = micros(dates.filter('id < 4').collectSync(), 'cast').col('at').buffers();
  assert.deepEqual([values[0], validity[1], values[2]], [1_704_067_200_000_000n, 0, 2n ** 63n - 1n]);
});

test('nanoseconds that a file calls milliseconds do not cast to a date or a finer timestamp', () => {
  const data = BigInt64Array.of(-1n, 1_700_000_000_000_000_000n);
  const column = makeVector(makeData({ type: new TimestampMillisecond(), length: 2, data }));
  const times = ctx.fromArrow(tableToIPC(new ArrowTable({ at: column })));
  for (const [dtype, first] of [['date', new Date('1969-12-31')], ['timestamp', new Date(-1)]]) {
    assert.throws(() => times.select(col('at').cast(dtype)).collectSync(), { code: 'OVERFLOW' });
    assert.deepEqual(times.select({ at: col('at').tryCast(dtype) }).toColumns().at, [first, null]);
  }
});

test('thousands of aggregates, some repeated, keep their own values', () => {
  const offsets = Array.from({ length: 3000 }, (_, at) => at % 2000);
  const text = `SELECT ${offsets.map((offset, at) => `sum(x + ${offset}) AS a${at}`)} FROM t`;
  const [row] = ctx.sql(text, {}, { tables: { t: table } }).toRows();
  assert.deepEqual(Object.values(row), offsets.map((offset) => 8 + 3 * offset));
});
