// JavaScript values on their way into the engine, which crates/engine/src/values/inbound.rs turns into columns.

import { isDate, tagOf } from '../arguments.js';
import { PilasterError } from '../errors.js';
import { type Outbox, Spool } from './outbox.js';
import { rowSplitter } from './rows.js';
import { TextEncoder } from './text-encoder.js';

const MAX_NESTING = 128;
const MAX_COLUMNS = 65_536;
/** Values that are taken from objects before they are encoded: few enough to stay in cache. */
const GATHERED_VALUES = 4096;

type Kind = 'null' | 'number' | 'string' | 'boolean' | 'bigint' | 'Date' | 'Uint8Array' | 'vector' | 'array' | 'object';

/** A value that does not fit its column. Whoever knows the row catches it and says where. */
export class Misfit {
  constructor(
    readonly path: string,
    readonly problem: string,
  ) {}

  at(row: number): PilasterError {
    return new PilasterError('TYPE', `column "${this.path}", row ${row}: ${this.problem}`);
  }
}

function kindOf(value: unknown): Kind | undefined {
  const type = typeof value;
  if (type !== 'object') return type === 'function' || type === 'symbol' ? undefined : (type as Kind);
  if (Array.isArray(value)) return 'array';
  if (isDate(value)) return 'Date';
  const tag = tagOf(value);
  if (tag === 'Object') return 'object';
  if (tag === 'Uint8Array') return tag;
  if (tag === 'Float32Array') return 'vector';
  return tag.endsWith('Array') ? 'array' : undefined;
}

/** Where an encoder writes, and what it can expect. */
export interface Place {
  outbox: Outbox;
  /** The column's name, with the way to a nested value. */
  path: string;
  expectedRows: number;
  nesting: number;
}

/** One column, whose kind is that of its first value. Rows are set in rising order, and those never set are null. */
export class ColumnEncoder {
  #kind: Kind = 'null';
  /** Room for values on their way from objects to `setMany`. V8 keeps them unboxed if all are numbers. */
  readonly gathered: unknown[] = [];
  #nextRow = 0;
  /** 1 for a null. It is made at the first one. */
  #nulls: Spool<Uint8Array> | undefined;
  /** Numbers, booleans and times, or the lengths of arrays. */
  #numbers: Spool<Float64Array> | undefined;
  /** The low and the high half of each value. */
  #bigints: Spool<BigInt64Array> | undefined;
  #text: TextEncoder | undefined;
  #arrays: (Uint8Array | Float32Array)[] = [];
  #items: ColumnEncoder | undefined;
  #itemCount = 0;
  #fields: FieldsEncoder | undefined;

  constructor(
    readonly name: string,
    readonly place: Place,
  ) {}

  set(row: number, value: unknown): void {
    if (typeof value === 'number' && this.#kind === 'number') this.#setNumber(row, value);
    else if (typeof value === 'string' && this.#text !== undefined) this.#text.set(row, value);
    else if (value === null || value === undefined) return;
    else this.#setAny(row, value);
    if (row !== this.#nextRow) this.#setNullsBefore(row);
    this.#nextRow = row + 1;
  }

  /** Sets `values[from]` up to `values[to]` as the rows from `first` on. */
  setMany(first: number, values: readonly unknown[], from: number, to: number): void {
    let at = from;
    try {
      while (at < to) {
        const row = first + at - from;
        const end = row === this.#nextRow ? this.#setUsual(row, values, at, to) : at;
        this.#nextRow += end - at;
        if (end === at) this.set(row, values[at]);
        at = Math.max(end, at + 1);
      }
    } catch (error) {
      throw error instanceof Misfit ? error.at(first + at - from) : error;
    }
  }

  /** Takes numbers or strings in one tight loop, for as long as they need nothing more. Says where it stopped. */
  #setUsual(row: number, values: readonly unknown[], from: number, to: number): number {
    if (this.#text && typeof values[from] === 'string') return this.#text.setMany(row, values, from, to);
    if (this.#kind !== 'number') return from;
    const shift = this.#numbers!.at(row) - from;
    const numbers = this.#numbers!.window;
    const end = Math.min(to, numbers.length - shift);
    let at = from;
    for (; at < end; at++) {
      const value = values[at];
      if (typeof value !== 'number') break;
      numbers[at + shift] = value;
    }
    return at;
  }

  #setNumber(row: number, value: number): void {
    const numbers = this.#numbers!;
    const at = numbers.at(row);
    numbers.window[at] = value;
  }

  #setNullsBefore(end: number): void {
    const nulls = (this.#nulls ??= new Spool(this.place.outbox, Uint8Array, this.place.expectedRows));
    for (let row = this.#nextRow; row < end; row++) {
      const at = nulls.at(row);
      nulls.window[at] = 1;
    }
  }

  #misfit(problem: string): Misfit {
    return new Misfit(this.place.path, problem);
  }

  #setAny(row: number, value: unknown): void {
    const kind = kindOf(value);
    if (kind !== this.#kind) this.#become(kind, value);
    switch (this.#kind) {
      case 'number':
      case 'boolean':
        return this.#setNumber(row, Number(value));
      case 'string':
        return this.#text!.set(row, value as string);
      case 'Date': {
        const time = (value as Date).getTime();
        if (Number.isNaN(time)) throw this.#misfit('an invalid Date; use null for a missing one');
        return this.#setNumber(row, time);
      }
      case 'bigint':
        return this.#setBigint(row, value as bigint);
      case 'Uint8Array':
      case 'vector':
        return this.#setArray(row, value as Uint8Array | Float32Array);
      case 'array': {
        const first = this.#itemCount;
        for (const item of value as Iterable<unknown>) this.#items!.set(this.#itemCount++, item);
        return this.#setNumber(row, this.#itemCount - first);
      }
      default:
        this.#fields!.set(row, value as Record<string, unknown>);
    }
  }

  #setBigint(row: number, value: bigint): void {
    if (BigInt.asIntN(64, value) !== value && (value >= 10n ** 38n || value <= -(10n ** 38n))) {
      throw this.#misfit('a bigint of more than 38 digits; convert it to a string or a number');
    }
    const bigints = this.#bigints!;
    const at = bigints.at(2 * row);
    bigints.window[at] = value;
    bigints.window[at + 1] = value >> 64n;
  }

  #setArray(row: number, value: Uint8Array | Float32Array): void {
    const size = (this.#arrays[0] ?? value).length;
    if (this.#kind === 'vector' && (value.length !== size || size === 0)) {
      throw this.#misfit(`a vector of ${value.length} numbers, where ${size || 'at least 1'} are expected`);
    }
    this.#setNumber(row, value.length);
    this.#arrays.push(value);
  }

  #become(kind: Kind | undefined, value: unknown): void {
    const { outbox, path, expectedRows, nesting } = this.place;
    if (kind === undefined) throw this.#misfit(`a ${tagOf(value)} cannot be stored in a table`);
    if (this.#kind !== 'null') {
      throw this.#misfit(`${kind} value after ${this.#kind} values; convert the column to one kind first`);
    }
    if (nesting === MAX_NESTING) {
      throw new PilasterError('LIMIT', `a value is nested more than ${MAX_NESTING} deep, or contains itself`);
    }
    const within = { outbox, expectedRows, nesting: nesting + 1 };
    this.#kind = kind;
    if (kind === 'string') this.#text = new TextEncoder(outbox, expectedRows);
    else if (kind === 'bigint') this.#bigints = new Spool(outbox, BigInt64Array, 2 * expectedRows);
    else if (kind === 'object') this.#fields = new FieldsEncoder({ ...within, path: `${path}.` });
    else this.#numbers = new Spool(outbox, Float64Array, expectedRows);
    if (kind === 'array') this.#items = new ColumnEncoder(this.name, { ...within, path: `${path}[]`, expectedRows: 0 });
  }

