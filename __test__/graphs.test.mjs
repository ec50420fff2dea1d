// Patterns agree with DuckDB's joins and recursive CTEs, and the algorithms with graphology.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import Graph from 'graphology';
import louvain from 'graphology-communities-louvain';
import { connectedComponents } from 'graphology-components';
import pagerank from 'graphology-metrics/centrality/pagerank.js';
import modularity from 'graphology-metrics/graph/modularity.js';
import { dijkstra } from 'graphology-shortest-path';
import { Context } from 'pilaster';
import { DuckDb } from './support/duckdb.mjs';
import { Random, caseSeeds } from './support/random.mjs';

const duck = await DuckDb.open();
after(() => duck.close());

const DEFINITION = `CREATE PROPERTY GRAPH g VERTEX TABLES (v KEY (id))
  EDGE TABLES (e KEY (n) SOURCE KEY (a) REFERENCES v (id) DESTINATION KEY (b) REFERENCES v (id))`;

/** It has loops, parallel edges, dangling and null keys, and an isolated vertex. */
function randomGraph(seed, vertices, count) {
  const random = new Random(seed);
  const end = () => (random.chance(0.03) ? null : random.int(1, vertices + 1));
  const edges = [[1, 1], [1, 2], [1, 2], ...random.array(count, () => [end(), end()])];
  edges.forEach((edge) => edge.push(random.int(1, 9)));
  const script = `CREATE OR REPLACE TABLE v (id INTEGER); CREATE OR REPLACE TABLE e (n INTEGER, a BIGINT, b INTEGER, w INTEGER);
    INSERT INTO v VALUES ${random.array(vertices + 1, (id) => `(${vertices - id})`)};
    INSERT INTO e VALUES ${edges.map(([a, b, w], n) => `(${n}, ${a}, ${b}, ${w})`)}`;
  const ctx = new Context({ debug: seed % 2 ? { blockRows: 5 } : { optimize: false } });
  ctx.executeSync(`${script}; ${DEFINITION}`);
  return { ctx, script, edges: edges.filter(([a, b]) => a && b && a <= vertices && b <= vertices) };
}

const lines = (rows) => rows.map((row) => Object.values(row).map(String).join(' ')).toSorted();
const matches = (ctx, pattern, params) => lines(ctx.sql(`FROM GRAPH_TABLE (g MATCH ${pattern})`, params).toRows());

const HOPS = {
  '-[k]->': 'SELECT n, a, b, w FROM e',
  '<-[k]-': 'SELECT n, b AS a, a AS b, w FROM e',
  '-[k]-': 'SELECT n, a, b, w FROM e UNION ALL SELECT n, b, a, w FROM e WHERE a <> b',
};
const MODES = {
  WALK: 'true',
  TRAIL: 'NOT list_contains(es, n)',
  ACYCLIC: 'NOT list_contains(vs, b)',
  SIMPLE: '(len = 0 OR x <> y) AND NOT list_contains(vs[2:], b)',
};
const walks = (hops, mode, min, max) => `WITH RECURSIVE h AS (FROM (${hops}) WHERE b IN (FROM v)), walk(x, y, len, vs, es) AS (
  SELECT id, id::BIGINT, 0, [id::BIGINT], []::INTEGER[] FROM v UNION ALL
  SELECT x, b, len + 1, list_append(vs, b), list_append(es, n) FROM walk JOIN h ON a = y WHERE len < ${max} AND ${MODES[mode]})
  FROM walk WHERE len >= ${min}`;

