// What SQL scripts cannot show: parameters, registered tables, files, limits, and statements in flight together.

import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { Context } from 'pilaster';
import { rowsOf } from './support/compare.mjs';

function open(t, options) {
  const ctx = new Context(options);
  t.after(() => ctx.destroy());
  return ctx;
}

/** Slow enough to leave the engine thread. */
const SLOW = 'SELECT count(*) AS n FROM range(2000000) WHERE range % 2 = 0';

test('parameters are values, by position or by name', (t) => {
  const ctx = open(t);
  const day = new Date('2024-03-01T12:00:00Z');
  assert.deepEqual(rowsOf(ctx.sql("SELECT ? + 1, '?', ?, ?, ? IS NULL", [1, "o'", day, null])), [[2, '?', "o'", day, true]]);
  assert.deepEqual(rowsOf(ctx.sql('SELECT $2, $1, $2 * 2', [true, 4n])), [[4, true, 8]]);
  const chosen = ctx.sql('FROM range(9) WHERE range IN $ids AND range > $low ORDER BY 1 LIMIT $n', { ids: [1, 5, 7, 8], low: '1', n: 2 });
  assert.deepEqual(rowsOf(chosen), [[5], [7]]);
  assert.throws(() => ctx.executeSync("SELECT '?'", [1]), { code: 'BAD_INPUT' });
  assert.throws(() => ctx.executeSync('SELECT $lows', { low: 1 }), { code: 'UNKNOWN_NAME', message: /did you mean "low"/ });
  assert.throws(() => ctx.sql('DROP TABLE t').toRows(), { code: 'SYNTAX', message: /execute/ });
});

test('a lazy query sees the catalog as it is, and a held Table never changes', (t) => {
  const ctx = open(t);
  const held = ctx.table({ a: [1, 2] });
  ctx.registerTable('T', held);
  ctx.registerTable('doubled', ctx.sql('FROM t').derive('b', 'a * 2'));
  const total = ctx.sql('SELECT sum(b) FROM doubled');
  assert.deepEqual(rowsOf(total), [[6]]);
  ctx.executeSync('UPDATE t SET a = a + 10; INSERT INTO t VALUES (100)');
  assert.deepEqual(rowsOf(held), [[1], [2]]);
  assert.deepEqual(rowsOf(ctx.sql('SELECT count(*) FROM t x, t y', {}, { tables: { t: held } })), [[4]]);
  held.dispose();
  assert.deepEqual(rowsOf(total), [[246]]);
  assert.deepEqual(ctx.tableNames, ['doubled', 'T']);
  ctx.registerTable('loop', ctx.sql('FROM loop'));
  assert.throws(() => ctx.executeSync('FROM loop'), { code: 'LIMIT' });
});

test('statements apply in the order sent, awaited or not', async (t) => {
  const ctx = open(t);
  ctx.executeSync('CREATE TABLE other (n INT)');
  const results = await Promise.all([
    ctx.execute(`CREATE TABLE t AS ${SLOW}`),
    ctx.execute('CREATE VIEW v AS FROM t'),
    ctx.sql('SELECT (FROM t), (SELECT count(*) FROM other)').collect(),
    ctx.execute('INSERT INTO other VALUES (1)'),
    ctx.execute('UPDATE t SET n = n + 1'),
    ctx.sql('FROM v').collect(),
    ctx.execute('DELETE FROM t'),
    ctx.execute('FROM v'),
  ]);
  assert.deepEqual(results.filter(Boolean).map(rowsOf), [[[1000000, 0]], [[1000001]], []]);
});

