import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import * as arrow from 'apache-arrow';
import { Context } from 'pilaster';
import { Random, caseSeeds } from './support/random.mjs';
import { scratchFolder } from './support/scratch.mjs';

const file = scratchFolder();
const ctx = new Context({ int64: 'bigint' });
const field = (name, type) => new arrow.Field(name, type, true);
const text = (random) => 'aé😀'.repeat(random.int(0, 4));
const day = (random) => new Date(random.int(-9999, 30_000) * 864e5);

/** Our type, Arrow's, and a random value. */
const COLUMNS = [
  ['bool', new arrow.Bool(), (random) => random.chance(0.5)],
  ['i8', new arrow.Int8(), (random) => random.int(-128, 127)],
  ['u16', new arrow.Uint16(), (random) => random.int(0, 65_535)],
  ['i32', new arrow.Int32(), (random) => random.int(-(2 ** 31), 2 ** 31 - 1)],
  ['i64', new arrow.Int64(), (random) => -(2n ** 63n) + BigInt(random.int(0, 99))],
  ['u64', new arrow.Uint64(), (random) => 2n ** 64n - BigInt(random.int(1, 99))],
  ['f32', new arrow.Float16(), (random) => random.int(1, 99) / 4],
  ['f64', new arrow.Float64(), (random) => random.float()],
  ['string', new arrow.Utf8(), text],
  ['string', new arrow.LargeUtf8(), text],
  ['string', new arrow.Dictionary(new arrow.Utf8(), new arrow.Int8()), text],
  ['i32', new arrow.Dictionary(new arrow.Int32(), new arrow.Int16()), (random) => random.int(0, 5)],
  ['binary', new arrow.Binary(), (random) => Uint8Array.from(random.array(random.int(0, 20), () => random.int(0, 255)))],
  ['date', new arrow.DateDay(), day],
  ['timestamp', new arrow.TimestampMillisecond(), (random) => new Date(random.int(0, 2e12))],
  ['timestamp', new arrow.TimestampSecond('Asia/Tokyo'), day],
  ['list', new arrow.List(field('item', new arrow.Utf8())), (random) => random.array(random.int(0, 3), () => text(random))],
  ['struct', new arrow.Struct([field('a', new arrow.Int32()), field('b', new arrow.Utf8())]), (random) => ({ a: random.int(0, 9), b: text(random) })],
];

function generate(seed, length) {
  const random = new Random(seed);
  const columns = COLUMNS.map(([, , make]) => random.array(length, () => (random.chance(0.2) ? null : make(random))));
  const vectors = COLUMNS.map(([, type], at) => [`c${at}`, arrow.vectorFromArray(columns[at], type)]);
  return [columns, new arrow.Table(Object.fromEntries(vectors))];
}

/** A value of either library, with dates as numbers and nesting as plain arrays and objects. */
const plain = (value) => (value instanceof Date ? +value : (value?.toJSON?.() ?? value));

test('apache-arrow and we read each other, in both framings', () => {
  for (const seed of caseSeeds(8)) {
    const [columns, theirs] = generate(seed, [1, 7, 64, 300][seed % 4]);
    const isFile = seed > 4;
    const ours = ctx.fromArrow(arrow.tableToIPC(theirs, isFile ? 'file' : 'stream'));
    const bytes = ours.slice(1).toArrow({ file: isFile });
    assert.equal(Buffer.from(bytes).toString('latin1').startsWith('ARROW1'), isFile);
    const back = arrow.tableFromIPC(bytes);
    for (const [at, values] of columns.entries()) {
      assert.equal(ours.col(`c${at}`).dtype, COLUMNS[at][0]);
      assert.deepEqual(ours.col(`c${at}`).toArray().map(plain), values.map(plain), `case ${seed}, column ${at}`);
      assert.deepEqual([...back.getChild(`c${at}`)].map(plain), values.slice(1).map(plain), `case ${seed}, column ${at}`);
    }
  }
});

