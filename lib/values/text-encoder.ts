// Strings on their way into the engine.

import { encodeText } from '../platform.js';

/** Up to this many labels, a Map is cheaper than sending each string. Beyond it the engine looks for repeats. */
const MAX_LABELS = 4096;
/** Runs stay small enough that the pieces of one die young. */
const CHUNK_CHARACTERS = 100_000;

/** Buffers are named by their position among the request's. */
export interface WireText {
  /** Of each value, in UTF-16 units. */
  lengths: number;
  /** Runs of values, joined, as UTF-8. */
  chunks: [buffer: number, values: number][];
}

export function attach(buffers: Uint8Array[], view: ArrayBufferView, bytes = view.byteLength): number {
  return buffers.push(new Uint8Array(view.buffer, view.byteOffset, bytes)) - 1;
}

export function grown<T extends Uint8Array | Uint16Array | Uint32Array | Float64Array | BigInt64Array>(
  array: T,
  length: number,
): T {
  const larger = new (array.constructor as new (length: number) => T)(length);
  larger.set(array as never);
  return larger;
}

/** A sequence of strings. Joining a run and encoding it at once costs far less than encoding each. */
export class TextList {
  length = 0;
  #lengths: Uint32Array;
  /** The values from number `#first` on, joined. */
  #run = '';
  #first = 0;
  readonly #chunks: [Uint8Array, number][] = [];

  constructor(capacity: number) {
    this.#lengths = new Uint32Array(capacity);
  }

  push(value: string): void {
    if (this.#run.length + value.length > CHUNK_CHARACTERS) this.#flush();
    if (this.length === this.#lengths.length) this.#lengths = grown(this.#lengths, this.length * 2 + 16);
    this.#lengths[this.length++] = value.length;
    this.#run += value;
  }

  #flush(): void {
    let bytes = encodeText(this.#run);
    if (bytes.length !== this.#run.length && /[\ud800-\udfff]/.test(this.#run)) bytes = encodeText(this.#mended());
    this.#chunks.push([bytes, this.length - this.#first]);
    this.#run = '';
    this.#first = this.length;
  }

  /** The run without lone surrogates, which could pair up with those of a neighbouring value. */
  #mended(): string {
    let mended = '';
    for (let at = this.#first, start = 0; at < this.length; start += this.#lengths[at++]) {
      mended += this.#run.slice(start, start + this.#lengths[at]).toWellFormed();
    }
    return mended;
  }

  finish(buffers: Uint8Array[]): WireText {
    this.#flush();
    return {
      lengths: attach(buffers, this.#lengths, this.length * 4),
      chunks: this.#chunks.map(([bytes, values]) => [attach(buffers, bytes), values]),
    };
  }
}

/** A column of strings: codes while the labels are few, and after that every value. */
export class TextEncoder {
  #codes: Uint16Array;
  #labels: Map<string, number> | undefined = new Map();
  #values = new TextList(0);

  constructor(capacity: number) {
    this.#codes = new Uint16Array(capacity);
  }

  grow(capacity: number): void {
    if (this.#labels) this.#codes = grown(this.#codes, capacity);
  }

  /** Rows are set in rising order, and may be skipped. */
  set(row: number, value: string): void {
    const labels = this.#labels;
    if (labels === undefined) {
      this.#padTo(row);
      this.#values.push(value);
      return;
    }
    const code = labels.get(value);
    if (code === undefined) this.#addLabel(labels, row, value);
    else this.#codes[row] = code;
  }

  #addLabel(labels: Map<string, number>, row: number, value: string): void {
    if (labels.size < MAX_LABELS) {
      this.#codes[row] = labels.size;
      labels.set(value, labels.size);
      return;
    }
    const known = [...labels.keys()];
    this.#labels = undefined;
    this.#values = new TextList(this.#codes.length);
    for (let earlier = 0; earlier < row; earlier++) this.#values.push(known[this.#codes[earlier]]);
    this.#values.push(value);
  }

  #padTo(row: number): void {
    while (this.#values.length < row) this.#values.push('');
  }

  finish(length: number, buffers: Uint8Array[]): object {
    if (!this.#labels) {
      this.#padTo(length);
      return { text: this.#values.finish(buffers) };
    }
    for (const label of this.#labels.keys()) this.#values.push(label);
    const codes = { dtype: 'u16', buffer: attach(buffers, this.#codes, length * 2) };
    return { coded: { codes, labels: this.#values.finish(buffers) } };
  }
}
