import { asOptions, asString, misuse } from '../arguments.js';
import { AsyncTable } from '../async-table.js';
import { ASYNC_OPTIONS } from '../engine.js';
import { PilasterError } from '../errors.js';
import type { Expression } from '../expr.js';
import { INSPECT, type Reply } from '../platform.js';
import { type GroupOptions, type Key, type Name, Query, type TopOptions, type Totals } from '../query.js';
import { Table } from '../table.js';
import type { AsyncOptions, Extended, Notice, Params, Row, Schema, ValueForms } from '../types.js';
import { asMetric, asVector, type Metric, nearest, SEARCH_OPTIONS } from '../vectors/search.js';
import type { SearchOptions, Vector } from '../vectors/search.js';
import { aggregatesOf, type JoinOptions, joinStep, type Spec } from '../verbs.js';
import { QueryNode, type Request, type Step } from '../wire.js';
import type { Shards } from './shards.js';

/** The groups of a split table, waiting for aggregates. The result is a Table of `engine.local`. */
export interface SplitGroupBy<Keys extends object = Row> {
  aggAsync<S extends Spec>(
    spec: S,
    params?: Params,
    options?: GroupOptions & AsyncOptions,
  ): Promise<Table<Extended<Keys, Totals<S>>>>;
  aggAsync(
    aggregates: Expression | readonly Expression[],
    params?: Params,
    options?: GroupOptions & AsyncOptions,
  ): Promise<Table>;
  aggAsync(...aggregates: Expression[]): Promise<Table>;
}

/** Rows that are spread over the workers of a SplitEngine, or a lazy view of them. Results equal a Table's. */
export class SplitTable<R extends object = Row> extends AsyncTable<R> {
  /** @internal */
  protected readonly shards: Shards;
  /** @internal */
  protected readonly node: QueryNode;

  /** @internal */
  constructor(shards: Shards, node = shards.node) {
    super();
    this.shards = shards;
    this.node = node;
  }

  /** @internal */
  protected view<Next extends object = R>(node: QueryNode): SplitTable<Next> {
    return new SplitTable(this.shards, node);
  }

