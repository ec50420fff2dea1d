// Graphs that are worked on in several pieces, under a memory limit, and cancelled.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import Graph from 'graphology';
import louvain from 'graphology-communities-louvain';
import modularity from 'graphology-metrics/graph/modularity.js';
import { Context } from 'pilaster';
import { Random } from './support/random.mjs';

const DEFINITION = `CREATE OR REPLACE PROPERTY GRAPH g VERTEX TABLES (v KEY (id))
  EDGE TABLES (e SOURCE KEY (a) REFERENCES v DESTINATION KEY (b) REFERENCES v)`;
const matching = (pattern, columns = '1 AS one') => `FROM GRAPH_TABLE (g MATCH ${pattern} COLUMNS (${columns}))`;

/** Rings of `size` vertices, in which each has an edge of weight 2 to the next and one of weight 5 to the one after. */
function rings(options, count, size) {
  const ctx = new Context(options);
  ctx.executeSync(`CREATE TABLE v AS SELECT range AS id FROM range(${count * size});
    CREATE TABLE e AS SELECT id AS a, id - id % ${size} + (id + step) % ${size} AS b, 3 * step - 1 AS w
    FROM v, (VALUES (1), (2)) t(step); ${DEFINITION}`);
  return ctx;
}

test('a graph of several pieces', () => {
  const [count, size] = [7, 10_000];
  const ctx = rings({ threads: 3 }, count, size);
  const holds = (from, condition) =>
    assert.equal(ctx.sql(`SELECT * FROM (${from}) WHERE ${condition}`).toRows().length, count * size, from);
  const [last, offset] = [(count - 1) * size, `id - ${(count - 1) * size}`];
  holds('FROM pagerank(g, v, e, weight := w)', `abs(pagerank * ${count * size} - 1) < 1e-9`);
  holds('FROM weakly_connected_component(g, v, e)', `component = id // ${size}`);
  holds('FROM local_clustering_coefficient(g, v, e)', 'coefficient = 0.5');
  holds(
    `FROM shortest_distance(g, v, e, source := ${last}, weight := w)`,
    `distance IS NOT DISTINCT FROM CASE WHEN id >= ${last} THEN 2 * (${offset}) END`,
  );
  holds(
    matching(`p = ANY SHORTEST (x WHERE x.id % ${size} = 0)-*(y)`, `y.id % ${size} AS place, path_length(p) AS hops`),
    `hops = (least(place, ${size} - place) + 1) // 2`,
  );
  assert.equal(ctx.sql(matching('(x)->{2}(y)')).sum('one'), 4 * count * size);
});

test('a large graph has the same communities on any number of threads, as good as graphology finds', () => {
  const [random, vertices] = [new Random(1), 6000];
  const near = (id) => (random.chance(0.7) ? id - (id % 60) + random.int(0, 59) : random.int(0, vertices - 1));
  const shapes = {
    clusters: (n) => [n % vertices, near(n % vertices)],
    lattice: (n) => [n % vertices, (n + [1, 2, 64, 65, 128, 129, 63][Math.floor(n / vertices)]) % vertices],
  };
  for (const [name, edge] of Object.entries(shapes)) {
    const [edges, graph] = [random.array(7 * vertices, edge), new Graph({ type: 'undirected' })];
    for (let id = 0; id < vertices; id++) graph.addNode(id);
    for (const [a, b] of edges) graph.updateEdge(a, b, ({ weight = 0 }) => ({ weight: weight + 1 }));
    const [alone, together] = [1, 3].map((threads) => {
      const ctx = new Context({ threads });
      ctx.registerTable('e', ctx.table({ a: edges.map(([a]) => a), b: edges.map(([, b]) => b) }));
      ctx.executeSync(`CREATE TABLE v AS SELECT range AS id FROM range(${vertices}); ${DEFINITION}`);
      return Object.fromEntries(ctx.sql('FROM louvain(g, v, e)').toRows().map(Object.values));
    });
    assert.deepEqual(alone, together);
    const score = (communities) => modularity(graph, { getNodeCommunity: (id) => communities[id] });
    assert(score(alone) > score(louvain(graph, { rng: () => random.float() })) - 0.02, name);
  }
});

