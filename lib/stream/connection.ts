// A worker's TCP or WebSocket connection. It stops reading while its bytes are not taken.

import { type Socket, tcpSocket, upgradeRequest } from '../platform.js';
import type { Address } from './protocol.js';
import { Handshake, WebSocketReader } from './websocket.js';

const HELD_BYTES = 1 << 20;

/** The sender has `ended` its feed, or this side has `closed` it, or it has broken. */
type End = 'ended' | 'closed' | Error;

export class Connection {
  #chunks: Uint8Array[] = [];
  #bytes = 0;
  #end: End | undefined;
  #wake: (() => void) | undefined;
  #socket: Socket | undefined;
  #hangUp: (() => void) | undefined;

  constructor(address: Address) {
    try {
      if ('url' in address) this.#openWebSocket(address.url);
      else this.#read(tcpSocket(address.host, address.port), (chunk) => this.#add(chunk), 'ended');
    } catch (error) {
      this.#finish(error as Error);
    }
  }

  #openWebSocket(url: string): void {
    const handshake = new Handshake();
    const request = upgradeRequest(url.replace(/^ws/, 'http'), handshake.headers);
    this.#hangUp = () => request.destroy();
    request.on('error', (error) => this.#finish(error));
    request.on('response', ({ statusCode }) =>
      this.#finish(new Error(`the server answered with status ${statusCode}`)),
    );
    request.on('upgrade', ({ headers }, socket, head) => {
      const reader = new WebSocketReader({
        data: (chunk) => this.#add(chunk),
        // A server that pings without reading must not fill this side's memory.
        send: (frame) => void (socket.writableNeedDrain || socket.write(frame)),
        end: (error) => this.#finish(error ?? 'ended'),
      });
      this.#read(socket, (chunk) => reader.push(chunk), new Error('the WebSocket broke off without a close frame'));
      if (!handshake.accepts(headers)) return this.#finish(new Error("the server's WebSocket handshake is wrong"));
      this.#hangUp = () => {
        reader.close();
        socket.destroy();
      };
      reader.push(head);
    });
    request.end();
  }

  #read(socket: Socket, onData: (chunk: Uint8Array) => void, atEnd: End): void {
    this.#socket = socket;
    this.#hangUp = () => socket.destroy();
    socket.setKeepAlive(true, 30_000);
    socket.on('data', onData);
    socket.on('end', () => this.#finish(atEnd));
    // The failures of several addresses come as one error without a message.
    socket.on('error', (error: Error & { code?: string }) => this.#finish(new Error(error.message || error.code)));
  }

  #add(chunk: Uint8Array): void {
    if (this.#end || chunk.length === 0) return;
    this.#chunks.push(chunk);
    this.#bytes += chunk.length;
    if (this.#bytes >= HELD_BYTES || this.#chunks.length >= 1 << 14) this.#socket?.pause();
    this.#wake?.();
  }

  #finish(end: End): void {
    if (this.#end) return;
    this.#end = end;
    this.#hangUp?.();
    this.#wake?.();
  }

  close(): void {
    this.#finish('closed');
  }

  async take(): Promise<{ chunks: Uint8Array[]; bytes: number; end: End | undefined }> {
    if (this.#bytes === 0 && !this.#end) await new Promise<void>((resolve) => (this.#wake = resolve));
    const taken = { chunks: this.#chunks, bytes: this.#bytes, end: this.#end };
    [this.#chunks, this.#bytes] = [[], 0];
    this.#socket?.resume();
    return taken;
  }
}
