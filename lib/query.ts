// Lazy queries: the verbs that build them, and the calls that run them.

import { asCount, asFlag, asList, asNames, asOptions, asString, isRecord, misuse } from './arguments.js';
import { AsyncTable, FORM_OPTIONS, formsOf, limitStep, textOf, totalsStep } from './async-table.js';
import { ASYNC_OPTIONS, type Engine, releaseWhenCollected, SYNC_OPTIONS } from './engine.js';
import { type Expr, type Expression, isExpression, type SortOptions, sortKeys, tokensOf } from './expr.js';
import { type ArrowWriteOptions, type CsvWriteOptions, splitOptions, writeAction } from './files.js';
import { GroupBy } from './group-by.js';
import { wireParams } from './literal.js';
import { addon, INSPECT, type Reply } from './platform.js';
import type { Table } from './table.js';
import type {
  AsyncOptions,
  ColumnValues,
  DType,
  Extended,
  Params,
  Row,
  Schema,
  SyncOptions,
  ValueForms,
} from './types.js';
import { finish, type Work } from './values/pace.js';
import { Reader } from './values/reader.js';
import {
  aggregatesOf,
  type AsofOptions,
  asofStep,
  columnsOf,
  type JoinOptions,
  joinStep,
  type Spec,
  total,
} from './verbs.js';
import { type Format, type Listener, QueryNode, type Request, type Step, type WireColumn } from './wire.js';

export type Name<R> = keyof R & string;

/** Offers the row's names, and accepts any other text or Expr. */
export type Key<R> = Name<R> | (string & {}) | Expr;

export type Totals<S> = { -readonly [Column in keyof S]: unknown };

export interface TopOptions extends SortOptions {
  /** The columns to return. */
  columns?: readonly string[];
}

export interface GroupOptions {
  /** `false` waives sorting the groups by key, which can be faster. */
  ordered?: boolean;
}

const SORT_OPTIONS = ['descending', 'nullsFirst'];
const SYNC_VALUE_OPTIONS = [...FORM_OPTIONS, ...SYNC_OPTIONS];

/** An immutable recipe for rows. Nothing is read or computed until a call asks for a result. */
export class Query<R extends object = Row> extends AsyncTable<R> {
  readonly #engine: Engine;
  readonly #node: QueryNode;

  /** @internal */
  constructor(engine: Engine, node: QueryNode) {
    super();
    this.#engine = engine;
    this.#node = node;
  }

  /** @internal */
  static engineOf(query: Query<object>): Engine {
    return query.#engine;
  }

