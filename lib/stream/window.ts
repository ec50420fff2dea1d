import { asCount, asFlag, asList, asOptions, isRecord, misuse } from '../arguments.js';
import { ASYNC_OPTIONS, releaseWhenCollected } from '../engine.js';
import { PilasterError } from '../errors.js';
import { col, type Expr, type Expression } from '../expr.js';
import { addon, type Handle } from '../platform.js';
import { Query } from '../query.js';
import { discard } from '../split/pool.js';
import { buffersOf, splitAction } from '../split/protocol.js';
import type { Table } from '../table.js';
import type { AsyncOptions, Params } from '../types.js';
import type { Spec } from '../verbs.js';
import { Message, type QueryNode } from '../wire.js';
import { Clock } from './clock.js';
import { timeColumnOf } from './definition.js';
import type { Ledger } from './ledger.js';
import { step, tokenOf, type Watch, type Watched } from './protocol.js';

export interface StreamWindowOptions {
  /** The keys of the groups. Without any, the totals are one row. */
  by?: Expression | readonly Expression[];
  /** The milliseconds in one slice. Slices start at its multiples. */
  every: number;
  /** The milliseconds in the window, rounded up to whole slices. The last slice holds the newest time. */
  last: number;
  /** By default, the stream's. */
  timeColumn?: string;
  agg: Spec;
  /** For `agg`. */
  params?: Params;
}

/** Totals over the newest stretch of event time, which are kept up to date for each slice of it. */
export class StreamWindow {
  readonly #ledger: Ledger;
  readonly #every: number;
  readonly #slices: number;
  readonly #clock: Clock;
  readonly #series: QueryNode;
  readonly #totals: QueryNode;
  readonly #watch: Watch;
  /** The aggregates' states by slice and group, on the local engine, so that a read waits for no worker. */
  #states: Handle | undefined;
  /** The starts of the first and last slice, as of the states. */
  #shown: [from: number, to: number] = [0, -1];
  #failure: unknown;

  /** @internal */
  constructor(ledger: Ledger, node: QueryNode, streamTime: string | undefined, given: StreamWindowOptions) {
    const {
      by = [],
      agg,
      params,
      ...options
    } = asOptions(given, ['by', 'every', 'last', 'timeColumn', 'agg', 'params']);
    if (!isRecord(agg)) throw misuse('agg', "an object such as { total: 'sum(price)' }", agg);
    const { pool, id: stream } = ledger.shards;
    const [every, span] = [asCount(options.every, 'every', 1), asCount(options.last, 'last', 1)];
    const rows = new Query(pool.local, node);
    const { schema } = rows;
    const column = timeColumnOf(Object.entries(schema), options.timeColumn ?? streamTime, 'a window');
    const isDate = /^(date|timestamp)/.test(schema[column] ?? '');
    const millis = isDate ? col(column).cast('timestamp').epochUs().cast('f64').div(1000) : col(column).cast('f64');
    const slice: Expr = millis.div(every).floor().mul(every).alias(column);
    const series = rows.groupBy([slice, ...asList(by)]).agg(agg, params);
    const totals = rows.groupBy(asList(by)).agg(agg, params);
    const dated = isDate ? series.derive(column, col(column).cast('i64').epochMs()) : series;
    [this.#series, this.#totals] = [dated, totals].map((query) => Query.nodeOf(query, pool.local, 'a query'));
    const action = splitAction('partial', [], { parcel: addon().processKey() });
    this.#watch = {
      stream,
      timing: { column, span },
      whole: true,
      json: new Message({ action, query: this.#series }).json,
    };
    this.#ledger = ledger;
    this.#every = every;
    this.#slices = Math.ceil(span / every);
    this.#clock = new Clock(span);
  }

  /**
   * Starts from the rows that the stream keeps.
   * @internal
   */
  async open(): Promise<this> {
    const { local } = this.#ledger.shards.pool;
    this.#states = releaseWhenCollected((await step(local, 'openWindow', { query: this.#series })).handle!);
    this.#ledger.windows.add(this);
    await this.#ledger.publish();
    if (this.#failure) throw this.#failure;
    return this;
  }

  /**
   * Takes in the rows of a publication. A failure ends this window alone.
   * @internal
   */
  async update(): Promise<void> {
    const { pool } = this.#ledger.shards;
    let answers: Watched[] = [];
    try {
      answers = await pool.all<Watched>('watch', () => this.#watch);
      this.#watch.whole = false;
      const runs = answers.flatMap((answer) => answer.runs).toSorted(([a], [b]) => a - b);
      for (const [, times] of runs) this.#clock.add(times);
      const { now } = this.#clock;
      if (now === undefined || !this.#states) return;
      const to = Math.floor(now / this.#every) * this.#every;
      const from = to - (this.#slices - 1) * this.#every;
      const inputs = { handle: this.#states, query: this.#series, buffers: buffersOf(answers) };
      const { handle } = await step(pool.local, { fold: { parcels: answers.map(tokenOf), from } }, inputs);
      addon().release((this.#states ?? handle!).id);
      this.#states &&= releaseWhenCollected(handle!);
      this.#shown = [from, to];
    } catch (error) {
      this.#failure = error;
      void this.dispose();
    } finally {
      discard(answers);
    }
  }

  /**
   * One row for each group, sorted by key, as a Table of `engine.local`. With `series`, one for each slice and group,
   * with the slice's start first, under the name of the time column.
   */
  async readAsync(options?: { series?: boolean } & AsyncOptions): Promise<Table> {
    const { series: wanted, ...call } = asOptions(options, ['series', ...ASYNC_OPTIONS]);
    const [series, [from, to], { shards }] = [asFlag(wanted, 'series'), this.#shown, this.#ledger];
    shards.check();
    if (!this.#states) throw this.#failure ?? new PilasterError('DISPOSED', 'this window has been disposed of');
    const request = { handle: this.#states, query: series ? this.#series : this.#totals };
    const { local } = shards.pool;
    return local.tableOf(await local.run({ ...request, action: { live: { read: { from, to, series } } } }, call));
  }

  /** Stops keeping the totals, and frees them. */
  async dispose(): Promise<void> {
    this.#ledger.windows.delete(this);
    if (this.#states) addon().release(this.#states.id);
    this.#states = undefined;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }
}
