// Drives the example server on loopback: node benches/load.mjs [--seconds 60] [--rows 10000000] [--rate 500]
// `--only mixed` or `--only saturated` runs one of its two parts.

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Client } from './load/client.mjs';

const defaults = { seconds: 60, rows: 10_000_000, 'small-rows': 10_000, rate: 500 };
const { values } = parseArgs({
  options: Object.fromEntries([...Object.keys(defaults), 'only'].map((name) => [name, { type: 'string' }])),
});
const [seconds, rows, smallRows, rate] = Object.keys(defaults).map((name) => Number(values[name] ?? defaults[name]));
if (![seconds, rows, smallRows, rate].every((value) => value > 0) || seconds > 600 || rate > 10_000) {
  throw new RangeError('every option is a positive number, with at most 600 seconds and a rate of 10000');
}

const SORTS = 2;
const CONNECTIONS = 32;
const MAX_WAITING = 1000;
const SORT = `/ranking?by=price&offset=${Math.floor(rows * 0.99)}`;
const small = (turn) => `/totals?by=product&region=${['EU', 'US', 'APAC'][turn % 3]}&minPrice=${turn % 500}`;
const percentile = (samples, share) => samples.toSorted((a, b) => a - b)[Math.floor((samples.length - 1) * share)];
const times = (count, work) => Promise.all(Array.from({ length: count }, work));

async function withServer(engine, largeRows, work) {
  const child = fork(new URL('load/server.mjs', import.meta.url), [engine, largeRows, smallRows].map(String));
  const died = (status) => {
    throw new Error(`the ${engine} server ended with status ${status}`);
  };
  child.once('exit', died);
  const [port] = await once(child, 'message');
  const ask = async (question) => (child.send(question), (await once(child, 'message'))[0]);
  try {
    return await work(() => new Client(port), ask);
  } finally {
    child.off('exit', died).kill();
    await once(child, 'exit');
  }
}

/** Sends on a schedule, whatever the answers do, and counts each wait from when its request was due. */
async function steadily(connect, duration) {
  const [idle, waits, pending, start] = [[], [], new Set(), performance.now()];
  let errors = 0;
  for (let turn = 0; turn < duration * rate; turn++) {
    const due = start + (turn * 1000) / rate;
    while (performance.now() < due) await sleep(1);
    if (pending.size === MAX_WAITING) throw new Error(`${MAX_WAITING} small queries are waiting`);
    const client = idle.pop() ?? connect();
    const request = client.get(small(turn)).then(
      () => (waits.push(performance.now() - due), idle.push(client)),
      () => errors++,
    );
    pending.add(request);
    request.then(() => pending.delete(request));
  }
  await Promise.all(pending);
  idle.forEach((client) => client.close());
  return { waits, errors };
}

async function mixed(connect, ask) {
  let [isOver, sorts, sortErrors] = [false, 0, 0];
  const sorters = Array.from({ length: SORTS }, connect);
  const sorting = sorters.map(async (client) => {
    try {
      for (; !isOver; sorts++) await client.get(SORT);
    } catch {
      if (!isOver) sortErrors++;
    }
  });
  await steadily(connect, seconds / 12);
  await ask('reset');
  sorts = 0;
  const { waits, errors } = await steadily(connect, seconds);
  const { delay, resident } = await ask('report');
  isOver = true;
  const aborted = performance.now();
  sorters.forEach((client) => client.close());
  await ask('settle');
  const abortMs = performance.now() - aborted;
  await Promise.all(sorting);
  const half = Math.ceil(resident.length / 2);
  return {
    'small queries': waits.length,
    'sorts finished': sorts,
    errors: errors + sortErrors,
    'small query, median (ms)': percentile(waits, 0.5),
    'small query, 99th percentile (ms)': percentile(waits, 0.99),
    'event-loop delay, 99th percentile (ms)': delay.p99,
    'event-loop delay, longest (ms)': delay.max,
    'peak resident, first half (MB)': Math.max(...resident.slice(0, half)) / 1e6,
    'peak resident, second half (MB)': Math.max(...resident.slice(-half)) / 1e6,
    'from disconnecting to no running query (ms)': abortMs,
  };
}

async function saturated(connect) {
  const clients = Array.from({ length: CONNECTIONS }, connect);
  const answer = JSON.parse(await clients[0].get(small(100)));
  const perSecond = async (duration) => {
    const start = performance.now();
    let turn = 0;
    await times(CONNECTIONS, async (_, index) => {
      while (performance.now() < start + duration * 1000) await clients[index].get(small(turn++));
    });
    return turn / ((performance.now() - start) / 1000);
  };
  await perSecond(seconds / 30);
  const served = await perSecond(seconds / 6);
  clients.forEach((client) => client.close());
  return { served, answer: JSON.stringify(answer) };
}

async function againstDuckDb() {
  const [ours, theirs] = [await withServer('pilaster', 1, saturated), await withServer('duckdb', 1, saturated)];
  if (ours.answer !== theirs.answer) throw new Error(`the servers disagree:\n${ours.answer}\n${theirs.answer}`);
  return {
    'saturated, Pilaster (requests/s)': ours.served,
    'saturated, DuckDB (requests/s)': theirs.served,
    'saturated, ratio': ours.served / theirs.served,
  };
}

const parts = { mixed: () => withServer('pilaster', rows, mixed), saturated: againstDuckDb };
const chosen = Object.keys(parts).filter((name) => name === (values.only ?? name));
if (chosen.length === 0) throw new RangeError(`--only takes ${Object.keys(parts).join(' or ')}`);
const figures = {};
for (const name of chosen) Object.assign(figures, await parts[name]());
for (const [name, value] of Object.entries(figures)) console.log(name.padEnd(46), Number(value.toFixed(1)));
if (figures.errors > 0) process.exitCode = 1;
