import assert from 'node:assert/strict';
import { existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { Context } from 'pilaster';
import { DuckDb } from './support/duckdb.mjs';
import { Random, caseSeeds } from './support/random.mjs';
import { scratchFolder } from './support/scratch.mjs';

const file = scratchFolder();
const ctx = new Context({ int64: 'bigint', decimal: 'string' });
const duck = await DuckDb.open();
after(() => duck.close());

/** Each column as our type, and DuckDB's expression of a row number `i` and a random `h`. */
const COLUMNS = [
  ['bool', 'h % 2 = 0'],
  ['i8', '(h % 256 - 128)::TINYINT'],
  ['i16', '(h % 65536 - 32768)::SMALLINT'],
  ['i32', '(h % 4294967296 - 2147483648)::INTEGER'],
  ['i32', '(h % 700)::INTEGER'],
  ['i32', '(i // 900)::INTEGER'],
  ['i64', '(h - 9223372036854775808)::BIGINT'],
  ['u8', '(h % 256)::UTINYINT'],
  ['u16', '(h % 65536)::USMALLINT'],
  ['u32', '(h % 4294967296)::UINTEGER'],
  ['u64', 'h::UBIGINT'],
  ['f32', '(h % 1000 / 7)::FLOAT'],
  ['f64', 'h / 3'],
  ['f64', "['nan', 'inf', '-inf', '-0.0', '1.5'][(h % 5 + 1)::INT]::DOUBLE"],
  ['decimal(7,2)', '((h % 1999999 - 999999) / 100)::DECIMAL(7,2)'],
  ['decimal(18,3)', '((h % 1000000000000)::DECIMAL(15,0) * -0.001)::DECIMAL(18,3)'],
  ['decimal(38,5)', "(h || '123.45678')::DECIMAL(38,5)"],
  ['string', "['', 'é', 'a label of some length'][(h % 3 + 1)::INT]"],
  ['string', "'label ' || h % 400"],
  ['string', "repeat('ü', (h % 90)::INT) || i"],
  ['string', 'md5(h::VARCHAR)'],
  ['binary', 'unhex(md5(h::VARCHAR))'],
  ['date', "DATE '1900-01-01' + (h % 60000)::INT"],
  ['timestamp', 'make_timestamp((h % 4000000000000000 - 2000000000000000)::BIGINT)'],
  ['time', "TIME '00:00' + to_microseconds((h % 86400000000)::BIGINT)"],
  ['interval', 'to_months((h % 30)::INT) + to_days((h % 41)::INT) + to_milliseconds(h % 100003)'],
  ['list', '[i, NULL, (h % 9)::BIGINT][:(h % 4)::INT]'],
  ['list', "[['a' || h], NULL, []]"],
  ['struct', "{'n': nullif(i % 3, 0), 'inner': {'s': 'x' || h % 5}, 'gaps': [to_months((h % 9)::INT)]}"],
];

/** Makes DuckDB's table `t`, in which `nulls` of every ten values are null. */
async function generate(seed, rows, nulls) {
  const columns = COLUMNS.map(([, sql], at) => `CASE WHEN hash(h + ${at}) % 10 >= ${nulls} THEN ${sql} END AS c${at}`);
  const source = `SELECT i, hash(hash(i + ${seed * 1e6}))::HUGEINT AS h FROM range(${rows}) r(i)`;
  await duck.run(`CREATE OR REPLACE TABLE t AS SELECT i, ${columns} FROM (${source})`);
}

async function assertHoldsTable(path) {
  const texts = (source) => `SELECT COLUMNS(*)::VARCHAR FROM ${source}`;
  const differences = `${texts(`'${path}'`)} EXCEPT ALL ${texts('t')}`;
  assert.deepEqual(await duck.rows(`${differences} LIMIT 1`), []);
  assert.deepEqual(await duck.rows(`SELECT count(*) FROM '${path}'`), await duck.rows('SELECT count(*) FROM t'));
}

test('every type passes from DuckDB through Parquet and Arrow and back', async () => {
  const codecs = ['snappy', 'zstd', 'gzip', 'lz4', 'uncompressed'];
  for (const seed of caseSeeds(10)) {
    const random = new Random(seed);
    const rows = seed % 5 === 1 ? 9000 : random.pick([0, 1, 9, 1000, 2500]);
    await generate(seed, rows, seed % 5 === 1 ? seed % 2 : random.pick([0, 1, 9, 10]));
    const version = seed % 3 === 0 ? 'v2' : 'v1';
    const compression = codecs[(seed - 1) % codecs.length];
    await duck.run(`COPY t TO '${file('theirs.parquet')}' (COMPRESSION ${compression}, PARQUET_VERSION ${version})`);

    const table = await ctx.readParquet(file('theirs.parquet'));
    assert.deepEqual(table.columnNames.slice(1).map((name) => table.col(name).dtype), COLUMNS.map(([dtype]) => dtype));
    const source = random.pick([table, ctx.scanParquet(file('theirs.parquet'))]);
    await ctx.writeArrow(source, file('t.arrow'), { file: random.chance(0.5), compression: random.pick(['none', 'lz4', 'zstd']) });
    const rowGroupSize = random.pick([700, 100_000]);
    await ctx.writeParquet(ctx.scanArrow(file('t.arrow')), file('ours.parquet'), { compression, rowGroupSize });
    await assertHoldsTable(file('ours.parquet'));
    await ctx.writeParquet(ctx.readParquetSync(file('ours.parquet')), file('ours.parquet'));
    await assertHoldsTable(file('ours.parquet'));
  }
});

test('values read as DuckDB reads them', async () => {
  await generate(1, 300, 1);
  await duck.run(`COPY (SELECT *, md5(i::VARCHAR)::UUID AS id FROM t) TO '${file('t.parquet')}'`);
  const table = ctx.readParquetSync(file('t.parquet'));
  const plain = table.columnNames.filter((name) => /^(bool|[iuf]\d+|string|date)$/.test(table.col(name).dtype));
  assert.ok(plain.includes('id'));
  assert.deepEqual(table.select(...plain).toRows(), await duck.objects(`SELECT ${plain} FROM '${file('t.parquet')}'`));
});

test('vectors, and intervals that Parquet has no room for, come back exactly', async () => {
  const rows = [
    { v: [1, 2.5], gap: '-PT1H', list: ['PT0.000001S'] },
    { v: null, gap: 'P1M2DT0.000003S', list: [] },
    { v: [0, -1], gap: 'PT2000H', list: null },
  ];
  const types = { v: 'vector(2)', gap: 'interval' };
  const table = ctx.readJsonSync(file('fine.json', JSON.stringify(rows)), { types });
  ctx.writeParquetSync(table, file('fine.parquet'));
  assert.deepEqual(ctx.readParquetSync(file('fine.parquet')).toRows(), table.toRows());
  assert.deepEqual(ctx.fromArrow(table.toArrow()).toRows(), table.toRows());
  assert.deepEqual(table.toRows()[0].v, Float32Array.of(1, 2.5));
  const seconds = await duck.rows(`SELECT epoch(gap) FROM '${file('fine.parquet')}'`);
  assert.deepEqual(seconds.flat(), [-3600, 32 * 86400, 2000 * 3600]);
});

test('a filter passes over row groups and columns without changing the answer', () => {
  const n = Array.from({ length: 4000 }, (_, row) => (row >= 1000 && row < 2000 ? null : row));
  const table = ctx.table({
    n,
    u: Uint32Array.from(n, (_, row) => row * 1e6),
    x: Float64Array.from(n, (_, row) => (row === 5 ? NaN : row - 2000)),
    s: n.map((_, row) => `k${String(row).padStart(4, '0')}`),
  });
  ctx.writeParquetSync(table, file('groups.parquet'), { rowGroupSize: 1000 });
  const filters = ['n >= 999', 'n > 999', 'n < 2000', 'n <= 2000', 'n == 3000', 'isMissing(n)', 'u > 3e9', 'u < 5', 'x > 1500', 'x <= 0', "s >= 'k2999'", "s < 'k1'"];
  for (const filter of filters) {
    assert.deepEqual(ctx.scanParquet(file('groups.parquet')).filter(filter).toRows(), table.filter(filter).toRows(), filter);
  }
  // Damage to the first row group's first column shows what is read.
  writeFileSync(file('groups.parquet'), readFileSync(file('groups.parquet')).fill(0xff, 4, 40));
  const damaged = ctx.scanParquet(file('groups.parquet'));
  assert.equal(damaged.filter('n >= 3000').toRows().length, 1000);
  assert.equal(damaged.select('s').toRows().length, 4000);
  assert.throws(() => damaged.toRows(), { code: 'BAD_INPUT', message: /groups\.parquet.*column "n"/ });
});

test('DuckDB may trust the statistics that are written', async () => {
  const x = Float64Array.of(-0, 1, NaN, 2, 0, 0, -5, 7);
  ctx.writeParquetSync(ctx.table({ x, u: Uint32Array.of(1, 4e9, 2, 3, 4e9, 4e9, 0, 5) }), file('s.parquet'), { rowGroupSize: 2 });
  const count = async (where) => Number((await duck.rows(`SELECT count(*) FROM '${file('s.parquet')}' WHERE ${where}`))[0][0]);
  assert.deepEqual([await count('x > 6'), await count('x = 0'), await count('u > 3000000000'), await count('u < 2')], [2, 3, 3, 2]);
});

test('partitionBy writes folders that keep their values and types', async () => {
  const keys = ['007', '12', 'a/b=c', '..', '', 'NULL', null, 'é %41'];
  const rows = Array.from({ length: 48 }, (_, n) => ({ n, key: keys[n % keys.length], day: 1 + (n % 3) }));
  const [table, folder] = [ctx.tableFromRows(rows), file('parts')];
  await ctx.writeParquet(table, folder, { partitionBy: ['key', 'day'] });
  assert.equal(readdirSync(folder).length, keys.length);
  assert.deepEqual(ctx.scanParquet(folder).sort('n').toRows(), table.toRows());
  assert.deepEqual(ctx.scanParquet(folder).schema, table.schema);
  const theirs = await duck.rows(`SELECT key FROM '${folder}/**/*.parquet' WHERE n IN (0, 2, 3, 6, 7) ORDER BY n`);
  assert.deepEqual(theirs.flat(), ['007', 'a/b=c', '..', null, 'é %41']);

  assert.throws(() => ctx.writeParquetSync(table, folder, { partitionBy: 'day' }), { code: 'IO', message: /overwrite/ });
  file('parts/notes.md', 'kept');
  ctx.writeParquetSync(table, folder, { partitionBy: 'day', overwrite: true });
  assert.deepEqual(readdirSync(folder).toSorted(), ['day=1', 'day=2', 'day=3', 'notes.md']);
  assert.throws(() => ctx.writeParquetSync(table, file('other'), { partitionBy: 'dya' }), /did you mean "day"/);
  assert.equal(existsSync(file('other')), false);
});

test('a file that is cut short or damaged gives an error or rows, and never a crash', async () => {
  await generate(1, 40, 1);
  await duck.run(`COPY (SELECT c0, c4, c14, c17, c19, c25, c28 FROM t) TO '${file('whole.parquet')}'`);
  const whole = readFileSync(file('whole.parquet'));
  for (let length = 0; length < whole.length; length += length < 16 || length > whole.length - 16 ? 1 : 41) {
    assert.throws(() => ctx.readParquetSync(file('cut.parquet', whole.subarray(0, length))), { code: 'BAD_INPUT', message: /cut\.parquet/ });
  }
  for (const seed of caseSeeds(400)) {
    const [random, bytes] = [new Random(seed), Buffer.from(whole)];
    bytes[random.int(4, bytes.length - 1)] = random.pick([0, 0x7f, 0xff, random.int(0, 255)]);
    try {
      ctx.readParquetSync(file('damaged.parquet', bytes)).toRows();
    } catch (error) {
      assert.match(error.code, /BAD_INPUT|UNSUPPORTED|OVERFLOW|OUT_OF_MEMORY/, `case ${seed}: ${error.message}`);
    }
  }
});

test('threads share a large row group', async () => {
  const length = 140_000;
  const id = Int32Array.from({ length }, (_, row) => row);
  const rows = ctx.sql(
    `SELECT id, nullif(id % 7, 0) AS few, 'a long label, ' || id AS label, [id % 3] AS items, id % 2 = 0 AS even FROM t`,
    {},
    { tables: { t: ctx.table({ id }) } },
  );
  await ctx.writeParquet(rows, file('one.parquet'), { rowGroupSize: length });
  const scan = new Context({ threads: 3 }).scanParquet(file('one.parquet'));
  assert.ok((await scan.toCsvAsync()) === (await rows.toCsvAsync()));
  assert.deepEqual(scan.select('id').head(2).toRows(), [{ id: 0 }, { id: 1 }]);
  const bytes = readFileSync(file('one.parquet'));
  bytes.fill(0xff, 400_000, 900_000);
  await assert.rejects(ctx.readParquet(file('one.parquet', bytes)), { code: 'BAD_INPUT' });
});
