// Reads a result as JavaScript values, one packet of rows at a time.

import { checked } from '../engine.js';
import { PilasterError } from '../errors.js';
import { addon, type Handle, heapLimit, type Reply } from '../platform.js';
import type { ColumnValues, Row } from '../types.js';
import { handleOf } from '../wire.js';
import type { Work } from './pace.js';
import { ARRAYS, type Form, Packet, slots } from './packet.js';
import { rowMaker } from './rows.js';

interface Layout {
  length: number;
  names: string[];
  forms: Form[];
  hasNulls: boolean[];
}

export interface Chunk {
  rows: number;
  columns: ArrayLike<unknown>[];
}

/** Smaller results are not weighed against the heap. */
const WEIGHED_FROM_BYTES = 16 << 20;
/** V8 aborts the process on a longer plain array. */
const MAX_ARRAY_LENGTH = 100_000_000;
const MAX_KEPT_LAYOUTS = 64;
const MAX_KEPT_LAYOUT_TEXT = 2048;

const layouts = new Map<string, Layout>();

/** Small results mostly have a shape that has come before, and parsing it costs as much as making their rows. */
function layoutOf(text: string): Layout {
  let layout = layouts.get(text);
  if (layout) return layout;
  layout = JSON.parse(text) as Layout;
  if (layouts.size === MAX_KEPT_LAYOUTS) layouts.clear();
  if (text.length <= MAX_KEPT_LAYOUT_TEXT) layouts.set(text, layout);
  return layout;
}

/** About the least that a value takes in the heap, with the slot that holds it. */
function heapBytes(form: Form): number {
  if (form.kind === 'number') return /f|64/.test(form.array) ? 24 : 8;
  if (form.kind === 'struct') return form.fields.reduce((bytes, field) => bytes + heapBytes(field), 32);
  return { bool: 8, coded: 8, text: 32, bigintText: 32, list: 40, date: 120, binary: 160, vector: 160 }[form.kind];
}

export class Reader {
  /** Absent when the reply held all the rows. */
  handle: Handle | undefined;
  readonly layout: Layout;
  readonly #labels = new Map<Form, string[]>();
  #first: ArrayBuffer | undefined;

  constructor(reply: Reply) {
    this.layout = layoutOf(reply.text!);
    this.handle = reply.handle;
    this.#first = reply.bytes;
  }

  /** Some of the rows from `start` up to `end`, and at least one. */
  read(start: number, end: number): Chunk {
    const bytes = this.#first ?? checked(addon().readPacket(handleOf(this).id, start, end)).bytes!;
    const packet = new Packet(bytes, this.#labels);
    this.#first = undefined;
    return { rows: packet.rows, columns: this.layout.forms.map((form) => packet.column(form, packet.rows)) };
  }

  close(): void {
    if (this.handle) addon().release(this.handle.id);
    this.handle = undefined;
  }

  /** Every row, each chunk with its first row's number. Closes the reader. */
  *chunks(): Generator<Chunk & { start: number }> {
    try {
      for (let start = 0; start < this.layout.length;) {
        const { rows, columns } = this.read(start, this.layout.length);
        yield { start, rows, columns };
        start += rows;
      }
    } finally {
      this.close();
    }
  }

  /** Exhausting the heap would end the process, so a result that cannot fit is refused. */
  #checkRoom(bytesPerRow: number): void {
    const { length } = this.layout;
    const bytes = length * bytesPerRow;
    if (bytes < WEIGHED_FROM_BYTES || (bytes < heapLimit() * 0.8 && length <= MAX_ARRAY_LENGTH)) return;
    this.close();
    const ways = 'iterate over the table, or use batches(), .data or a writer';
    throw new PilasterError('OUT_OF_MEMORY', `${length} rows do not fit in the JavaScript heap as values; ${ways}`);
  }

  *toRows<R = Row>(): Work<R[]> {
    const { length, names, forms } = this.layout;
    this.#checkRoom(heapBytes({ kind: 'struct', names, fields: forms }));
    const objects = slots<R>(length);
    const make = rowMaker(names, length);
    for (const { start, rows, columns } of this.chunks()) {
      make(columns, rows, objects, start);
      yield;
    }
    return objects;
  }

  /** With `typed`, a column of numbers without nulls is a typed array. */
  *toArrays(typed: boolean): Work<ColumnValues[]> {
    const { length, forms, hasNulls } = this.layout;
    const types = forms.map((form, at) => typed && form.kind === 'number' && !hasNulls[at] && ARRAYS[form.column]);
    this.#checkRoom(forms.reduce((bytes, form, at) => bytes + (types[at] ? 0 : heapBytes(form)), 0));
    const arrays = types.map((Type) => (Type ? new Type(length) : slots(length)));
    for (const { start, rows, columns } of this.chunks()) {
      arrays.forEach((array, at) => {
        const values = columns[at];
        if (Array.isArray(array)) for (let row = 0; row < rows; row++) array[start + row] = values[row];
        else array.set(values as ArrayLike<number> & ArrayLike<bigint>, start);
      });
      yield;
    }
    return arrays;
  }

  *toColumns(): Work<Record<string, ColumnValues>> {
    const arrays = yield* this.toArrays(true);
    return Object.fromEntries(this.layout.names.map((name, at) => [name, arrays[at]]));
  }
}
