import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { tableFromArrays, tableToIPC } from 'apache-arrow';
import { Context, SplitEngine } from '../index.mjs';
import { csvLine, vectroFrame, VectroWriter } from './support/feeds.mjs';
import { caseSeeds, Random } from './support/random.mjs';

const ctx = new Context();
const WORKER = `require(${JSON.stringify(fileURLToPath(new URL('..', import.meta.url)))}).serveSplitWorker({
  post: (message) => process.send(message),
  onMessage: (listener) => process.on('message', listener),
})`;

function spawnProcess() {
  const stdio = ['ignore', 'ignore', 'inherit', 'ipc'];
  const child = spawn(process.execPath, ['--eval', WORKER], { stdio, serialization: 'advanced' });
  return {
    post: (message) => child.send(message),
    onMessage: (listener) => child.on('message', listener),
    terminate: () => child.kill(),
  };
}

const engines = [{ workers: 1 }, { workers: 2 }, { workers: 3 }, { workers: 2, spawn: spawnProcess }].map(
  (options) => new SplitEngine(options),
);
const [, engine] = engines;
after(() => Promise.all(engines.map((each) => each.close())));

const COLUMNS = { at: 'date', label: 'category', x: 'number', id: 'i32' };
const LABELS = ['a', 'b', 'with, comma', 'two\nlines', 'say "hi"', 'é😀', 'a label too long to be inline', ''];
const TOTALS = { n: 'count()', total: 'sum(x)', top: 'max(x)', middle: 'median(x)', labels: 'countDistinct(label)' };
const AGG = { ...TOTALS, firstId: 'first(id)', lastId: 'last(id)' };
const START = Date.UTC(2026, 0, 1);

function randomRows(random, count) {
  let time = START;
  return random.array(count, (id) => ({
    at: (time += random.int(0, 20)) + (random.chance(0.01) ? 1e9 : random.chance(0.2) ? -random.int(0, 400) : 0),
    label: random.chance(0.1) ? `a label of its own, ${id}` : random.pick(LABELS),
    x: random.chance(0.1) ? null : random.int(-400, 400) / 4,
    id,
  }));
}

const dated = (rows) => rows.map((row) => ({ ...row, at: new Date(row.at) }));
const tableOf = (rows) => ctx.tableFromRows(dated([{ at: 0, label: '', x: 0.5, id: 0 }, ...rows])).slice(1);

function* runsOf(random, items, most) {
  for (let at = 0; at < items.length;) yield items.slice(at, (at += random.int(1, most)));
}

/** Each gives the bytes of a whole feed, and how many bad lines are among them. */
const ENCODERS = {
  csv(random, rows) {
    const bad = ['1,2', 'a,soon,1,2,3', '0,a,x,1,', '1.5,a,1,1,', '1,a,1,1,,', '1,\xff,1,1,'];
    const line = ({ at, label, x, id }) => csvLine([id, label, x, timeOf(random, at), 'unused']);
    return lines(random, ['\ufeffid,label,x,"at",other', ...rows.map(line)], bad);
  },
  ndjson(random, rows) {
    const bad = ['{"at":', '[1]', '{"at":1,"x":"much"}', '{"at":"soon"}', '{"at":1,"id":1.5}', '{"label":"\xff"}'];
    const line = (row) => JSON.stringify({ other: [1], ...row, at: timeOf(random, row.at) });
    return lines(random, rows.map(line), bad);
  },
  arrow: (random, rows) => [Buffer.concat(Array.from(runsOf(random, rows, 400), (run) => tableOf(run).toArrow())), 0],
  vectro(random, rows) {
    const writer = new VectroWriter(Object.entries({ id: 'number', label: 'category', at: 'number', x: 'number' }));
    const batches = Array.from(runsOf(random, rows, 200), (run) => writer.batch(run));
    return [Buffer.concat([writer.schema(), ...batches, vectroFrame(3)]), 0];
  },
};

const timeOf = (random, at) => (random.chance(0.5) ? at : new Date(at).toISOString());

function lines(random, good, bad) {
  const end = random.pick(['\n', '\r\n']);
  const parts = good.flatMap((line) => [
    Buffer.from(line + end),
    ...(random.chance(0.03) ? [Buffer.from(random.pick(bad) + end, 'latin1')] : []),
  ]);
  return [Buffer.concat(parts), parts.length - good.length];
}

function newestTime(rows, span) {
  const vouched = rows.slice(1).map(({ at }, before) => {
    const pair = [at, rows[before].at];
    return Math.abs(pair[0] - pair[1]) <= span ? Math.max(...pair) : Math.min(...pair);
  });
  return rows.length === 1 ? rows[0].at : Math.max(...vouched);
}

