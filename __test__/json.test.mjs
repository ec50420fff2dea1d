import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Context } from 'pilaster';
import { DuckDb } from './support/duckdb.mjs';
import { Random, caseSeeds } from './support/random.mjs';
import { scratchFolder } from './support/scratch.mjs';

const file = scratchFolder();
const ctx = new Context();
const quiet = { onNotice() {} };
const read = (text, options) => ctx.readJsonSync(file('t.json', text), { ...quiet, ...options });
const lines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
/** More than the sample, which is the first 512 KiB. */
const padded = (value) => `{"v":${value},"pad":"${'x'.repeat(200)}"}\n`.repeat(4000);

function randomRows(random, length) {
  const pieces = ['a', 'é', '😀', '"', '\\', '\n', '\u0001', '}', '{', ']', ',', '\\"', 'sixteen bytes...'];
  const text = () => `s${random.array(random.int(0, 8), () => random.pick(pieces)).join('')}`;
  const maybe = (value) => (random.chance(0.15) ? null : value);
  return random.array(length, (row) => ({
    row,
    whole: maybe(random.int(-(10 ** random.int(0, 15)), 10 ** 15) + 0),
    float: maybe(random.pick([random.int(1, 1e6) / 1000, (random.float() - 0.5) * 10 ** random.int(-30, 30)])),
    flag: maybe(random.chance(0.5)),
    'a long key, with "quotes"': maybe(text()),
    at: maybe(new Date(random.int(-1e12, 4e12))),
    list: maybe(random.array(random.int(0, 3), () => maybe([random.int(0, 9)]))),
    nested: maybe({ name: maybe(text()), tags: random.array(random.int(0, 2), () => ({ id: random.int(0, 9) })) }),
  }));
}

const LAYOUTS = {
  lines,
  'lines with CRLF, blanks and no last break': (rows) => rows.map((row) => JSON.stringify(row)).join('\r\n \r\n'),
  array: (rows) => JSON.stringify(rows),
  'indented array': (rows) => `\ufeff\n${JSON.stringify(rows, null, 2)}\n`,
  'indented objects': (rows) => rows.map((row) => JSON.stringify(row, null, '\t')).join('\n'),
  'objects on one line': (rows) => rows.map((row) => JSON.stringify(row)).join(''),
};

test('every layout gives the rows that were written, across chunks', () => {
  for (const seed of caseSeeds(2)) {
    const random = new Random(seed);
    const rows = randomRows(random, seed % 2 ? 4000 : 60);
    // Keys in any order, and nulls left out.
    const shuffle = (row) => Object.fromEntries(random.sample(Object.entries(row), 99).filter(([, value]) => value !== null));
    const written = rows.map((row, at) => (at > 0 && random.chance(0.2) ? shuffle(row) : row));
    for (const [name, layout] of Object.entries(LAYOUTS)) {
      assert.deepEqual(read(layout(written)).toRows(), rows, name);
      assert.deepEqual(ctx.scanJson(file('t.json')).select('flag', 'row').toRows(), rows.map(({ flag, row }) => ({ flag, row })), name);
    }
  }
});

test('a line is read once wherever a chunk ends in it', () => {
  for (let shift = -12; shift <= 3; shift++) {
    const table = read(`{"n":0,"s":"${'x'.repeat(256 * 1024 + shift - 15)}"}\n{"n":1}\n{"n":2}`);
    assert.deepEqual(table.col('n').toArray(), [0, 1, 2]);
  }
  const rows = [{ s: 'a' }, { s: '\\"}'.repeat(150_000) }, { s: 'b' }];
  for (const layout of [LAYOUTS.lines, LAYOUTS.array]) assert.deepEqual(read(layout(rows)).toRows(), rows);
});

