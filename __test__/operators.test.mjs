// The paths that sorts, joins and windows take by the shape of their data, against DuckDB.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Context } from 'pilaster';
import { assertSameRows, rowsOf } from './support/compare.mjs';
import { DuckDb } from './support/duckdb.mjs';
import { Random, caseSeeds } from './support/random.mjs';
import { SETUPS, VALUE_COLUMNS, describeSetup, loadTypedTable } from './support/typed-table.mjs';

const duck = await DuckDb.open();
after(() => duck.close());

/** Keys that tie often, or whose first word says little: next to a null, within a long text, or in a list. */
const AWKWARD_KEYS = [
  'few',
  'skewed',
  'runs',
  '-id',
  'CASE few WHEN 0 THEN 9223372036854775807 WHEN 1 THEN -9223372036854775807 - 1 END',
  "CASE WHEN id % 97 = 0 THEN word ELSE 'a shared start: ' || word END",
  "repeat('long ', 90) || label",
  "repeat('ab', few * 70) || word",
  '[few, small]',
];

for (const seed of caseSeeds(1)) {
  for (const setup of SETUPS) {
    test(`operators agree with DuckDB on ${describeSetup(setup)}`, async (t) => {
      const { agree } = await loadTypedTable(duck, setup, seed);
      const random = new Random(seed + setup.rows);
      const direction = () => random.pick(['', 'DESC', 'NULLS FIRST', 'DESC NULLS FIRST']);

      await t.test('sorts and top-k are stable', async () => {
        for (const first of [...AWKWARD_KEYS, ...VALUE_COLUMNS]) {
          const later = random.sample([...AWKWARD_KEYS, ...VALUE_COLUMNS], random.int(0, 2));
          const order = [first, ...later].map((key) => `${key} ${direction()}`);
          for (const limit of ['', `LIMIT ${random.pick([1, 5, 90])}`])
            await agree(`SELECT id FROM t ORDER BY ${order} ${limit}`, `SELECT id FROM t ORDER BY ${order}, id ${limit}`);
        }
        for (const order of ['id', 'id DESC', 'runs', 'runs DESC'])
          await agree(`SELECT id FROM t ORDER BY ${order}`, `SELECT id FROM t ORDER BY ${order}, id`);
      });

      await t.test('DISTINCT ON keeps the first of each key', async () => {
        await agree('SELECT DISTINCT ON (many) id FROM t ORDER BY many DESC, odd DESC, id');
        await agree('SELECT DISTINCT ON (word, flag) id FROM t ORDER BY small NULLS FIRST, id DESC');
      });

      await t.test('ANY and ALL over an inequality', async () => {
        for (const key of ['small', 'odd', 'label', 'vast']) {
          const [compare, quantifier] = [random.pick(['<', '<=', '>', '>=']), random.pick(['ANY', 'ALL'])];
          for (const rows of ['id < 9', `id < 9 AND ${key} IS NOT NULL`, `${key} IS NULL`, 'id < 0']) {
            const holds = `${key} ${compare} ${quantifier} (SELECT ${key} FROM t WHERE ${rows})`;
            await agree(`SELECT id, ${holds} FROM t ORDER BY id`);
            await agree(`SELECT id FROM t WHERE ${holds} ORDER BY id`);
          }
        }
      });

      await t.test('joins with a condition', async () => {
        const conditions = [
          'a.real < b.real',
          'a.real < b.real AND a.tiny > b.tiny',
          'a.small = b.tiny OR a.word = b.word',
          'a.many = b.id AND a.real < b.real',
          'a.few = b.few AND a.tiny = b.small + 1',
        ];
        for (const on of conditions) {
          for (const how of ['INNER', 'LEFT', 'FULL', 'SEMI', 'ANTI']) {
            const right = `(SELECT * FROM t WHERE id < ${random.pick([0, 1, 4, 60])})`;
            const columns = /SEMI|ANTI/.test(how) ? 'a.id' : 'a.id, b.id, b.label';
            await agree(`SELECT ${columns} FROM (SELECT * FROM t WHERE id < 400) a ${how} JOIN ${right} b ON ${on} ORDER BY ALL`);
          }
        }
        await agree('SELECT a.id, b.id, b.word FROM t a, t b WHERE b.id < 3 ORDER BY ALL');
      });

      await t.test('filters and joins that copy many columns', async () => {
        for (const kept of ['flag', 'small > 0', 'id = 7 OR id = 9']) await agree(`SELECT * FROM t WHERE ${kept}`);
        for (const [key, rows] of [
          ['id', 'true'],
          ["'a key that is long: ' || id", 'true'],
          ["'a key that is long: ' || id % 690", 'true'],
          ['id * 10000000019', 'small > -4'],
          ['id % 690 * 0.5e0', 'true'],
        ]) {
          const right = `(SELECT ${key} AS place, id, word, vast, tiny, label FROM t WHERE ${rows})`;
          const at = key.replace('id', `(a.id * 211 % ${setup.rows + 9})`);
          for (const how of ['INNER', 'LEFT'])
            await agree(`SELECT a.id, b.*, a.label, a.odd FROM t a ${how} JOIN ${right} b ON ${at} = b.place ORDER BY 1, 3`);
        }
      });

      await t.test('each round of a recursion joins the same table', async () => {
        for (const join of ['JOIN t ON runs = node', 'LEFT JOIN t ON id = node AND few < 3', 'RIGHT JOIN t ON runs = node']) {
          await agree(`WITH RECURSIVE walk(node) AS (
              SELECT 0::BIGINT UNION SELECT (node + 9)::BIGINT FROM walk ${join} WHERE node < 60 AND id IN (SELECT many FROM t))
            FROM walk ORDER BY node`);
        }
      });

      await t.test('totals of whole partitions', async () => {
        const calls = ['sum(big)', 'count(*) FILTER (WHERE flag)', 'min(label)', 'median(real)', 'count(DISTINCT small)'];
        for (const keys of ['', 'PARTITION BY skewed', 'PARTITION BY odd, flag', 'PARTITION BY id'])
          await agree(`SELECT id, word, ${calls.map((call) => `${call} OVER (${keys})`)} FROM t ORDER BY id`);
      });
    });
  }
}

