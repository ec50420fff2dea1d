// One list of calls on the shared async interface. A Query and every kind of SplitTable must answer as a Table does.

import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { test } from 'node:test';
import { col, Context, SplitEngine } from 'pilaster';
import { assertSameRows } from './support/compare.mjs';
import { Random } from './support/random.mjs';

function spawnChild() {
  const child = fork(new URL('support/split-child.mjs', import.meta.url), { serialization: 'advanced', execArgv: [] });
  return {
    post: (message) => child.send(message),
    onMessage: (listener) => child.on('message', listener),
    onError: (listener) => child.on('error', listener).on('exit', listener),
    terminate: () => child.kill(),
  };
}

function orders(length) {
  const random = new Random(length);
  const sometimes = (make) => random.array(length, (row) => (row > 0 && random.chance(0.1) ? null : make(row)));
  return {
    id: Int32Array.from({ length }, (_, row) => row),
    region: sometimes(() => random.pick(['EU', 'US', 'APAC', 'Süd'])),
    note: random.array(length, () => `a longer remark, number ${random.int(0, length)}`),
    qty: sometimes(() => random.int(1, 9)),
    price: sometimes(() => random.float() * 100),
    account: BigInt64Array.from({ length }, () => BigInt(random.int(0, length)) << 30n),
    paid: sometimes(() => random.chance(0.5)),
    at: sometimes(() => new Date(random.int(0, 1e12))),
  };
}

const ctx = new Context();
const regions = ctx.table({ region: ['EU', 'US', 'EU', 'Mars'], manager: ['Ann', 'Bo', 'Cy', 'Di'] });
const spec = (...calls) => Object.fromEntries(calls.map((call) => [call, call]));
const each = (names, ...columns) => names.split(' ').flatMap((name) => columns.map((column) => `${name}(${column})`));
const PLAIN = spec(
  'count()',
  'count(price > 50)',
  'sum(price) / sum(qty)',
  ...each('count min max first last anyValue', 'price', 'region', 'at', 'paid'),
  ...each('sum mean stddev stddevPop variance variancePop', 'price', 'qty', 'account', 'cast(price, "decimal(9,2)")'),
  ...each('any all', 'paid'),
  ...each('argMin argMax corr covar covarPop', 'id, qty'),
  'prod(1 + price / 1e6)',
);
const HOLISTIC = spec(
  ...each('countDistinct approxDistinct mode', 'note', 'qty', 'account', 'region'),
  ...each('median list', 'price', 'region'),
  ...each('quantile quantileDisc', 'price, 0.9'),
  'stringAgg(region, "|")',
);
const rows = async (table) => (await table).toRowsAsync();
const joined = (table, how) => table.filter('id % 7 == 0').join(regions, { on: 'region', how });

