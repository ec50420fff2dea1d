// Reads a result as JavaScript values, one packet of rows at a time.

import { checked } from '../engine.js';
import { addon, type Handle, type Reply } from '../platform.js';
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

export class Reader {
  /** Absent when the reply held all the rows. */
  handle: Handle | undefined;
  readonly layout: Layout;
  #first: ArrayBuffer | undefined;

  constructor(reply: Reply) {
    this.layout = JSON.parse(reply.text!) as Layout;
    this.handle = reply.handle;
    this.#first = reply.bytes;
  }

  /** Some of the rows from `start` up to `end`, and at least one. */
  read(start: number, end: number): Chunk {
    const packet = new Packet(this.#first ?? checked(addon().readPacket(handleOf(this).id, start, end)).bytes!);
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

  *toRows<R = Row>(): Work<R[]> {
    const { length, names } = this.layout;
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
    const arrays = forms.map((form, at) =>
      typed && form.kind === 'number' && !hasNulls[at] ? new ARRAYS[form.column](length) : slots(length),
    );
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
