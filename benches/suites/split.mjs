// A SplitEngine of two workers, against one worker and against a Context of two threads, which also checks the answers.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { dataPath } from '../datasets/index.mjs';
import { median } from '../harness/measure.mjs';

const MESSAGES_MS = 1;
const RUNS = 7;

const grouped = (keys, totals, options) => (table) => table.groupBy(keys).aggAsync(totals, undefined, options);
const revenue = (condition) => (table) =>
  table.filter(condition).aggAsync({ n: 'count()', revenue: 'sum(price * qty)' });

/** `recent` reads the last tenth of sorted rows. Each has its table, its call, and its limit as a multiple of the Context's time. */
const QUERIES = {
  q1: ['g1', grouped(['id1'], { v1: 'sum(v1)' })],
  q2: ['g1', grouped(['id1', 'id2'], { v1: 'sum(v1)' })],
  q3: ['g1', grouped(['id3'], { v1: 'sum(v1)', v3: 'mean(v3)' })],
  q4: ['g1', grouped(['id4'], { v1: 'mean(v1)', v2: 'mean(v2)', v3: 'mean(v3)' })],
  q5: ['g1', grouped(['id6'], { v1: 'sum(v1)', v2: 'sum(v2)', v3: 'sum(v3)' })],
  totals: ['sales', revenue("region == 'EU' && price > 100")],
  recent: ['sales', revenue("ts >= cast('2023-11-25', 'timestamp')")],
  sparseKeys: ['sales', grouped(['account'], { total: 'sum(price)' }, { ordered: false }), 2],
};

async function open(scale) {
  const { Context, SplitEngine } = await import('../../index.mjs');
  const ctx = new Context({ threads: 2 });
  const [one, two] = [1, 2].map((workers) => new SplitEngine({ workers }));
  let loaded;
  /** One table at a time, since there are three copies of it. */
  async function tablesOf(name) {
    if (loaded?.name === name) return loaded.tables;
    for (const table of Object.values(loaded?.tables ?? {})) await table.dispose();
    const whole = await ctx.readParquet(dataPath(scale, `${name}.parquet`));
    const bytes = await whole.toArrowAsync();
    loaded = { name, tables: { whole, one: await one.fromArrowAsync(bytes), two: await two.fromArrowAsync(bytes) } };
    return loaded.tables;
  }
  return { ctx, two, tablesOf };
}

function assertSame(actual, expected) {
  const rowsOf = (result) => result.sort?.(result.columnNames).toRows() ?? [result];
  const [rows, wanted] = [rowsOf(actual), rowsOf(expected)];
  assert.equal(rows.length, wanted.length);
  const isClose = (a, b) => a === b || Math.abs(a - b) <= 1e-9 * Math.abs(b);
  const isRight = (row, at) => Object.keys(row).every((name) => isClose(row[name], wanted[at][name]));
  assert(rows.every(isRight), 'wrong answer');
}

async function medianMs(timed, runs, run) {
  return median(await timed(runs, async () => (await run()).dispose?.()));
}

/** The longest time between two turns of the event loop while `run` is pending. */
async function longestTurn(run) {
  let [longest, last, isOver] = [0, performance.now(), false];
  const turn = () => {
    const now = performance.now();
    [longest, last] = [Math.max(longest, now - last), now];
    if (!isOver) setTimeout(turn, 1);
  };
  setTimeout(turn, 1);
  const result = await run();
  isOver = true;
  turn();
  result.dispose?.();
  return longest;
}

function queries({ scale }) {
  let opened;
  const engines = () => (opened ??= open(scale));
  const ms = (value) => `${value.toFixed(1)} ms`;

  function rowsFor([name, [table, call, limit]]) {
    let measured;
    async function measure(timed) {
      const tables = await (await engines()).tablesOf(table);
      assertSame(await call(tables.two), await call(tables.whole));
      const times = {};
      for (const [form, rows] of Object.entries(tables)) times[form] = await medianMs(timed, RUNS, () => call(rows));
      return times;
    }
    const row = (suffix, work, most, base) => ({
      name: name + suffix,
      work: `two workers' time, less ${MESSAGES_MS} ms, over ${work}`,
      unit: 'x',
      limit: most,
      files: [table],
      async measure(_, timed) {
        const times = await (measured ??= measure(timed));
        const note = `${ms(times.two)}, ${ms(times[base])}`;
        return { value: Math.max(0, times.two - MESSAGES_MS) / times[base], note };
      },
    });
    const versusContext = row('', "a two-thread Context's", limit ?? 1.25, 'whole');
    return limit ? [versusContext] : [versusContext, row('Scaling', "one worker's; 0.588 is 1.7x", 0.588, 'one')];
  }

  const blocking = {
    name: 'longestTurn',
    work: 'the longest gap in a 1 ms timer during the queries on sales, median of runs',
    unit: 'ms',
    limit: 5,
    files: ['sales'],
    async measure() {
      const { two } = await (await engines()).tablesOf('sales');
      let value = 0;
      for (const [, call] of Object.values(QUERIES).filter(([table]) => table === 'sales')) {
        const turns = [];
        while (turns.length < RUNS) turns.push(await longestTurn(() => call(two)));
        value = Math.max(value, median(turns));
      }
      return { value };
    },
  };
  const parsing = {
    name: 'parseCsv',
    work: "parseCSVAsync of G1's bytes on two workers, over a two-thread Context's readCsv",
    unit: 'x',
    limit: 1.3,
    files: ['g1'],
    async measure(_, timed) {
      const [{ ctx, two }, path] = [await engines(), dataPath(scale, 'g1.csv')];
      const bytes = readFileSync(path);
      const [parsed, read] = [await two.parseCSVAsync(bytes), await ctx.readCsv(path)];
      assertSame(await QUERIES.q2[1](parsed), await QUERIES.q2[1](read));
      await Promise.all([parsed.dispose(), read.dispose()]);
      const parseMs = await medianMs(timed, 3, () => two.parseCSVAsync(bytes));
      const readMs = await medianMs(timed, 3, () => ctx.readCsv(path));
      return { value: parseMs / readMs, note: `${ms(parseMs)}, ${ms(readMs)}` };
    },
  };
  return [...Object.entries(QUERIES).flatMap(rowsFor), blocking, parsing];
}

export const split = { title: 'SplitEngine', queries };