test('work that would pass memoryLimit fails, and frees what it held', () => {
  const tables = rings({}, 4, 25_000).memoryUsage;
  const ctx = rings({ memoryLimit: tables + 4e6 }, 4, 25_000);
  const algorithms = ['pagerank', 'louvain', 'local_clustering_coefficient'].map((name) => `FROM ${name}(g, v, e)`);
  for (const sql of [...algorithms, matching('ANY SHORTEST (x WHERE x.id = 0)-+(y)')]) {
    assert.throws(() => ctx.sql(sql).toRows(), { code: 'OUT_OF_MEMORY' }, sql);
    assert.equal(ctx.memoryUsage, tables);
  }
  const small = rings({ memoryLimit: 8e6 }, 1, 100);
  for (const pattern of ['p = TRAIL (x)-+(y)', 'p = ALL SHORTEST (x)-{1000000,}(y)', 'p = (x)->{1000000000}(y)'])
    assert.throws(() => small.sql(matching(pattern, 'vertices(p)')).collectSync(), { code: 'OUT_OF_MEMORY' }, pattern);
  assert.equal(small.sql(`${matching('TRAIL (x)-+(y)')} LIMIT 5`).toRows().length, 5);
});

test('what the cache holds gives way to other work', () => {
  const tables = rings({}, 4, 25_000).memoryUsage;
  const ctx = rings({ memoryLimit: tables + 16e6 }, 4, 25_000);
  // Each of these needs arrays of its own, and all of them do not fit at once.
  for (const weight of ['', ', weight := w', ', weight := a', ', weight := b']) {
    const total = ctx.sql(`FROM pagerank(g, v, e, tolerance := 1${weight})`).sum('pagerank');
    assert(Math.abs(total - 1) < 1e-9);
  }
  assert(ctx.memoryUsage > tables);
  ctx.executeSync('DROP PROPERTY GRAPH g');
  assert.equal(ctx.memoryUsage, tables);
});

test('an abort stops searches, algorithms and cyclic joins', async () => {
  const ctx = rings({}, 1, 200);
  ctx.executeSync('CREATE TABLE loops AS SELECT range % 2 AS a, range % 2 AS b, range AS n FROM range(40000)');
  // Without damping, ranks swing between 0 and 1 for ever.
  ctx.executeSync(`CREATE TABLE swing AS FROM (VALUES (0, 1), (1, 0), (2, 0)) t(a, b);
    ${DEFINITION.replace('GRAPH g', 'GRAPH h').replace('(e ', '(swing ')}`);
  for (const sql of [
    matching('TRAIL (x)-+(y)'),
    matching('ACYCLIC (x WHERE x.id = 0)-{201,}(y)'),
    matching('ANY SHORTEST (x WHERE x.id = 0)->{4000000000,}(y)'),
    matching('ALL SHORTEST (x)-{60,}(y)'),
    'SELECT x.n + y.n + z.n AS one FROM loops x JOIN loops y ON x.b = y.a JOIN loops z ON y.b = z.a AND z.b = x.a',
    'SELECT pagerank AS one FROM pagerank(h, v, swing, damping := 1, max_iterations := 1e15)',
  ]) {
    const controller = new AbortController();
    const running = ctx.sql(sql).maxAsync('one', {}, { signal: controller.signal });
    await Promise.all([assert.rejects(running, { name: 'AbortError' }, sql), setTimeout(20).then(() => controller.abort())]);
  }
  assert.equal(ctx.sql(matching('ANY SHORTEST (x WHERE x.id = 0)->+(y)')).sum('one'), 200);
});
