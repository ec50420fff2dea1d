// The example server over generated orders, on either engine. It answers its parent's questions, and ends with it.

import { availableParallelism } from 'node:os';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { Context } from '../../index.mjs';
import { LABELS, orderQueries } from '../../examples/server/queries.mjs';
import { analyticsServer } from '../../examples/server/server.mjs';

const [engine, largeRows, smallRows] = process.argv.slice(2);

// Prices are whole quarters, so that their sums are the same in any order.
const ordersSql = (rows) => `SELECT
  CASE range % 3 WHEN 0 THEN 'EU' WHEN 1 THEN 'US' ELSE 'APAC' END AS region,
  'product ' || (range * 31 % 8)::VARCHAR AS product,
  (range * 2654435761 % 4000037)::DOUBLE / 4 AS price,
  (range % 7 + 1)::INTEGER AS qty
  FROM range(${Number(rows)})`;

function onPilaster() {
  const ctx = new Context();
  const over = (rows) => orderQueries(ctx.executeSync(ordersSql(rows)));
  return { totals: over(smallRows).totals, ranking: over(largeRows).ranking };
}

/** At its best: ENUM columns, prepared statements and a pool of connections. */
async function onDuckDb() {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const instance = await DuckDBInstance.create(':memory:');
  const setup = await instance.connect();
  await setup.run(`CREATE TABLE plain AS ${ordersSql(smallRows)}`);
  for (const label of LABELS)
    await setup.run(`CREATE TYPE ${label} AS ENUM (SELECT DISTINCT ${label} FROM plain ORDER BY 1)`);
  await setup.run(`CREATE TABLE orders AS SELECT * REPLACE (${LABELS.map((l) => `${l}::${l} AS ${l}`)}) FROM plain`);
  const [idle, waiting] = [[], []];
  while (idle.length < 2 * availableParallelism()) {
    const [connection, statements] = [await instance.connect(), {}];
    for (const by of LABELS) {
      statements[by] = await connection.prepare(`SELECT ${by}, count(*)::INTEGER AS orders, sum(price * qty) AS revenue
        FROM orders WHERE price >= $1::DOUBLE AND region = $2::region GROUP BY 1 ORDER BY 1`);
    }
    idle.push({ connection, statements });
  }
  return {
    async totals({ by, region, minPrice }) {
      const held = idle.pop() ?? (await new Promise((resolve) => waiting.push(resolve)));
      try {
        held.statements[by].bindDouble(1, minPrice);
        held.statements[by].bindVarchar(2, region);
        return (await held.statements[by].runAndReadAll()).getRowObjects();
      } finally {
        if (waiting.length > 0) waiting.shift()(held);
        else idle.push(held);
      }
    },
  };
}

const queries = engine === 'duckdb' ? await onDuckDb() : onPilaster();
const sorts = new Set();
function ranking(...request) {
  const sort = queries.ranking(...request).finally(() => sorts.delete(sort));
  sorts.add(sort);
  return sort;
}

const delay = monitorEventLoopDelay({ resolution: 1 });
let resident = [];
const answers = {
  reset() {
    delay.enable();
    resident = [];
    setInterval(() => resident.push(process.memoryUsage.rss()), 100);
  },
  report: () => ({ delay: { p99: delay.percentile(99) / 1e6, max: delay.max / 1e6 }, resident }),
  // An aborted query settles only once its threads have let go of it.
  settle: () => Promise.allSettled(sorts).then(() => {}),
};
process.on('message', async (question) => process.send((await answers[question]()) ?? null));
process.on('disconnect', () => process.exit());

const server = analyticsServer({ ...queries, ranking }, { timeoutMs: 60_000 });
server.keepAliveTimeout = 0;
server.listen(0, '127.0.0.1', () => process.send(server.address().port));
