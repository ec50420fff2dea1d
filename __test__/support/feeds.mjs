// Rows as the bytes of each stream format, and servers on loopback that send them.

import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';

const quoted = (text) => (/^$|[",\n\r]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
export const csvLine = (values) => values.map((value) => (value === null ? '' : quoted(String(value)))).join(',');

const words = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer);
const padded = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / 8) * 8);
const text = (value) => padded(Buffer.concat([words(Buffer.byteLength(value)), Buffer.from(value)]));

export function vectroFrame(kind, ...sections) {
  const body = Buffer.concat(sections);
  return Buffer.concat([words(body.length + 4, kind), body]);
}

/** One connection's frames. `columns` lists [name, 'number' | 'category']. */
export class VectroWriter {
  constructor(columns) {
    this.columns = columns;
    this.labels = columns.map(() => new Map());
  }

  schema() {
    return vectroFrame(1, text(JSON.stringify({ v: 1, columns: this.columns })));
  }

  batch(rows) {
    return this.columnBatch(Object.fromEntries(this.columns.map(([name]) => [name, rows.map((row) => row[name] ?? NaN)])));
  }

  columnBatch(values) {
    const sections = this.columns.map(([name, kind], at) => {
      if (kind === 'number') return Buffer.from(Float64Array.from(values[name]).buffer);
      const [labels, added] = [this.labels[at], []];
      const add = (label) => (added.push(text(label)), labels.set(label, labels.size).size - 1);
      const codes = Uint32Array.from(values[name].map((label) => labels.get(label) ?? add(label)));
      return Buffer.concat([words(added.length, 0), ...added, padded(Buffer.from(codes.buffer))]);
    });
    return vectroFrame(2, words(values[this.columns[0][0]].length, 0), ...sections);
  }
}

/** Serves each client with `serve(socket)` until the test ends, and gives the address. */
export async function tcpServer(t, serve) {
  const sockets = [];
  const server = createServer((socket) => {
    sockets.push(socket.on('error', () => {}));
    serve(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => [server.close(), sockets.forEach((socket) => socket.destroy())]);
  return { host: '127.0.0.1', port: server.address().port };
}

export async function webSocketServer(t, serve) {
  const { host, port } = await tcpServer(t, async (socket) => {
    const [, key] = /sec-websocket-key: (\S+)/i.exec((await once(socket, 'data'))[0]);
    const accept = createHash('sha1').update(`${key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`).digest('base64');
    socket.write('HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n');
    socket.write(`Sec-WebSocket-Accept: ${accept}\r\n\r\n`);
    serve(socket);
  });
  return { url: `ws://${host}:${port}/feed?token=secret` };
}

export function webSocketFrame(first, payload) {
  const bytes = Buffer.from(payload);
  const size = Buffer.alloc(8);
  size.writeBigUInt64BE(BigInt(bytes.length));
  const length =
    bytes.length < 126 ? [bytes.length] : bytes.length < 65_536 ? [126, ...size.subarray(6)] : [127, ...size];
  return Buffer.concat([Buffer.of(first, ...length), bytes]);
}
