import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Context, col, rowNumber } from 'pilaster';
import { AGGREGATE_CALLS } from './support/aggregate-calls.mjs';
import { DuckDb } from './support/duckdb.mjs';
import { Random, caseSeeds } from './support/random.mjs';
import { SETUPS, describeSetup, loadTypedTable, named } from './support/typed-table.mjs';

const duck = await DuckDb.open();
after(() => duck.close());

const PARTITIONS = ['', 'few', 'many', 'runs', 'skewed', 'sparse, flag'].map((keys) => keys && `PARTITION BY ${keys}`);
const TOTAL_ORDERS = ['id', 'id DESC', 'small, id', 'word DESC NULLS FIRST, odd, id'];
const RANGE_KEYS = [
  ['small', '3'],
  ['id', '40'],
  ['real', '55.5'],
  ['money', '20.25'],
  ['dated', 'INTERVAL 1 MONTH'],
  ['stamp', 'INTERVAL 9 DAY'],
];

const OF_POSITION = ['row_number()', 'ntile(4)', 'ntile(1000)', 'lag(word)', 'lead(odd, 2)', 'lag(big, -3, 7)'].concat([
  'lead(label, few, word)',
  'lag(id, small)',
  'first_value(word)',
  'last_value(real)',
  'nth_value(id, 3)',
]);
const OF_PEERS = ['rank()', 'dense_rank()', 'percent_rank()', 'cume_dist()'];
const { counts, sums, means, extremes, quantiles, moments, ends, collections } = AGGREGATE_CALLS;
const orderless = { counts, sums, means, extremes, quantiles };

function frame(random, unit, offset) {
  const edges = [
    'UNBOUNDED PRECEDING',
    `${offset()} PRECEDING`,
    'CURRENT ROW',
    `${offset()} FOLLOWING`,
    'UNBOUNDED FOLLOWING',
  ];
  const start = random.int(0, 3);
  return `${unit} BETWEEN ${edges[start]} AND ${edges[random.int(Math.max(start, 1), 4)]}`;
}

const rowsFrame = (random) => frame(random, 'ROWS', () => random.pick([1, 2, 7, 60]));
const windowed = (calls, window) =>
  `SELECT ${named(calls.map((call) => `${call} OVER w`))} FROM t WINDOW w AS (${window})`;

for (const seed of caseSeeds(1)) {
  for (const setup of SETUPS) {
    test(`windows agree with DuckDB on ${describeSetup(setup)}`, async (t) => {
      const { agree } = await loadTypedTable(duck, setup, seed);
      const random = new Random(seed + setup.rows);
      // Pilaster keeps the input's order unasked.
      const check = (calls, window, oracle = calls) =>
        agree(windowed(calls, window), `${windowed(oracle, window)} ORDER BY id`);
      const some = (families, count) => random.sample(Object.values(families).flat(), count);
      const filtered = (calls) => calls.map((call) => (random.chance(0.2) ? `${call} FILTER (WHERE tiny > 0)` : call));

      await t.test('ranks and neighbours', async () => {
        for (const partition of PARTITIONS) {
          await check(OF_POSITION, `${partition} ORDER BY ${random.pick(TOTAL_ORDERS)} ${rowsFrame(random)}`);
          await check(OF_PEERS, `${partition} ORDER BY ${random.pick(['odd DESC', 'word, flag', 'runs', 'vast'])}`);
        }
      });
      await t.test('whole partitions and running totals', async () => {
        for (const partition of PARTITIONS) {
          await check(filtered(some({ ...orderless, moments }, 8)), partition);
          await check(filtered(some(orderless, 8)), `${partition} ORDER BY ${random.pick(['id', 'odd', 'word DESC'])}`);
        }
      });
      await t.test('frames of rows', async () => {
        for (const partition of PARTITIONS) {
          const order = `${partition} ORDER BY ${random.pick(TOTAL_ORDERS)}`;
          await check(filtered(some({ ...orderless, moments }, 12)), `${order} ${rowsFrame(random)}`);
          await check(
            [...some({ ends }, 2), ...filtered(some({ collections }, 2))],
            `${order} ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING`,
          );
          await check(['arg_min(word, wide)', 'arg_max(id, vast)'], `${order} ${rowsFrame(random)}`);
          await check(['approx_count_distinct(word)'], `${order} ${rowsFrame(random)}`, ['count(DISTINCT word)']);
        }
      });
      await t.test('frames of values', async () => {
        for (const [key, offset] of RANGE_KEYS) {
          const order = `ORDER BY ${key} ${random.pick(['ASC', 'DESC'])} NULLS ${random.pick(['FIRST', 'LAST'])}`;
          const window = `${random.pick(PARTITIONS)} ${order} ${frame(random, 'RANGE', () => offset)}`;
          await check(['count(*)', ...filtered(some(orderless, 5))], window);
        }
      });
    });
  }
}

const CONTEXTS = [new Context(), new Context({ threads: 3, debug: { blockRows: 3 } })];
const derived = (table, expression) => table.derive('result', expression).collectSync().col('result').toArray();

test('ties follow input order, in numbering and in choices', () => {
  const random = new Random(5);
  const columns = { id: random.array(900, (row) => row), x: random.array(900, () => random.int(0, 4)) };
  const sliding = { frame: { rows: [-6, 0] } };
  const frameOf = (row) => columns.id.slice(Math.max(0, row - 6), row + 1);
  const best = (row, score) => frameOf(row).reduce((a, b) => (score(b) > score(a) ? b : a));
  const repeats = (row) => (id) => frameOf(row).filter((other) => columns.x[other] === columns.x[id]).length;
  const sorted = columns.id.toSorted((a, b) => columns.x[a] - columns.x[b]);
  for (const ctx of CONTEXTS) {
    const table = ctx.table(columns);
    assert.deepEqual(
      derived(table, rowNumber().over({ orderBy: 'x' })),
      columns.id.map((id) => sorted.indexOf(id) + 1),
    );
    assert.deepEqual(
      derived(table, col('id').argMax(col('x')).over(sliding)),
      columns.id.map((row) => best(row, (id) => columns.x[id])),
    );
    assert.deepEqual(
      derived(table, col('x').mode().over(sliding)),
      columns.id.map((row) => columns.x[best(row, repeats(row))]),
    );
  }
});

test('a huge value or NaN leaves no trace once it is out of the frame', () => {
  for (const ctx of CONTEXTS) {
    const table = ctx.table({ x: Float64Array.of(1e30, 1, 2, NaN, 3, 4, 5) });
    assert.deepEqual(
      derived(
        table,
        col('x')
          .sum()
          .over({ frame: { rows: [-1, 0] } }),
      ),
      [1e30, 1e30, 3, NaN, NaN, 7, 9],
    );
  }
});

test('ntile refuses fewer than one bucket', () => {
  assert.throws(() => CONTEXTS[0].executeSync('SELECT ntile(0) OVER ()'), {
    code: 'BAD_INPUT',
    message: /at least one/,
  });
});
