// The reading half of a WebSocket client (RFC 6455). Payloads pass through, so no claimed size is allocated.

import { randomBytes, sha1 } from '../platform.js';

const ACCEPT_SUFFIX = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
const [BINARY, CLOSE, PING, PONG] = [2, 8, 9, 10];
const FINAL = 0x80;
const MASKED = 0x80;
const MAX_CONTROL_BYTES = 125;
const [NORMAL, GOING_AWAY] = [1000, 1001];

export class Handshake {
  readonly #key = btoa(String.fromCharCode(...randomBytes(16)));
  readonly headers = {
    connection: 'Upgrade',
    upgrade: 'websocket',
    'sec-websocket-version': '13',
    'sec-websocket-key': this.#key,
  };

  accepts(headers: Record<string, unknown>): boolean {
    return headers['sec-websocket-accept'] === sha1(this.#key + ACCEPT_SUFFIX);
  }
}

interface Listener {
  data(chunk: Uint8Array): void;
  send(frame: Uint8Array): void;
  end(error?: Error): void;
}

export class WebSocketReader {
  /** The bytes so far of a frame's header and, in a control frame, of its payload. */
  #head: number[] = [];
  /** What is still to come of a data frame's payload. */
  #left = 0;
  #isClosed = false;

  constructor(readonly listener: Listener) {}

  push(chunk: Uint8Array): void {
    for (let at = 0; at < chunk.length && !this.#isClosed;) {
      if (this.#left === 0) {
        if (this.#head.push(chunk[at++]) >= 2) this.#readHead();
        continue;
      }
      const payload = chunk.subarray(at, Math.min(at + this.#left, chunk.length));
      this.listener.data(payload);
      this.#left -= payload.length;
      at += payload.length;
    }
  }

  close(): void {
    if (!this.#isClosed) this.#send(CLOSE, [NORMAL >> 8, NORMAL & 0xff]);
    this.#isClosed = true;
  }

  #readHead(): void {
    const [first, size] = this.#head;
    const isData = (first & ~FINAL) <= BINARY;
    const opcode = first ^ FINAL;
    if (size & MASKED || !(isData || (opcode >= CLOSE && opcode <= PONG && size <= MAX_CONTROL_BYTES))) {
      return this.listener.end(new Error('the server sent a malformed WebSocket frame'));
    }
    const more = isData ? ({ 126: 2, 127: 8 }[size] ?? 0) : size;
    if (this.#head.length < 2 + more) return;
    const rest = this.#head.slice(2);
    this.#head = [];
    if (isData) this.#left = more === 0 ? size : rest.reduce((length, byte) => length * 256 + byte);
    else if (opcode === PING) this.#send(PONG, rest);
    else if (opcode === CLOSE) {
      const code = rest.length < 2 ? NORMAL : rest[0] * 256 + rest[1];
      const isClean = code === NORMAL || code === GOING_AWAY;
      this.listener.end(isClean ? undefined : new Error(`the server closed the WebSocket with code ${code}`));
    }
  }

  #send(opcode: number, payload: number[]): void {
    const mask = randomBytes(4);
    const masked = payload.map((byte, at) => byte ^ mask[at % 4]);
    this.listener.send(Uint8Array.of(FINAL | opcode, MASKED | payload.length, ...mask, ...masked));
  }
}
