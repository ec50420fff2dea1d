// The public types that several classes share.

export type DType =
  | 'null'
  | 'bool'
  | `${'i' | 'u'}${8 | 16 | 32 | 64}`
  | 'f32'
  | 'f64'
  | `decimal(${number},${number})`
  | 'string'
  | 'binary'
  | 'date'
  | 'timestamp'
  | `timestamp(${'s' | 'ms' | 'us' | 'ns'})`
  | 'time'
  | 'interval'
  | `vector(${number})`
  | 'list'
  | 'struct';

/** Each column's type, by name. */
export type Schema = Record<string, DType>;

export type Row = Record<string, unknown>;

export type TypedArray =
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint16Array
  | Uint32Array
  | BigUint64Array
  | Float32Array
  | Float64Array;

export type Literal = number | bigint | string | boolean | Date | null | TypedArray | readonly Literal[] | Set<Literal>;

export type Params = Readonly<Record<string, Literal>>;

/** By name for `$name`, or by position for `?` and `$1`. */
export type SqlParams = Params | readonly Literal[];

export type ColumnValues = TypedArray | unknown[];

export interface CodedColumn {
  /** Positions in `labels`. A negative or null code is a null. */
  codes: TypedArray | readonly (number | null)[];
  labels: readonly string[];
  validity?: Uint8Array | null;
}

export type ColumnInput =
  TypedArray | readonly unknown[] | CodedColumn | { values: TypedArray; validity?: Uint8Array | null };

export type ValueOf<Column> = Column extends CodedColumn
  ? string
  : Column extends BigInt64Array | BigUint64Array
    ? number | bigint
    : Column extends ArrayLike<infer Value>
      ? Value
      : unknown;

export type RowOf<Columns> = { -readonly [Name in keyof Columns]: ValueOf<Columns[Name]> };

/** The row with the columns of `Added` set. */
export type Extended<R, Added> = string extends keyof R | keyof Added
  ? Row
  : { [Name in keyof R | keyof Added]: Name extends keyof Added ? Added[Name] : R[Name & keyof R] };

/** How values that have no exact JavaScript number come out. */
export interface ValueForms {
  /** By default, 64-bit integers are numbers if all in their column are safe integers, and else bigints. */
  int64?: 'bigint' | 'string';
  /** By default, decimals are the nearest number. */
  decimal?: 'number' | 'string';
}

export interface SyncOptions {
  /** Called now and then with the share of the input that has been read, and with 1 at the end. */
  onProgress?: (fraction: number) => void;
}

export interface AsyncOptions extends SyncOptions {
  /** Stops the work, and rejects with the signal's reason. */
  signal?: AbortSignal;
}

export interface TableOptions {
  /** `Float32Array` stores floats in half the memory. `Float64Array` stores plain whole numbers as floats too. */
  type?: Float32ArrayConstructor | Float64ArrayConstructor;
  /** Columns of milliseconds or ISO text to store as timestamps. */
  dates?: string | readonly string[];
  nanAsNull?: boolean;
}

/** Something that a reader decided about its input. */
export interface Notice {
  code: string;
  message: string;
  line?: number;
  column?: string;
}