for (const seed of caseSeeds(2)) {
  test(`patterns agree with DuckDB, seed ${seed}`, async () => {
    const { ctx, script } = randomGraph(seed, 6, 11);
    await duck.run(script);
    const agrees = async (pattern, sql) => assert.deepEqual(matches(ctx, pattern), lines(await duck.rows(sql)), pattern);
    const ends = 'x.id, y.id, path_length(p)';
    const whole = `COLUMNS (${ends}, vertices(p), edges(p))`;
    const shortest = (rank) => `QUALIFY ${rank}() OVER (PARTITION BY x, y ORDER BY len) = 1`;
    for (const [edge, hops] of Object.entries(HOPS)) {
      const other = edge.replace('k', 'l');
      for (const mode of Object.keys(MODES)) {
        await agrees(`p = ${mode} (x)${edge}()${other}(y) ${whole}`, walks(hops, mode, 2, 2));
        await agrees(`p = ${mode} (x)${edge}()${other}{0,2}(y) ${whole}`, walks(hops, mode, 1, 3));
        await agrees(`p = ${mode} (x)${edge}{1,2}()${other}{2}(y) ${whole}`, walks(hops, mode, 3, 4));
        await agrees(
          `p = ALL SHORTEST ${mode} (x)${edge}{1,3}()${other}(y) ${whole}`,
          `${walks(hops, mode, 2, 4)} ${shortest('rank')}`,
        );
        await agrees(
          `p = ${mode} (x)(()${edge}()${other}()){0,2}(y WHERE y.id < 3) ${whole}`,
          `${walks(hops, mode, 0, 4)} AND len % 2 = 0 AND y < 3`,
        );
        await agrees(
          `p = ALL SHORTEST ${mode} (x)((s)${edge}(t) WHERE s.id <= t.id + k.w - 4){1,4}(y) ${whole}`,
          `${walks(`FROM (${hops}) WHERE a <= b + w - 4`, mode, 1, 4)} ${shortest('rank')}`,
        );
        for (const min of [0, 1, 2]) {
          const [pattern, all] = [`${mode} (x)${edge}{${min},4}(y)`, walks(hops, mode, min, 4)];
          await agrees(`p = ${pattern} WHERE y.id = 2 ${whole}`, `${all} AND y = 2`);
          await agrees(`p = ALL SHORTEST ${pattern} ${whole}`, `${all} ${shortest('rank')}`);
          await agrees(`p = ANY SHORTEST ${pattern} COLUMNS (${ends})`, `SELECT x, y, min(len) FROM (${all}) GROUP BY ALL`);
        }
      }
      await agrees(`p = ACYCLIC (x WHERE x.id < 3)${edge}+(y) ${whole}`, `${walks(hops, 'ACYCLIC', 1, 99)} AND x < 3`);
      await agrees(
        `p = ALL SHORTEST (x)${edge.replace('k', 'k WHERE k.w > 3')}*(y IS v WHERE y.id = 1) ${whole}`,
        `${walks(`FROM (${hops}) WHERE w > 3`, 'ACYCLIC', 0, 99)} AND y = 1 ${shortest('rank')}`,
      );
      await agrees(
        `p = ALL SHORTEST (x WHERE x.id = 1)${edge}()${other}{0,3}(y) ${whole}`,
        `${walks(hops, 'WALK', 1, 4)} AND x = 1 ${shortest('rank')}`,
      );
    }
    await agrees(
      '(x)-[k]->(y), (s)-[k]-(t) COLUMNS (k.n, x.id, s.id)',
      `SELECT n, e.a, h.a FROM e JOIN (${HOPS['-[k]-']}) h USING (n) WHERE e.a IN (FROM v) AND e.b IN (FROM v)`,
    );
    await agrees(
      '(x:v)-[k:e WHERE k.w > 2]->(y), (y)->(z), (z)->(x) WHERE x.id <= z.id COLUMNS (k.n, z.id)',
      `SELECT k.n, m.a FROM e k JOIN e l ON k.b = l.a JOIN e m ON l.b = m.a AND m.b = k.a
       WHERE k.w > 2 AND k.a <= m.a AND k.a IN (FROM v) AND l.a IN (FROM v) AND m.a IN (FROM v)`,
    );
  });

  test(`algorithms agree with graphology, seed ${seed}`, () => {
    const { ctx, edges } = randomGraph(seed, 300, 300 * seed);
    const [graph, simple] = [new Graph({ type: 'directed', multi: true }), new Graph({ type: 'undirected' })];
    for (let id = 0; id <= 300; id++) for (const each of [graph, simple]) each.addNode(id);
    for (const [a, b, w] of edges) {
      graph.addEdge(a, b, { w });
      simple.updateEdge(a, b, ({ weight = 0 }) => ({ weight: weight + w }));
    }
    const run = (name, options = '') =>
      Object.fromEntries(ctx.sql(`FROM ${name}(g, v, e${options})`).toRows().map(Object.values));
    const near = (actual, expected) => graph.forEachNode((id) => assert(Math.abs(actual[id] - expected(id)) < 1e-9, id));

    // graphology ranks by one edge for each pair of vertices.
    const merged = graph.emptyCopy({ multi: false });
    for (const [a, b, w] of edges) merged.updateEdge(a, b, (old) => ({ w: (old.w ?? 0) + w, n: (old.n ?? 0) + 1 }));
    for (const [getEdgeWeight, option] of Object.entries({ n: '', w: ', weight := w' })) {
      const ranks = pagerank(merged, { getEdgeWeight, tolerance: 1e-14, maxIterations: 1000 });
      near(run('pagerank', `, tolerance := 1e-12${option}`), (id) => ranks[id]);
    }

    const [labels, components] = [run('weakly_connected_component'), connectedComponents(graph)];
    assert.equal(new Set(Object.values(labels)).size, components.length);
    for (const members of components) assert.equal(new Set(members.map((id) => labels[id])).size, 1);

    near(run('local_clustering_coefficient'), (id) => {
      const around = simple.neighbors(id).filter((other) => other !== id);
      const linked = around.flatMap((a) => around.filter((b) => a !== b && simple.hasEdge(a, b)));
      return linked.length && linked.length / (around.length * (around.length - 1));
    });

    const [distances, paths] = [run('shortest_distance', ', source := 1, weight := w'), dijkstra.singleSource(graph, 1, 'w')];
    const step = (a, b) => Math.min(...graph.mapOutEdges(a, b, (_, { w }) => w));
    const lengthOf = (path) => path.slice(1).reduce((sum, id, at) => sum + step(path[at], id), 0);
    graph.forEachNode((id) => assert.equal(distances[id], paths[id] ? lengthOf(paths[id]) : null));

    const random = new Random(seed);
    const score = (communities) => modularity(simple, { getNodeCommunity: (id) => communities[id] });
    assert(score(run('louvain', ', weight := w')) > score(louvain(simple, { rng: () => random.float() })) - 0.02);
  });
}

