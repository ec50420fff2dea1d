// Turns the engine's packets into JavaScript values. crates/engine/src/values/outbound.rs describes the layout.

import { decodeText } from '../platform.js';
import { rowMaker } from './rows.js';

export const ARRAYS = {
  i8: Int8Array,
  i16: Int16Array,
  i32: Int32Array,
  i64: BigInt64Array,
  u8: Uint8Array,
  u16: Uint16Array,
  u32: Uint32Array,
  u64: BigUint64Array,
  f32: Float32Array,
  f64: Float64Array,
};

export type ArrayName = keyof typeof ARRAYS;

/** How one column is packed, and what its values become. */
export type Form =
  | { kind: 'number'; array: ArrayName; column: ArrayName }
  | { kind: 'bool' | 'date' | 'coded' | 'text' | 'bigintText' | 'binary' }
  | { kind: 'vector'; size: number }
  | { kind: 'list'; item: Form }
  | { kind: 'struct'; names: string[]; fields: Form[] };

const enum TextLayout {
  Ascii,
  Utf16Ends,
  ByteEnds,
}

/** `length` slots to be filled. Filling in place is much faster than `Array.from` or pushing. */
export function slots<T>(length: number): T[] {
  // oxlint-disable-next-line no-new-array
  return new Array<T>(length);
}

export class Packet {
  readonly rows: number;
  readonly #bytes: ArrayBuffer;
  readonly #words: Uint32Array;
  /** The labels of each coded column, from this packet and those before it. */
  readonly #labels: Map<Form, string[]>;
  #at = 0;

  constructor(bytes: ArrayBuffer, labels: Map<Form, string[]>) {
    this.#labels = labels;
    this.#bytes = bytes;
    this.#words = new Uint32Array(bytes);
    this.rows = this.#number();
  }

  /** The next column's values: a typed array for numbers without nulls, else a plain array. */
  column(form: Form, rows: number): ArrayLike<unknown> {
    const validity = this.#number() === 0 ? undefined : this.#array(Uint8Array, rows);
    const values = this.#values(form, rows);
    if (!validity) return values;
    const nullable = Array.isArray(values) ? values : slots(rows);
    for (let row = 0; row < rows; row++) nullable[row] = validity[row] === 0 ? null : values[row];
    return nullable;
  }

  #values(form: Form, rows: number): ArrayLike<unknown> {
    switch (form.kind) {
      case 'number':
        return this.#array<ArrayLike<unknown> & ArrayBufferView>(ARRAYS[form.array], rows);
      case 'bool':
        return booleans(this.#array(Uint8Array, rows));
      case 'date':
        return dates(this.#array(Float64Array, rows));
      case 'text':
        return this.#text(rows);
      case 'bigintText':
        return this.#text(rows).map(BigInt);
      case 'coded': {
        const labels = this.#labels.get(form) ?? [];
        this.#labels.set(form, labels);
        for (const label of this.#text(this.#number())) labels.push(label);
        return lookUp(labels, this.#array(Uint32Array, rows));
      }
      case 'binary': {
        const ends = this.#array(Uint32Array, rows);
        const bytes = this.#array(Uint8Array, ends.at(-1) ?? 0);
        return pieces(ends, (start, end) => bytes.slice(start, end));
      }
      case 'vector': {
        const floats = this.#array(Float32Array, rows * form.size);
        return Array.from({ length: rows }, (_, row) => floats.slice(row * form.size, (row + 1) * form.size));
      }
      case 'list': {
        const ends = this.#array(Uint32Array, rows);
        const items = plain(this.column(form.item, ends.at(-1) ?? 0));
        return pieces(ends, (start, end) => items.slice(start, end));
      }
      case 'struct': {
        const objects = slots(rows);
        const fields = form.fields.map((field) => this.column(field, rows));
        rowMaker(form.names, rows)(fields, rows, objects, 0);
        return objects;
      }
    }
  }

  #text(rows: number): string[] {
    if (rows === 0) return [];
    const ends = this.#array(Uint32Array, rows);
    const layout: TextLayout = this.#number();
    const length = this.#number();
    const first = this.#skip(length);
    if (layout === TextLayout.ByteEnds) {
      return pieces(ends, (start, end) => decodeText(this.#bytes, first + start, end - start, false));
    }
    const whole = decodeText(this.#bytes, first, length, layout === TextLayout.Ascii);
    const values = slots<string>(rows);
    for (let row = 0, start = 0; row < rows; start = ends[row++]) values[row] = whole.slice(start, ends[row]);
    return values;
  }

  #number(): number {
    return this.#words[this.#skip(4) / 4];
  }

  #array<T extends ArrayBufferView>(
    Type: { new (bytes: ArrayBuffer, offset: number, length: number): T; BYTES_PER_ELEMENT: number },
    length: number,
  ): T {
    return new Type(this.#bytes, this.#skip(length * Type.BYTES_PER_ELEMENT), length);
  }

  /** Moves past a section, and tells where it began. */
  #skip(bytes: number): number {
    const start = this.#at;
    this.#at += Math.ceil(bytes / 8) * 8;
    return start;
  }
}

function plain(values: ArrayLike<unknown>): unknown[] {
  if (Array.isArray(values)) return values;
  const copy = slots(values.length);
  for (let at = 0; at < values.length; at++) copy[at] = values[at];
  return copy;
}

function booleans(bytes: Uint8Array): boolean[] {
  const values = slots<boolean>(bytes.length);
  for (let row = 0; row < bytes.length; row++) values[row] = bytes[row] !== 0;
  return values;
}

function dates(times: Float64Array): Date[] {
  const values = slots<Date>(times.length);
  for (let row = 0; row < times.length; row++) values[row] = new Date(times[row]);
  return values;
}

function lookUp(labels: string[], codes: Uint32Array): string[] {
  const values = slots<string>(codes.length);
  for (let row = 0; row < codes.length; row++) values[row] = labels[codes[row]];
  return values;
}

function pieces<T>(ends: Uint32Array, cut: (start: number, end: number) => T): T[] {
  const values = slots<T>(ends.length);
  for (let row = 0, start = 0; row < ends.length; start = ends[row++]) values[row] = cut(start, ends[row]);
  return values;
}
