// JavaScript values on their way into the engine, which crates/engine/src/values/inbound.rs turns into columns.

import { isDate, tagOf } from '../arguments.js';
import { PilasterError } from '../errors.js';
import { attach, grown, TextEncoder } from './text-encoder.js';

const MAX_NESTING = 128;
const MAX_COLUMNS = 65_536;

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

const NO_NUMBERS = new Float64Array(0);
const NO_BIGINTS = new BigInt64Array(0);

/** One column, whose kind is that of its first value. Rows are set in rising order, and those never set are null. */
export class ColumnEncoder {
  #kind: Kind = 'null';
  #valid: Uint8Array;
  /** Numbers, booleans and times, or the lengths of arrays. */
  #numbers: Float64Array = NO_NUMBERS;
  /** The low and the high half of each value. */
  #bigints: BigInt64Array = NO_BIGINTS;
  #text: TextEncoder | undefined;
  #arrays: (Uint8Array | Float32Array)[] = [];
  #items: ColumnEncoder | undefined;
  #itemCount = 0;
  #fields: FieldsEncoder | undefined;

  constructor(
    readonly name: string,
    readonly path: string,
    capacity: number,
    readonly nesting: number,
  ) {
    this.#valid = new Uint8Array(capacity);
  }

  set(row: number, value: unknown): void {
    if (row >= this.#valid.length) this.#grow(row * 2 + 16);
    if (typeof value === 'number' && this.#kind === 'number') this.#numbers[row] = value;
    else if (typeof value === 'string' && this.#text !== undefined) this.#text.set(row, value);
    else if (value === null || value === undefined) return;
    else this.#setAny(row, value);
    this.#valid[row] = 1;
  }

  #setAny(row: number, value: unknown): void {
    const kind = kindOf(value);
    if (kind !== this.#kind) this.#become(kind, value);
    switch (this.#kind) {
      case 'number':
      case 'boolean':
        this.#numbers[row] = Number(value);
        break;
      case 'string':
        this.#text!.set(row, value as string);
        break;
      case 'Date':
        this.#numbers[row] = (value as Date).getTime();
        if (Number.isNaN(this.#numbers[row]))
          throw new Misfit(this.path, 'an invalid Date; use null for a missing one');
        break;
      case 'bigint':
        this.#setBigint(row, value as bigint);
        break;
      case 'Uint8Array':
      case 'vector':
        this.#setArray(row, value as Uint8Array | Float32Array);
        break;
      case 'array':
        this.#numbers[row] = (value as ArrayLike<unknown>).length;
        for (const item of value as Iterable<unknown>) this.#items!.set(this.#itemCount++, item);
        break;
      default:
        this.#fields!.set(row, value as Record<string, unknown>);
    }
  }

  #setBigint(row: number, value: bigint): void {
    if (BigInt.asIntN(64, value) !== value && (value >= 10n ** 38n || value <= -(10n ** 38n))) {
      throw new Misfit(this.path, 'a bigint of more than 38 digits; convert it to a string or a number');
    }
    this.#bigints[2 * row] = value;
    this.#bigints[2 * row + 1] = value >> 64n;
  }

  #setArray(row: number, value: Uint8Array | Float32Array): void {
    const size = (this.#arrays[0] ?? value).length;
    if (this.#kind === 'vector' && (value.length !== size || size === 0)) {
      throw new Misfit(this.path, `a vector of ${value.length} numbers, where ${size || 'at least 1'} are expected`);
    }
    this.#numbers[row] = value.length;
    this.#arrays.push(value);
  }

  #become(kind: Kind | undefined, value: unknown): void {
    if (kind === undefined) throw new Misfit(this.path, `a ${tagOf(value)} cannot be stored in a table`);
    if (this.#kind !== 'null') {
      throw new Misfit(this.path, `${kind} value after ${this.#kind} values; convert the column to one kind first`);
    }
    if (this.nesting === MAX_NESTING) {
      throw new PilasterError('LIMIT', `a value is nested more than ${MAX_NESTING} deep, or contains itself`);
    }
    const capacity = this.#valid.length;
    this.#kind = kind;
    if (kind === 'string') this.#text = new TextEncoder(capacity);
    else if (kind === 'bigint') this.#bigints = new BigInt64Array(2 * capacity);
    else if (kind === 'object') this.#fields = new FieldsEncoder(`${this.path}.`, capacity, this.nesting + 1);
    else this.#numbers = new Float64Array(capacity);
    if (kind === 'array') this.#items = new ColumnEncoder(this.name, `${this.path}[]`, 16, this.nesting + 1);
  }

  #grow(capacity: number): void {
    this.#valid = grown(this.#valid, capacity);
    if (this.#numbers !== NO_NUMBERS) this.#numbers = grown(this.#numbers, capacity);
    if (this.#bigints !== NO_BIGINTS) this.#bigints = grown(this.#bigints, 2 * capacity);
    this.#text?.grow(capacity);
  }

  finish(length: number, buffers: Uint8Array[]): object {
    if (length > this.#valid.length) this.#grow(length);
    const hasNulls = this.#valid.subarray(0, length).includes(0);
    const validity = hasNulls ? attach(buffers, this.#valid, length) : undefined;
    return { validity, values: this.#values(length, buffers) };
  }

  #values(length: number, buffers: Uint8Array[]): object | string {
    const numbers = () => attach(buffers, this.#numbers, length * 8);
    switch (this.#kind) {
      case 'null':
        return 'nulls';
      case 'number':
        return { numbers: numbers() };
      case 'boolean':
        return { booleans: numbers() };
      case 'Date':
        return { dates: numbers() };
      case 'bigint':
        return { bigints: attach(buffers, this.#bigints, length * 16) };
      case 'string':
        return this.#text!.finish(length, buffers);
      case 'Uint8Array':
        return { binary: { lengths: numbers(), bytes: attach(buffers, this.#joined()) } };
      case 'vector':
        return { vectors: { size: this.#arrays[0].length, floats: attach(buffers, this.#joined()) } };
      case 'array':
        return { lists: { lengths: numbers(), items: this.#items!.finish(this.#itemCount, buffers) } };
      case 'object':
        return { structs: this.#fields!.finish(length, buffers) };
    }
  }

  #joined(): Uint8Array | Float32Array {
    const length = this.#arrays.reduce((sum, array) => sum + array.length, 0);
    const joined = this.#kind === 'vector' ? new Float32Array(length) : new Uint8Array(length);
    let at = 0;
    for (const array of this.#arrays) {
      joined.set(array, at);
      at += array.length;
    }
    return joined;
  }
}

/** A column for each key of a sequence of objects. */
export class FieldsEncoder {
  readonly #byName = new Map<string, ColumnEncoder>();
  /** The columns in the key order of the latest object, which the next one most likely shares. */
  readonly #expected: (ColumnEncoder | undefined)[] = [];

  constructor(
    readonly prefix: string,
    readonly capacity: number,
    readonly nesting: number,
  ) {}

  set(row: number, object: Record<string, unknown>): void {
    const expected = this.#expected;
    let at = 0;
    for (const name in object) {
      let column = expected[at];
      if (column === undefined || column.name !== name) column = expected[at] = this.#column(name);
      column.set(row, object[name]);
      at++;
    }
  }

  #column(name: string): ColumnEncoder {
    let column = this.#byName.get(name);
    if (column) return column;
    if (this.#byName.size === MAX_COLUMNS) throw new PilasterError('LIMIT', `a table can hold ${MAX_COLUMNS} columns`);
    column = new ColumnEncoder(name, this.prefix + name, this.capacity, this.nesting);
    this.#byName.set(name, column);
    return column;
  }

  finish(length: number, buffers: Uint8Array[]): [string, object][] {
    return Array.from(this.#byName, ([name, column]) => [name, column.finish(length, buffers)]);
  }
}
