import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Context } from 'pilaster';
import { rowsOf } from './support/compare.mjs';
import { DuckDb } from './support/duckdb.mjs';
import { Random, caseSeeds } from './support/random.mjs';
import { SETUPS, describeSetup, loadTypedTable } from './support/typed-table.mjs';

const duck = await DuckDb.open();
after(() => duck.close());

for (const seed of caseSeeds(1)) {
  for (const setup of SETUPS) {
    test(`as-of joins and unnest agree with DuckDB on ${describeSetup(setup)}`, async () => {
      const { agree } = await loadTypedTable(duck, setup, seed);
      const random = new Random(seed);
      for (const on of ['id', 'small', 'real', 'vast', 'label', 'stamp']) {
        for (const comparison of ['>=', '>', '<=', '<']) {
          const keys = random
            .pick([[], ['few'], ['skewed'], ['word', 'flag']])
            .map((key) => `a.${key} = b.${key} AND `);
          const join = `ASOF ${random.pick(['', 'LEFT'])} JOIN (SELECT * FROM t WHERE id % 3 = 0) b`;
          const condition = `${keys.join('')} a.${on} ${comparison} b.${on}`;
          await agree(`SELECT a.id, b.${on} AS found FROM t a ${join} ON ${condition} ORDER BY a.id`);
        }
      }
      const lists = 'SELECT many, list(word) FILTER (WHERE flag) AS words FROM t GROUP BY many';
      await agree(`SELECT many, unnest(words) AS word FROM (${lists}) ORDER BY 1, 2`);
    });
  }
}

const CONTEXTS = [new Context(), new Context({ threads: 3, debug: { blockRows: 3 } })];

test('joinAsof finds what a plain search does, in every direction and within a tolerance', () => {
  const random = new Random(11);
  const side = (length) =>
    random.array(length, (row) => ({
      row,
      key: random.pick(['a', 'b', 'c', null]),
      at: random.chance(0.1) ? null : random.int(0, 150),
    }));
  const [left, right] = [side(400), side(200)];
  const search = ({ key, at }, direction, tolerance = Infinity) => {
    const candidates = right.filter((other) => key !== null && at !== null && other.key === key && other.at !== null);
    const sorted = candidates.filter((other) => Math.abs(other.at - at) <= tolerance).toSorted((a, b) => a.at - b.at);
    const earlier = direction === 'forward' ? undefined : sorted.findLast((other) => other.at <= at);
    const later = direction === 'backward' ? undefined : sorted.find((other) => other.at >= at);
    return (later && (!earlier || later.at - at < at - earlier.at) ? later : earlier)?.row ?? null;
  };
  for (const ctx of CONTEXTS) {
    for (const direction of ['backward', 'forward', 'nearest']) {
      for (const limit of [{}, { tolerance: 2 }]) {
        const joined = ctx
          .tableFromRows(left)
          .joinAsof(ctx.tableFromRows(right), { on: 'at', by: 'key', direction, ...limit });
        const expected = left.map((row) => [row.row, search(row, direction, limit.tolerance)]);
        assert.deepEqual(rowsOf(joined.select('row', 'row_right')), expected);
      }
    }
  }
});

test('explode keeps order across blocks, and a row for each null or empty list', () => {
  const long = Array.from({ length: 20 }, (_, index) => index);
  const sql = `SELECT * FROM (VALUES (1, [${long}]), (2, NULL), (3, []), (4, [7, NULL])) v(id, items)`;
  for (const ctx of CONTEXTS) {
    const expected = [...long.map((item) => [1, item]), [2, null], [3, null], [4, 7], [4, null]];
    assert.deepEqual(rowsOf(ctx.sql(sql).explode('items')), expected);
  }
});