test('batches with growing dictionaries are one column, and `columns` chooses', async () => {
  const builder = arrow.makeBuilder({ type: new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32()), nullValues: [null] });
  const pieces = [['a', 'b'], ['b', null, 'c'], ['d']];
  const data = pieces.map((values) => values.reduce((built, value) => built.append(value), builder).flush());
  const theirs = new arrow.Table({ n: arrow.makeVector(Float64Array.of(0, 1, 2, 3, 4, 5)), label: new arrow.Vector(data) });
  const bytes = arrow.tableToIPC(theirs, 'stream');
  assert.deepEqual(ctx.fromArrow(bytes, { columns: ['label'] }).toColumns(), { label: pieces.flat() });
  const narrow = await ctx.readArrow(file('t.arrows', bytes), { columns: ['label', 'n'], type: Float32Array });
  assert.deepEqual(narrow.columnNames, ['label', 'n']);
  assert.deepEqual(narrow.col('n').data, Float32Array.of(0, 1, 2, 3, 4, 5));
});

test('a path gets the file framing, and a table without rows keeps its columns', () => {
  const empty = ctx.table({ a: [1], s: ['x'] }).head(0);
  ctx.writeArrowSync(empty, file('empty.arrow'));
  assert.equal(readFileSync(file('empty.arrow'), 'latin1').slice(0, 6), 'ARROW1');
  assert.deepEqual(ctx.readArrowSync(file('empty.arrow')).schema, empty.schema);
});

test('bytes that are cut short or damaged give an error or rows, and never a crash', () => {
  const table = ctx.fromArrow(arrow.tableToIPC(generate(1, 9)[1])).select('c0', 'c8', 'c16', 'c17');
  for (const isFile of [true, false]) {
    const whole = table.toArrow({ file: isFile });
    for (let length = 0; length < whole.length; length += 3) {
      try {
        // A stream may end after any whole message.
        assert.ok([0, 9].includes(ctx.fromArrow(whole.slice(0, length)).length) && !isFile);
      } catch (error) {
        assert.equal(error.code, 'BAD_INPUT', `${length} bytes: ${error.message}`);
      }
    }
  }
  const wholes = [arrow.tableToIPC(generate(1, 9)[1], 'file'), table.toArrow({ compression: 'zstd' }), table.toArrow({ compression: 'lz4' })];
  for (const seed of caseSeeds(600)) {
    const random = new Random(seed);
    const bytes = Uint8Array.from(random.pick(wholes));
    bytes[random.int(0, bytes.length - 1)] = random.pick([0, 0x7f, 0xff, random.int(0, 255)]);
    try {
      ctx.fromArrow(bytes).toRows();
    } catch (error) {
      assert.match(error.code, /BAD_INPUT|UNSUPPORTED|OVERFLOW|OUT_OF_MEMORY/, `case ${seed}: ${error.message}`);
    }
  }
});

test('a long batch is read in runs, and text that is cut inside a character is refused', () => {
  const values = Array.from({ length: 66_000 }, (_, row) => (row % 11 ? 'abcdefghijklmnop'.slice(row % (row < 65_536 ? 17 : 13)) : null));
  const numbers = values.map((value, row) => (value === null ? null : row));
  const long = new arrow.Table({ s: arrow.vectorFromArray(values, new arrow.Utf8()), n: arrow.vectorFromArray(numbers, new arrow.Int32()) });
  assert.deepEqual(ctx.fromArrow(arrow.tableToIPC(long)).toColumns(), { s: values, n: numbers });
  for (const [offsets, message] of [[[0, 1, 4], /UTF-8/], [[0, 4, 2], /offsets/], [[0, -2, 4], /offsets/]]) {
    const whole = Buffer.from(ctx.table({ s: ['é', 'é'] }).toArrow());
    const bytesOf = (words) => Buffer.from(Int32Array.from(words).buffer);
    whole.set(bytesOf(offsets), whole.lastIndexOf(bytesOf([0, 2, 4])));
    assert.throws(() => ctx.fromArrow(whole), { code: 'BAD_INPUT', message });
  }
});
