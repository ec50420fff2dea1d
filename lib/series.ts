import { asOptions, misuse } from './arguments.js';
import { checked, type Engine, releaseWhenCollected } from './engine.js';
import { PilasterError } from './errors.js';
import { addon, INSPECT } from './platform.js';
import { formsOf } from './async-table.js';
import type { DType, TypedArray, ValueForms } from './types.js';
import { finish } from './values/pace.js';
import { type ArrayName, ARRAYS } from './values/packet.js';
import { Reader } from './values/reader.js';
import { handleOf, type Stored } from './wire.js';

/** `validity` has one byte a row, 0 for null, and is itself null where no row is. Values under nulls mean nothing. */
export type Buffers =
  | { values: TypedArray; validity: Uint8Array | null }
  | { codes: Uint32Array; labels: string[]; validity: Uint8Array | null };

const STORED_AS: Partial<Record<DType, ArrayName>> = { bool: 'u8', date: 'i32', timestamp: 'i64' };
const INSPECTED_VALUES = 10;

/** One column of a Table. */
export class Series<T = unknown> {
  readonly name: string;
  readonly dtype: DType;
  readonly length: number;
  readonly #engine: Engine;
  readonly #table: Stored;
  readonly #index: number;
  #nullCount: number | undefined;
  #view: TypedArray | undefined;
  #reader: Reader | undefined;

  /** @internal */
  constructor(engine: Engine, table: Stored, index: number, name: string, dtype: DType, length: number) {
    this.name = name;
    this.dtype = dtype;
    this.length = length;
    this.#engine = engine;
    this.#table = table;
    this.#index = index;
  }

  /** @internal */
  static close(series: Series): void {
    series.#reader?.close();
    series.#reader = undefined;
  }

  #tableId(): number {
    this.#engine.live();
    return handleOf(this.#table).id;
  }

  get nullCount(): number {
    return (this.#nullCount ??= addon().nullCount(this.#tableId(), this.#index));
  }

  /** The engine's own memory, uncopied. It stays valid after `dispose()`. A column with nulls has none. */
  get data(): TypedArray {
    if (this.nullCount === 0) return this.#values();
    const ways = 'use fillNull() first, toArray() for plain values, or buffers() for values with their validity';
    throw new PilasterError(
      'TYPE',
      `column "${this.name}" has ${this.nullCount} nulls, which .data cannot show; ${ways}`,
    );
  }

  #values(): TypedArray {
    // A view is empty once its buffer has been detached.
    if (this.#view && (this.#view.length > 0 || this.length === 0)) return this.#view;
    const array = this.dtype.startsWith('vector') ? 'f32' : (STORED_AS[this.dtype] ?? this.dtype);
    if (!(array in ARRAYS)) {
      const way = this.dtype === 'string' ? 'toArray() or buffers()' : 'toArray()';
      throw new PilasterError('TYPE', `column "${this.name}" is ${this.dtype}, which has no typed array; use ${way}`);
    }
    return (this.#view = new ARRAYS[array as ArrayName](this.#bytes('values')));
  }

  #bytes(part: 'values' | 'validity'): ArrayBuffer {
    return checked(addon().columnBytes(this.#tableId(), this.#index, part)).bytes!;
  }

  /** The values as in `.data`, or text as codes into distinct labels, with the nulls told apart. */
  buffers(): Buffers {
    const validity = this.nullCount === 0 ? null : new Uint8Array(this.#bytes('validity'));
    if (this.dtype !== 'string') return { values: this.#values(), validity };
    const known = new Map<string, number>();
    const codes = Uint32Array.from(this.toArray() as (string | null)[], (label) => {
      if (label !== null && !known.has(label)) known.set(label, known.size);
      return label === null ? 0 : known.get(label)!;
    });
    return { codes, labels: [...known.keys()], validity };
  }

  #open(forms: ValueForms, random = false): Reader {
    const action = { column: { index: this.#index, forms, random } };
    return new Reader(this.#engine.runSync({ action, handle: handleOf(this.#table) }));
  }

  /** The value in one row, or undefined past the end. A negative row counts from the end. */
  get(row: number): T | undefined {
    if (!Number.isInteger(row)) throw misuse('row', 'an integer', row);
    this.#tableId();
    const at = row < 0 ? row + this.length : row;
    if (at < 0 || at >= this.length) return undefined;
    if (!this.#reader) {
      this.#reader = this.#open(this.#engine.forms, true);
      releaseWhenCollected(this.#reader.handle!);
    }
    return this.#reader.read(at, at + 1).columns[0][0] as T;
  }

  toArray(options?: ValueForms): T[] {
    const forms = formsOf(asOptions(options, ['int64', 'decimal']), this.#engine.forms);
    return finish(this.#open(forms).toArrays(false))[0] as T[];
  }

  /** A copy as numbers, with NaN for null. Dates and timestamps give milliseconds. */
  toFloat64Array(): Float64Array {
    if (!/^([iuf]\d|decimal|bool|date|timestamp|null)/.test(this.dtype)) {
      throw new PilasterError('TYPE', `column "${this.name}" is ${this.dtype}, not numbers; cast it to f64 first`);
    }
    const numbers = new Float64Array(this.length);
    for (const { start, rows, columns } of this.#open({}).chunks()) {
      const [values] = columns;
      for (let row = 0; row < rows; row++) numbers[start + row] = Number(values[row] ?? NaN);
    }
    return numbers;
  }

  *[Symbol.iterator](): Generator<T, void, void> {
    for (const { columns } of this.#open(this.#engine.forms).chunks()) yield* columns[0] as T[];
  }

  /** @internal */
  [INSPECT](_depth: number, options: object, inspect: (value: unknown, options: object) => string): string {
    const title = `Series ${JSON.stringify(this.name)} (${this.dtype}, ${this.length} rows)`;
    try {
      const first = Array.from({ length: Math.min(this.length, INSPECTED_VALUES) }, (_, row) => this.get(row));
      const values = first.map((value) => inspect(value, options));
      return `${title} [ ${[...values, ...(this.length > first.length ? ['…'] : [])].join(', ')} ]`;
    } catch (error) {
      if (error instanceof PilasterError && error.code === 'DISPOSED') return `${title}, disposed`;
      throw error;
    }
  }
}
