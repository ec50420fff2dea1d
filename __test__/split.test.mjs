// What is particular to a SplitEngine: loading, lifetimes and failures.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { test } from 'node:test';
import * as arrow from 'apache-arrow';
import { col, Context, spawnSplitWorker, SplitEngine } from 'pilaster';
import { inChild } from './support/child.mjs';
import { scratchFolder } from './support/scratch.mjs';

const file = scratchFolder();
const ctx = new Context();
const counting = (length) => ({ n: Int32Array.from({ length }, (_, row) => row) });

function engineFor(t, options) {
  const engine = new SplitEngine({ workers: 2, ...options });
  t.after(() => engine.close());
  return engine;
}

/** A spawn whose second worker's answers can be withheld, so that a call is surely still pending. */
function withholding() {
  const line = { isCut: false, withheld: undefined };
  line.spawn = (index) => {
    const worker = spawnSplitWorker();
    const filtered = (listener) => (message) => (index === 1 && line.isCut ? line.withheld?.() : listener(message));
    return { ...worker, onMessage: (listener) => worker.onMessage(filtered(listener)) };
  };
  return line;
}

test('joining two split tables is refused, with a remedy that works', async (t) => {
  const two = new SplitEngine({ workers: 2 });
  t.after(() => two.close());
  const other = await two.tableAsync({ id: [1, 2] });
  assert.throws(() => other.join(other, { on: 'id' }), /TypeError: two split tables.*local\.fromArrow/);
  assert.equal(await other.join(two.local.fromArrow(await other.toArrowAsync()), { on: 'id' }).countAsync(), 2);
});

test('rows are dealt in blocks of 4,096, in turn', async (t) => {
  const lengths = [];
  const spawn = (index) => {
    const worker = spawnSplitWorker();
    worker.onMessage(({ result }) => (lengths[index] = result));
    return worker;
  };
  const table = await engineFor(t, { workers: 3, spawn }).tableAsync(counting(4 * 4096 + 5));
  assert.deepEqual(lengths, [8192, 4101, 4096]);
  await table.filter('n >= 4096 && n < 8192').collectAsync();
  assert.deepEqual(lengths, [0, 4096, 0]);
  assert.equal(table.filter('n < 5').length, 4 * 4096 + 5);
});

test('Arrow bytes go to and from apache-arrow', async (t) => {
  const column = (type, make) =>
    arrow.vectorFromArray(
      Array.from({ length: 9000 }, (_, row) => (row % 7 === 3 ? null : make(row))),
      type,
    );
  const theirs = new arrow.Table({
    small: column(new arrow.Int16(), (row) => row),
    large: column(new arrow.Int64(), (row) => 2n ** 60n + BigInt(row)),
    float: column(new arrow.Float32(), (row) => row / 4),
    flag: column(new arrow.Bool(), (row) => row % 2 === 0),
    text: column(new arrow.Utf8(), (row) => `é${row}`),
    day: column(new arrow.DateDay(), (row) => new Date(row * 864e5)),
  });
  const table = await engineFor(t).fromArrowAsync(arrow.tableToIPC(theirs));
  assert.deepEqual(Object.values(table.schema), ['i16', 'i64', 'f32', 'bool', 'string', 'date']);
  for (const options of [undefined, { file: true }]) {
    const back = arrow.tableFromIPC(await table.toArrowAsync(options));
    assert.deepEqual(back.schema.fields.map(String), theirs.schema.fields.map(String));
    for (const name of table.columnNames) assert.deepEqual([...back.getChild(name)], [...theirs.getChild(name)]);
  }
});

test('files are read in table order, with the notices of a Context', async (t) => {
  const engine = engineFor(t, { workers: 3 });
  const whole = ctx.table(counting(100_000)).derive('label', 'concat("row ", n % 100)').collectSync();
  await ctx.writeParquet(whole, file('rows.parquet'), { rowGroupSize: 10_000 });
  assert.deepEqual(await (await engine.readParquet(file('rows.parquet'))).toColumnsAsync(), whole.toColumns());

  const path = file('rows.csv', whole.toCsv().replace('\n70000,', '\n1,2,3\n70000,'));
  const heard = [];
  const table = await engine.readCsv(path, { onBadRow: 'skip', onNotice: (notice) => heard.push(notice) });
  assert.deepEqual(await table.toColumnsAsync(), whole.toColumns());
  const { notices } = await ctx.readCsv(path, { onBadRow: 'skip', onNotice() {} });
  assert.ok(notices.length > 0);
  assert.deepEqual([heard, table.notices], [notices, notices]);
  await assert.rejects(engine.readCsv(path), { code: 'BAD_INPUT', message: /70,?002/ });
  await assert.rejects(engine.readCsv(file('missing.csv')), { code: 'IO' });
  assert.deepEqual(await (await engine.parseCSVAsync('a,b\n')).toRowsAsync(), []);
});

