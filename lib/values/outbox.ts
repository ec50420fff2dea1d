// Bytes on their way into the engine.
//
// Large inputs are handed over a piece at a time. Gathering them in ArrayBuffers first would copy them twice, escape
// `memoryLimit`, and have V8 run a full collection over the caller's objects for every 64 MB.

import { checked, type Engine, releaseWhenCollected } from '../engine.js';
import { addon, type Handle } from '../platform.js';
import type { Request } from '../wire.js';

const NO_BYTES = new Uint8Array(0);
export const WINDOW_ROWS = 8192;

function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** The buffers of one request, each named by its position. */
export class Outbox {
  /** The last piece of each buffer. For a small input, that is all of it. */
  readonly #tails: Uint8Array[] = [];
  #staged: Handle | undefined;

  constructor(readonly engine: Engine) {}

  /** Starts a buffer. */
  open(): number {
    return this.#tails.push(NO_BYTES) - 1;
  }

  /** Copies a piece at once. `expected` is the buffer's final size, if it is known. */
  append(position: number, piece: ArrayBufferView, expected = 0): void {
    const stage = () => addon().stage(this.engine.live(), this.#staged?.id, position, bytesOf(piece), expected);
    let reply = stage();
    if (reply.code === 'OUT_OF_MEMORY' && addon().reclaim()) reply = stage();
    checked(reply);
    this.#staged ??= releaseWhenCollected(reply.handle!);
  }

  /** Sets the last piece, which is copied when the request is sent. */
  end(piece: ArrayBufferView, position = this.open()): number {
    this.#tails[position] = bytesOf(piece);
    return position;
  }

  get contents(): Pick<Request, 'buffers' | 'handle'> {
    return { buffers: this.#tails, handle: this.#staged };
  }

  close(): void {
    if (this.#staged) addon().release(this.#staged.id);
  }
}

type Slots = Uint8Array | Uint16Array | Uint32Array | Float64Array | BigInt64Array;

/** An array that is written in rising order, through a window that moves along it. Unwritten slots are zero. */
export class Spool<T extends Slots> {
  window: T;
  #start = 0;
  /** Reading the window's length instead would be slow, since spools have many types of array. */
  #end = 0;
  readonly #position: number;

  constructor(
    readonly outbox: Outbox,
    readonly Type: new (length: number) => T,
    readonly expectedLength: number,
  ) {
    this.window = new Type(Math.min(Math.max(expectedLength, 8), WINDOW_ROWS));
    this.#position = outbox.open();
  }

  /** Where slot `index` is in the window. Read `window` only after calling this. */
  at(index: number): number {
    if (index >= this.#end) this.#reach(index);
    return index - this.#start;
  }

  #reach(index: number): void {
    if (index >= this.window.length && this.window.length < WINDOW_ROWS) {
      const larger = new this.Type(Math.min(2 * index, WINDOW_ROWS));
      larger.set(this.window as never);
      this.window = larger;
    }
    for (; index - this.#start >= this.window.length; this.#start += this.window.length) {
      this.outbox.append(this.#position, this.window, this.expectedLength * this.window.BYTES_PER_ELEMENT);
      bytesOf(this.window).fill(0);
    }
    this.#end = this.#start + this.window.length;
  }

  /** Ends the buffer at `length` slots, and gives its position. */
  finish(length: number): number {
    const used = length === 0 ? 0 : this.at(length - 1) + 1;
    return this.outbox.end(this.window.subarray(0, used), this.#position);
  }
}