  finish(length: number): object {
    if (this.#nextRow < length) this.#setNullsBefore(length);
    return { nulls: this.#nulls?.finish(length), values: this.#values(length) };
  }

  #values(length: number): object | string {
    const numbers = this.#numbers?.finish(length);
    switch (this.#kind) {
      case 'null':
        return 'nulls';
      case 'number':
        return { numbers };
      case 'boolean':
        return { booleans: numbers };
      case 'Date':
        return { dates: numbers };
      case 'bigint':
        return { bigints: this.#bigints!.finish(2 * length) };
      case 'string':
        return this.#text!.finish(length);
      case 'Uint8Array':
        return { binary: { lengths: numbers, bytes: this.#joinArrays() } };
      case 'vector':
        return { vectors: { size: this.#arrays[0].length, floats: this.#joinArrays() } };
      case 'array':
        return { lists: { lengths: numbers, items: this.#items!.finish(this.#itemCount) } };
      case 'object':
        return { structs: this.#fields!.finish(length) };
    }
  }

  #joinArrays(): number {
    const length = this.#arrays.reduce((sum, array) => sum + array.length, 0);
    const joined = this.#kind === 'vector' ? new Float32Array(length) : new Uint8Array(length);
    let at = 0;
    for (const array of this.#arrays) {
      joined.set(array, at);
      at += array.length;
    }
    return this.place.outbox.end(joined);
  }
}

/** A column for each key of a sequence of objects. */
export class FieldsEncoder {
  readonly #byName = new Map<string, ColumnEncoder>();
  /** The columns in the key order of the latest object, which the next one most likely shares. */
  readonly #expected: (ColumnEncoder | undefined)[] = [];
  #expectedKeys = 0;

  constructor(readonly place: Place) {}

  /** Says whether the object had any key. */
  set(row: number, object: Record<string, unknown>): boolean {
    const expected = this.#expected;
    let at = 0;
    for (const name in object) {
      let column = expected[at];
      if (column === undefined || column.name !== name) column = expected[at] = this.#column(name);
      column.set(row, object[name]);
      at++;
    }
    this.#expectedKeys = at;
    return at > 0;
  }

  /** Sets some rows from `start` on that have the keys of the latest, column by column. Gives the row after them. */
  setAlike(rows: readonly unknown[], start: number, end: number): number {
    const columns = this.#expected.slice(0, this.#expectedKeys) as ColumnEncoder[];
    const room = Math.min(end - start, Math.floor(GATHERED_VALUES / columns.length));
    const split = columns.length > 0 && room > 1 ? rowSplitter(columns.map(({ name }) => name)) : undefined;
    if (!split) return start;
    const gathered = columns.map((column) => column.gathered);
    const count = split(gathered, room, rows, start);
    for (const column of columns) column.setMany(start, column.gathered, 0, count);
    return start + count;
  }

  #column(name: string): ColumnEncoder {
    let column = this.#byName.get(name);
    if (column) return column;
    if (this.#byName.size === MAX_COLUMNS) throw new PilasterError('LIMIT', `a table can hold ${MAX_COLUMNS} columns`);
    column = new ColumnEncoder(name, { ...this.place, path: this.place.path + name });
    this.#byName.set(name, column);
    return column;
  }

  finish(length: number): [string, object][] {
    return Array.from(this.#byName, ([name, column]) => [name, column.finish(length)]);
  }
}
