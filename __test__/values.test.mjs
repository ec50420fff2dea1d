// JavaScript values into tables and out again.

import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { test } from 'node:test';
import { runInNewContext } from 'node:vm';
import { col, Context } from 'pilaster';
import { inChild } from './support/child.mjs';
import { caseSeeds, Random } from './support/random.mjs';

const ctx = new Context();
const column = (values, options) => ctx.table({ v: values }, options).col('v');

test('plain values choose their types, and come back unchanged', () => {
  const cases = [
    ['i32', [1, -2, 2 ** 31 - 1]],
    ['i64', [1, 2 ** 31, -Number.MAX_SAFE_INTEGER]],
    ['f64', [1, 2.5, NaN, -Infinity]],
    ['f64', [1, -0]],
    ['f64', [1, 2 ** 53]],
    ['i64', [1n, -(2n ** 63n)]],
    ['u64', [1n, 2n ** 64n - 1n]],
    ['decimal(38,0)', [-1n, 10n ** 38n - 1n]],
    ['bool', [true, false]],
    ['string', ['', 'a', '\ufeffbom', 'é😀', 'nul\0inside', 'x'.repeat(5_000_000), 'é'.repeat(13)]],
    ['timestamp', [new Date(0), new Date(-1), new Date(8.64e15)]],
    ['binary', [new Uint8Array([0, 255]), new Uint8Array(0), new Uint8Array(40).fill(7)]],
    ['vector(2)', [new Float32Array([1, 2]), new Float32Array([0.5, NaN])]],
    ['list', [[1, null, 3], [], [4]]],
    ['list', [[['a'], null], [[]]]],
    [
      'struct',
      [
        { a: 1, b: { c: ['x'] } },
        { a: null, b: null },
      ],
    ],
  ];
  for (const [dtype, values] of cases) {
    for (const given of [values, [null, ...values, null]]) {
      const series = column(given);
      assert.equal(series.dtype, dtype);
      assert.deepEqual(series.toArray(), given);
      assert.deepEqual([...series], given);
      assert.deepEqual(
        given.map((_, row) => series.get(row)),
        given,
      );
    }
  }
});

test('typed arrays keep their types, and are copied', () => {
  const types = { i8: Int8Array, i16: Int16Array, i32: Int32Array, u8: Uint8Array, u16: Uint16Array, u32: Uint32Array };
  for (const [dtype, Type] of Object.entries({ ...types, f32: Float32Array, f64: Float64Array })) {
    const given = new Type([9, 1, 2, 3]).subarray(1);
    const table = ctx.table({ v: given });
    given.fill(0);
    assert.equal(table.schema.v, dtype);
    assert.deepEqual(table.col('v').data, new Type([1, 2, 3]));
    assert.deepEqual(table.toColumns(), { v: new Type([1, 2, 3]) });
  }
});

test('tableAsync copies typed arrays before it returns', async () => {
  const given = new Float64Array([1, 2]);
  const pending = ctx.tableAsync({ v: given });
  given.fill(0);
  assert.deepEqual((await pending).col('v').toArray(), [1, 2]);
});

test('the whole column decides between numbers and bigints', () => {
  const values = new BigInt64Array(100_000).fill(1n);
  assert.equal(column(values).get(0), 1);
  values[99_999] = 2n ** 53n;
  const table = ctx.table({ v: values });
  assert.equal(table.col('v').get(0), 1n);
  assert.equal(table.toRows()[0].v, 1n);
  assert.deepEqual(table.toRows(1), [{ v: 1 }]);
  assert.deepEqual(table.toRows(1, { int64: 'string' }), [{ v: '1' }]);
  assert.deepEqual(new Context({ int64: 'bigint' }).table({ v: [1n] }).toRows(), [{ v: 1n }]);
  assert.equal(new Context({ int64: 'bigint' }).table({ v: [1] }).count(), 1);
});

test('decimals, dates, times and intervals', () => {
  const table = ctx.table({
    d: ['12.30'],
    day: ['1969-12-31'],
    at: ['1969-12-31T23:59:59.9999Z'],
    time: ['01:02:03'],
    span: ['1 day'],
  });
  const cast = table.select({
    d: col('d').cast('decimal(10,2)'),
    day: col('day').cast('date'),
    at: col('at').cast('timestamp'),
    time: col('time').cast('time'),
    span: col('span').cast('interval'),
  });
  assert.deepEqual(cast.toRows(), [
    { d: 12.3, day: new Date(-86_400_000), at: new Date(-1), time: '01:02:03', span: 'P1D' },
  ]);
  assert.equal(cast.toRows({ decimal: 'string' })[0].d, '12.30');
  assert.deepEqual(cast.collectSync().col('day').data, new Int32Array([-1]));
  assert.deepEqual(cast.collectSync().col('at').data, new BigInt64Array([-100n]));
});