function keptOf(rows, { keepRows = Infinity, keepMs }) {
  const from = keepMs === undefined ? -Infinity : newestTime(rows, keepMs) - keepMs;
  return rows.slice(-keepRows).filter(({ at }) => at >= from);
}

async function checkWindow(window, rows, { every, last, by }, note) {
  const sliceOf = (at) => Math.floor(at / every) * every;
  const to = sliceOf(newestTime(rows, last));
  const sliced = rows.map((row) => ({ ...row, at: sliceOf(row.at) }));
  const shown = tableOf(sliced.filter(({ at }) => at <= to && at > to - Math.ceil(last / every) * every));
  const totals = (keys) => shown.filter('id % 5 != 0').groupBy(keys).agg(AGG).toRows();
  assert.deepEqual((await window.readAsync()).toRows(), totals(by), note);
  assert.deepEqual((await window.readAsync({ series: true })).toRows(), totals(['at', ...by]), note);
}

for (const format of Object.keys(ENCODERS)) {
  test(`a stream of ${format}, cut anywhere, equals a Table of the rows that it should keep`, async () => {
    for (const seed of caseSeeds(10)) {
      const [random, note] = [new Random(seed), `seed ${seed}`];
      const rows = randomRows(random, random.pick([1, 40, 600, 2500]));
      const keep = { keepRows: random.pick([undefined, 1, 333]), keepMs: random.pick([undefined, 150, 3000]) };
      const stream = await engines[seed % engines.length].streamAsync({
        columns: COLUMNS,
        format,
        header: format === 'csv',
        ...keep,
      });
      const shape = { every: random.pick([7, 100]), last: random.pick([250, 5000]), by: random.pick([[], ['label']]) };
      const open = () => stream.filter('id % 5 != 0').windowAsync({ ...shape, agg: AGG });
      const early = await open();
      const [bytes, badLines] = ENCODERS[format](random, rows);
      for (const chunk of runsOf(random, bytes, Math.ceil(bytes.length / random.pick([1, 10, 100])))) {
        await stream.push(chunk);
        if (random.chance(0.3)) await stream.flushAsync();
        else if (random.chance(0.5)) await new Promise(setImmediate);
      }
      const [stats, kept] = [await stream.flushAsync(), keptOf(rows, keep)];
      const counts = [stats.rows, stream.length, stats.rowsIn, stats.badLines, stats.bytesIn, stats.errors.length];
      assert.deepEqual(
        counts,
        [kept.length, kept.length, rows.length, badLines, bytes.length, Math.min(badLines, 100)],
        note,
      );
      assert.deepEqual(await stream.toRowsAsync(), dated(kept), note);
      for (const query of [(rows) => rows.groupBy('label').aggAsync(AGG), (rows) => rows.topAsync(9, '-x')]) {
        const [actual, expected] = await Promise.all(
          [stream, tableOf(kept)].map((rows) => query(rows.filter('id > 2'))),
        );
        assert.deepEqual(actual.toRows(), expected.toRows(), note);
      }
      await checkWindow(early, rows, shape, note);
      await checkWindow(await open(), kept, shape, note);
      await stream.dispose();
    }
  });
}

test('each query sees one moment of a large feed, and a snapshot stays at its own', async (t) => {
  // The limit makes the pieces small.
  const limited = new SplitEngine({ workers: 2, engineOptions: { memoryLimit: 20e6 } });
  t.after(() => limited.close());
  const stream = await limited.streamAsync({ columns: { id: 'i32', label: 'category' }, keepRows: 50_000 });
  const text = Array.from({ length: 300_000 }, (_, id) => `${id},"label\n${id % 9}"\n`).join('');
  const pushed = stream.push(text).then(() => stream.flushAsync());
  for (let isDone = false; !isDone;) {
    const { n, low, high } = await stream.aggAsync({ n: 'count()', low: 'min(id)', high: 'max(id)' });
    if (n > 0) assert.deepEqual([high - low + 1, n], [n, Math.min(high + 1, 50_000)]);
    isDone = high === 299_999 || (await stream.statsAsync()).badLines > 0;
  }
  assert.ok((await pushed).perWorker.every(({ rowsIn }) => rowsIn > 50_000));
  const snapshot = await stream.snapshotAsync();
  await stream.push('300000,late\n');
  await stream.flushAsync();
  assert.deepEqual([await snapshot.minAsync('id'), await stream.minAsync('id')], [250_000, 250_001]);
  await stream.dispose();
  assert.equal(await snapshot.countAsync(), 50_000);
  await assert.rejects(stream.push('1,a\n'), { code: 'DISPOSED' });
});