test('loadCSV fetches', async (t) => {
  const server = createServer(({ url }, response) => response.writeHead(url === '/a.csv' ? 200 : 404).end('n\n1\n2\n'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const [engine, origin] = [engineFor(t), `http://127.0.0.1:${server.address().port}`];
  assert.equal(await (await engine.loadCSV(`${origin}/a.csv`)).sumAsync('n'), 3);
  await assert.rejects(engine.loadCSV(`${origin}/b.csv`), { code: 'IO', message: /404/ });
});

test('what needs the rows of other workers is refused', async (t) => {
  const table = await engineFor(t).tableAsync(counting(10));
  await assert.rejects(table.deriveAsync('total', col('n').sum().over()), { code: 'UNSUPPORTED' });
  await assert.rejects(table.filter(col('n').gt(col('n').mean().over())).countAsync(), { code: 'UNSUPPORTED' });
  assert.throws(() => table.join(ctx.table(counting(1)), { on: 'n', how: 'full' }), { code: 'UNSUPPORTED' });
  assert.throws(() => table.join(table, { on: 'n' }), TypeError);
  assert.throws(() => new SplitEngine({ workers: 0 }), TypeError);
  assert.throws(() => new SplitEngine({ engineOptions: { thread: 1 } }), TypeError);
});

test('dispose frees a table, after the calls in flight', async (t) => {
  const engine = engineFor(t, { engineOptions: { memoryLimit: 4 << 20 } });
  for (let round = 0; round < 8; round++) {
    const table = await engine.tableAsync(counting(200_000));
    const [view, twin] = [table.filter('n < 3'), await table.collectAsync()];
    await view.dispose();
    const [total] = await Promise.all([view.sumAsync('n'), table.dispose()]);
    assert.deepEqual([total, await twin.maxAsync('n')], [3, 199_999]);
    await assert.rejects(view.countAsync(), { code: 'DISPOSED' });
    await twin[Symbol.asyncDispose]();
  }
  await assert.rejects(engine.tableAsync(counting(1_000_000)), { code: 'OUT_OF_MEMORY' });
  assert.equal(await (await engine.tableAsync(counting(5))).sumAsync('n'), 10);
});

test('an abort rejects at once, and the engine goes on', async (t) => {
  const line = withholding();
  const table = await engineFor(t, { spawn: line.spawn }).tableAsync(counting(10_000));
  const controller = new AbortController();
  Object.assign(line, { isCut: true, withheld: () => controller.abort(new RangeError('enough')) });
  await assert.rejects(table.sumAsync('n', undefined, { signal: controller.signal }), RangeError);
  line.isCut = false;
  await assert.rejects(table.collectAsync({ signal: controller.signal }), RangeError);
  assert.equal(await table.countAsync(), 10_000);
});

test('a worker that is killed in mid-query fails every call', async (t) => {
  const line = withholding();
  const engine = engineFor(t, { spawn: line.spawn });
  const table = await engine.tableAsync(counting(300_000));
  Object.assign(line, { isCut: true, withheld: () => engine.workers[1].terminate() });
  const calls = [table.countAsync(), table.groupBy('n').aggAsync({ m: 'median(n)' }), table.deriveAsync('m', 'n + 1')];
  await Promise.all(calls.map((call) => assert.rejects(call, { code: 'WORKER_FAILED', message: /worker 1/ })));
  assert.deepEqual([engine.failed[0], engine.failed[1].code], [undefined, 'WORKER_FAILED']);
  await assert.rejects(table.sumAsync('n'), { code: 'WORKER_FAILED' });
  await assert.rejects(engine.parseCSVAsync('a\n1\n'), { code: 'WORKER_FAILED' });
  await table.dispose();
});

test('a worker that cannot start fails every call', async (t) => {
  const broken = () => assert.fail('no more threads');
  const engine = engineFor(t, { spawn: (index) => (index === 0 ? spawnSplitWorker() : broken()) });
  await assert.rejects(engine.ready, { code: 'WORKER_FAILED', message: /no more threads/ });
  await assert.rejects(engine.tableAsync(counting(1)), { code: 'WORKER_FAILED' });

  const stopped = engineFor(t);
  void stopped.workers[0].terminate();
  await assert.rejects(stopped.tableAsync(counting(1)), { code: 'WORKER_FAILED' });
});

test('close rejects what is pending', async (t) => {
  const engine = engineFor(t);
  const table = await engine.tableAsync(counting(300_000));
  const calls = [table.toRowsAsync(), table.collectAsync(), engine.tableAsync(counting(9)), engine.parseCSVAsync('a')];
  await Promise.all([engine.close(), ...calls.map((call) => assert.rejects(call, { code: 'DISPOSED' }))]);
  await assert.rejects(table.countAsync(), { code: 'DISPOSED' });
  assert.deepEqual(engine.failed, [undefined, undefined]);
});

test('an idle engine lets the process exit, and a busy one does not', async () => {
  const { stdout } = await inChild(async (pilaster) => {
    const [unused, engine] = [1, 2].map((workers) => new pilaster.SplitEngine({ workers }));
    console.log(unused.size, await (await engine.tableAsync({ n: [1, 2, 3] })).sumAsync('n'));
  });
  assert.equal(stdout.trim(), '1 6');
});
