import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { Context } from 'pilaster';

const ctx = new Context();
const parse = (text, options) => ctx.parseCSV(text, { onNotice() {}, ...options });
const noticesOf = (table) => table.notices.map(({ code, line }) => `${code}@${line}`);
const folder = mkdtempSync(join(tmpdir(), 'mistaken-'));
after(() => rmSync(folder, { recursive: true }));

test('a quote escaped with a backslash makes a bad row', () => {
  for (const cell of [String.raw`"a \"big\" one"`, String.raw`"say \"yes, please\""`]) {
    const text = `id,note\n1,plain\n2,${cell}\n3,last\n`;
    assert.throws(() => parse(text), { code: 'BAD_INPUT', message: /line 3: a quote is escaped with a backslash/ });
    const table = parse(text, { onBadRow: 'skip' });
    assert.deepEqual([table.col('id').toArray(), noticesOf(table)], [[1, 3], ['BAD_ROW@3']]);
  }
});

test('a quoted value may end in a backslash', () => {
  assert.deepEqual(parse('path,n\n\n"C:\\tmp\\",1\n').toRows(), [{ path: 'C:\\tmp\\', n: 1 }]);
});

test('a header that comes again gets a notice', () => {
  for (const mark of ['', '\ufeff']) {
    const text = `${mark}name,city\r\nAl,Rome\r\n`.repeat(2);
    assert.deepEqual(noticesOf(parse(text)), ['REPEATED_HEADER@3']);
    assert.deepEqual(noticesOf(parse(text, { header: false })), []);
    const page = `${mark}"name",city\n${'Al,Rome\n'.repeat(40_000)}`;
    assert.deepEqual(noticesOf(parse(page.repeat(2))), ['REPEATED_HEADER@40002']);
  }
});

test('a binary file read as CSV is named for what it is', () => {
  const [table, path] = [ctx.table({ n: [1, 2] }), join(folder, 'data.csv')];
  ctx.writeParquetSync(table, path);
  assert.throws(() => ctx.readCsvSync(path), /looks like Parquet/);
  for (const file of [true, false]) assert.throws(() => parse(table.toArrow({ file })), /looks like Arrow/);
  assert.throws(() => parse('PK\x03\x04\x14\0\x06\0'), /looks like a workbook/);
});

test('a .psv file is written with bars', () => {
  const path = join(folder, 'data.psv');
  ctx.writeCsvSync(ctx.table({ a: [1], b: ['x,y'] }), path);
  assert.equal(readFileSync(path, 'utf8'), 'a|b\n1|x,y\n');
});

test('a row that hides its contents is not taken for nulls', () => {
  for (const row of [new Map([['a', 2]]), Promise.resolve({ a: 2 }), new Date(0), new Set([2])]) {
    const message = `row 1 must be an object, not a ${row.constructor.name}`;
    assert.throws(() => ctx.tableFromRows([{ a: 1 }, row]), { name: 'TypeError', message });
  }
  assert.deepEqual(ctx.tableFromRows([{ a: 1 }, {}]).toRows(), [{ a: 1 }, { a: null }]);
});
