import assert from 'node:assert/strict';
import { test } from 'node:test';
import { col, Context, lit, PilasterError } from 'pilaster';
import { inChild } from './support/child.mjs';

const ctx = new Context();
const table = ctx.table({ price: [1, 2], name: ['a', 'b'] });
const numbers = ctx.table({ n: Int32Array.from({ length: 100_000 }, (_, n) => n) });
const endless = numbers.join(numbers, { how: 'cross' }).filter('(n * n_right) % 7 == 9');

test('engine errors have a code, a remedy and the stack of the caller', async () => {
  const cases = [
    ['UNKNOWN_NAME', /did you mean "price"/, table.filter('prise > 1')],
    ['SYNTAX', /\^/, table.filter('price >')],
    ['TYPE', /cast/, table.filter('name > 1')],
    ['OVERFLOW', /./, table.select(col('price').mul(2n ** 62n))],
    ['IO', /no-such-file/, ctx.scanCsv('no-such-file.csv')],
    ['FORBIDDEN', /allowFiles/, ctx.sql("SELECT * FROM 'examples/orders.csv'")],
  ];
  for (const [code, message, query] of cases) {
    const check = (error) => {
      assert.ok(error instanceof PilasterError);
      assert.deepEqual([error.name, error.code], ['PilasterError', code]);
      assert.match(error.message, message);
      assert.match(error.stack, /errors\.test\.mjs/);
      return true;
    };
    assert.throws(() => query.toRows(), check);
    await assert.rejects(async () => await query.toRowsAsync(), check);
  }
  assert.throws(() => table.col('prise'), { code: 'UNKNOWN_NAME', message: /"price"/ });
  assert.equal(table.sum('price'), 3);
});

test('a misused argument is a TypeError', async () => {
  const { signal } = new AbortController();
  const cases = [
    [/did you mean "threads"/, () => new Context({ thread: 1 })],
    [/threads must be an integer/, () => new Context({ threads: 0 })],
    [/did you mean "descending"/, () => table.sort('price', { decending: true })],
    [/not a function/, () => table.filter((row) => row.price > 1)],
    [/"lo".*not undefined/, () => table.filter('price > lo', { lo: undefined })],
    [/signal belongs in the options/, () => table.sum('price', { signal })],
    [/only calls that return a promise/, () => table.collectSync({ signal })],
    [/only calls that return a promise/, () => ctx.readCsvSync('a.csv', { signal })],
    [/how must be one of/, () => table.join(table, { on: 'name', how: 'outer' })],
    [/join needs on/, () => table.join(table, {})],
    [/another Context/, () => table.concat(new Context().table({ price: [1] }))],
    [/tableFromRows/, () => ctx.table([{ a: 1 }])],
    [/rows must be an integer/, () => table.head(-1)],
    [/invalid Date/, () => lit(new Date(NaN))],
    [/a path/, () => ctx.scanCsv(5)],
  ];
  for (const [message, misuse] of cases) assert.throws(misuse, { name: 'TypeError', message });
  await assert.rejects(table.sumAsync('price', { signal }), TypeError);
  await assert.rejects(table.collect({ signal: true }), TypeError);
  await assert.rejects(ctx.parseCSVAsync('a\n1', { delimeter: ';' }), /"delimiter"/);
});

test('an abort stops the work, and rejects with the reason', async () => {
  const reason = new Error('too slow');
  await assert.rejects(table.collect({ signal: AbortSignal.abort(reason) }), reason);
  const controller = new AbortController();
  const pending = endless.countAsync(undefined, {}, { signal: controller.signal });
  assert.equal(await table.sumAsync('price'), 3);
  controller.abort(reason);
  await assert.rejects(pending, reason);
});

test('an error in onProgress ends the call', async () => {
  const onProgress = () => assert.fail('from the callback');
  assert.throws(() => table.collectSync({ onProgress }), /from the callback/);
  await assert.rejects(table.collect({ onProgress }), /from the callback/);
});

test('a long sum does not overflow the stack', () =>
  inChild(({ Context, col, assert }) => {
    let sum = col('price');
    for (let term = 0; term < 100_000; term++) sum = sum.add(1);
    assert.equal(new Context().table({ price: [1, 2] }).max(sum), 100_002);
  }));

test('flat chains may be long, and deep nesting is a LIMIT', () => {
  let any = col('price').eq(2);
  for (let term = 0; term < 100_000; term++) any = any.or(col('price').eq(-term));
  assert.equal(table.filter(any).count(), 1);
  assert.equal(numbers.count(col('n').isIn(Array.from({ length: 100_000 }, (_, n) => 2 * n))), 50_000);

  const repeat = (times, first, next) => Array.from({ length: times }).reduce(next, first);
  const nested = (depth) => repeat(depth, col('price'), (inner) => inner.abs());
  assert.equal(table.sum(nested(990)), 3);
  assert.throws(() => table.sum(nested(50_000)), { code: 'LIMIT' });
  assert.throws(() => repeat(60, col('price'), (half) => half.add(half)), { code: 'LIMIT' });
  assert.throws(() => repeat(60, table, (half) => half.concat(half)), { code: 'LIMIT' });
  assert.throws(() => repeat(2000, table, (inner) => table.concat(inner)), { code: 'LIMIT' });
  assert.throws(() => repeat(20_000, table, (query) => query.head(5)).count(), { code: 'LIMIT' });
  assert.equal(repeat(1000, table, (query) => query.derive('price', 'price + 1')).max('price'), 1002);
});

test('memoryLimit is enforced, and the Context goes on working', async () => {
  const small = new Context({ memoryLimit: 4 << 20 });
  const some = small.table({ n: new Float64Array(10_000) });
  assert.throws(() => small.table({ n: new Float64Array(1 << 20) }), { code: 'OUT_OF_MEMORY', message: /memoryLimit/ });
  await assert.rejects(some.join(some, { on: 'n' }).collect(), { code: 'OUT_OF_MEMORY' });
  assert.equal(small.memoryUsage, 80_000);
  assert.equal(some.count(), 10_000);
});