test('a graph follows its tables, and frees what it built from them', () => {
  const ctx = new Context();
  ctx.executeSync(`CREATE TABLE v AS SELECT range AS id FROM range(200000);
    CREATE TABLE e AS SELECT id AS n, id AS a, id + 1 AS b FROM v; ${DEFINITION}`);
  const farthest = () =>
    ctx.sql('FROM GRAPH_TABLE (g MATCH p = ANY SHORTEST (x WHERE x.id = ?)-+(y) COLUMNS (path_length(p) n))', [0]).max('n');
  const before = ctx.memoryUsage;
  assert.equal(farthest(), 199_999);
  const cached = ctx.memoryUsage;
  assert(cached > before + 5e6);
  ctx.executeSync('DELETE FROM e WHERE a >= 70000');
  assert(ctx.memoryUsage < cached - 5e6);
  assert.equal(farthest(), 70_000);
});

test('several tables, with keys of text and of two columns', () => {
  const ctx = new Context();
  ctx.executeSync(`CREATE TABLE person AS FROM (VALUES ('ann', 30), ('bob', 40)) t(name, age);
    CREATE TABLE city AS FROM (VALUES ('no', 1, 'Oslo'), ('se', 1, 'Lund')) t(land, code, town);
    CREATE TABLE knows AS FROM (VALUES ('ann', 'bob')) t(a, b);
    CREATE TABLE lives AS FROM (VALUES ('bob', 'se', 1)) t(who, land, code);
    CREATE PROPERTY GRAPH g VERTEX TABLES (person KEY (name), city KEY (land, code) LABEL place PROPERTIES (town AS name))
    EDGE TABLES (knows SOURCE KEY (a) REFERENCES person DESTINATION KEY (b) REFERENCES person,
      lives SOURCE KEY (who) REFERENCES person DESTINATION KEY (code, land) REFERENCES city (code, land))`);
  assert.deepEqual(matches(ctx, '(x)->(y) COLUMNS (x.name, y.*)'), ['ann bob 40', 'bob Lund null']);
  assert.deepEqual(matches(ctx, 'p = ANY SHORTEST (x:place)<-+(y) COLUMNS (y.name, path_length(p))'), ['ann 2', 'bob 1']);
  const [{ route }] = ctx.sql('FROM GRAPH_TABLE (g MATCH p = (x)->(y:place) COLUMNS (vertices(p) AS route))').toRows();
  assert.match(route.join(), /^bob,.*se/);
  // Both edges are row 1 of their tables.
  for (const pattern of ['TRAIL (x)-()-+(y:place)', 'ACYCLIC (x)-+()-(y:place)', '(x)(()->()-[:lives]->()){1,5}(y)'])
    assert.deepEqual(matches(ctx, `p = ${pattern} COLUMNS (x.name, y.name AS town, path_length(p))`), ['ann Lund 2']);
  const lateral = `SELECT name, (SELECT count(*) FROM GRAPH_TABLE (g MATCH TRAIL (x WHERE x.name = o.name)->+(y)
    COLUMNS (y.name))) AS n, 'GRAPH_TABLE (g MATCH' AS text FROM person o`;
  assert.deepEqual(lines(ctx.sql(lateral).toRows()), ['ann 2 GRAPH_TABLE (g MATCH', 'bob 1 GRAPH_TABLE (g MATCH']);
});

