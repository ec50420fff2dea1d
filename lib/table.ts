import { asOptions, asString } from './arguments.js';
import { type Engine, noticesOf, releaseWhenCollected } from './engine.js';
import { PilasterError } from './errors.js';
import { tokensOf } from './expr.js';
import { addon, INSPECT, type Reply } from './platform.js';
import { print, type PrintOptions } from './print.js';
import { type Name, Query } from './query.js';
import { Series } from './series.js';
import type { DType, Notice, Row, Schema } from './types.js';
import { slots } from './values/packet.js';
import { Reader } from './values/reader.js';
import { rowMaker } from './values/rows.js';
import { columnsOf, type PivotOptions } from './verbs.js';
import { handleOf, QueryNode, type Step, type Stored } from './wire.js';

/** `min` and `max` are text, since columns differ in type. The statistics from `mean` on are for numbers. */
export interface ColumnSummary {
  column: string;
  dtype: DType;
  /** Values that are not null. */
  count: number;
  nulls: number;
  distinct: number | null;
  min: string | null;
  max: string | null;
  mean: number | null;
  stddev: number | null;
  p25: number | null;
  median: number | null;
  p75: number | null;
}

/** Rows in the engine's memory. A Table never changes, and has every member of a Query. */
export class Table<R extends object = Row> extends Query<R> {
  readonly #engine: Engine;
  readonly #stored: Stored;
  readonly #length: number;
  readonly #fields: [name: string, dtype: DType][];
  readonly #notices: Notice[];
  readonly #series: Series<unknown>[] = [];

  /** @internal */
  constructor(engine: Engine, reply: Reply) {
    const stored = { handle: releaseWhenCollected(reply.handle!) };
    super(engine, new QueryNode(undefined, { table: stored }));
    this.#engine = engine;
    this.#stored = stored;
    [this.#length, this.#fields] = JSON.parse(reply.text!);
    this.#notices = noticesOf(reply).map(([notice]) => notice);
  }

  get length(): number {
    return this.#length;
  }

  override get columnNames(): string[] {
    return this.#fields.map(([name]) => name);
  }

  override get schema(): Schema {
    return Object.fromEntries(this.#fields);
  }

  /** What the readers behind this table decided about their input. */
  get notices(): readonly Notice[] {
    return this.#notices;
  }

  col<K extends Name<R>>(name: K): Series<R[K]> {
    handleOf(this.#stored);
    const index = this.#indexOf(asString(name, 'a column name'));
    const [exactName, dtype] = this.#fields[index];
    this.#series[index] ??= new Series(this.#engine, this.#stored, index, exactName, dtype, this.#length);
    return this.#series[index] as Series<R[K]>;
  }

  #indexOf(name: string): number {
    const names = this.columnNames;
    if (names.includes(name)) return names.indexOf(name);
    const alike = names.filter((known) => known.toLowerCase() === name.toLowerCase());
    if (alike.length === 1) return names.indexOf(alike[0]);
    throw new PilasterError('UNKNOWN_NAME', addon().unknownName('column', name, names));
  }

  /** One row of statistics for each column. */
  describe(): Table<ColumnSummary> {
    return this.#collectWith({ describe: {} });
  }

  /** One row for each value of `index`, and one column for each value of `on`. */
  pivot(options: PivotOptions): Table {
    const given = asOptions(options, ['index', 'on', 'values']);
    for (const name of ['index', 'on', 'values'] as const) {
      if (given[name] === undefined) throw new TypeError(`pivot needs the option ${name}`);
    }
    const [index, on, values] = [columnsOf([given.index]), tokensOf(given.on), columnsOf([given.values])];
    const labels = this.#collectWith({ aggregate: { keys: [on], columns: [], ordered: true } });
    try {
      return this.#collectWith({ pivot: { index, on, values } }, [labels.#node()]);
    } finally {
      labels.dispose();
    }
  }

  #node(): QueryNode {
    return Query.nodeOf(this, this.#engine, 'a table');
  }

  #collectWith<Next extends object = Row>(step: Step, others?: QueryNode[]): Table<Next> {
    return new Query<Next>(this.#engine, new QueryNode(this.#node(), step, others)).collectSync();
  }

  /** Converts the rows a piece at a time. */
  *[Symbol.iterator](): Generator<R, void, void> {
    const request = { action: { values: this.#engine.forms }, query: this.#node() };
    const reader = new Reader(this.#engine.runSync(request));
    const make = rowMaker(this.columnNames, this.#length);
    for (const { rows, columns } of reader.chunks()) {
      const objects = slots<R>(rows);
      make(columns, rows, objects, 0);
      yield* objects;
    }
  }

  /** The rows, with bigints as text and bytes and vectors as arrays, since JSON has none of them. */
  override toJSON(): unknown[] {
    return this.toRows().map(jsonValue);
  }

  /** An aligned table. */
  override toString(options?: PrintOptions): string {
    return print(this.#engine, this as unknown as Table, options);
  }

  /** @internal */
  override get [Symbol.toStringTag](): string {
    return 'Table';
  }

  /** @internal */
  override [INSPECT](): string {
    try {
      return this.toString();
    } catch (error) {
      if (error instanceof PilasterError && error.code === 'DISPOSED') return 'Table (disposed)';
      throw error;
    }
  }

  /** Frees the columns that no other table shares, without waiting for garbage collection. */
  override dispose(): void {
    if (this.#stored.handle) addon().release(this.#stored.handle.id);
    this.#stored.handle = undefined;
    this.#series.forEach((series) => Series.close(series));
    this.#series.length = 0;
  }
}

function jsonValue(value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  if (Symbol.iterator in value) return Array.from(value as Iterable<unknown>, jsonValue);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, jsonValue(field)]));
}
