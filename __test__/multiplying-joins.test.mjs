// Joins that multiply their rows are counted early, or joined three at a time. They agree with DuckDB.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Context } from 'pilaster';
import { DuckDb } from './support/duckdb.mjs';
import { caseSeeds } from './support/random.mjs';

const duck = await DuckDb.open();
after(() => duck.close());

const lines = (rows) => rows.map((row) => Object.values(row).map(String).join(' ')).toSorted();

/** Edges with skewed, repeated and null keys. Some vertices are missing, and some are there twice. */
async function open(seed, edges, vertices, debug, more = '') {
  const draw = (stream, count) => `((range * range * ${stream + seed} + range * 7919) % 10007 % ${count})`;
  const script = `CREATE OR REPLACE TABLE e AS SELECT n, a, b, w, 'v' || a AS s, 'v' || b AS t, w::DOUBLE / 4 AS f,
      w::DECIMAL(9, 2) AS d, n // 2 % ${vertices} AS pair, nullif(n % 3, 2) AS side,
      CASE WHEN n % 2 = 0 THEN 4e18::BIGINT ELSE -4e18::BIGINT END AS big
    FROM (SELECT range AS n, nullif(least(${draw(3, vertices)}, ${draw(11, vertices)}), 7)::INTEGER AS a,
      nullif(${draw(17, vertices)}, 9) AS b, nullif(${draw(29, 9)} - 3, 0)::INTEGER AS w FROM range(${edges}));
    CREATE OR REPLACE TABLE v AS SELECT range % ${vertices - 5} AS id, range % 3 AS kind FROM range(${vertices}); ${more}`;
  const ctx = new Context({ debug });
  ctx.executeSync(script);
  await duck.run(script);
  return async (sql, step) => {
    assert.match(await ctx.sql(sql).explain(), step, sql);
    assert.deepEqual(lines(ctx.sql(sql).toRows()), lines(await duck.rows(sql)), sql);
  };
}

const TWO = 'e x JOIN e y ON x.b = y.a';

for (const seed of caseSeeds(1)) {
  test(`aggregates count before they join, seed ${seed}`, async () => {
    const agrees = await open(seed, 14_000, 1500);
    for (const sql of [
      `SELECT count(*) FROM ${TWO} JOIN e z ON y.b = z.a`,
      `SELECT count(*) FROM ${TWO} JOIN v p ON p.id = x.a JOIN v q ON q.id = x.b JOIN v r ON r.id = y.b`,
      `SELECT count(*) FROM ${TWO} JOIN e z ON z.a = y.a`,
      `SELECT count(*) FROM e x JOIN e y ON x.t = y.s JOIN e z ON y.b = z.a`,
      `SELECT y.w, count(*), count(y.w), sum(y.w), sum(y.f), sum(y.d)::DOUBLE, min(y.s), max(x.b),
        count(*) FILTER (WHERE y.n < 0), sum(y.n) FILTER (WHERE y.w > 1) FROM ${TWO} GROUP BY y.w`,
      `SELECT sum(y.big)::DOUBLE / 4e18 FROM e x JOIN e y ON x.b = y.pair`,
      `SELECT p.kind, count(*) FROM ${TWO} JOIN e z ON y.b = z.a JOIN v p ON p.id = x.a GROUP BY ALL`,
      `SELECT x.b, y.a, count(*) FROM ${TWO} JOIN e z ON y.b = z.a GROUP BY ALL`,
      `SELECT count(*) FROM ${TWO} JOIN e z ON y.b = z.a AND z.a < x.w * 1e3::DOUBLE`,
      `SELECT count(*) FROM ${TWO} WHERE x.a IN (SELECT id FROM v) AND NOT EXISTS (FROM v WHERE id = y.b AND id < 50)`,
      `WITH h AS MATERIALIZED (SELECT a, b FROM e) SELECT count(*) FROM h x JOIN h y ON x.b = y.a JOIN h z ON y.b = z.a`,
      `SELECT count(*), sum(y.w) FROM e x JOIN (SELECT -1 - a AS a, w FROM e) y ON x.b = y.a`,
    ])
      await agrees(sql, /rows = /);
  });

  test(`cycles join three at a time, seed ${seed}`, async () => {
    const agrees = await open(seed, 1500, 60, seed % 2 ? { blockRows: 7 } : {});
    const cycle = `${TWO} JOIN e z ON y.b = z.a AND z.b = x.a`;
    for (const sql of [
      `SELECT x.n, y.n, z.n, z.s, y.w FROM ${cycle}`,
      `SELECT count(*) FROM ${cycle} WHERE x.n < y.n AND y.n < z.n`,
      `SELECT x.s, count(*) FROM e x JOIN e y ON x.t = y.s JOIN e z ON y.t = z.t AND z.s = x.s GROUP BY ALL`,
      `SELECT x.n, y.n, z.n FROM ${cycle} AND z.side = y.side AND z.side = x.side`,
      `SELECT count(*), avg(kind) FROM ${cycle} JOIN v ON id = x.a`,
      `SELECT x.n FROM ${TWO} JOIN (SELECT a, b + 5000 AS b FROM e) z ON y.b = z.a AND z.b = x.a`,
    ])
      await agrees(sql, /Triangle join/);
  });
}

test('a cycle through a hub takes no time for the pairs that pass it', () => {
  const ctx = new Context();
  ctx.executeSync(`CREATE TABLE e AS SELECT range AS a, 0 AS b FROM range(1, 100001)
    UNION ALL SELECT 0, range FROM range(100001, 200001) UNION ALL SELECT 100007, 7`);
  assert.deepEqual(lines(ctx.sql(`SELECT x.a FROM ${TWO} JOIN e z ON y.b = z.a AND z.b = x.a`).toRows()), ['0', '100007', '7']);
});

test('text that a unique key decides is fetched after grouping', async () => {
  const agrees = await open(1, 14_000, 1500, {}, `
    CREATE OR REPLACE TABLE person AS SELECT range AS id, nullif('p' || range // 2, 'p4') AS name,
      nullif(range % 1100, 3) AS home FROM range(1450);
    CREATE OR REPLACE TABLE twin AS SELECT range // 2 AS id, 't' || range AS name FROM range(2000);
    CREATE OR REPLACE TABLE town AS SELECT range AS code, 't' || range AS town FROM range(1090)`);
  const people = 'e JOIN person p ON p.id = b';
  for (const [keys, from, grouped] of [
    ['p.id, name', people, /Aggregate by id:/],
    ['name, w, b', people, /Aggregate by w, b:/],
    ['town, p.id, home', `${people} JOIN town ON home = code`, /Aggregate by id:/],
    ['p.id, p.name, t.name', `${people} JOIN twin t ON t.id = home`, /Aggregate by id, name:/],
    ['t.id, name', 'e JOIN twin t ON t.id = b', /Aggregate by id, name:/],
  ])
    await agrees(`SELECT ${keys}, sum(w), min(n) AS first FROM ${from} GROUP BY ${keys} ORDER BY first LIMIT 20000`, grouped);
});
