// Graph queries. Each figure is Pilaster's time over a peer's, measured in the same process, one after the other.
//
// The figure uses the adjacency arrays that the graph has cached; the note also gives a run that has to build them.

import assert from 'node:assert/strict';
import { dataPath } from '../datasets/index.mjs';
import { median } from '../harness/measure.mjs';
import { ALGORITHMS } from './graphology.mjs';

const SOURCE = 1;
/** A peer is run again only while it has taken less than this in all. */
const PEER_MS = 3000;

const matching = (pattern) => `SELECT count(*) FROM GRAPH_TABLE (g MATCH ${pattern} COLUMNS (1 AS one))`;
const TWO_HOPS = 'SELECT count(*) FROM edge a JOIN edge b ON a.dst = b.src';
const TRIANGLES = `${TWO_HOPS} JOIN edge c ON b.dst = c.src AND c.dst = a.src WHERE a.src < a.dst AND a.src < b.dst
  AND c.dst < c.src`;
const LEVELS = 'SELECT hops, count(*) FROM reached GROUP BY hops ORDER BY hops';

/** No key dangles, so DuckDB is spared the joins with the vertices that a pattern makes. */
const PATTERNS = [
  {
    name: 'shortest',
    work: 'shortest paths from one vertex',
    limit: 1 / 5,
    sql: `WITH reached AS (FROM GRAPH_TABLE (g MATCH p = ANY SHORTEST (x WHERE x.id = ${SOURCE})->*(y)
      COLUMNS (y.id, path_length(p) AS hops))) ${LEVELS}`,
    duckdb: [
      `WITH RECURSIVE reached(id, hops) USING KEY (id) AS (SELECT ${SOURCE}, 0 UNION ALL
        SELECT DISTINCT dst, hops + 1 FROM reached JOIN edge ON src = id ANTI JOIN recurring.reached old ON old.id = dst)
        ${LEVELS}`,
      `WITH RECURSIVE reached(id, hops) USING KEY (id) AS (SELECT ${SOURCE}, 0 UNION ALL
        SELECT dst, hops FROM (SELECT dst, min(hops) + 1 AS hops FROM reached JOIN edge ON src = id GROUP BY dst)
        ANTI JOIN recurring.reached old ON old.id = dst) ${LEVELS}`,
    ],
  },
  { name: 'two-hop', work: 'two-hop count', limit: 1 / 2, sql: matching('(x)->(y)->(z)'), duckdb: [TWO_HOPS] },
  { name: 'two-hop-sql', work: 'two-hop count as plain joins', limit: 1 / 2, sql: TWO_HOPS, duckdb: [TWO_HOPS] },
  {
    name: 'triangles',
    work: 'triangle count',
    limit: 1 / 2,
    sql: matching('(x)->(y)->(z)->(x) WHERE x.id < y.id AND x.id < z.id'),
    duckdb: [TRIANGLES],
  },
  { name: 'triangles-sql', work: 'triangle count as plain joins', limit: 1 / 2, sql: TRIANGLES, duckdb: [TRIANGLES] },
];

async function clockPeer(timed, runs, run) {
  let [times, result] = [[], undefined];
  while (times.length < runs && times.reduce((sum, ms) => sum + ms, 0) < PEER_MS)
    times = times.concat(await timed(1, async () => (result = await run())));
  return { ms: median(times), result };
}

/** Defining the graph anew drops what it has cached. */
async function clockPilaster(ctx, timed, runs, prefix, sql) {
  const references = `REFERENCES ${prefix}vertex`;
  const run = async () => (await ctx.sql(sql).collect()).dispose();
  const firsts = [];
  while (firsts.length < Math.min(runs, 3)) {
    await ctx.execute(`CREATE OR REPLACE PROPERTY GRAPH g VERTEX TABLES (${prefix}vertex KEY (id) LABEL v)
      EDGE TABLES (${prefix}edge SOURCE KEY (src) ${references} DESTINATION KEY (dst) ${references} LABEL e)`);
    firsts.push(...(await timed(1, run)));
  }
  return { first: median(firsts), ms: median(await timed(runs, run)), rows: ctx.sql(sql).toRows().map(Object.values) };
}

function ratio(ours, name, peer) {
  const beside = (ms) => `${ms.toFixed(1)} ms, ${(peer.ms / ms).toFixed(1)}x`;
  const note = `${name} ${peer.ms.toFixed(0)} ms; Pilaster ${beside(ours.ms)}; first run ${beside(ours.first)}`;
  return { value: ours.ms / peer.ms, note };
}

async function loadDuckdb(scale) {
  const connection = await (await import('@duckdb/node-api')).DuckDBConnection.create();
  await connection.run(`CREATE TABLE edge AS FROM '${dataPath(scale, 'edge.parquet')}'`);
  return connection;
}

export const graphs = {
  title: 'Graphs: a million vertices and ten million edges, or a tenth of that beside graphology',
  queries({ scale, runs }) {
    let connection;
    const measured = new Map();
    async function duckdb(timed, sql) {
      connection ??= await loadDuckdb(scale);
      const run = async () => (await connection.runAndReadAll(sql)).getRowsJS().map((row) => row.map(Number));
      if (!measured.has(sql)) measured.set(sql, await clockPeer(timed, runs, run));
      return measured.get(sql);
    }
    const patterns = PATTERNS.map(({ name, work, limit, sql, duckdb: forms }) => ({
      name,
      work: `${work} over DuckDB's`,
      unit: 'x',
      limit,
      tables: ['vertex', 'edge'],
      async measure({ ctx }, timed) {
        const [ours, peers] = [await clockPilaster(ctx, timed, runs, '', sql), []];
        for (const form of forms) peers.push(await duckdb(timed, form));
        const rows = ours.rows.map((row) => row.map(Number));
        for (const { result } of peers) assert.deepEqual(rows, result);
        return ratio(ours, 'DuckDB', { ms: Math.min(...peers.map(({ ms }) => ms)) });
      },
    }));
    const algorithms = ALGORITHMS.map(({ name, call, prepare, run, check }) => ({
      name,
      work: `${call.split('(')[0]} over graphology's`,
      unit: 'x',
      limit: 1 / 10,
      tables: ['small_vertex', 'small_edge'],
      async measure({ ctx, tables }, timed) {
        const ours = await clockPilaster(ctx, timed, runs, 'small_', `FROM ${call}`);
        const graph = await prepare(tables.small_vertex, tables.small_edge);
        const peer = await clockPeer(timed, runs, () => run(graph));
        check(Object.fromEntries(ours.rows), peer.result, graph);
        return ratio(ours, 'graphology', peer);
      },
    }));
    return [...patterns, ...algorithms];
  },
};
