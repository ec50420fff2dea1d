import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Context, col } from 'pilaster';
import { AGGREGATE_CALLS } from './support/aggregate-calls.mjs';
import { rowsOf } from './support/compare.mjs';
import { DuckDb } from './support/duckdb.mjs';
import { Random, caseSeeds } from './support/random.mjs';
import { SETUPS, describeSetup, loadTypedTable, named } from './support/typed-table.mjs';

const duck = await DuckDb.open();
after(() => duck.close());

const grouped = (key, calls) =>
  key ? `SELECT ${key}, ${named(calls)} FROM t GROUP BY ${key} ORDER BY ${key}` : `SELECT ${named(calls)} FROM t`;
const KEYS = [null, 'few', 'many', 'runs', 'skewed', 'sparse'];

for (const seed of caseSeeds(1)) {
  for (const setup of SETUPS) {
    test(`aggregates agree with DuckDB on ${describeSetup(setup)}`, async (t) => {
      const { agree } = await loadTypedTable(duck, setup, seed);
      for (const [family, calls] of Object.entries(AGGREGATE_CALLS)) {
        await t.test(family, async () => {
          for (const key of KEYS) await agree(grouped(key, calls));
          await agree(
            grouped(
              'many',
              calls.map((call) => `${call} FILTER (WHERE tiny > 40)`),
            ),
          );
        });
      }
      await t.test('those that DuckDB defines otherwise', async () => {
        for (const key of KEYS) {
          await agree(
            grouped(key, ['count_if(flag)', 'approx_count_distinct(word)', 'approx_count_distinct(odd)']),
            grouped(key, ['coalesce(count_if(flag), 0)', 'count(DISTINCT word)', 'count(DISTINCT odd)']),
          );
          for (const value of ['small', 'word']) {
            const repeats = `count(*) OVER (PARTITION BY ${[key, value].filter(Boolean)})`;
            const mode = `first(${value} ORDER BY -repeats, id) FILTER (WHERE ${value} IS NOT NULL)`;
            const oracle = grouped(key, [mode]).replace('FROM t', `FROM (SELECT *, ${repeats} AS repeats FROM t)`);
            await agree(grouped(key, [`mode(${value})`]), oracle);
          }
        }
      });
    });
  }
}

const CONTEXTS = [new Context(), new Context({ threads: 3, debug: { blockRows: 3 } })];
const select = (ctx, sql, columns) =>
  rowsOf(ctx.sql(sql, undefined, { tables: columns ? { t: ctx.table(columns) } : {} }).collectSync());

test('an integer sum overflows only if its result does', () => {
  const top = 2n ** 63n - 1n;
  const x = BigInt64Array.from({ length: 1201 }, (_, row) => (row < 601 ? top : -top));
  for (const ctx of CONTEXTS) {
    const columns = { x, k: new Int32Array(x.length) };
    assert.deepEqual(select(ctx, 'SELECT sum(x) FROM t', columns), [[top]]);
    assert.deepEqual(select(ctx, 'SELECT sum(x) FROM t GROUP BY k', columns), [[top]]);
    assert.deepEqual(select(ctx, 'SELECT DISTINCT sum(x) OVER () FROM t', columns), [[top]]);
    assert.deepEqual(select(ctx, 'SELECT avg(x) FROM t WHERE x > 0', columns), [[2 ** 63]]);
    assert.throws(() => select(ctx, 'SELECT sum(x) FROM t WHERE x > 0', columns), { code: 'OVERFLOW' });
  }
});

test('a decimal sum overflows only if its result does', () => {
  const top = '9'.repeat(38);
  const x = Array.from({ length: 21 }, (_, row) => (row < 11 ? top : `-${top}`));
  for (const ctx of CONTEXTS) {
    assert.deepEqual(select(ctx, 'SELECT sum(x::DECIMAL(38,0))::VARCHAR FROM t', { x }), [[top]]);
    assert.throws(() => select(ctx, 'SELECT sum(abs(x::DECIMAL(38,0))) FROM t', { x }), { code: 'OVERFLOW' });
  }
});