test('what is written is JSON that JavaScript, DuckDB and we read back', async () => {
  const rows = randomRows(new Random(1), 500);
  const table = read(lines(rows));
  const duck = await DuckDb.open();
  for (const name of ['out.json', 'out.ndjson']) {
    await ctx.writeJson(table, file(name));
    assert.deepEqual(ctx.readJsonSync(file(name)).toRows(), rows);
    assert.deepEqual(await duck.rows(`SELECT float, flag FROM '${file(name)}'`), rows.map((row) => [row.float, row.flag]));
  }
  await duck.run(`COPY (FROM '${file('out.json')}') TO '${file('theirs.json')}'`);
  assert.deepEqual(ctx.readJsonSync(file('theirs.json')).toRows(), rows);
  duck.close();
  const revive = (key, value) => (key === 'at' && value ? new Date(value) : value);
  assert.deepEqual(JSON.parse(readFileSync(file('out.json'), 'utf8'), revive), rows);
  ctx.writeJsonSync(table.head(0), file('none.json'));
  assert.deepEqual(JSON.parse(readFileSync(file('none.json'), 'utf8')), []);
});

test('types are decided by every row, early or late', () => {
  const cases = [
    ['1', '2.6', 'f64', 2.6],
    ['1', '3000000000', 'i64', 3e9],
    ['1', '-9223372036854775808', 'i64', -(2n ** 63n)],
    ['1', '18446744073709551616', 'decimal(38,0)', 2n ** 64n],
    ['0.5', '12345678901234567000', 'f64', 12_345_678_901_234_567_000],
    ['0.5', '9007199254740993', 'string', '9007199254740993'],
    ['0.5', '1e999', 'string', '1e999'],
    ['0.5', '-Infinity', 'f64', -Infinity],
    ['1', '"one"', 'string', 'one'],
    ['"one"', '[1, {"a":2}]', 'string', '[1, {"a":2}]'],
    ['null', 'true', 'bool', true],
    ['"2024-01-31"', '"2024-02-01"', 'date', new Date('2024-02-01')],
    ['"2024-01-31"', '"2024-02-01T03:00:00+02:00"', 'timestamp', new Date('2024-02-01T01:00Z')],
    ['"2024-01-31"', '"2024-02-30"', 'string', '2024-02-30'],
    ['[]', '[1.5]', 'list', [1.5]],
    ['{"a":1}', '{"b":"\\ud83d\\ude00"}', 'struct', { a: null, b: '😀' }],
  ];
  for (const [early, late, dtype, value] of cases) {
    for (const before of [`{"v":${early}}\n`, padded(early)]) {
      const table = read(`${before}{"v":${late}}\n`);
      assert.deepEqual([table.col('v').dtype, table.col('v').get(table.length - 1)], [dtype, value], late);
    }
  }
  const loose = read('{"day":"01/03/2024","version":"10.11.12"}');
  assert.deepEqual(loose.toRows(), [{ day: '01/03/2024', version: '10.11.12' }]);
  assert.deepEqual(loose.notices.map(({ code, column }) => [code, column]), [['DATE_AS_TEXT', 'day']]);
  const mixed = read('{"v":1}\n{"v":"a"}');
  assert.deepEqual(mixed.notices.map(({ code, column }) => [code, column]), [['MIXED_TYPES', 'v']]);
  assert.deepEqual(read('{"v":{"a":1},"n":1,"v":{"b":2},"n":null}').toRows(), [{ v: { a: null, b: 2 }, n: null }]);
});

test('a key that first comes late is a column for every kind of read', async () => {
  const path = file('late.ndjson', `${padded(1)}{"v":2.5,"late":7}\n`);
  assert.deepEqual((await ctx.readJson(path)).columnNames, ['v', 'pad', 'late']);
  assert.deepEqual(ctx.readJsonSync(path, { columns: ['late'] }).col('late').get(4000), 7);
  assert.equal(ctx.scanJson(path).sum('late'), 7);
  assert.equal(ctx.scanJson(path).sum('v'), 4002.5);
  assert.deepEqual(Object.keys(ctx.scanJson(path).head(1).toRows()[0]), ['v', 'pad', 'late']);
});

