// The graph algorithms as graphology runs them, each with the check of Pilaster's answer. Loading is not timed.

import assert from 'node:assert/strict';

let library;
async function loadLibrary() {
  return {
    Graph: (await import('graphology')).default,
    louvain: (await import('graphology-communities-louvain')).default,
    components: (await import('graphology-components')).connectedComponents,
    pagerank: (await import('graphology-metrics/centrality/pagerank.js')).default,
    modularity: (await import('graphology-metrics/graph/modularity.js')).default,
    dijkstra: (await import('graphology-shortest-path')).dijkstra,
  };
}

/** Only the last graph is kept, so that the garbage collector has no other to walk. */
let loaded;
const loader = (type, add) => async (vertices, edges) => {
  library ??= await loadLibrary();
  if (loaded?.type === type) return loaded;
  loaded = new library.Graph({ type });
  for (const id of vertices.col('id').toArray()) loaded.addNode(id);
  for (const { src, dst, weight } of edges.toRows()) add(loaded, src, dst, weight);
  return loaded;
};
const directed = loader('directed', (graph, a, b, weight) => graph.addEdge(a, b, { weight }));
/** Two opposite edges become one of weight 2. */
const undirected = loader('undirected', (graph, a, b) => graph.updateEdge(a, b, ({ weight = 0 }) => ({ weight: weight + 1 })));

/** graphology has no such function, so this is the degree-ordered method on its neighbour lists. */
function clustering(graph) {
  const ids = graph.nodes().toSorted((a, b) => graph.degree(a) - graph.degree(b));
  const ranks = new Map(ids.map((id, rank) => [id, rank]));
  const above = ids.map((id, rank) => graph.mapNeighbors(id, (other) => ranks.get(other)).filter((other) => other > rank));
  const [triangles, marks] = [new Float64Array(ids.length), new Int32Array(ids.length).fill(-1)];
  above.forEach((seconds, first) => {
    for (const second of seconds) marks[second] = first;
    for (const second of seconds)
      for (const third of above[second]) if (marks[third] === first) for (const at of [first, second, third]) triangles[at]++;
  });
  const pairs = (id) => Math.max(1, (graph.degree(id) * (graph.degree(id) - 1)) / 2);
  return Object.fromEntries(ids.map((id, rank) => [id, triangles[rank] / pairs(id)]));
}

/** The differences sum to less than `tolerance`. */
const within = (tolerance) => (ours, theirs, graph) =>
  assert(graph.reduceNodes((sum, id) => sum + Math.abs(ours[id] - theirs[id]), 0) < tolerance);

export const ALGORITHMS = [
  {
    name: 'pagerank',
    call: 'pagerank(g, v, e)',
    prepare: directed,
    // graphology multiplies its tolerance by the number of vertices.
    run: (graph) => library.pagerank(graph, { getEdgeWeight: null, tolerance: 1e-6 / graph.order }),
    check: within(1e-5),
  },
  {
    name: 'components',
    call: 'weakly_connected_component(g, v, e)',
    prepare: directed,
    run: (graph) => library.components(graph),
    check(ours, components) {
      assert.equal(new Set(Object.values(ours)).size, components.length);
      for (const members of components) assert(members.every((id) => ours[id] === ours[members[0]]));
    },
  },
  {
    name: 'distances',
    call: 'shortest_distance(g, v, e, source := 1, weight := weight)',
    prepare: directed,
    run: (graph) => library.dijkstra.singleSource(graph, 1, 'weight'),
    check(ours, paths, graph) {
      const lengthOf = (path) => path.slice(1).reduce((sum, id, at) => sum + graph.getEdgeAttribute(path[at], id, 'weight'), 0);
      graph.forEachNode((id) => assert.equal(ours[id], paths[id] ? lengthOf(paths[id]) : null));
    },
  },
  {
    name: 'louvain',
    call: 'louvain(g, v, e)',
    prepare: undirected,
    run: (graph) => library.louvain(graph, { randomWalk: false }),
    check(ours, theirs, graph) {
      const [own, other] = [ours, theirs].map((of) => library.modularity(graph, { getNodeCommunity: (id) => of[id] }));
      assert(own > other - 0.01, `the modularity is ${own}, and graphology's ${other}`);
    },
  },
  { name: 'clustering', call: 'local_clustering_coefficient(g, v, e)', prepare: undirected, run: clustering, check: within(1e-6) },
];