test('an aborted write changes nothing and holds up no other table', async (t) => {
  const ctx = open(t);
  ctx.executeSync('CREATE TABLE t (n BIGINT); CREATE TABLE other AS SELECT 1');
  const [first, second] = [new AbortController(), new AbortController()];
  const endless = ctx.execute('INSERT INTO t SELECT max(range % 7) FROM range(1000000000000)', [], { signal: first.signal });
  const waiting = ctx.execute('INSERT INTO t VALUES (1)', [], { signal: second.signal });
  const last = ctx.execute('INSERT INTO t VALUES (2); FROM t');
  assert.deepEqual(rowsOf(await ctx.execute('FROM other')), [[1]]);
  second.abort();
  await assert.rejects(waiting, { name: 'AbortError' });
  first.abort();
  await assert.rejects(endless, { name: 'AbortError' });
  assert.deepEqual(rowsOf(await last), [[2]]);
});

test('single-row inserts keep their order', (t) => {
  const ctx = open(t);
  ctx.executeSync('CREATE TABLE t (n INT, s TEXT)');
  const rows = Array.from({ length: 777 }, (_, n) => [n, n % 5 ? `a label of some length ${n % 3}` : null]);
  for (const row of rows) ctx.executeSync('INSERT INTO t VALUES (?, ?)', row);
  assert.deepEqual(rowsOf(ctx.executeSync('FROM t')), rows);
});

test('files are read and written within allowFiles', async (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'pilaster-'));
  t.after(() => rmSync(folder, { recursive: true }));
  const ctx = open(t, { allowFiles: [folder] });
  const [input, parquet, output] = ['in.csv', 'mid.parquet', 'out.dat'].map((name) => join(folder, name));
  writeFileSync(input, 'zip;n\n10;1\n20;none\n');
  const read = `read_csv($1, delim = ';', nullstr = 'none', types = {'zip': 'VARCHAR'})`;
  await ctx.execute(`COPY (FROM ${read}) TO $2 (COMPRESSION zstd)`, [input, parquet]);
  assert.deepEqual(rowsOf(ctx.sql(`SELECT mid.zip, n FROM '${parquet}'`)), [['10', 1], ['20', null]]);
  await ctx.execute(`CREATE TABLE t AS FROM read_parquet(?); COPY t TO ? (FORMAT csv, DELIMITER '|', HEADER false)`, [parquet, output]);
  assert.equal(readFileSync(output, 'utf8'), '10|1\n20|\n');
  await assert.rejects(ctx.execute('FROM read_csv(?, delimeter = ?)', [input, ';']), /delimiter/);
  await assert.rejects(open(t).execute('COPY (SELECT 1) TO ?', [input]), { code: 'FORBIDDEN' });
});

test('flat chains work, and deep nesting is a LIMIT', (t) => {
  const ctx = open(t);
  const each = (term, separator, length = 100_000) => Array.from({ length }, (_, n) => term(n)).join(separator);
  const one = (sql) => rowsOf(ctx.executeSync(sql))[0][0];
  assert.equal(one(`SELECT count(*) FROM range(5) WHERE range IN (${each((n) => n + 3, ',')})`), 2);
  assert.equal(one(`SELECT count(*) FROM range(5) WHERE ${each((n) => `range = ${n + 3}`, ' OR ')}`), 2);
  assert.equal(one(`SELECT count(*) FROM (VALUES ${each((n) => `(${n})`, ',')})`), 100_000);
  assert.equal(one(`SELECT ${each(() => 'range', ' + ')} FROM range(1, 2)`), 100_000);
  assert.equal(one(`SELECT length(${each(() => 's', ' || ')}) FROM (VALUES ('a')) v (s)`), 100_000);
  assert.equal(one(`SELECT count(*) FROM (${each((n) => `SELECT ${n}`, ' UNION ALL ', 5000)})`), 5000);
  assert.equal(one(`SELECT ${'(1 + '.repeat(900)}0${')'.repeat(900)}`), 900);
  const tooDeep = [
    `SELECT ${'('.repeat(1001)}1${')'.repeat(1001)}`,
    `SELECT ${'NOT '.repeat(50_000)}true`,
    `SELECT 1${'::INT'.repeat(50_000)}`,
    `SELECT ${'nullif('.repeat(100)}range${', 1)'.repeat(100)} FROM range(1)`,
  ];
  for (const sql of tooDeep) assert.throws(() => ctx.executeSync(sql), { code: 'LIMIT' });
});