test('variances and correlations keep their digits under a large offset', () => {
  const random = new Random(7);
  const x = Float64Array.from({ length: 5000 }, () => random.int(0, 64) / 8);
  const columns = { x, y: x.map((value) => value + random.int(0, 9)), k: Int32Array.from(x, (_, row) => row % 3) };
  const query = (offset, rest) => `SELECT variance(x + ${offset}), corr(x + ${offset}, y - ${offset}) FROM t ${rest}`;
  for (const ctx of CONTEXTS) {
    for (const rest of ['', 'GROUP BY k ORDER BY k']) {
      const [near, far] = ['0', '1e14'].map((offset) => select(ctx, query(offset, rest), columns).flat());
      near.forEach((value, index) =>
        assert.ok(Math.abs(far[index] / value - 1) < 1e-12, `${far[index]} is not ${value}`),
      );
    }
  }
});

test('countDistinct stays exact as values drift, widen and reach the ends of i64', () => {
  const random = new Random(3);
  const drifting = random.array(20_000, (row) => BigInt((row % 2 ? row : -row) * random.int(1, 40)));
  const ends = [-(2n ** 63n), 2n ** 63n - 1n];
  for (const values of [
    drifting,
    [...drifting, ...ends],
    ...ends.map((end) => random.array(500, (row) => end - (end / 2n ** 62n) * BigInt(499 - row))),
  ]) {
    for (const ctx of [CONTEXTS[0], new Context({ debug: { blockRows: 64 } })]) {
      const { n } = ctx.table({ x: BigInt64Array.from(values) }).agg({ n: 'countDistinct(x)' });
      assert.equal(n, new Set(values).size);
    }
  }
});

test('approxDistinct is close, and the same however the rows are divided', () => {
  for (const distinct of [1500, 2049, 12_000, 45_000, 150_000]) {
    const x = Int32Array.from({ length: distinct + 1000 }, (_, row) => row % distinct);
    const [whole, divided] = [{ threads: 1 }, { threads: 4, debug: { blockRows: 100 } }].map(
      (options) => new Context(options).table({ x }).agg({ n: 'approxDistinct(x)' }).n,
    );
    assert.equal(divided, whole);
    assert.ok(Math.abs(whole / distinct - 1) < 0.025, `${whole} for ${distinct}`);
  }
});

test('times and intervals have means and medians', async () => {
  const rows = `(VALUES (DATE '2020-01-01', INTERVAL '1 month 1 day'),
    (DATE '2020-01-02', INTERVAL '2 months 4 days 1 hour')) v(d, i)`;
  const calls = ['avg(d)', 'median(d)', 'epoch(avg(i))', 'epoch(median(i))', 'epoch(max(i))'];
  const sql = `SELECT ${named(calls)} FROM ${rows}`;
  assert.deepEqual(select(CONTEXTS[0], sql), await duck.rows(sql));
  assert.deepEqual(select(CONTEXTS[0], `SELECT sum(i) = INTERVAL '3 months 5 days 1 hour' FROM ${rows}`), [[true]]);
});

test('misuse is an error that says what to do', () => {
  const table = CONTEXTS[0].table({ x: [1, 2], s: ['a', 'b'] });
  for (const [call, code, message] of [
    [col('s').sum(), 'TYPE', /sum needs numbers, not string; cast/],
    [col('x').any(), 'TYPE', /any needs a condition/],
    [col('x').quantile(1.5), 'BAD_INPUT', /from 0 to 1, not 1.5/],
    [col('x').quantile(col('x')), 'TYPE', /must be a constant/],
    [col('s').quantile(0.5), 'TYPE', /use quantileDisc/],
    [col('s').stringAgg(col('s')), 'TYPE', /constant text/],
  ]) {
    assert.throws(() => table.agg({ result: call }), { code, message });
  }
});