const CALLS = {
  names: (t) => [t.columnNames, t.select('qty', { twice: 'qty * 2' }).columnNames],
  rows: (t) => t.filter('id % 5 == 0').toRowsAsync(),
  firstRows: (t) => t.filter('price > $low', { low: 90 }).toRowsAsync(700),
  noRows: async (t) => [await t.toRowsAsync(0), await t.filter('false').toColumnsAsync()],
  columns: (t) => t.select('id', 'region', 'price').toColumnsAsync(),
  arrow: async (t) => ctx.fromArrow(await t.filter('qty == 3').toArrowAsync({ file: true })).toRows(),
  csv: (t) => t.filter('qty == 3').toCsvAsync(),
  totals: (t) => t.aggAsync({ ...PLAIN, ...HOLISTIC }),
  totalsOfNothing: (t) => t.filter('id < 0').aggAsync({ ...PLAIN, ...HOLISTIC }),
  totalsOfOneBlock: (t) => t.filter(col('id').between(4100, 4200)).aggAsync({ ...PLAIN, ...HOLISTIC }),
  shorthands: (t) =>
    Promise.all([t.sumAsync('qty'), t.meanAsync('price'), t.minAsync('at'), t.maxAsync('note'), t.countAsync()]),
  forms: (t) => t.sumAsync('account', undefined, { int64: 'string' }),
  groups: (t) => rows(t.groupBy('region', 'paid').aggAsync({ ...PLAIN, ...HOLISTIC })),
  manyGroups: (t) => rows(t.groupBy('account').aggAsync(spec('sum(qty)', 'last(note)', 'median(price)'))),
  computedKeys: (t) => rows(t.groupBy({ year: 'year(at)' }).aggAsync(col('price').sum(), col('qty').max())),
  unordered: async (t) =>
    (await t.groupBy('note').aggAsync({ n: 'count()' }, undefined, { ordered: false })).sort('note').toRows(),
  noGroups: (t) => rows(t.filter('id < 0').groupBy('region').aggAsync(PLAIN)),
  topWithTies: (t) => rows(t.topAsync(2000, ['-qty', 'region'], { columns: ['id', 'note'] })),
  topOfExpression: (t) => rows(t.filter('paid').topAsync(5, col('price').mul(col('qty')), { nullsFirst: true })),
  derived: async (t) => (await t.filter('paid').deriveAsync('qty', 'qty * 2')).select('id', 'qty').toRowsAsync(),
  collected: async (t) => (await t.filter('qty > 4').collectAsync()).aggAsync(spec('count()', 'last(id)')),
  afterHead: (t) => t.head(5000).filter('paid').aggAsync(spec('sum(id)', 'last(note)')),
  derivedAfterHead: async (t) => (await t.select('id').head(4500).deriveAsync('next', 'id + 1')).toColumnsAsync(),
  joins: (t) => Promise.all(['inner', 'left', 'semi', 'anti'].map((how) => joined(t, how).toRowsAsync())),
  joinedGroups: (t) => rows(joined(t, 'left').groupBy('manager').aggAsync(spec('sum(price)', 'count()'))),
  joinedOrder: (t) => joined(t, 'inner').aggAsync(spec('list(manager)', 'last(manager)')),
  joinedAndKept: async (t) => {
    const kept = await joined(t, 'inner').collectAsync();
    return [await kept.aggAsync(spec('list(manager)')), await rows(kept.topAsync(9, 'qty'))];
  },
  errors: (t) =>
    Promise.all(
      [t.sumAsync('prize'), t.sumAsync('note'), t.sumAsync('cast(id + 9000, "i8")')].map((call) =>
        call.catch((error) => error.code),
      ),
    ),
};

const cases = [100, 30_000].map((length) => ({ length, columns: orders(length), expected: {} }));

async function conforms(t, load) {
  for (const { length, columns, expected } of cases) {
    const [table, subject] = [ctx.table(columns), await load(columns)];
    for (const [name, call] of Object.entries(CALLS)) {
      await t.test(`${name}, ${length} rows`, async () => {
        const [actual, wanted] = [await call(subject), (expected[name] ??= await call(table))];
        const listed = (answer) => (Array.isArray(answer) ? answer : Object.entries(answer ?? [])).map((v) => [v]);
        assert.equal(typeof actual, typeof wanted);
        assertSameRows(listed(actual), listed(wanted), { ordered: true, tolerance: 1e-10 });
      });
    }
  }
}

test('a Query', (t) => conforms(t, (columns) => ctx.table(columns).filter('true')));

const ENGINES = {
  '1 worker': { workers: 1 },
  '2 workers': { workers: 2 },
  '3 workers, in small blocks and unoptimized': {
    workers: 3,
    engineOptions: { debug: { blockRows: 200, optimize: false } },
  },
  '7 workers': { workers: 7 },
  'child processes': { workers: 2, spawn: spawnChild },
};

for (const [name, options] of Object.entries(ENGINES)) {
  test(`a SplitTable on ${name}`, async (t) => {
    const engine = new SplitEngine(options);
    t.after(() => engine.close());
    await conforms(t, (columns) => engine.tableAsync(columns));

    await t.test('CSV whose last piece widens a column', async () => {
      const line = (row) => `${row},"line\n""${row}"",${'x'.repeat(row % 50)}",${row === 19_000 ? 0.5 : row % 9}\n`;
      const text = `id,note,qty\n${Array.from({ length: 20_000 }, (_, row) => line(row)).join('')}`;
      const [split, whole] = [await engine.parseCSVAsync(text), ctx.parseCSV(text)];
      assert.deepEqual([split.length, split.schema], [20_000, { id: 'i32', note: 'string', qty: 'f64' }]);
      assert.deepEqual(await split.toColumnsAsync(), whole.toColumns());
    });
  });
}