test('text of any variety survives, across packets', async () => {
  for (const seed of caseSeeds(6)) {
    const random = new Random(seed);
    const variety = [3, 5000, 1e9][seed % 3];
    const stems = ['', 'a', 'ü', '😀', 'a value that is not inline '];
    const text = () => (random.chance(0.1) ? null : ((n) => stems[n % 5] + n)(random.int(0, variety)));
    const rows = random.array(40_000, (id) => ({ id, text: text(), list: random.array(id % 3, text) }));
    const table = ctx.tableFromRows(rows);
    assert.deepEqual(table.toRows(), rows);
    assert.deepEqual(await ctx.table(await table.toColumnsAsync()).toRowsAsync(), rows);
  }
});

test('columns that start late, end early or have gaps keep their rows', () => {
  const makers = [(id) => id, (id) => `text ${id}`, (id) => BigInt(id) << 70n, (id) => [id], (id) => ({ id })];
  for (const [from, to] of [
    [0, 8192],
    [8191, 8193],
    [16_384, 30_000],
    [29_999, 30_000],
  ]) {
    const isSet = (id) => id >= from && id < to && id % 5 !== 0;
    const rows = Array.from({ length: 30_000 }, (_, id) => ({
      ...makers.map((make) => (isSet(id) ? make(id) : null)),
    }));
    assert.deepEqual(ctx.tableFromRows(rows).toRows(), rows);
  }
});

test('a failed conversion holds no memory', () => {
  const local = new Context();
  assert.throws(() => local.table({ v: [...Array(100_000).fill(1), 'x'] }), { code: 'TYPE' });
  assert.equal(local.memoryUsage, 0);
  const small = new Context({ memoryLimit: 200_000 });
  assert.throws(() => small.table({ v: Array(100_000).fill(0.5) }), { code: 'OUT_OF_MEMORY' });
});

test('lone surrogates become replacement characters without joining their neighbours', () => {
  const many = Array.from({ length: 5000 }, (_, at) => String(at));
  for (const values of [
    ['a\ud83d', '\ude00b'],
    [...many, 'a\ud83d', '\ude00b'],
  ]) {
    assert.deepEqual(column(values).toArray().slice(-2), ['a\ufffd', '\ufffdb']);
  }
  assert.equal(ctx.table({ v: ['\ud83d'] }).count(col('v').eq('\ud83d')), 1);
});

test('keys come from all rows', () => {
  const table = ctx.tableFromRows([{ a: 1 }, { b: 'x', a: undefined }, {}, { c: { d: 1 } }, { c: { e: true } }]);
  assert.deepEqual(table.toColumns(), {
    a: [1, null, null, null, null],
    b: [null, 'x', null, null, null],
    c: [null, null, null, { d: 1, e: null }, { d: null, e: true }],
  });
  assert.equal(ctx.tableFromRows([]).length, 0);
  assert.deepEqual(ctx.tableFromRows([{}, {}]).toRows(), [{}, {}]);
  assert.deepEqual(ctx.table({ a: [] }).toRows(), []);
});

async function oddNames({ Context, assert }) {
  const row = JSON.parse('{"__proto__": {"__proto__": 1}, "constructor": 2, "a\\"; throw 1; \\u2028": 3, "": 4}');
  for (const length of [1, 1000]) {
    const rows = Array.from({ length }, () => row);
    const table = new Context().tableFromRows(rows);
    assert.deepEqual(table.toRows(), rows);
    assert.deepEqual([...table], rows);
    assert.deepEqual(Object.keys(table.toColumns()), Object.keys(row));
    assert.deepEqual(Object.keys(table.schema), Object.keys(row));
  }
}

test('any name is an ordinary key', () => oddNames({ Context, assert }));
test('rows are built without code generation too', () =>
  inChild(oddNames, ['--disallow-code-generation-from-strings']));

test('values from another realm are understood', () => {
  const columns = runInNewContext('({ at: [new Date(5)], n: new Float32Array([1]), o: [{ b: new Uint8Array([1]) }] })');
  assert.deepEqual(ctx.table(columns).toRows(), [{ at: new Date(5), n: 1, o: { b: new Uint8Array([1]) } }]);
});

test('a value that does not fit names its column and row', () => {
  assert.throws(() => ctx.tableFromRows([{ a: 1 }, { a: null }, { a: 'x' }]), { code: 'TYPE', message: /"a", row 2/ });
  assert.throws(() => ctx.tableFromRows([{ a: { b: [1] } }, { a: { b: [true] } }]), { message: /"a.b\[\]", row 1/ });
  assert.throws(() => column([new Date(NaN)]), { message: /row 0: an invalid Date/ });
  assert.throws(() => column([new Map()]), { message: /Map cannot be stored/ });
  assert.throws(() => column([10n ** 38n]), { message: /38 digits/ });
  assert.throws(() => column([new Float32Array(2), new Float32Array(3)]), { message: /row 1/ });
  assert.throws(() => ctx.table({ a: [1], b: [1, 2] }), { code: 'BAD_INPUT', message: /"b" has 2 values/ });
  assert.throws(() => ctx.tableFromRows([{}, 5]), { name: 'TypeError', message: /row 1/ });
  const cycle = {};
  cycle.self = cycle;
  assert.throws(() => ctx.tableFromRows([cycle]), { code: 'LIMIT' });
});