test('large batches keep their values, whether their labels repeat, settle or never do', async () => {
  const [columns, size] = [{ at: 'date', few: 'string', many: 'string', own: 'string', n: 'i32', big: 'i64' }, 4200];
  const rows = Array.from({ length: 5 * size }, (_, row) => ({
    at: START + row + (row === 9000 ? 0.5 : 0),
    few: `f${row % 5}`,
    many: `m${row === 20_999 ? 'late' : row % 9000}`,
    own: `a label of its own, ${row}`,
    n: row % 9 ? [row, -(2 ** 31), 2 ** 31 - 1, -row][row === 7 ? 1 : row === 8 ? 2 : 3 * (row % 2)] : null,
    big: row % 7 ? -row * 1e11 : null,
  }));
  const writer = new VectroWriter(Object.entries(columns).map(([name, type]) => [name, type === 'string' ? 'category' : 'number']));
  const batches = [0, 1, 2, 3, 4].map((batch) => rows.slice(batch * size, (batch + 1) * size));
  const feeds = {
    vectro: Buffer.concat([writer.schema(), ...batches.map((batch) => writer.batch(batch))]),
    arrow: Buffer.concat(batches.map((batch) => ctx.tableFromRows(batch).toArrow())),
    csv: rows.map((row) => `${csvLine(Object.values(row))}\n`).join(''),
  };
  for (const [format, bytes] of Object.entries(feeds)) {
    const stream = await engine.streamAsync({ columns, format, keepMs: 20_000 });
    for (let at = 0; at < bytes.length; at += 150_001) await stream.push(bytes.slice(at, at + 150_001)).then(() => stream.flushAsync());
    assert.deepEqual((await stream.flushAsync()).errors, []);
    assert.deepEqual(await stream.toRowsAsync(), dated(rows.slice(-20_001)), format);
    await stream.dispose();
  }
});

test('dropped rows and their labels are freed', async (t) => {
  const small = new SplitEngine({ workers: 2, engineOptions: { memoryLimit: 12e6 } });
  t.after(() => small.close());
  const stream = await small.streamAsync({ columns: { label: 'category' }, keepRows: 1000 });
  for (let round = 0; round < 150; round++) {
    await stream.push(Array.from({ length: 1000 }, (_, row) => `${round}-${row}`.padEnd(300, '.') + '\n').join(''));
  }
  assert.equal((await stream.flushAsync()).rowsIn, 150_000);
  assert.deepEqual(await stream.aggAsync({ n: 'countDistinct(label)' }), { n: 1000 });
});

test('bad lines are reported with their cause', async () => {
  const stream = await engine.streamAsync({ columns: { at: 'date', name: 'string' }, keepMs: 1e15 });
  const text = '1,a\n2,"open\n3,"c"\n01/02/2026,d\n,e\n6\n7,5" nail\n8,\ud83d';
  await pipeline(Readable.from([text, '\ude00']), stream.writable);
  assert.deepEqual((await stream.toColumnsAsync()).name, ['a', 'c', '5" nail', '😀']);
  assert.deepEqual(
    (await stream.statsAsync()).errors.map(({ message }) => message),
    [
      'a quote is not closed, in the line "2,\\"open"',
      'the row has 1 field instead of 2, in the line "6"',
      'cannot read "01/02/2026" in column "at" as timestamp, in the line "01/02/2026,d"',
      'a row has no time in "at", which keepMs needs',
    ],
  );
});

test('each writable is a feed with its own header, and a failed one leaves no partial row', async () => {
  const stream = await engine.streamAsync({ columns: { a: 'number', b: 'number' }, header: true });
  await pipeline(Readable.from(['a,b\n1,', '2']), stream.writable);
  await new Promise((resolve) => stream.writable.write('a,b\n3,4\n5,6', resolve));
  stream.writable.destroy();
  await pipeline(Readable.from(['b,a\n8,7\n']), stream.writable);
  const refused = { code: 'BAD_INPUT', message: /header lacks the column "b"/ };
  await assert.rejects(pipeline(Readable.from(['a,c\n0,0\n']), stream.writable), refused);
  assert.deepEqual((await stream.toRowsAsync()).map(Object.values).flat(), [1, 2, 3, 4, 7, 8]);
  assert.deepEqual(
    (await stream.statsAsync()).errors.map(({ code }) => code),
    ['BAD_HEADER'],
  );
});

test('pipelines that overlap keep their lines apart', async () => {
  for (const sourceOf of [(chunks) => chunks, (chunks) => Readable.from(chunks)]) {
    const stream = await engine.streamAsync({ columns: { k: 'string', x: 'number' } });
    const slowly = async function* (...chunks) {
      for (const chunk of chunks) yield await new Promise((resolve) => setImmediate(resolve, chunk));
    };
    const uploads = [slowly('al', 'ice,1\n'), slowly('bob,2\nb', 'ob,', '3\n', 'bob,4')];
    await Promise.all([stream.push('ca'), ...uploads.map((upload) => pipeline(sourceOf(upload), stream.writable))]);
    stream.push('rol,5\n');
    await stream.flushAsync();
    const { k, x } = (await stream.topAsync(9, '-x')).toColumns();
    assert.deepEqual(k.map((name, row) => name + x[row]).toSorted(), ['alice1', 'bob2', 'bob3', 'bob4', 'carol5']);
  }
});

