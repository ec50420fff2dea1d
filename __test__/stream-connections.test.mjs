import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { SplitEngine } from '../index.mjs';
import { tcpServer, VectroWriter, webSocketFrame, webSocketServer } from './support/feeds.mjs';

const engine = new SplitEngine({ workers: 2 });
after(() => engine.close());

const columns = { id: 'i32', label: 'category' };
const lines = (from, count) => Array.from({ length: count }, (_, at) => `${from + at},label ${at % 5}\n`).join('');
const errorsOf = async (stream) => (await stream.statsAsync()).errors;

test('each worker reads its own TCP feed, and keepRows holds for them together', async (t) => {
  const address = await tcpServer(t, (socket) => socket.end(`id,label\n${lines(0, 150_000)}150000,last`));
  const [all, some] = await Promise.all(
    [undefined, 777].map((keepRows) => engine.streamAsync({ columns, header: true, keepRows })),
  );
  await Promise.all(
    [all, some].flatMap((stream) => engine.workers.map((worker) => stream.connect(worker, address).closed)),
  );
  assert.deepEqual(await all.aggAsync({ n: 'count()', sum: 'sum(id)' }), { n: 300_002, sum: 150_000 * 150_001 });
  const { perWorker, errors } = await some.statsAsync();
  assert.deepEqual(
    [await some.countAsync(), perWorker.map(({ rowsIn }) => rowsIn), errors],
    [777, [150_001, 150_001], []],
  );
});

test('labels belong to their connection, and a frame that is cut short is an error', async (t) => {
  const stream = await engine.streamAsync({ columns, format: 'vectro' });
  for (const label of ['one', 'other']) {
    const writer = new VectroWriter(Object.entries({ ...columns, id: 'number' }));
    const bytes = Buffer.concat([writer.schema(), ...[1, 2].map((id) => writer.batch([{ id, label }]))]);
    await stream.connect(0, await tcpServer(t, (socket) => socket.end(bytes.subarray(0, -3)))).closed;
  }
  assert.deepEqual((await stream.toColumnsAsync()).label, ['one', 'other']);
  assert.deepEqual(
    (await errorsOf(stream)).map(({ code }) => code),
    ['BAD_FRAME', 'BAD_FRAME'],
  );
});

test('a WebSocket feed may be fragmented and pinged', async (t) => {
  let pong;
  const address = await webSocketServer(t, async (socket) => {
    const text = lines(0, 10_000);
    const parts = [text.slice(0, 3), text.slice(3, 1000), '', text.slice(1000)];
    const [first, ...rest] = [0x01, 0x00, 0x80, 0x82].map((head, at) => webSocketFrame(head, parts[at]));
    for (const byte of [...first, ...webSocketFrame(0x89, 'hi')])
      await new Promise((done) => socket.write(Buffer.of(byte), done));
    [pong] = await once(socket, 'data');
    socket.end(Buffer.concat([...rest, webSocketFrame(0x88, [0x03, 0xe8])]));
  });
  const stream = await engine.streamAsync({ columns });
  await stream.connect(1, address).closed;
  assert.deepEqual([await stream.sumAsync('id'), await errorsOf(stream)], [49_995_000, []]);
  assert.deepEqual([pong[0], String.fromCharCode(pong[6] ^ pong[2], pong[7] ^ pong[3])], [0x8a, 'hi']);
});

test('a broken connection shows in errors, and keeps only its whole lines', async (t) => {
  const data = webSocketFrame(0x81, '1,whole\n2,par');
  const notUpgraded = await tcpServer(t, (socket) => socket.end('HTTP/1.1 403 Forbidden\r\n\r\n'));
  const cases = [
    [await webSocketServer(t, (socket) => socket.end(data)), /without a close frame/, 1],
    [await webSocketServer(t, (socket) => socket.write(Buffer.concat([data, Buffer.of(0xf3, 0)]))), /malformed/, 1],
    [await webSocketServer(t, (socket) => socket.write(webSocketFrame(0x88, [0x03, 0xf3]))), /code 1011/, 0],
    [{ url: `ws://${notUpgraded.host}:${notUpgraded.port}` }, /status 403/, 0],
    [await tcpServer(t, (socket) => socket.resetAndDestroy()), /ECONNRESET/, 0],
  ];
  for (const [address, message, rows] of cases) {
    const stream = await engine.streamAsync({ columns });
    await stream.connect(0, address).closed;
    const [error, ...others] = await errorsOf(stream);
    assert.deepEqual([error.code, others, stream.length], ['CONNECTION', [], rows]);
    assert.match(error.message, message);
    assert.doesNotMatch(error.source, /secret/);
  }
});

test('close and dispose hang up', async (t) => {
  for (const end of [(_, connection) => connection.close(), (stream) => stream.dispose()]) {
    let accept;
    const accepted = new Promise((resolve) => (accept = resolve));
    const stream = await engine.streamAsync({ columns });
    const connection = stream.connect(0, await tcpServer(t, accept));
    const hungUp = once((await accepted).resume(), 'close');
    await end(stream, connection);
    assert.deepEqual(await Promise.all([hungUp, connection.closed]), [[false], undefined]);
  }
});

test('a sender gets no further ahead than a few pieces and the sockets hold', async (t) => {
  const stream = await engine.streamAsync({ columns, keepRows: 10 });
  const chunk = Buffer.from(`1,${'x'.repeat(1021)}\n`.repeat(1024));
  let lead = 0;
  const send = async (write) => {
    const before = (await stream.flushAsync()).bytesIn;
    for (let sent = 1; sent <= 96; sent++) {
      await write(chunk);
      lead = Math.max(lead, sent - ((await stream.statsAsync()).bytesIn - before) / chunk.length);
    }
  };
  await send((bytes) => stream.push(bytes));
  assert.ok(lead <= 48, `${lead} MiB of pushes`);
  const serve = (socket) => send((bytes) => socket.write(bytes) || once(socket, 'drain')).then(() => socket.end());
  await stream.connect(0, await tcpServer(t, serve)).closed;
  assert.ok(lead <= 64, `${lead} MiB on the connection`);
  assert.equal((await stream.statsAsync()).rowsIn, 2 * 96 * 1024);
});
