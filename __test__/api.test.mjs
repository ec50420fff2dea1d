// The verbs and calls of Table, Query and Context.

import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { inspect } from 'node:util';
import * as pilaster from 'pilaster';
import { col, Context, count, expr, interval, lit, rowNumber, when } from 'pilaster';
import { inChild } from './support/child.mjs';

const ctx = new Context();
const folder = mkdtempSync(join(tmpdir(), 'pilaster-api-'));
after(() => rmSync(folder, { recursive: true }));

const sales = ctx.table({
  id: [1, 2, 3, 4, 5],
  region: ['US', 'EU', 'US', null, 'EU'],
  price: [10.5, 20, null, 40, 20],
  qty: [1, 2, 3, 4, 5],
});
const values = (query, name = 'id') => query.collectSync().col(name).toArray();

function file(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

test('ESM and CommonJS export the same objects', () => {
  assert.deepEqual({ ...pilaster }, { ...createRequire(import.meta.url)('pilaster') });
});

test('a condition is an Expr or text with params', () => {
  assert.deepEqual(values(sales.filter(col('price').mul(1.1).gt(20).and(col('region').eq('EU')))), [2, 5]);
  assert.deepEqual(values(sales.filter('price * 1.1 > lo && region == $r', { lo: 20, r: 'EU' })), [2, 5]);
  assert.deepEqual(values(sales.filter(expr('qty > lo', { lo: 3 }).or(col('price').eq(null)))), [3, 4, 5]);
  assert.deepEqual(values(sales.filter(col('qty').isIn([1, 2.5, 5n]))), [1, 5]);
  assert.deepEqual(values(sales.filter(col('qty').isIn([]))), []);
});

test('literals keep their values', () => {
  const literals = [
    null,
    true,
    -0,
    NaN,
    -Infinity,
    0.1,
    2 ** 53,
    2n ** 64n,
    'é',
    new Date(-1),
    new Uint8Array([7]),
    [1, null],
  ];
  for (const value of [...literals, new Float32Array([1, 2])])
    assert.deepEqual(sales.select({ v: lit(value) }).toRows(1), [{ v: value }]);
});

test('queries are immutable, and can be branched and rerun', () => {
  const base = sales.filter('qty > 2');
  assert.deepEqual(
    [values(base.head(1)), values(base.tail(1)), values(base), values(base)],
    [[3], [5], [3, 4, 5], [3, 4, 5]],
  );
});

test('select, derive, drop and rename', () => {
  assert.deepEqual(sales.select('QTY', [col('id').alias('n')], { twice: 'qty * 2' }).toRows(1), [
    { qty: 1, n: 1, twice: 2 },
  ]);
  assert.deepEqual(
    sales
      .derive('qty', 'qty + n', { n: 1 })
      .derive({ x: col('qty') })
      .drop('region', ['price'])
      .toRows(1),
    [{ id: 1, qty: 2, x: 2 }],
  );
  assert.deepEqual(sales.rename({ id: 'qty', qty: 'id' }).rename('price', 'cost').columnNames, [
    'qty',
    'region',
    'cost',
    'id',
  ]);
  assert.deepEqual(sales.derive('half', 'qty / 2').select('half', 'region').schema, { half: 'f64', region: 'string' });
  assert.equal(ctx.table({ 'Q1-Q2': [3], Q1: [1], Q2: [1] }).sum('Q1-Q2'), 3);
});

test('sort, top and slices', () => {
  assert.deepEqual(values(sales.sort('-price')), [4, 2, 5, 1, 3]);
  assert.deepEqual(
    values(sales.sort(['region', col('id')], { descending: [false, true], nullsFirst: true })),
    [4, 5, 2, 3, 1],
  );
  assert.deepEqual(sales.top(2, '-price * qty', { columns: ['id'] }).toRows(), [{ id: 4 }, { id: 5 }]);
  for (const range of [[], [1], [1, 3], [-2], [1, -1], [-3, -1], [-3, 3], [4, 2], [9]]) {
    assert.deepEqual(values(sales.slice(...range)), [1, 2, 3, 4, 5].slice(...range), String(range));
  }
});

test('distinct and concat', () => {
  assert.deepEqual(values(sales.distinct('region')), [1, 2, 4]);
  assert.deepEqual(
    values(sales.tail(1).concat(sales.head(1).select('qty', 'price', 'region', 'id'), [sales.slice(2, 3)])),
    [5, 1, 3],
  );
  let all = sales;
  for (let more = 0; more < 6000; more++) all = all.concat(sales);
  assert.equal(all.count(), 30_005);
});

test('groups and totals', async () => {
  assert.deepEqual(sales.groupBy('region').agg({ revenue: 'sum(price * qty) + n' }, { n: 1 }).toRows(), [
    { region: 'EU', revenue: 141 },
    { region: 'US', revenue: 11.5 },
    { region: null, revenue: 161 },
  ]);
  assert.deepEqual(sales.groupBy(['region'], { ordered: false }).agg(col('price').sum(), count()).columnNames, [
    'region',
    'price_sum',
    'count',
  ]);
  assert.deepEqual(sales.agg(col('qty').max(), col('qty').min().alias('least')), { qty_max: 5, least: 1 });
  assert.deepEqual(sales.groupBy({ odd: 'id % 2' }).agg(count()).toRows(1), [{ odd: 0, count: 2 }]);
  const totals = [15, 3, 10.5, 'US', 5, 4, 2, null];
  const calls = [['sum', 'qty'], ['mean', 'qty'], ['min', 'price'], ['max', 'region'], ['count'], ['count', 'price']];
  calls.push(['count', 'qty > n', { n: 3 }], ['sum', when('qty > 9').then(1)]);
  assert.deepEqual(
    calls.map(([name, ...rest]) => sales[name](...rest)),
    totals,
  );
  assert.deepEqual(await Promise.all(calls.map(([name, ...rest]) => sales[`${name}Async`](...rest))), totals);
});

test('the async family gives the same on a Table and a Query', async () => {
  for (const rows of [sales, sales.filter('true')]) {
    assert.deepEqual(await rows.aggAsync({ n: 'count()' }), { n: 5 });
    assert.deepEqual(values(await rows.collectAsync()), [1, 2, 3, 4, 5]);
    assert.deepEqual(values(await rows.deriveAsync('id', 'id * k', { k: 2 })), [2, 4, 6, 8, 10]);
    assert.deepEqual(values(await rows.topAsync(1, '-qty', { columns: ['id'] })), [5]);
    assert.deepEqual(values(await rows.groupBy('region').aggAsync({ id: 'max(id)' })), [5, 3, 4]);
    assert.deepEqual((await ctx.fromArrowAsync(await rows.toArrowAsync({ file: true }))).toRows(), sales.toRows());
    assert.deepEqual((await ctx.parseCSVAsync(await rows.toCsvAsync())).toRows(), sales.toRows());
  }
});

test('when, windows and intervals', () => {
  const size = when(col('qty').lt(2)).then('small').when('qty < 4').then(col('region')).otherwise('large');
  assert.deepEqual(values(sales.derive('size', size), 'size'), ['small', 'EU', 'US', 'large', 'large']);
  const over = (value) => values(sales.derive('v', value), 'v');
  assert.deepEqual(over(rowNumber().over({ partitionBy: 'region', orderBy: '-qty' })), [2, 2, 1, 1, 1]);
  assert.deepEqual(
    over(
      col('qty')
        .sum()
        .over({ orderBy: 'id', frame: { rows: [-1, 0] } }),
    ),
    [1, 3, 5, 7, 9],
  );
  assert.deepEqual(
    over(
      col('qty')
        .sum()
        .over({ orderBy: 'id', frame: { range: [1, null] } }),
    ),
    [14, 12, 9, 5, null],
  );
  assert.deepEqual(ctx.table({ at: [new Date(0)] }).max(col('at').add(interval('30 minutes'))), new Date(1_800_000));
});

test('joins', () => {
  const regions = ctx.table({ region: ['EU', 'APAC'], qty: [3, 9] });
  const joined = (options) => sales.select('id', 'region', 'qty').join(regions.filter('true'), options);
  assert.deepEqual(joined({ on: 'region' }).toRows(1), [{ id: 2, region: 'EU', qty: 2, qty_right: 3 }]);
  const expected = {
    left: [1, 2, 3, 4, 5],
    right: [2, 5, null],
    full: [1, 2, 3, 4, 5, null],
    semi: [2, 5],
    anti: [1, 3, 4],
  };
  for (const [how, ids] of Object.entries(expected))
    assert.deepEqual(values(joined({ on: ['region'], how })), ids, how);
  assert.equal(joined({ how: 'cross' }).count(), 10);
  assert.deepEqual(values(joined({ leftOn: 'id * 3', rightOn: 'qty' })), [1, 3]);
  assert.deepEqual(values(joined({ on: 'region', suffix: '2', where: 'qty > qty2 + n', params: { n: 1 } })), [5]);
  assert.equal(joined({ on: 'region', validate: 'm:1' }).count(), 2);
  assert.throws(() => joined({ on: 'region', validate: '1:1' }).toRows(), { name: 'PilasterError' });

  const marks = ctx.table({ id: [2, 4], mark: ['b', 'd'] });
  assert.deepEqual(values(sales.joinAsof(marks, { on: 'id' }), 'mark'), [null, 'b', 'b', 'd', 'd']);
  assert.deepEqual(values(sales.joinAsof(marks, { on: 'id', direction: 'forward', tolerance: 0 }), 'mark'), [
    null,
    'b',
    null,
    'd',
    null,
  ]);
});

test('reshaping', () => {
  const wide = ctx.table({ k: ['a', 'b'], x: [1, 2], y: [3, null] });
  const long = wide.unpivot(['x', 'y'], { name: 'axis' }).collectSync();
  assert.deepEqual(long.toColumns(), { k: ['a', 'b', 'a', 'b'], axis: ['x', 'x', 'y', 'y'], value: [1, 2, 3, null] });
  assert.deepEqual(long.pivot({ index: 'k', on: 'axis', values: 'value' }).toRows(), wide.toRows());
  assert.deepEqual(values(ctx.table({ id: [[1, 2], []] }).explode('id')), [1, 2, null]);
  const { dtype, count: present, nulls, distinct, min, median } = sales.describe().toRows()[2];
  assert.deepEqual([dtype, present, nulls, distinct, min, median], ['f64', 4, 1, 3, '10.5', 20]);
});

test('batches come in order, and leaving early stops the work', async () => {
  const local = new Context();
  const numbers = local.table({ n: Int32Array.from({ length: 10_000 }, (_, n) => n) });
  const seen = [];
  for await (const batch of numbers.filter('n % 2 == 0').batches({ rows: 2000 }))
    seen.push([batch.length, batch.col('n').get(0)]);
  assert.deepEqual(seen, [
    [2000, 0],
    [2000, 4000],
    [1000, 8000],
  ]);

  const endless = numbers.join(numbers, { how: 'cross' }).join(numbers, { how: 'cross', suffix: '3' });
  for await (const batch of endless.batches({ rows: 10 })) {
    assert.equal(batch.length, 10);
    break;
  }
  const controller = new AbortController();
  const aborted = async () => {
    for await (const _ of endless.batches({ signal: controller.signal })) controller.abort('stop');
  };
  await assert.rejects(aborted, (reason) => reason === 'stop');
  await assert.rejects(numbers.filter('m > 1').batches().next(), { code: 'UNKNOWN_NAME' });
});

test('files are read, scanned and written in each format', async () => {
  for (const format of ['Csv', 'Json', 'Parquet', 'Arrow']) {
    const path = join(folder, `sales.${format.toLowerCase()}`);
    await ctx[`write${format}`](sales, path);
    assert.deepEqual(ctx[`read${format}Sync`](pathToFileURL(path)).toRows(), sales.toRows());
    const scan = ctx[`scan${format}`]([path, path], { columns: ['qty'] });
    assert.equal(scan.sum('qty'), 30);
    ctx[`write${format}Sync`](sales.head(1), path);
    assert.equal(await scan.sumAsync('qty'), 2);
    assert.equal((await ctx[`read${format}`](path)).length, 1);
  }
});

test('a late row changes the type for every kind of plan', async () => {
  const scan = ctx.scanCsv(file('late.csv', `n,blank\n${'1,\n'.repeat(1_500_000)}007,5\n`));
  assert.deepEqual(scan.schema, { n: 'string', blank: 'i32' });
  assert.deepEqual(scan.select('n').toRows(1), [{ n: '1' }]);
  assert.equal(scan.min('n'), '007');
  assert.equal(scan.count('blank > 4'), 1);
  assert.equal((await scan.batches().next()).value.schema.n, 'string');
  const fractions = [];
  await ctx.writeCsv(scan.filter('length(n) > 1'), join(folder, 'out.csv'), {
    onProgress: (done) => fractions.push(done),
  });
  assert.deepEqual(ctx.readCsvSync(join(folder, 'out.csv')).toRows(), [{ n: '007', blank: 5 }]);
  assert.deepEqual([fractions, fractions.at(-1)], [fractions.toSorted(), 1]);
});

test('a notice is kept, and heard once', async () => {
  const path = file('titled.csv', 'Sales report\n\na,b\n1,2\n3,4\n');
  const heard = [];
  const scan = ctx.scanCsv(path, { onNotice: (notice) => heard.push(notice) });
  assert.equal(scan.sum('a'), 4);
  assert.equal(heard.length, 1);
  assert.deepEqual((await scan.collect()).notices, heard);
  assert.equal(heard.length, 1);
  const { stderr } = await inChild(({ Context }) => new Context().parseCSV('Sales report\n\na,b\n1,2\n3,4\n'));
  assert.match(stderr, /PilasterNotice/);
});

test('SQL takes tables, views and parameters', async () => {
  const local = new Context();
  const table = local.table({ n: [1, 2, 3] });
  local.registerTable('t', table);
  local.registerTable('odd', local.sql('SELECT * FROM t').filter('n % 2 == 1'));
  table.dispose();
  assert.deepEqual(local.tableNames.toSorted(), ['odd', 't']);
  const total = local.sql('SELECT sum(n) AS n FROM odd WHERE n > ?', [0]);
  assert.deepEqual(total.toRows(), [{ n: 4 }]);
  assert.equal(await local.execute('CREATE TABLE u (n INTEGER)'), null);
  const inserted = local.execute('INSERT INTO t VALUES ($n)', { n: 5 });
  assert.deepEqual(total.toRows(), [{ n: 9 }]);
  await inserted;
  assert.deepEqual(local.executeSync('SELECT * FROM t').col('n').data, new Int32Array([1, 2, 3, 5]));
  assert.equal(
    local.sql('SELECT * FROM x JOIN t USING (n)', {}, { tables: { x: local.table({ n: [5] }) } }).count(),
    1,
  );
});

test('explain shows the plan', () => {
  assert.match(sales.filter('qty > 2').explain(), /qty > 2/);
  assert.notEqual(sales.filter('qty > 2').explain({ analyze: true }), sales.filter('qty > 2').explain());
});

test('tables print aligned, with control characters escaped', () => {
  const table = ctx.table({ name: ['日本', 'a\n\u001b', null], x: [0.1 + 0.2, 100, null] });
  const lines = [
    'name          x',
    'string      f64',
    '─────────  ────',
    '日本        0.3',
    'a\\n\\u001b   100',
    'null       null',
  ];
  assert.equal(inspect(table), [...lines, '3 rows, 2 columns'].join('\n'));
  const cut = sales.toString({ maxRows: 2, maxWidth: 12 });
  assert.deepEqual(cut.split('\n').slice(3), [
    '  1  US',
    '  …  …',
    '  5  EU',
    '5 rows, 4 columns; not shown: price, qty',
  ]);
  assert.equal(inspect(sales.col('qty')), 'Series "qty" (i32, 5 rows) [ 1, 2, 3, 4, 5 ]');
});