test('a filter or a join outside the pattern narrows where a search starts', () => {
  const ctx = new Context();
  // Trails from any vertex but the last two would take for ever to list.
  ctx.executeSync(`CREATE TABLE v AS SELECT range AS id, 'v' || range AS name FROM range(5002);
    CREATE TABLE e AS SELECT range AS n, range % 5000 AS a, (range + 1 + range // 5000) % 5000 AS b FROM range(10000)
    UNION ALL SELECT -1, 5000, 5001; ${DEFINITION}`);
  const trails = 'FROM GRAPH_TABLE (g MATCH TRAIL (x)->+(y) COLUMNS (x.name AS source, y.name AS target))';
  for (const rest of ["WHERE source = 'v5000'", "WHERE target = 'v5001'", "JOIN (VALUES ('v5000')) t(source) USING (source)"])
    assert.deepEqual(lines(ctx.sql(`${trails} ${rest}`).toRows()), ['v5000 v5001']);
});

test('a dense graph is counted and searched without listing its paths', () => {
  const ctx = new Context();
  // All edges have one KEY, and vertex 14 hangs on a single one.
  ctx.executeSync(`CREATE TABLE v AS SELECT range AS id FROM range(15);
    CREATE TABLE e AS SELECT 7 AS n, x.id AS a, y.id AS b FROM v x, v y WHERE a <> b AND a < 14 AND b < 14
    UNION ALL SELECT 7, 14, 0; ${DEFINITION}`);
  const count = (pattern) => ctx.sql(`FROM GRAPH_TABLE (g MATCH ${pattern} COLUMNS (1 AS one))`).sum('one');
  assert.equal(count(`(x)${'->()'.repeat(12)}`), 14 * 13 ** 12 + 13 ** 11);
  assert.equal(count('TRAIL (x)->()->(y)'), 14 * 13 ** 2 + 13);
  assert.equal(count('ANY SHORTEST TRAIL (x)-+(y)'), 15 ** 2 - 1);
  assert.equal(count('ALL SHORTEST ACYCLIC (x WHERE x.id = 0)->{3,}(y)'), 13 * 12 * 11);
});

test('mistakes are refused', () => {
  const { ctx } = randomGraph(1, 6, 11);
  assert.throws(() => matches(ctx, '(x)->*(y) COLUMNS (x.id)'), /unbounded/);
  assert.throws(() => matches(ctx, '(x)((x)->()){2} COLUMNS (x.id)'), /declared twice/);
  assert.throws(() => matches(ctx, '(x)-[k]->()-[k]->{2}() COLUMNS (x.id)'), /declared twice/);
  assert.throws(() => matches(ctx, '(x)(()->+()){2} COLUMNS (x.id)'), /none with a quantifier/);
  assert.throws(() => matches(ctx, '(x)-[k WHERE k.w > x.id]->{2}() COLUMNS (x.id)'), /under a quantifier/);
  assert.throws(() => matches(ctx, '(x)-[k]->{2}() COLUMNS (k.w)'), /cannot be read outside/);
  assert.throws(() => matches(ctx, '(x:w) COLUMNS (x.id)'), /unknown vertex label/);
  assert.throws(() => ctx.executeSync('FROM pagerank(g, v, e, dampin := 1)'), /did you mean "damping"/);
  assert.throws(() => ctx.executeSync('FROM shortest_distance(g, v, e, source := 1.4)'), /no vertex/);
  assert.throws(() => ctx.executeSync('UPDATE e SET w = -1; FROM louvain(g, v, e, weight := w)'), /weight -1/);
  assert.throws(() => ctx.executeSync('INSERT INTO v VALUES (1); FROM pagerank(g, v, e)'), /repeats a key/);
  assert.throws(() => matches(ctx, '(x)->(y) COLUMNS (x.id)'), /repeats a key/);
  assert.throws(() => ctx.executeSync('DROP PROPERTY GRAPH g; FROM pagerank(g, v, e)'), /unknown graph/);
});
