// The generated tables. DuckDB writes them; every value is a function of the seed and the row number.

import assert from 'node:assert/strict';

const SEED = 20_240_301;

/** Each column draws from its own stream. Hashing twice keeps streams with neighbouring numbers uncorrelated. */
export const MACROS = `
  CREATE MACRO bits(i, stream) AS hash(hash((i::UBIGINT * 64 + stream + ${SEED}::UBIGINT * 4294967296)::UBIGINT));
  CREATE MACRO below(i, stream, n) AS ((bits(i, stream) >> 11) % n)::INTEGER;
  CREATE MACRO measure(i, stream) AS below(i, stream, 100000000) / 1e6;`;

const scaled = (count, scale) => Math.max(10, Math.round(count * scale));

/** How many of `values` equally likely values show up in `rows` draws. */
const drawn = (values, rows) => -values * Math.expm1(-rows / values);

async function assertDistinct(db, table, expected) {
  for (const [columns, count] of Object.entries(expected)) {
    const [[actual]] = await db.rows(`SELECT count(*) FROM (SELECT DISTINCT ${columns} FROM ${table})`);
    const allowed = Number.isInteger(count) ? 0 : 2 * Math.sqrt(count);
    assert(Math.abs(Number(actual) - count) <= allowed, `${table} has ${actual} distinct (${columns}), not ${count}`);
  }
}

export async function g1(db, scale) {
  const rows = scaled(1e7, scale);
  const many = scaled(1e5, scale);
  await db.run(`CREATE TABLE g1 AS SELECT
    printf('id%03d', 1 + below(i, 0, 100)) AS id1, printf('id%03d', 1 + below(i, 1, 100)) AS id2,
    printf('id%010d', 1 + below(i, 2, ${many})) AS id3,
    1 + below(i, 3, 100) AS id4, 1 + below(i, 4, 100) AS id5, 1 + below(i, 5, ${many}) AS id6,
    1 + below(i, 6, 5) AS v1, 1 + below(i, 7, 15) AS v2, measure(i, 8) AS v3
    FROM range(${rows}) t(i)`);
  const pairs = drawn(1e4, rows);
  await assertDistinct(db, 'g1', {
    id3: many,
    id6: many,
    'v1, v2': 75,
    'id1, id2': pairs,
    'id2, id4': pairs,
    'id4, id5': pairs,
    'id3, id6': drawn(many ** 2, rows),
  });
  await db.save('g1', ['csv', 'parquet']);
}

export async function j1(db, scale) {
  const sizes = [10, scaled(1e4, scale), scaled(1e7, scale)];
  const rows = sizes[2];
  // Keys 1 to 1.1n are shuffled. The left side takes the first n and the right side the last n, so 90% are shared.
  const tenth = (size) => Math.round(size / 10);
  for (const [index, size] of sizes.entries()) {
    await db.run(`CREATE TABLE keys${index + 1} AS
      SELECT row_number() OVER (ORDER BY bits(i, ${10 + index})) - 1 AS position, (i + 1)::INTEGER AS id${index + 1}
      FROM range(${size + tenth(size)}) t(i)`);
  }
  const create = (name, keyCount, side, stream) => {
    const keys = sizes.slice(0, keyCount).map((size, index) => {
      const draw = index === keyCount - 1 ? 'i' : `below(i, ${stream + index}, ${size})`;
      const offset = side === 'left' ? 0 : tenth(size);
      return { id: index + 1, join: `JOIN keys${index + 1} k${index} ON k${index}.position = ${draw} + ${offset}` };
    });
    return db.run(`CREATE TABLE ${name} AS
      SELECT ${keys.map(({ id }) => `id${id}`)}, ${keys.map(({ id }) => `'id' || id${id} AS id${id + 3}`)},
        measure(i, ${stream + 3}) AS ${side === 'left' ? 'v1' : 'v2'}
      FROM range(${sizes[keyCount - 1]}) t(i) ${keys.map(({ join }) => join).join(' ')}
      ORDER BY bits(i, ${stream + 4})`);
  };
  await create('x', 3, 'left', 15);
  await create('small', 1, 'right', 20);
  await create('medium', 2, 'right', 25);
  await create('big', 3, 'right', 30);
  await assertDistinct(db, 'x', { id1: 10, id2: sizes[1], id3: rows, 'id1, id2': drawn(10 * sizes[1], rows) });
  await assertDistinct(db, 'small', { id1: 10 });
  await assertDistinct(db, 'medium', { id2: sizes[1] });
  await assertDistinct(db, 'big', { id3: rows });
  await assertDistinct(db, 'x SEMI JOIN big USING (id3)', { id3: rows - tenth(rows) });
  for (const name of ['x', 'small', 'medium', 'big']) await db.save(name, ['csv', 'parquet']);
}

export async function sales(db, scale) {
  const rows = scaled(1e7, scale);
  const [customers, accounts] = [scaled(1e5, scale), scaled(1e6, scale)];
  const yearInMs = 365 * 86_400_000;
  await db.run(`CREATE TABLE sales AS SELECT
    epoch_ms(${Date.UTC(2023, 0, 1)} + i * ${Math.floor(yearInMs / rows)}) AS ts,
    ['EU', 'US', 'UK', 'APAC', 'LATAM', 'MEA', 'CA', 'ANZ'][1 + below(i, 35, 8)] AS region,
    1 + below(i, 36, ${customers}) AS customer,
    (bits(below(i, 37, ${accounts}), 38) >> 12)::BIGINT AS account,
    (1 + below(i, 39, 100000)) / 100 AS price, 1 + below(i, 40, 9) AS qty
    FROM range(${rows}) t(i)`);
  await assertDistinct(db, 'sales', {
    ts: rows,
    'region, qty': 72,
    customer: customers,
    account: drawn(accounts, rows),
    price: drawn(1e5, rows),
    'region, customer': drawn(8 * customers, rows),
  });
  await db.save('sales', ['csv', 'parquet']);
}

export async function log(db, scale) {
  const rows = scaled(4e6, scale);
  const sections = "['products', 'articles', 'search', 'account', 'checkout', 'support', 'reviews', 'offers']";
  await db.run(`CREATE TABLE log AS SELECT
    epoch_ms(${Date.UTC(2024, 0, 1)} + i * 650 + below(i, 45, 650)) AS ts,
    (bits(i, 46) >> 12)::BIGINT AS id,
    printf('https://shop.example.com/%s/%d?ref=%d', ${sections}[1 + below(i, 47, 8)], below(i, 48, 1000000), below(i, 49, 1000)) AS url,
    CASE WHEN below(i, 50, 20) > 0 THEN chr(65 + below(i, 51, 10)) || chr(75 + below(i, 52, 5)) END AS country,
    CASE WHEN below(i, 53, 10) > 0 THEN below(i, 54, 2000000) / 1000 END AS latency,
    [200, 200, 200, 200, 200, 200, 301, 304, 404, 500][1 + below(i, 55, 10)] AS status,
    md5(bits(i, 56)::VARCHAR) AS hash
    FROM range(${rows}) t(i)`);
  await assertDistinct(db, 'log', { id: rows, hash: rows, url: drawn(8e9, rows), 'country, status': 51 * 5 });
  await db.save('log', ['csv', 'parquet']);
  // JSON usually carries times as JavaScript writes them.
  await db.run("ALTER TABLE log ALTER ts TYPE VARCHAR USING strftime(ts, '%Y-%m-%dT%H:%M:%S.%gZ')");
  await db.save('log', ['ndjson']);
}
