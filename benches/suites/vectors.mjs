// Exact search. Each figure is Pilaster's time over another's, measured in the same process, one after the other.

import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { Random } from '../../__test__/support/random.mjs';
import { dataPath } from '../datasets/index.mjs';
import { median } from '../harness/measure.mjs';

const [DIM, K, RUNS] = [384, 10, 15];
const PEER_NAMES = {
  cosine: ['cos', 'array_cosine_distance'],
  dot: ['ip', 'array_negative_inner_product'],
  l2: ['l2sq', 'array_distance'],
};

let made;
function dataOf(scale) {
  const [random, length] = [new Random(1), Math.max(1000, Math.round(200_000 * scale))];
  const floats = (count) => new Float32Array(count).map(() => random.float() - 0.5);
  return (made ??= {
    vectors: floats(length * DIM),
    query: floats(DIM),
    columns: { bucket: new Int32Array(length).map(() => random.int(0, 99)) },
  });
}

/** The median time of `run`, and its result. */
async function clock(timed, run, runs = RUNS) {
  const result = await run();
  return { result, ms: median(await timed(runs, run)) };
}

async function withIndex(host, metric, { vectors, columns, query }, use) {
  const { VectorIndex } = await import('../../index.mjs');
  const index = await VectorIndex.create(host, { vectors, columns, dim: DIM, metric });
  try {
    return await use(async (filter) => (await index.searchAsync(query, { k: K, filter })).map(({ row }) => row));
  } finally {
    await index.dispose();
  }
}

async function usearch(timed, metric, { vectors, query }) {
  const { exactSearch } = (await import('usearch')).default;
  return clock(timed, () => Array.from(exactSearch(vectors, query, DIM, K, PEER_NAMES[metric][0]).keys, Number), 5);
}

let loaded;
/** Through a file, since appending row by row takes minutes. */
async function loadDuckdb(vectors, path) {
  const { Context } = await import('../../index.mjs');
  const ctx = new Context();
  const id = new Int32Array(vectors.length / DIM).map((_, row) => row);
  const v = Array.from(id, (row) => vectors.subarray(row * DIM, (row + 1) * DIM));
  await ctx.writeParquet(ctx.table({ id, v }), path, { compression: 'none' });
  ctx.destroy();
  const connection = await (await import('@duckdb/node-api')).DuckDBConnection.create();
  await connection.run(`CREATE TABLE items AS SELECT id, v::FLOAT[${DIM}] AS v FROM '${path}'`);
  rmSync(path);
  return connection;
}

async function duckdb(timed, metric, { vectors, query }, path) {
  const connection = await (loaded ??= loadDuckdb(vectors, path));
  const sql = `SELECT id FROM items ORDER BY ${PEER_NAMES[metric][1]}(v, [${query}]::FLOAT[${DIM}]) LIMIT ${K}`;
  const statement = await connection.prepare(sql);
  return clock(timed, async () => (await statement.runAndReadAll()).getRowsJS().flat(), 5);
}

function ratio(ours, others) {
  const note = Object.entries({ search: ours, ...others }).map(([name, { ms }]) => `${name} ${ms.toFixed(2)} ms`);
  return { value: ours.ms / Math.min(...Object.values(others).map(({ ms }) => ms)), note: note.join(', ') };
}

const budget = (name, work, limit, measure) => ({ name, work, unit: 'x', limit, measure });

export const vectors = {
  title: 'Vector search: 200,000 vectors of 384 dimensions',
  queries({ scale }) {
    async function readAll(ctx, timed) {
      const table = ctx.table({ bits: new Int32Array(dataOf(scale).vectors.buffer) });
      return await clock(timed, () => table.sumAsync('bits')).finally(() => table.dispose());
    }
    const peerTimes = {};
    const searchAll = (host, timed, metric) => withIndex(host, metric, dataOf(scale), (search) => clock(timed, search));
    const besidePeers = async (ctx, host, timed, metric) => {
      const ours = await searchAll(host, timed, metric);
      const data = dataOf(scale);
      const peers = (peerTimes[metric] ??= {
        DuckDB: await duckdb(timed, metric, data, dataPath(scale, 'vectors.parquet')),
        usearch: await usearch(timed, metric, data),
      });
      for (const { result } of Object.values(peers)) assert.deepEqual(ours.result, result);
      const read = await readAll(ctx, timed);
      const allowed = Math.max(Math.min(peers.DuckDB.ms, peers.usearch.ms) / 2, 1.25 * read.ms);
      return { value: ours.ms / allowed, note: ratio(ours, { ...peers, read }).note };
    };
    const allowance = 'half the faster of DuckDB and usearch, or 1.25 times a read of the same bytes if that is more';
    return [
      budget('filtered', 'cosine search with a 1% filter over one without', 0.1, ({ ctx }, timed) =>
        withIndex(ctx, 'cosine', dataOf(scale), async (search) => {
          const [all, few] = [await clock(timed, search), await clock(timed, () => search('bucket == 7'))];
          assert(few.result.length > 0 && few.result.every((row) => dataOf(scale).columns.bucket[row] === 7));
          return ratio(few, { unfiltered: all });
        }),
      ),
      ...Object.keys(PEER_NAMES).map((metric) =>
        budget(metric, `${metric} search over ${allowance}`, 1, ({ ctx }, timed) =>
          besidePeers(ctx, ctx, timed, metric),
        ),
      ),
      budget('split', 'the same for cosine search on a SplitEngine', 1, async ({ ctx }, timed) => {
        const engine = new (await import('../../index.mjs')).SplitEngine();
        return await besidePeers(ctx, engine, timed, 'cosine').finally(() => engine.close());
      }),
    ];
  },
};
