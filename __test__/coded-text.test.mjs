// Text that is computed from few values, and so comes out as codes, against plain JavaScript.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Context } from 'pilaster';
import { Random } from './support/random.mjs';

const ROWS = 9000;

function tableOf(ctx) {
  const random = new Random(1);
  const rows = random.array(ROWS, (row) => ({
    row,
    n: row % 11 === 0 ? null : random.int(-3, 3),
    edge: 2n ** 63n - 1n - BigInt(row % 256),
    // Narrow in the first block only, and even there not in its last row.
    mixed: row < 8191 ? row % 4 : row * 1000,
    gap: row % 2 === 0 ? 1 : 3,
  }));
  ctx.registerTable('t', ctx.tableFromRows(rows));
  return rows;
}

const CASES = {
  "'item ' || n::VARCHAR": ({ n }) => (n === null ? null : `item ${n}`),
  'edge::VARCHAR': ({ edge }) => String(edge),
  '(-edge - 1)::VARCHAR': ({ edge }) => String(-edge - 1n),
  'mixed::VARCHAR': ({ mixed }) => String(mixed),
  "(DATE '2024-02-28' + gap)::VARCHAR": ({ gap }) => (gap === 1 ? '2024-02-29' : '2024-03-02'),
  "repeat('a long piece of text', n)": ({ n }) => (n === null ? null : 'a long piece of text'.repeat(Math.max(n, 0))),
  "upper(CASE WHEN n > 0 THEN 'a' WHEN n < 0 THEN 'A' ELSE 'b' END)": ({ n }) => (n ? 'A' : 'B'),
  "CASE WHEN n > 0 THEN 'above' WHEN n < 0 THEN 'below' END": ({ n }) => (n ? (n > 0 ? 'above' : 'below') : null),
  "coalesce(n::VARCHAR, 'none')": ({ n }) => String(n ?? 'none'),
  'n::VARCHAR || gap::VARCHAR': ({ n, gap }) => (n === null ? null : `${n}${gap}`),
};

for (const blockRows of [undefined, 300]) {
  test(`text from few values is right, in blocks of ${blockRows ?? 'the usual number of'} rows`, () => {
    const ctx = new Context({ debug: { blockRows } });
    const rows = tableOf(ctx);
    for (const [sql, valueOf] of Object.entries(CASES)) {
      const expected = rows.map(valueOf);
      const texts = ctx.sql(`SELECT ${sql} AS s FROM t`);
      assert.deepEqual(texts.toColumns().s, expected, sql);
      assert.equal(texts.groupBy('s').agg({ n: 'count()' }).count(), new Set(expected).size, sql);
      assert.equal(texts.min('s'), expected.filter((text) => text !== null).sort()[0], sql);
    }
  });
}

test('such text takes a byte a row', () => {
  const ctx = new Context();
  const table = ctx.executeSync(`SELECT 'item ' || (range % 8)::VARCHAR AS a,
    CASE WHEN range % 3 = 0 THEN 'x' ELSE 'y' END AS b FROM range(100000)`);
  assert.ok(ctx.memoryUsage < 4 * table.length);
});