  /** @internal */
  static nodeOf(query: unknown, engine: Engine, what: string): QueryNode {
    if (typeof query !== 'object' || query === null || !(#node in query))
      throw misuse(what, 'a Table or a Query', query);
    if (query.#engine !== engine) {
      throw new TypeError(`${what} belongs to another Context; copy it with fromArrow(table.toArrow())`);
    }
    return query.#node;
  }

  #then<Next extends object = R>(step: Step, others: readonly unknown[] = []): Query<Next> {
    const nodes = others.map((other) => Query.nodeOf(other, this.#engine, 'the other table'));
    return new Query(this.#engine, new QueryNode(this.#node, step, nodes));
  }

  get columnNames(): string[] {
    return this.#fields(false).map(([name]) => name);
  }

  /** For a scan of text files, this reads them through, since every row has a say in the types. */
  get schema(): Schema {
    return Object.fromEntries(this.#fields(true));
  }

  #fields(settled: boolean): [string, DType][] {
    return JSON.parse(this.#engine.runSync({ action: { schema: { settled } }, query: this.#node }).text!);
  }

  /** The rows where the condition is true. */
  filter(condition: Expression, params?: Params): Query<R> {
    return this.#then({ filter: tokensOf(condition, wireParams(params)) });
  }

  /** These columns or expressions, in this order. */
  select<K extends Name<R>>(...columns: (K | readonly K[])[]): Query<Pick<R, K>>;
  select<S extends Spec>(spec: S): Query<Totals<S>>;
  select(...columns: (Expression | Spec | readonly Expression[])[]): Query;
  select(...columns: unknown[]): Query<object> {
    const select = columnsOf(columns);
    if (select.length === 0) throw new TypeError('select needs at least one column');
    return this.#then({ select });
  }

  drop<K extends Name<R>>(...columns: (K | readonly K[])[]): Query<Omit<R, K>> {
    return this.#then({ drop: asNames(columns.flat(), 'a column name') });
  }

  /** Takes `{ old: 'new' }`, or the two names. */
  rename(names: Readonly<Record<string, string>>): Query;
  rename(from: Name<R>, to: string): Query;
  rename(names: unknown, to?: string): Query {
    if (typeof names !== 'string' && !isRecord(names)) throw misuse('names', "an object such as { old: 'new' }", names);
    const pairs = typeof names === 'string' ? [[names, to]] : Object.entries(names);
    return this.#then({ rename: pairs.map(([from, name]) => [from, asString(name, `the new name of "${from}"`)]) });
  }

  /** Adds a column, or replaces the one of that name. */
  derive<N extends string, Value = unknown>(
    name: N,
    value: Expression,
    params?: Params,
  ): Query<Extended<R, Record<N, Value>>>;
  derive<S extends Spec>(spec: S, params?: Params): Query<Extended<R, Totals<S>>>;
  derive(name: unknown, value?: unknown, params?: Params): Query<object> {
    if (typeof name === 'string') return this.#then({ derive: columnsOf([{ [name]: value }], params) });
    return this.#then({ derive: columnsOf([name], value as Params | undefined) });
  }

  /** A stable sort. Nulls come last. */
  sort(by: Key<R> | readonly Key<R>[], options?: SortOptions): Query<R> {
    return this.#then({ sort: { keys: sortKeys(by, asOptions(options, SORT_OPTIONS)) } });
  }

  /** The first `k` rows in the order of `by`, so `'-price'` gives the highest prices. */
  top(k: number, by: Key<R> | readonly Key<R>[], options?: TopOptions): Query<R> {
    const { columns, ...order } = asOptions(options, [...SORT_OPTIONS, 'columns']);
    const top = this.#then({ sort: { limit: asCount(k, 'k'), keys: sortKeys(by, order) } });
    return columns === undefined ? top : (top.select(asNames(columns, 'each of columns')) as Query<R>);
  }

  head(rows = 10): Query<R> {
    return this.#then({ slice: { start: 0, end: asCount(rows, 'rows') } });
  }

  tail(rows = 10): Query<R> {
    return this.#then({ tail: asCount(rows, 'rows') });
  }

  /** The rows from `start` up to `end`, counted from 0. As with arrays, a negative position counts from the end. */
  slice(start = 0, end?: number): Query<R> {
    for (const position of [start, end ?? 0]) {
      if (!Number.isSafeInteger(position)) throw misuse('a position', 'an integer', position);
    }
    return this.#then({ slice: { start, end } });
  }

  /** The first row for each value of the keys, or with none, of the whole row. */
  distinct(...keys: (Key<R> | readonly Key<R>[])[]): Query<R> {
    return this.#then({ distinct: columnsOf(keys) });
  }

  /** These rows, then the others'. Columns are matched by name. */
  concat(...others: (Query<R> | readonly Query<R>[])[]): Query<R> {
    const all = others.flat();
    return this.#then({ concat: all.length }, all);
  }

  groupBy<K extends Name<R>>(...keys: (K | readonly K[] | GroupOptions)[]): GroupBy<Pick<R, K>>;
  groupBy(...keys: (Expression | Spec | readonly Expression[] | GroupOptions)[]): GroupBy;
  groupBy(...given: unknown[]): GroupBy<object> {
    const last = given.at(-1);
    const hasOptions = isRecord(last) && !isExpression(last) && !Object.values(last).some(isExpression);
    const { ordered } = asOptions(hasOptions ? (last as GroupOptions) : undefined, ['ordered']);
    const keys = columnsOf(hasOptions ? given.slice(0, -1) : given);
    return new GroupBy((columns, options) => {
      const inOrder = asFlag(options.ordered ?? ordered, 'ordered', true);
      return this.#then({ aggregate: { keys, columns, ordered: inOrder } });
    });
  }

  join<Other extends object>(other: Query<Other>, options: JoinOptions): Query {
    return this.#then(joinStep(options), [other]);
  }

  /** Adds to each row the other table's row that is nearest in `on`, or nulls. */
  joinAsof<Other extends object>(other: Query<Other>, options: AsofOptions): Query {
    return this.#then(asofStep(options), [other]);
  }

  /** Turns these columns into rows of a `name` and a `value`. */
  unpivot(columns: Name<R> | readonly Name<R>[], options?: { name?: string; value?: string }): Query {
    const { name = 'name', value = 'value' } = asOptions(options, ['name', 'value']);
    const names = asNames(asList(columns), 'a column name');
    if (names.length === 0) throw new TypeError('unpivot needs at least one column');
    return this.#then({ unpivot: { columns: names, name: asString(name, 'name'), value: asString(value, 'value') } });
  }

  /** One row for each item of a list column. A null or empty list gives one row, with a null. */
  explode(column: Name<R>): Query {
    return this.#then({ explode: asString(column, 'a column name') });
  }

  async collect(options?: AsyncOptions): Promise<Table<R>> {
    const request = { action: 'collect', query: this.#node };
    return this.#engine.tableOf(await this.#engine.run(request, asOptions(options, ASYNC_OPTIONS)));
  }

  collectSync(options?: SyncOptions): Table<R> {
    const request = { action: 'collect', query: this.#node };
    return this.#engine.tableOf(this.#engine.runSync(request, asOptions(options, SYNC_OPTIONS)));
  }

  collectAsync(options?: AsyncOptions): Promise<Table<R>> {
    return this.collect(options);
  }

  async deriveAsync<N extends string, Value = unknown>(
    name: N,
    value: Expression,
    params?: Params,
    options?: AsyncOptions,
  ): Promise<Table<Extended<R, Record<N, Value>>>> {
    return await this.derive<N, Value>(name, value, params).collect(options);
  }

  async topAsync(k: number, by: Key<R> | readonly Key<R>[], options?: TopOptions & AsyncOptions): Promise<Table<R>> {
    const { signal, onProgress, ...top } = asOptions(options, [...SORT_OPTIONS, 'columns', ...ASYNC_OPTIONS]);
    return await this.top(k, by, top).collect({ signal, onProgress });
  }

  /** The optimized plan. With `analyze`, the query is run, and the plan shows rows and times. */
  explain(options?: { analyze?: boolean }): string {
    const analyze = asFlag(asOptions(options, ['analyze']).analyze, 'analyze');
    return this.#engine.runSync({ action: { explain: { analyze } }, query: this.#node }).text!;
  }

  /** The result as Tables of `rows` rows, computed no faster than they are taken. */
  async *batches(options?: { rows?: number; signal?: AbortSignal }): AsyncGenerator<Table<R>, void, void> {
    const { rows = 65_536, signal } = asOptions(options, ['rows', 'signal']);
    const request = { action: { stream: { rows: asCount(rows, 'rows', 1) } }, query: this.#node };
    const listeners: Listener[] = [];
    const reply = await this.#engine.run({ ...request, listeners }, { signal });
    const handle = releaseWhenCollected(reply.handle!);
    const stop = () => addon().release(handle.id);
    signal?.addEventListener('abort', stop);
    try {
      for (;;) {
        const next = await this.#engine.run({ action: 'next', handle, listeners }, { signal });
        if (!next.handle) return;
        yield this.#engine.tableOf<R>(next);
      }
    } finally {
      signal?.removeEventListener('abort', stop);
      stop();
    }
  }

  /** @internal */
  protected get forms(): ValueForms {
    return this.#engine.forms;
  }

  /** @internal */
  protected perform(last: Step | undefined, action: Request['action'], options: AsyncOptions): Promise<Reply> {
    return this.#engine.run({ action, query: this.#node.followedBy(last) }, options);
  }

  #values<T>(
    last: Step | undefined,
    given: (ValueForms & SyncOptions) | undefined,
    convert: (reader: Reader) => Work<T>,
  ): T {
    const options = asOptions(given, SYNC_VALUE_OPTIONS);
    const request = { action: { values: formsOf(options, this.forms) }, query: this.#node.followedBy(last) };
    return finish(convert(new Reader(this.#engine.runSync(request, options))));
  }

  /** The first `limit` rows, or all, as plain objects. */
  toRows(limit?: number, options?: ValueForms & SyncOptions): R[];
  toRows(options: ValueForms & SyncOptions): R[];
  toRows(limit?: number | ValueForms, options?: ValueForms): R[] {
    if (isRecord(limit)) return this.toRows(undefined, limit);
    return this.#values(limitStep(limit), options, (reader) => reader.toRows<R>());
  }

  /** Copies of the columns: a typed array for numbers without nulls, else a plain array. */
  toColumns(options?: ValueForms & SyncOptions): Record<Name<R>, ColumnValues> {
    return this.#values(undefined, options, (reader) => reader.toColumns());
  }

  #totals(columns: WireColumn[], options: ValueForms | undefined): Row {
    return this.#values(totalsStep(columns), options, (reader) => reader.toRows<Row>())[0];
  }

  /** Totals over all rows, as a plain object. */
  agg<S extends Spec>(spec: S, params?: Params, options?: ValueForms & SyncOptions): Totals<S>;
  agg(...aggregates: (Expression | readonly Expression[])[]): Row;
  agg(...given: unknown[]): Row {
    return this.#totals(...aggregatesOf<ValueForms>(given));
  }

  #total<T>(name: string, value: Expression | undefined, params?: Params, options?: ValueForms): T {
    return this.#totals(total(name, value, params), options)[name] as T;
  }

  /** Null for no values. Integers follow the `int64` rule, so a sum past 2^53 is a bigint. */
  sum<T = number>(value: Key<R>, params?: Params, options?: ValueForms & SyncOptions): T | null {
    return this.#total('sum', value, params, options);
  }

  mean<T = number>(value: Key<R>, params?: Params, options?: ValueForms & SyncOptions): T | null {
    return this.#total('mean', value, params, options);
  }

  min<T = number>(value: Key<R>, params?: Params, options?: ValueForms & SyncOptions): T | null {
    return this.#total('min', value, params, options);
  }

  max<T = number>(value: Key<R>, params?: Params, options?: ValueForms & SyncOptions): T | null {
    return this.#total('max', value, params, options);
  }

  /** All rows, the rows where a condition holds, or the values that are not null. */
  count(value?: Key<R>, params?: Params, options?: ValueForms & SyncOptions): number {
    return Number(this.#total('count', value, params, options));
  }

  #encode(format: Format, given: unknown): ArrayBuffer {
    const [call, options] = splitOptions(given, false);
    return this.#engine.runSync({ action: writeAction(format, options), query: this.#node }, call).bytes!;
  }

  /** Arrow IPC bytes, in the stream framing unless `file` is set. */
  toArrow(options?: ArrowWriteOptions & SyncOptions): Uint8Array {
    return new Uint8Array(this.#encode('arrow', options));
  }

  toCsv(options?: CsvWriteOptions & SyncOptions): string {
    return textOf(this.#encode('csv', options));
  }

  /** Does nothing, since a Query owns no memory. It lets the same code take a Table or a Query. */
  dispose(): void {}

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** @internal */
  get [Symbol.toStringTag](): string {
    return 'Query';
  }

  /** @internal */
  toJSON(): unknown[] {
    throw new TypeError('a Query has no rows until it runs; call toRows() or collect() first');
  }

  /** @internal */
  [INSPECT](): string {
    return 'Query (lazy: call collect(), toRows() or explain())';
  }
}