test('a bad line is an error that names it, or is skipped whole', () => {
  const bad = ['{"v":"late",', '{"v":', '{"v":1} x', '{"v":01}', '{"v":1.}', '{v:1}', '{"v":1,}', '{"w":[1 2]}', '{"w":"\\x"}', '{"w":"\\ud800"}', '{"w":"a\tb"}', '{"w":nul}', '[1]', 'text'];
  for (const line of bad) {
    assert.throws(() => read(`{"v":1}\n\n${line}\n{"v":2}\n`), { code: 'BAD_INPUT', message: /t\.json, line 3: .*onBadRow/ }, line);
    const table = read(`{"v":1}\n\n${line}\n{"v":2}\n`, { onBadRow: 'skip' });
    assert.deepEqual(table.toRows(), [{ v: 1 }, { v: 2 }], line);
    assert.deepEqual(table.notices.map((notice) => [notice.code, notice.line]), [['BAD_ROW', 3]]);
  }
  const late = `${padded(1)}${bad.join('\n')}\n{"v":2}`;
  assert.throws(() => read(late, { columns: ['pad'] }), /line 4001/);
  const table = read(late, { onBadRow: 'skip' });
  assert.deepEqual([table.length, table.sum('v'), table.columnNames], [4001, 4002, ['v', 'pad']]);
  assert.deepEqual(table.notices.map((notice) => notice.line), bad.map((_, at) => 4001 + at));
  assert.match(read(`{"v":1}\n${'x\n'.repeat(130)}`, { onBadRow: 'skip' }).notices.at(-1).message, /^30 more/);
});

test('an array that is cut at any byte is an error', () => {
  const whole = Buffer.from(JSON.stringify(randomRows(new Random(1), 2), null, 1));
  for (let length = 1; length < whole.length; length++) {
    assert.throws(() => read(whole.subarray(0, length)), { code: 'BAD_INPUT', message: /line \d+/ }, `${length} bytes`);
  }
  for (const text of ['[{"a":1},]', '[{"a":1}] x', '[{"a":1}{"a":2}]', '[1]']) assert.throws(() => read(text), { code: 'BAD_INPUT' });
  assert.deepEqual([read('').length, read(' [ ] ').length, read('[{},{}]').length], [0, 0, 2]);
});

test('a damaged line is refused exactly when JSON.parse refuses it', () => {
  const whole = '{"a":[1.5e3,-0,{"b":"x\\n\\u00e9"}],"c":true,"d":null,"e":10}';
  for (const seed of caseSeeds(300)) {
    const random = new Random(seed);
    const at = random.int(1, whole.length - 1);
    const line = whole.slice(0, at) + random.pick([...'"\\,:[]{}0e.- ', '']) + whole.slice(at + random.int(0, 1));
    const accepts = (parse) => {
      try {
        return Boolean(parse(line));
      } catch (error) {
        return error instanceof SyntaxError || error.code === 'BAD_INPUT' ? false : assert.fail(error);
      }
    };
    assert.equal(accepts((text) => read(text, { lines: true })), accepts(JSON.parse), line);
  }
});

test('`types` reads values exactly or refuses them', () => {
  const text = '{"price":0.10,"id":"7","at":"2024-01-31","raw":{"a": 1}}\n{"price":0.123,"id":8}\n';
  const types = { price: 'decimal(9,2)', id: 'u8', at: 'string', raw: 'string' };
  assert.throws(() => read(text, { types }), { code: 'TYPE', message: /line 2: under "price", "0.123"/ });
  const rows = read(text, { types, onBadRow: 'skip' }).toRows(undefined, { decimal: 'string' });
  assert.deepEqual(rows, [{ price: '0.10', id: 7, at: '2024-01-31', raw: '{"a": 1}' }]);
  assert.equal(read(text, { types, onBadRow: 'skip', columns: ['id'] }).length, 1);
  assert.throws(() => read(text, { types: { prise: 'f64' } }), /did you mean "price"/);
});

test('nesting is limited to 128 levels', () => {
  const nested = (depth) => `{"v":${'['.repeat(depth - 1)}1${']'.repeat(depth - 1)}}`;
  assert.deepEqual(read(nested(128)).toRows(), [JSON.parse(nested(128))]);
  for (const depth of [129, 100_000]) assert.throws(() => read(nested(depth)), { code: 'LIMIT', message: /line 1/ });
});