  /** The same steps over no rows. Its verbs check the arguments and write the next step. */
  get #query(): Query<R> {
    return new Query(this.shards.pool.local, this.node);
  }

  #nodeOf(query: Query<object>): QueryNode {
    return Query.nodeOf(query, this.shards.pool.local, 'a query');
  }

  /** The rows that the workers hold, whatever a view does with them. */
  get length(): number {
    return this.shards.length;
  }

  get columnNames(): string[] {
    return this.#query.columnNames;
  }

  get schema(): Schema {
    return this.#query.schema;
  }

  /** What the reader behind this table decided about its input. */
  get notices(): readonly Notice[] {
    return this.shards.notices;
  }

  /** The rows where the condition is true. */
  filter(condition: Expression, params?: Params): SplitTable<R> {
    return this.view(this.#nodeOf(this.#query.filter(condition, params)));
  }

  /** These columns or expressions, in this order. */
  select<K extends Name<R>>(...columns: (K | readonly K[])[]): SplitTable<Pick<R, K>>;
  select<S extends Spec>(spec: S): SplitTable<Totals<S>>;
  select(...columns: (Expression | Spec | readonly Expression[])[]): SplitTable;
  select(...columns: (Expression | Spec | readonly Expression[])[]): SplitTable<object> {
    return this.view<object>(this.#nodeOf(this.#query.select(...columns)));
  }

  head(rows?: number): SplitTable<R> {
    return this.view(this.#nodeOf(this.#query.head(rows)));
  }

  /** Joins with a Table of any Context, which each query sends to every worker. */
  join<Other extends object>(other: Table<Other>, options: JoinOptions): SplitTable {
    if ((other as unknown) instanceof SplitTable) {
      const remedy = 'make the smaller one a Table, as with engine.local.fromArrow(await other.toArrowAsync())';
      throw new TypeError(`two split tables cannot be joined, since their rows are on different workers; ${remedy}`);
    }
    if (!(other instanceof Table)) throw misuse('the other table', 'a Table', other);
    const step = joinStep(options);
    if (options.how === 'right' || options.how === 'full') {
      const remedy = "use 'inner', 'left', 'semi' or 'anti'";
      throw new PilasterError('UNSUPPORTED', `a split table has no ${options.how} join; ${remedy}`);
    }
    const right = Query.nodeOf(other, Query.engineOf(other as Query<object>), 'the other table');
    return this.view<Row>(new QueryNode(this.node, step, [right]));
  }

  groupBy<K extends Name<R>>(...keys: (K | readonly K[] | GroupOptions)[]): SplitGroupBy<Pick<R, K>>;
  groupBy(...keys: (Expression | Spec | readonly Expression[] | GroupOptions)[]): SplitGroupBy;
  groupBy(...keys: (Expression | Spec | readonly Expression[] | GroupOptions)[]): SplitGroupBy<object> {
    const groups = this.#query.groupBy(...keys);
    const aggAsync = async (...given: unknown[]) => {
      const [, options] = aggregatesOf<GroupOptions & AsyncOptions>(given);
      const { ordered, ...call } = asOptions(options, ['ordered', ...ASYNC_OPTIONS]);
      const aggregates = options === undefined ? given : given.with(-1, { ordered });
      return await this.#collect(groups.agg(...(aggregates as Expression[])), call);
    };
    return { aggAsync } as SplitGroupBy<object>;
  }

  /** The rows as a new split table. Each worker keeps its own. */
  async collectAsync(options?: AsyncOptions): Promise<SplitTable<R>> {
    return new SplitTable(await this.shards.keep(this.node, asOptions(options, ASYNC_OPTIONS)));
  }

  /** A new split table with one more column, or with the one of that name replaced. */
  async deriveAsync<N extends string, Value = unknown>(
    name: N,
    value: Expression,
    params?: Params,
    options?: AsyncOptions,
  ): Promise<SplitTable<Extended<R, Record<N, Value>>>> {
    const node = this.#nodeOf(this.#query.derive(name, value, params));
    return new SplitTable(await this.shards.keep(node, asOptions(options, ASYNC_OPTIONS)));
  }

  /** The first `k` rows in the order of `by`, as a Table of `engine.local`. Ties keep table order. */
  async topAsync(k: number, by: Key<R> | readonly Key<R>[], options?: TopOptions & AsyncOptions): Promise<Table<R>> {
    const known = ['descending', 'nullsFirst', 'columns', ...ASYNC_OPTIONS];
    const { signal, onProgress, ...top } = asOptions(options, known);
    return await this.#collect(this.#query.top(k, by, top), { signal, onProgress });
  }

  /** The `k` rows whose vectors are nearest, best first, with `score` in place of the column. Ties keep table order. */
  async vectorSearchAsync(
    column: Name<R>,
    query: Vector,
    options?: SearchOptions & { metric?: Metric },
  ): Promise<Row[]> {
    const { metric: name, signal, onProgress, ...search } = asOptions(options, ['metric', ...SEARCH_OPTIONS]);
    const metric = asMetric(name);
    const vector = asVector(query, query?.length, metric, 'the query');
    const rows = new Query(this.shards.pool.local, this.node);
    const best = nearest(rows, asString(column, 'column'), vector, metric, search);
    return await this.view<Row>(this.#nodeOf(best)).toRowsAsync({ signal, onProgress });
  }

  async #collect<Result extends object>(query: Query<Result>, options: AsyncOptions): Promise<Table<Result>> {
    return this.shards.pool.local.tableOf(await this.shards.gather(this.#nodeOf(query), 'collect', options));
  }

  /** @internal */
  protected get forms(): ValueForms {
    return this.shards.pool.local.forms;
  }

  /** @internal */
  protected perform(last: Step | undefined, action: Request['action'], options: AsyncOptions): Promise<Reply> {
    return this.shards.gather(this.node.followedBy(last), action, options);
  }

  /** Frees the rows on every worker. A view owns none, so for it this does nothing. */
  async dispose(): Promise<void> {
    if (this.node === this.shards.node) await this.shards.dispose();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }

  /** @internal */
  [INSPECT](): string {
    return `${this.constructor.name} (${this.length} rows on ${this.shards.pool.size} workers)`;
  }
}
