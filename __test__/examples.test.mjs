import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Context } from 'pilaster';
import { analyticsServer } from '../examples/server/server.mjs';

const example = (name) => fileURLToPath(new URL(`../examples/${name}`, import.meta.url));
const run = (name, ...args) => promisify(execFile)(process.execPath, [example(name), ...args]);
const orders = readFileSync(example('orders.csv'), 'utf8')
  .trim()
  .split('\n')
  .slice(1)
  .map((line) => line.split(','))
  .map(([, , region, , product, price, qty]) => ({ region, product, price: Number(price), qty: Number(qty) }));

test('the script', async () => {
  const dear = orders.filter(({ region, price }) => region === 'EU' && price * 1.1 > 100);
  assert.match((await run('report.mjs')).stdout, new RegExp(`EU\\W+${dear.length}\\b`));
});

test('the command', async () => {
  const cables = orders.filter(({ product }) => product === 'cable').length;
  const { stdout } = await run('tally.mjs', example('orders.csv'), 'product');
  assert.match(stdout, new RegExp(`^cable,${cables}$`, 'm'));
  await assert.rejects(run('tally.mjs', example('orders.csv'), 'prodcut'), { code: 1, stderr: /"product"/ });
});

test('the SplitEngine aggregation', async () => {
  assert.match((await run('split.mjs')).stdout, /EU\W+50,?000\W+3,?725,?000\b/);
});

test('the server answers from its chosen columns, and takes values as values', async (t) => {
  const server = spawn(process.execPath, [example('server/main.mjs'), '0'], { stdio: ['ignore', 'pipe', 'inherit'] });
  t.after(() => server.kill());
  const origin = String((await once(server.stdout, 'data'))[0]).trim();
  const get = async (path) => (await fetch(origin + path)).json();

  const matching = orders.filter(({ region, price }) => region === 'EU' && price >= 10);
  const totals = await get('/totals?by=region&region=EU&minPrice=10');
  assert.deepEqual(
    totals.map((row) => [row.region, row.orders, row.revenue.toFixed(2)]),
    [['EU', matching.length, matching.reduce((sum, { price, qty }) => sum + price * qty, 0).toFixed(2)]],
  );
  assert.deepEqual(await get('/ranking?offset=100'), orders.toSorted((a, b) => b.price - a.price).slice(100, 120));
  assert.deepEqual(await get(`/totals?region=${encodeURIComponent("' || true || '")}`), []);
  for (const path of ['/totals?by=customer', '/totals?minPrice=qty', '/ranking?offset=-1', '/']) {
    assert.equal((await fetch(origin + path)).status, 400, path);
  }
});

test('the server stops a query when time is up, and when the client leaves', async (t) => {
  const endless = new Context().sql('SELECT sum(range % 7) FROM range(1000000000000)');
  for (const timeoutMs of [1, 1e9]) {
    let query;
    const totals = (_, signal) => (query = endless.toRowsAsync(undefined, { signal }));
    const server = analyticsServer({ totals }, { timeoutMs }).listen(0, '127.0.0.1');
    t.after(() => server.close().closeAllConnections());
    await once(server, 'listening');
    const client = new AbortController();
    const response = fetch(`http://127.0.0.1:${server.address().port}/totals`, { signal: client.signal });
    if (timeoutMs === 1) {
      assert.equal((await response).status, 504);
    } else {
      await once(server, 'request');
      client.abort();
      await assert.rejects(response);
    }
    await assert.rejects(query, { name: 'AbortError' });
  }
});