test('codes and labels', () => {
  const table = ctx.table({ v: { codes: new Int8Array([2, -1, 0, 1]), labels: ['a', 'b', 'a'] } });
  assert.deepEqual(table.col('v').toArray(), ['a', null, 'a', 'b']);
  assert.deepEqual(table.groupBy('v').agg({ n: 'count()' }).toColumns().n, new Float64Array([2, 1, 1]));
  const buffers = table.col('v').buffers();
  assert.deepEqual(buffers, {
    codes: new Uint32Array([0, 0, 0, 1]),
    labels: ['a', 'b'],
    validity: new Uint8Array([1, 0, 1, 1]),
  });
  assert.deepEqual(column(buffers).toArray(), ['a', null, 'a', 'b']);
  for (const codes of [[3], [0.5], [2 ** 32]]) {
    assert.throws(() => column({ codes, labels: ['a'] }), { code: 'BAD_INPUT', message: /row 0/ });
  }
});

test('the options of table()', () => {
  const columns = { ms: [1.5, NaN], iso: ['2024-03-01', null], x: [0.5, NaN], id: [16_777_217, 1] };
  const table = ctx.table(columns, { type: Float32Array, dates: ['ms', 'iso'], nanAsNull: true });
  assert.deepEqual(table.schema, { ms: 'timestamp', iso: 'timestamp', x: 'f32', id: 'i32' });
  assert.deepEqual(table.toRows(), [
    { ms: new Date(1), iso: new Date('2024-03-01'), x: 0.5, id: 16_777_217 },
    { ms: null, iso: null, x: null, id: 1 },
  ]);
  assert.equal(column([1], { type: Float64Array }).dtype, 'f64');
  assert.throws(() => column(['soon'], { dates: 'v' }), { code: 'BAD_INPUT', message: /row 0.*soon/ });
  assert.throws(() => column([1], { dates: 'w' }), { code: 'UNKNOWN_NAME' });
});

test('a null is never read as zero', () => {
  const series = column([1.5, null]);
  assert.equal(series.nullCount, 1);
  assert.throws(() => series.data, { code: 'TYPE', message: /fillNull.*toArray\(\).*buffers\(\)/ });
  assert.deepEqual(series.toFloat64Array(), new Float64Array([1.5, NaN]));
  assert.deepEqual(series.buffers().validity, new Uint8Array([1, 0]));
  assert.deepEqual([series.get(-2), series.get(2)], [1.5, undefined]);
  assert.throws(() => column(['a']).data, { code: 'TYPE' });
});

test('.data is the memory that queries read', () => {
  const table = ctx.table({
    k: Int32Array.from({ length: 50_000 }, (_, row) => row % 3),
    flag: Array(50_000).fill(true),
  });
  const keys = () => table.groupBy('k').agg({ n: 'count()' }).toColumns().k;
  assert.deepEqual(keys(), new Int32Array([0, 1, 2]));
  table.col('k').data[7] = 1e9;
  table.col('flag').data[0] = 0;
  assert.deepEqual(keys(), new Int32Array([0, 1, 2, 1e9]));
  assert.equal(table.count('k > 100'), 1);
  assert.equal(table.col('flag').get(0), true);
});

test('toJSON gives what JSON can hold', () => {
  const table = ctx.tableFromRows([{ big: 2n ** 60n, at: new Date(0), nested: { bytes: Buffer.from([1]) } }]);
  assert.equal(
    JSON.stringify(table),
    '[{"big":"1152921504606846976","at":"1970-01-01T00:00:00.000Z","nested":{"bytes":[1]}}]',
  );
});

test('async conversions let the event loop run', async () => {
  const rows = Array.from({ length: 400_000 }, (_, id) => ({ id, name: `row ${id}` }));
  let turns = 0;
  let immediate;
  (function turn() {
    turns++;
    immediate = setImmediate(turn);
  })();
  const table = await ctx.tableFromRowsAsync(rows);
  const controller = new AbortController();
  const aborted = table.toRowsAsync({ signal: controller.signal, onProgress: () => controller.abort('enough') });
  await assert.rejects(aborted, (reason) => reason === 'enough').finally(() => clearImmediate(immediate));
  assert.ok(turns > 2);
});

test('contents come as text, bytes or streams', async () => {
  const text = 'a,b\n1,😀\n';
  const bytes = Buffer.from(text);
  const rows = [{ a: 1, b: '😀' }];
  for (const contents of [text, bytes, new Uint8Array(bytes).buffer])
    assert.deepEqual(ctx.parseCSV(contents).toRows(), rows);
  const streams = [
    Readable.from(text.split('')),
    Readable.from(Array.from(bytes, (byte) => Buffer.of(byte))),
    new Blob([text]).stream(),
  ];
  for (const stream of streams) assert.deepEqual((await ctx.parseCSVAsync(stream)).toRows(), rows);

  const controller = new AbortController();
  const stalled = ctx.parseCSVAsync(new Readable({ read() {} }), { signal: controller.signal });
  controller.abort('stalled');
  await assert.rejects(stalled, (reason) => reason === 'stalled');
});
