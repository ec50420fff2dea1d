// Each rule gives the plan that it should, and the rows that the plan gives without it.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Context, col } from 'pilaster';
import { assertSameRows, rowsOf } from './support/compare.mjs';

const ints = (length, make) => Int32Array.from({ length }, (_, row) => make(row));
const COLUMNS = {
  sale: {
    id: ints(20_000, (row) => row),
    buyer: ints(20_000, (row) => (row * 7) % 450),
    item: ints(20_000, (row) => row % 97),
    qty: ints(20_000, (row) => row % 9),
  },
  person: { pid: ints(500, (row) => row), town: ints(500, (row) => row % 5), age: ints(500, (row) => row % 80) },
  town: { tid: ints(5, (row) => row), name: ['Oslo', 'Lima', 'Rome', 'Kyiv', 'Baku'], twin: [1, null, 3, 4, 0] },
  note: { nid: ints(4, (row) => row * 2), text: ['1', '2', '3', 'x'] },
};

const [ctx, plain] = [true, false].map((optimize) => {
  const context = new Context({ debug: { optimize } });
  for (const [name, columns] of Object.entries(COLUMNS)) context.registerTable(name, context.table(columns));
  return context;
});

/** The query's operators as `Parent(child, child)`, with tables named by their size, after checking its rows. */
function planOf(query, { ordered = false } = {}) {
  const build = typeof query === 'string' ? (context) => context.sql(query) : query;
  assertSameRows(rowsOf(build(ctx)), rowsOf(build(plain)), { ordered });
  const text = build(ctx).explain();
  const root = { children: [] };
  const path = [root];
  for (const line of text.split('\n')) {
    const [, lead, label] = /^((?:.*[└├]─ )?)(.*)$/.exec(line);
    if (!lead && root.children.length > 0) {
      if (/\bkeep #/.test(label)) path.at(-1).name = 'Filter';
      continue;
    }
    const node = { name: nameOf(label), children: [] };
    path.length = lead.length / 3 + 1;
    path.at(-1).children.push(node);
    path.push(node);
  }
  return { text, shape: shapeOf(root.children[0]) };
}

function nameOf(label) {
  const rows = /^Scan table of (\d+)/.exec(label)?.[1];
  if (rows) return Object.keys(COLUMNS).find((name) => Object.values(COLUMNS[name])[0].length === Number(rows));
  return /^(.*) join/.exec(label)?.[1] ?? /^\w+/.exec(label)[0];
}

function shapeOf({ name, children }) {
  const inputs = children.map(shapeOf).join(', ');
  return name === 'Fused' ? inputs : inputs ? `${name}(${inputs})` : name;
}

const SHAPES = {
  'a filter that never holds reads nothing': ['SELECT id FROM sale WHERE qty > 1 AND 1 = 2', 'Values'],
  'filters enter both sides of a join, and the smaller side is built': [
    'SELECT id FROM person JOIN sale ON buyer = pid WHERE qty = 1 AND age < 9',
    'Inner(Filter(sale), Filter(person))',
  ],
  'a filter crosses equal keys': [
    'SELECT id FROM sale JOIN person ON buyer = pid WHERE pid < 9',
    'Inner(Filter(sale), Filter(person))',
  ],
  'a filter on keys passes an aggregate, and one on results does not': [
    'SELECT item FROM sale GROUP BY item HAVING item < 5 AND count(*) > 206',
    'Filter(Aggregate(Filter(sale)))',
  ],
  'a filter enters each part of a union': [
    'SELECT * FROM (SELECT pid FROM person UNION ALL SELECT tid FROM town) AS x WHERE pid > 3',
    'Union(Filter(person), Filter(town))',
  ],
  'a filter on the partition passes a window': [
    'SELECT * FROM (SELECT town, sum(age) OVER (PARTITION BY town) AS n FROM person) AS x WHERE town = 1',
    'Window(Filter(person))',
  ],
  'a filter does not pass a limit': ['SELECT * FROM (FROM person LIMIT 9) AS x WHERE age > 3', 'Filter(Limit(person))'],
  'a filter that rejects nulls makes an outer join inner': [
    "SELECT pid FROM person LEFT JOIN town ON town = tid WHERE name = 'Oslo'",
    'Inner(person, Filter(town))',
  ],
  'a filter that accepts nulls stays above an outer join': [
    'SELECT pid FROM person LEFT JOIN town ON age = tid WHERE name IS NULL',
    'Filter(Left(person, town))',
  ],
  'an OR of ANDs gives up its common key and a filter for each table': [
    "SELECT pid FROM person, town WHERE town = tid AND age = 1 AND name = 'Lima' OR town = tid AND age = 2 AND name = 'Rome'",
    'Inner(Filter(person), Filter(town))',
  ],
  'small tables are joined first': [
    "SELECT id FROM sale JOIN person ON buyer = pid JOIN town ON town = tid WHERE name = 'Oslo'",
    'Inner(sale, Inner(person, Filter(town)))',
  ],
  'a selective semi join moves to the table that it filters': [
    'SELECT id FROM sale JOIN person ON buyer = pid WHERE age IN (SELECT nid FROM note)',
    'Inner(sale, Semi(person, note))',
  ],
  'an anti join builds its smaller side': [
    'SELECT pid FROM person WHERE NOT EXISTS (SELECT 1 FROM sale WHERE buyer = pid)',
    'Right anti(sale, person)',
  ],
  'an outer join builds its smaller side': ['SELECT pid, id FROM person LEFT JOIN sale ON buyer = pid', 'Right(sale, person)'],
  'NOT IN is an anti join without nulls': ['SELECT pid FROM person WHERE age NOT IN (SELECT tid FROM town)', 'Anti(person, town)'],
  'NOT IN keeps its mark with nulls': [
    'SELECT pid FROM person WHERE age NOT IN (SELECT twin FROM town)',
    'Filter(Mark(person, town))',
  ],
  'a correlated aggregate is grouped, and restricted by a small outer side': [
    'SELECT tid FROM town WHERE tid < (SELECT avg(qty) FROM sale WHERE buyer = tid)',
    'Inner(Aggregate(sale), town)',
  ],
  'a count is taken before the join': [
    'SELECT town, count(id) AS n, max(qty) AS most FROM person LEFT JOIN sale ON buyer = pid GROUP BY town',
    'Aggregate(Left(person, Aggregate(sale)))',
  ],
  'a semi join builds an aggregate that the other side cannot restrict': [
    'SELECT pid FROM person WHERE pid IN (SELECT buyer FROM sale GROUP BY buyer HAVING sum(qty) > 250)',
    'Semi(person, Filter(Aggregate(sale)))',
  ],
  'an aggregate that is written twice is computed once': [
    'SELECT item FROM sale GROUP BY item HAVING sum(qty) = (SELECT max(n) FROM (SELECT sum(qty) AS n FROM sale GROUP BY item) AS x)',
    'Share(Aggregate(sale), Inner(Read, Aggregate(Read)))',
  ],
  'aggregates that differ in a constant are not shared': [
    'SELECT (SELECT sum(id) FROM sale WHERE qty = 1) - sum(id) AS n FROM sale WHERE qty = 2',
    'Cross(Aggregate(Filter(sale)), Aggregate(Filter(sale)))',
  ],
  'a count of padded rows is not taken before the join': [
    'SELECT town, count(*) AS n FROM person LEFT JOIN sale ON buyer = pid GROUP BY town',
    'Aggregate(Right(sale, person))',
  ],
  'a CTE that is read once is inlined': ['WITH x AS (SELECT * FROM person) SELECT pid FROM x WHERE age = 1', 'Filter(person)'],
  'an unread window and an unread lookup are dropped': [
    'SELECT pid FROM (SELECT pid, rank() OVER (ORDER BY age) AS n, (SELECT max(id) FROM sale WHERE buyer = pid) AS m FROM person) AS x',
    'person',
  ],
  'a sort under a limit is a top-k': ['SELECT id + 1 AS n FROM sale ORDER BY qty, id LIMIT 3 OFFSET 2', 'Limit(Top(sale))'],
  'a filter on the row number is a top-k of each group': [
    'SELECT pid FROM person QUALIFY row_number() OVER (PARTITION BY town ORDER BY age, pid) <= 2',
    'Top(person)',
  ],
  'a distinct count takes two levels': [
    'SELECT qty, count(DISTINCT buyer) AS n, max(buyer) AS most FROM sale GROUP BY qty',
    'Aggregate(Aggregate(sale))',
  ],
  'a sort that nothing sees is dropped': ['SELECT sum(qty) AS n FROM (FROM sale ORDER BY buyer) AS x', 'Aggregate(sale)'],
  'a sort that an aggregate sees is kept': [
    'SELECT first(id) AS n FROM (FROM sale ORDER BY buyer DESC, id) AS x',
    'Aggregate(Sort(sale))',
  ],
};

for (const [name, [sql, shape]] of Object.entries(SHAPES)) {
  test(name, () => {
    const plan = planOf(sql);
    assert.equal(plan.shape, shape, plan.text);
  });
}

test('only the columns that are read are scanned', () => {
  assert.match(planOf('SELECT id FROM (SELECT *, buyer + 1 AS n FROM sale) AS x WHERE qty = 1').text, /rows: id, qty$/);
});

test('a repeated aggregate and a dependent key are computed once', () => {
  const { text } = planOf('SELECT item, item + 1 AS next, sum(qty) AS a, sum(qty) * 2 AS b FROM sale GROUP BY 1, 2');
  assert.match(text, /Aggregate by item: [^,]*\n/);
});

test('an ordered join keeps its sides, until nothing sees the order', () => {
  const joined = (context) => context.sql('FROM town').join(context.sql('FROM sale'), { leftOn: 'tid', rightOn: 'qty' });
  assert.equal(planOf(joined, { ordered: true }).shape, 'Inner(town, sale)');
  const counted = (context) => joined(context).groupBy('name').agg({ n: 'countDistinct(id)', most: 'max(item)' });
  assert.equal(planOf(counted, { ordered: true }).shape, 'Aggregate(Inner(sale, town))');
});

test('a top-k of groups breaks ties by key without sorting them all', () => {
  const top = (context) => context.sql('FROM sale').groupBy('buyer').agg({ n: 'count()' }).top(5, '-n');
  assert.doesNotMatch(planOf(top, { ordered: true }).text, /sorted/);
});

test('what can fail never sees a row that a filter or a join has excluded', () => {
  const queries = [
    'SELECT nid FROM (SELECT * FROM note WHERE nid < 6) AS x WHERE CAST(text AS INTEGER) > 1',
    'SELECT nid FROM note JOIN town ON nid = tid WHERE CAST(text AS INTEGER) > 1',
    'SELECT nid FROM note JOIN town ON nid = tid AND CAST(text AS INTEGER) = tid + 1',
    'SELECT nid FROM note WHERE nid IN (SELECT tid FROM town) AND CAST(text AS INTEGER) > 1',
    'SELECT (SELECT sum(CAST(text AS INTEGER)) FROM note WHERE nid = tid) AS n FROM town',
    'SELECT tid FROM town WHERE EXISTS (SELECT 1 FROM note WHERE nid = tid AND CAST(text AS INTEGER) > 1)',
    "SELECT CASE WHEN nid > 9 THEN CAST('x' AS INTEGER) ELSE 1 END AS n FROM note",
  ];
  for (const sql of queries) assert.ok(planOf(sql).text && ctx.sql(sql).toRows().length > 0, sql);
});

test('a chain of columns that each read the last twice stays small', () => {
  let query = ctx.table({ x0: [1] });
  for (let step = 1; step <= 60; step++) query = query.derive(`x${step}`, `x${step - 1} * 0.5 + x${step - 1}`);
  assertSameRows(rowsOf(query.filter('x60 > 0').select('x60')), [[1.5 ** 60]]);
});

test('many tables are joined without a cross join', () => {
  const tables = Array.from({ length: 70 }, (_, index) => `t${index}`);
  const links = tables.slice(1).map((name, index) => `${name}.tid = t${index}.tid`);
  const query = ctx.sql(`SELECT count(*) AS n FROM ${tables.map((name) => `town AS ${name}`)} WHERE ${links.join(' AND ')}`);
  assert.doesNotMatch(query.explain(), /Cross/);
  assert.deepEqual(query.toRows(), [{ n: 5 }]);
});

test('explain shows one pass, in which a repeated expression is one step', () => {
  const gross = col('price').mul(1.1);
  const query = ctx.table({ price: Float64Array.of(50, 95, 200) }).filter(gross.gt(100)).select(gross.alias('gross'));
  assert.deepEqual(query.explain().split('\n'), [
    'Fused pass',
    '│  #1 = price * 1.1',
    '│  #2 = #1 > 100.0',
    '│  keep #2',
    '│  gross = #1',
    '└─ Scan table of 3 rows: price',
  ]);
});

test('explain with analyze counts the rows of each node', () => {
  const text = ctx.sql('SELECT town, count(*) FROM person WHERE pid < 100 GROUP BY town').explain({ analyze: true });
  assert.match(text, /Aggregate .*\[5 rows, [\d.]+ ms\]\n.*Fused pass +\[100 rows, [^]*Scan .*\[500 rows, /);
});
