// Disposal, garbage collection and shutdown. Whatever could crash or hang runs in a child process.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inspect } from 'node:util';
import { Context } from 'pilaster';
import { inChild } from './support/child.mjs';

async function runsQuietly(body, flags) {
  assert.deepEqual(await inChild(body, flags), { stdout: '', stderr: '' });
}

test('dispose frees memory, and harms no other table', async () => {
  const ctx = new Context();
  const table = ctx.table({ a: new Float64Array(100_000).fill(1), b: new Float64Array(100_000) });
  const [shared, query, series] = [table.select('a').collectSync(), table.filter('a > 0'), table.col('b')];
  assert.equal(series.get(0), 0);
  assert.equal(ctx.memoryUsage, 1_600_000);
  const pending = table.sumAsync('a');
  table.dispose();
  table[Symbol.dispose]();
  assert.deepEqual([await pending, shared.sum('a'), ctx.memoryUsage], [100_000, 100_000, 800_000]);
  for (const use of [() => table.toRows(), () => query.count(), () => series.get(0), () => series.data]) {
    assert.throws(use, { code: 'DISPOSED' });
  }
  assert.equal(inspect(table), 'Table (disposed)');
});

test('destroy rejects pending calls, and leaves .data valid', () =>
  runsQuietly(
    async ({ Context, assert }) => {
      const ctx = new Context();
      const table = ctx.table({ n: Float64Array.from({ length: 100_000 }, (_, n) => n) });
      const { data } = table.col('n');
      const endless = table.join(table, { how: 'cross' }).filter('n * n_right < 0');
      const pending = [endless.countAsync(), endless.batches().next(), table.toRowsAsync(), ctx.execute('SELECT 1')];
      ctx.destroy();
      ctx[Symbol.dispose]();
      const outcomes = await Promise.allSettled(pending);
      assert.deepEqual(
        outcomes.map(({ reason }) => reason?.code),
        Array(4).fill('DISPOSED'),
      );
      assert.throws(() => table.count(), { code: 'DISPOSED' });
      assert.equal(ctx.memoryUsage, 0);
      globalThis.gc();
      new Context().table({ n: new Float64Array(100_000).fill(-1) });
      assert.equal(data[99_999], 99_999);
    },
    ['--expose-gc'],
  ));

test('a synchronous loop frees the tables that it drops', () =>
  runsQuietly(({ Context, assert }) => {
    const ctx = new Context();
    const values = new Float64Array(1 << 20);
    let peak = 0;
    for (let round = 0; round < 300; round++) {
      ctx.table({ values });
      peak = Math.max(peak, process.memoryUsage.rss());
    }
    assert.ok(peak < 1e9, `${peak} bytes were resident`);
  }));

test('dropped tables are collected before memory is said to run out', () =>
  runsQuietly(async ({ Context, assert }) => {
    const ctx = new Context({ memoryLimit: 4 << 20 });
    const table = ctx.table({ n: new Float64Array(100_000) });
    for (let round = 0; round < 20; round++) assert.equal(table.derive('m', 'n + 1').collectSync().length, 100_000);
    for (let round = 0; round < 20; round++) assert.equal((await table.deriveAsync('m', 'n + 1')).length, 100_000);
  }));

test('dropped Contexts end their threads', { skip: process.platform !== 'linux' }, () =>
  runsQuietly(
    async ({ Context, assert }) => {
      const { readdirSync, readFileSync } = await import('node:fs');
      const { setTimeout } = await import('node:timers/promises');
      const isEngine = (task) => {
        try {
          return readFileSync(`/proc/self/task/${task}/comm`, 'utf8') === 'pilaster-engine\n';
        } catch {
          return false; // It has ended since it was listed.
        }
      };
      const threads = () => readdirSync('/proc/self/task').filter(isEngine).length;
      const kept = new Context().table({ n: [1] });
      assert.equal(threads(), 1);
      for (let made = 0; made < 1000; made++) assert.equal(new Context().table({ n: [made] }).sum('n'), made);
      assert.ok(threads() < 500);
      while (threads() > 1) await setTimeout(10, globalThis.gc());
      assert.equal(kept.sum('n'), 1);
    },
    ['--expose-gc'],
  ),
);

test('the process lives while a call is pending, and no longer', async () => {
  const { stdout } = await inChild(async ({ Context }) => {
    const table = new Context().table({ n: new Float64Array(2000) });
    const pairs = table.join(table, { how: 'cross' });
    await pairs.batches({ rows: 10 }).next();
    pairs.countAsync().then((rows) => console.log(String(rows)));
  });
  assert.equal(stdout, '4000000\n');
});

test('process.exit() in the middle of a query', () =>
  runsQuietly(({ Context }) => {
    const table = new Context().table({ n: new Float64Array(100_000) });
    table.join(table, { how: 'cross' }).countAsync('n < n_right');
    setTimeout(() => process.exit(0), 20);
  }));

test('workers that alone load the addon can be terminated in the middle of a query', () =>
  runsQuietly(async ({ assert }) => {
    const { once } = await import('node:events');
    const { Worker } = await import('node:worker_threads');
    const code = `
      const table = new (require('pilaster').Context)().table({ n: new Float64Array(100000) });
      const pairs = table.join(table, { how: 'cross' });
      pairs.countAsync('n < n_right');
      pairs.batches().next();
      require('node:worker_threads').parentPort.postMessage(table.col('n').data.length);`;
    for (let round = 0; round < 8; round++) {
      const worker = new Worker(code, { eval: true, execArgv: [] });
      assert.deepEqual(await once(worker, 'message'), [100_000]);
      await worker.terminate();
    }
  }));

test('exposed memory can be overwritten during a query, or detached', () =>
  runsQuietly(async ({ Context, assert }) => {
    const table = new Context().table({ k: Int32Array.from({ length: 200_000 }, (_, row) => row % 100) });
    const { data } = table.col('k');
    for (let round = 0; round < 4; round++) {
      const queries = [
        table.groupBy('k').agg({ n: 'count()' }),
        table.sort('k'),
        table.join(table.head(9), { on: 'k', how: 'semi' }),
      ];
      let isOver = false;
      const outcomes = Promise.allSettled(queries.map((query) => query.collect())).finally(() => (isOver = true));
      for (let write = 1; !isOver; await new Promise(setImmediate)) {
        for (let row = 0; row < data.length; row += 7) data[row] = Math.imul(write++, 0x9e3779b1);
      }
      for (const { reason } of await outcomes) assert.ok(reason === undefined || reason.code === 'INTERNAL');
      data.fill(1);
    }
    new ReadableStream({ type: 'bytes', start: (stream) => stream.enqueue(new Uint8Array(data.buffer)) });
    assert.equal(table.sum('k'), 200_000);
    assert.equal(table.col('k').data.length, 200_000);
  }));

test('rows that cannot fit in the heap are refused', () =>
  runsQuietly(
    ({ Context, assert }) => {
      const table = new Context().table({ n: new Float64Array(4_000_000) });
      assert.throws(() => table.toRows(), { code: 'OUT_OF_MEMORY', message: /batches/ });
      assert.equal(table.toColumns().n.length, 4_000_000);
    },
    ['--max-old-space-size=64'],
  ));