test('keys that outgrow the cache are found and missed', async () => {
  const ctx = new Context();
  const keys = `SELECT i, i % 70000 * 1000000007 AS sparse, 'https://example.org/' || i % 9000 AS url FROM range(90000) r(i)`;
  await Promise.all([ctx.execute(`CREATE TABLE k AS ${keys}`), duck.run(`CREATE TABLE k AS ${keys}`)]);
  for (const on of ['a.sparse = b.sparse + 1000000007', 'a.sparse = b.sparse AND a.i * 1000003 = b.i * 1000003', "a.url || '0' = b.url"]) {
    const sql = `SELECT count(*), count(b.i), sum(a.i * b.i) FROM k a LEFT JOIN k b ON ${on}`;
    assertSameRows(rowsOf(ctx.sql(sql)), await duck.rows(sql), { message: sql });
  }
});

test('a result too large for the cache is filtered into its place', () => {
  const rows = 1_200_003;
  const table = new Context().table({
    id: Int32Array.from({ length: rows }, (_, row) => row),
    half: Float64Array.from({ length: rows }, (_, row) => row / 2),
    chance: Uint8Array.from({ length: rows }, (_, row) => Math.imul(row, 0x9e3779b9) >>> 24),
  });
  const whole = table.toColumns();
  const expected = Object.entries(whole).map(([name, values]) => [name, values.filter((_, row) => whole.chance[row] > 9)]);
  assert.deepEqual(table.filter('chance > 9').toColumns(), Object.fromEntries(expected));
});
