import { asOptions } from './arguments.js';
import { ASYNC_OPTIONS } from './engine.js';
import type { Expression } from './expr.js';
import type { GroupOptions, Query, Totals } from './query.js';
import type { Table } from './table.js';
import type { AsyncOptions, Extended, Params, Row } from './types.js';
import { aggregatesOf, type Spec } from './verbs.js';
import type { WireColumn } from './wire.js';

type Aggregate = (columns: WireColumn[], options: GroupOptions) => Query<object>;

/** Rows with their group keys, waiting for aggregates. */
export class GroupBy<Keys extends object = Row> {
  readonly #aggregate: Aggregate;

  /** @internal */
  constructor(aggregate: Aggregate) {
    this.#aggregate = aggregate;
  }

  /** One row for each group, sorted by key: the keys, then the aggregates. */
  agg<S extends Spec>(spec: S, params?: Params, options?: GroupOptions): Query<Extended<Keys, Totals<S>>>;
  agg(aggregates: Expression | readonly Expression[], params?: Params, options?: GroupOptions): Query;
  agg(...aggregates: Expression[]): Query;
  agg(...given: unknown[]): Query<object> {
    const [columns, options] = aggregatesOf<GroupOptions>(given);
    return this.#aggregate(columns, asOptions(options, ['ordered']));
  }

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
  async aggAsync(...given: unknown[]): Promise<Table<object>> {
    const [columns, options] = aggregatesOf<GroupOptions & AsyncOptions>(given);
    const { ordered, ...call } = asOptions(options, ['ordered', ...ASYNC_OPTIONS]);
    return await this.#aggregate(columns, { ordered }).collect(call);
  }
}
