// Live streams into two workers. Each figure is a cost, so that it has an upper limit.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { VectroWriter } from '../../__test__/support/feeds.mjs';
import { dataPath } from '../datasets/index.mjs';
import { median } from '../harness/measure.mjs';

const CHUNK_BYTES = 1 << 20;
const BATCH_ROWS = 1 << 14;

async function withEngine(use) {
  const engine = new (await import('../../index.mjs')).SplitEngine({ workers: 2 });
  return await use(engine).finally(() => engine.close());
}

function* chunksOf(bytes) {
  for (let at = 0; at < bytes.length; at += CHUNK_BYTES) yield bytes.subarray(at, at + CHUNK_BYTES);
}

/** The milliseconds to take in all of G1, keeping a million rows that are queried ten times a second. */
function ingest(g1, format, bytes, timed) {
  return withEngine(async (engine) => {
    const options = { columns: g1.schema, format, header: format === 'csv', keepRows: 1e6 };
    const expected = g1.tail(1e6).sum('v1');
    const run = async () => {
      const stream = await engine.streamAsync(options);
      const queries = [];
      const timer = setInterval(() => queries.push(stream.filter('v2 > 7').aggAsync({ mean: 'mean(v3)' })), 100);
      for (const chunk of chunksOf(bytes)) await stream.push(chunk);
      const { rowsIn } = await stream.flushAsync();
      clearInterval(timer);
      await Promise.all(queries);
      assert.deepEqual([rowsIn, await stream.sumAsync('v1')], [g1.length, expected]);
      await stream.dispose();
    };
    await engine.ready;
    return median(await timed(5, run));
  });
}

/** Splits lines and fields, converts numbers and codes text, into columns of a million rows. */
function parseInNode(bytes, schema) {
  const types = Object.values(schema);
  const [columns, labels] = [
    types.map(() => new Float64Array(1e6)),
    types.map((type) => type === 'string' && new Map()),
  ];
  const decoder = new StringDecoder();
  let [rest, rows] = ['', -1];
  for (const chunk of chunksOf(bytes)) {
    const lines = (rest + decoder.write(chunk)).split('\n');
    rest = lines.pop();
    for (const line of lines) {
      const fields = line.split(',');
      for (let at = 0; at < fields.length && rows >= 0; at++) {
        const known = labels[at];
        if (known && !known.has(fields[at])) known.set(fields[at], known.size);
        columns[at][rows % 1e6] = known ? known.get(fields[at]) : Number(fields[at]);
      }
      rows++;
    }
  }
  return rows;
}

function vectroFrames(g1) {
  const kinds = Object.entries(g1.schema).map(([name, type]) => [name, type === 'string' ? 'category' : 'number']);
  const writer = new VectroWriter(kinds);
  const frames = [writer.schema()];
  for (let at = 0; at < g1.length; at += BATCH_ROWS) {
    const batch = g1.slice(at, at + BATCH_ROWS);
    frames.push(writer.columnBatch(batch.toColumns()));
  }
  return Buffer.concat(frames);
}

async function windowRead(engine, timed) {
  const stream = await engine.streamAsync({ columns: { time: 'date', host: 'category', ms: 'number' } });
  const agg = { n: 'count()', mean: 'mean(ms)', worst: 'max(ms)' };
  const window = await stream.windowAsync({ by: 'host', every: 1000, last: 60_000, agg });
  await stream.push(Array.from({ length: 120_000 }, (_, time) => `${time},host${time % 100},${time % 977}\n`).join(''));
  await stream.flushAsync();
  assert.equal((await window.readAsync()).sum('n'), 60_000);
  return { value: median(await timed(200, async () => (await window.readAsync()).dispose())) };
}

async function memoryGrowth(engine, scale) {
  const stream = await engine.streamAsync({ columns: { label: 'category' }, keepRows: Math.ceil(1e6 * scale) });
  const [rows, width, rounds] = [Math.ceil(40_000 * scale), 24, 5000];
  const lines = Array.from({ length: rows }, (_, row) => `${String(row).padStart(width - 1, '-')}\n`);
  const [chunk, peaks] = [Buffer.from(lines.join('')), [0, 0, 0, 0]];
  for (let round = 0; round < rounds; round++) {
    const mark = Buffer.from(String(round + 1000)).readUInt32LE();
    for (let at = 0; at < chunk.length; at += width) chunk.writeUInt32LE(mark, at);
    await stream.push(chunk);
    const quarter = Math.floor((4 * round) / rounds);
    peaks[quarter] = Math.max(peaks[quarter], process.memoryUsage.rss() / 1e6);
  }
  assert.equal((await stream.flushAsync()).rowsIn, rows * rounds);
  return { value: peaks[3] / peaks[0], note: `${peaks.map(Math.round).join(', ')} MB` };
}

export const streams = {
  title: 'Streams',
  queries({ scale }) {
    const path = dataPath(scale, 'g1.csv');
    let csvMs;
    const csv = async (g1, timed) => (csvMs ??= await ingest(g1, 'csv', readFileSync(path), timed));
    /** `times` gives the stream's milliseconds and those that they are held against. */
    const ratio = (name, work, limit, times) => ({
      name,
      work,
      unit: 'x',
      limit,
      tables: ['g1'],
      files: ['g1'],
      async measure({ ctx, tables }, timed) {
        const [ours, theirs] = await times(tables.g1, timed, ctx);
        return { value: ours / theirs, note: `${ours.toFixed(0)} ms and ${theirs.toFixed(0)} ms` };
      },
    });
    return [
      {
        name: 'labelMemory',
        work: 'peak resident memory in the last quarter of 200 million new labels over that in the first',
        unit: 'x',
        limit: 1.15,
        measure: () => withEngine((engine) => memoryGrowth(engine, scale)),
      },
      ratio(
        'csvToReadCsv',
        "time of CSV ingest over readCsv's; 1.67 is 60% of its rate",
        1.67,
        async (g1, timed, ctx) => [
          await csv(g1, timed),
          median(await timed(5, async () => (await ctx.readCsv(path)).dispose())),
        ],
      ),
      ratio('csvToNode', "time of CSV ingest over a plain Node parser's", 0.2, async (g1, timed) => {
        const bytes = readFileSync(path);
        return [
          await csv(g1, timed),
          median(await timed(1, () => assert.equal(parseInNode(bytes, g1.schema), g1.length))),
        ];
      }),
      ratio('arrowToCsv', 'time of Arrow ingest over that of CSV', 0.333, async (g1, timed) => [
        await ingest(g1, 'arrow', g1.toArrow(), timed),
        await csv(g1, timed),
      ]),
      ratio('framesToCsv', 'time of Vectro ingest over that of CSV', 0.333, async (g1, timed) => [
        await ingest(g1, 'vectro', vectroFrames(g1), timed),
        await csv(g1, timed),
      ]),
      {
        name: 'windowRead',
        work: 'a read of three totals for 100 groups over 60 slices',
        unit: 'ms',
        limit: 1,
        measure: (_, timed) => withEngine((engine) => windowRead(engine, timed)),
      },
    ];
  },
};