test('a good feed that is pushed straight after a broken one is kept', async () => {
  const writerOf = (name) => new VectroWriter([[name, 'number']]);
  const feeds = {
    csv: (name, x) => `${name}\n${x}\n`,
    arrow: (name, x) => ctx.table({ [name]: [x] }).toArrow(),
    vectro: (name, x) => Buffer.concat([writerOf(name).schema(), writerOf(name).batch([{ [name]: x }])]),
  };
  for (const [format, feed] of Object.entries(feeds)) {
    const stream = await engine.streamAsync({ columns: { x: 'number' }, format, header: format === 'csv' });
    await Promise.all([feed('y', 1), feed('z', 2), feed('x', 3)].map((chunk) => stream.push(chunk)));
    assert.match((await stream.flushAsync()).errors[0].message, /lacks the column "x"; it has: y/);
    assert.deepEqual(await stream.toRowsAsync(), [{ x: 3 }], format);
  }
});

test('a date without dashes is not taken for milliseconds', async () => {
  for (const [format, text] of Object.entries({ csv: '20260102\n20260100\n', ndjson: '{"at":20260102}\n{"at":20260100}\n' })) {
    const stream = await engine.streamAsync({ columns: { at: 'date' }, format });
    await stream.push(text);
    assert.match((await stream.flushAsync()).errors[0].message, /20260102/);
    assert.deepEqual(await stream.toRowsAsync(), [{ at: new Date(20_260_100) }], format);
  }
});

test('a broken frame is an error, and a new feed can follow it', async () => {
  const writer = new VectroWriter([['x', 'number']]);
  const arrow = (x) => tableToIPC(tableFromArrays({ x: Float64Array.of(x) }), 'stream');
  const frames = (x) => Buffer.concat([writer.schema(), writer.batch([{ x }])]);
  const words = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer);
  const cases = [
    ['vectro', frames, words(0xffff_fffc, 1), /claims 4294967296 bytes/],
    ['vectro', frames, vectroFrame(2, words(0xffff_ffff, 0)), /shorter than its contents/],
    ['vectro', frames, Buffer.from('1,2\n3,4\n'), /not the header/],
    ['vectro', frames, frames(1.5), /declared as i32/],
    ['arrow', arrow, words(0xffff_ffff, 0x7fff_fff8), /over the limit/],
    ['arrow', arrow, words(0xffff_ffff, 8, 99, 99), /damaged/],
    ['arrow', arrow, arrow(1.5), /declared as i32/],
  ];
  for (const [format, good, broken, message] of cases) {
    const stream = await engine.streamAsync({ columns: { x: 'i32' }, format });
    await stream.push(Buffer.concat([good(1), broken]));
    const { errors } = await stream.flushAsync();
    assert.deepEqual(
      errors.map(({ code }) => code),
      ['BAD_FRAME'],
    );
    assert.match(errors[0].message, message);
    await stream.push(good(2));
    await stream.flushAsync();
    assert.deepEqual(await stream.toRowsAsync(), [{ x: 1 }, { x: 2 }]);
  }
});

test('a window that fails leaves its stream working', async () => {
  const stream = await engine.streamAsync({ columns: { t: 'number', s: 'string' }, timeColumn: 't' });
  const window = await stream.windowAsync({ every: 10, last: 10, agg: { n: 'sum(cast(s, "i32"))' } });
  assert.deepEqual((await window.readAsync()).toRows(), [{ n: null }]);
  await stream.push('1,many\n');
  assert.equal((await stream.flushAsync()).rows, 1);
  await assert.rejects(window.readAsync(), /many/);
});

test('misuse is refused', async () => {
  const columns = { x: 'number', s: 'string' };
  await assert.rejects(engine.streamAsync({ columns: {} }), TypeError);
  await assert.rejects(engine.streamAsync({ columns: { x: 'nombre' } }), /nombre/);
  await assert.rejects(engine.streamAsync({ columns, keepMs: 5 }), /needs timeColumn/);
  await assert.rejects(engine.streamAsync({ columns, keepMs: 5, timeColumn: 's' }), { code: 'TYPE' });
  const stream = await engine.streamAsync({ columns, format: 'arrow', timeColumn: 'x' });
  await assert.rejects(stream.push('text'), TypeError);
  await assert.rejects(stream.windowAsync({ every: 1, last: 1, agg: { n: 'sum(y)' } }), { code: 'UNKNOWN_NAME' });
  assert.throws(() => stream.connect(2, { host: '127.0.0.1', port: 0 }), /worker/);
});
