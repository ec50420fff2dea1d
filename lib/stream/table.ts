import { misuse } from '../arguments.js';
import type { Contents } from '../contents.js';
import type { Expression } from '../expr.js';
import type { Pool } from '../split/pool.js';
import { Shards } from '../split/shards.js';
import type { SplitWorker } from '../split/spawn.js';
import { SplitTable } from '../split/table.js';
import type { AsyncOptions, DType, Params, Row } from '../types.js';
import type { QueryNode } from '../wire.js';
import { addressOf, definitionOf } from './definition.js';
import { Intake } from './intake.js';
import { Ledger } from './ledger.js';
import { type Arrival, step } from './protocol.js';
import { StreamWindow, type StreamWindowOptions } from './window.js';

export interface StreamOptions {
  /** Names and types. `'number'` is f64, `'category'` is string and `'date'` is timestamp. */
  columns: Readonly<Record<string, DType | 'number' | 'category'>>;
  /** By default, `'csv'`. */
  format?: 'csv' | 'ndjson' | 'arrow' | 'vectro';
  /** Whether each CSV feed starts with a line of names, by which the columns are then found. */
  header?: boolean;
  /** Keeps only this many of the latest rows. */
  keepRows?: number;
  /** Keeps only the rows that are at most this much older than the newest event time. */
  keepMs?: number;
  /** It holds dates, or milliseconds since 1970. By default, the only column of dates. */
  timeColumn?: string;
}

/** A TCP server, or a WebSocket one. */
export type StreamAddress = { host: string; port: number } | { url: string | URL };

export interface StreamConnection {
  /** Resolves once the connection is over, for whatever reason, and queries see its rows. */
  readonly closed: Promise<void>;
  /** Hangs up, and gives `closed`. */
  close(): Promise<void>;
}

export interface StreamError {
  code: 'BAD_LINE' | 'BAD_HEADER' | 'BAD_FRAME' | 'CONNECTION';
  message: string;
  /** `'push'`, or the connection's address. */
  source: string;
}

export interface StreamStats {
  /** The rows kept now. */
  rows: number;
  /** The good rows that have ever come. */
  rowsIn: number;
  badLines: number;
  bytesIn: number;
  perWorker: { rows: number; rowsIn: number }[];
  /** Up to 100 of the latest. */
  errors: StreamError[];
}

/**
 * What a stream and its views share.
 * @internal
 */
interface Live {
  ledger: Ledger;
  intake: Intake;
  timeColumn: string | undefined;
}

/** Pieces that a connection may have decoded and not yet published. */
const CONNECTION_DEPTH = 3;
let lastConnection = 0;

/** A split table that rows keep arriving in. Each query sees the rows that are kept at one moment. */
export class StreamTable<R extends object = Row> extends SplitTable<R> {
  readonly #live: Live;

  /** @internal */
  constructor(live: Live, node?: QueryNode) {
    super(live.ledger.shards, node);
    this.#live = live;
  }

  /** @internal */
  static async open<R extends object>(pool: Pool, options: StreamOptions): Promise<StreamTable<R>> {
    const definition = definitionOf(options);
    const { keepRows, keepMs, timeColumn } = options;
    pool.check();
    await pool.ready;
    const shards = new Shards(pool, await step(pool.local, { template: definition }));
    await pool.all('openStream', () => ({ stream: shards.id, definition }));
    const ledger = new Ledger(shards, keepRows, keepMs);
    return new StreamTable({ ledger, intake: new Intake(ledger, definition), timeColumn });
  }

  /** @internal */
  protected override view<Next extends object = R>(node: QueryNode): SplitTable<Next> {
    return new StreamTable(this.#live, node);
  }

  /** A live view of the rows where the condition is true. */
  override filter(condition: Expression, params?: Params): StreamTable<R> {
    return super.filter(condition, params) as StreamTable<R>;
  }

  /** Adds text or bytes, cut anywhere. The promise waits while the workers are behind; keep the bytes until then. */
  push(chunk: Contents): Promise<void> {
    return this.#live.intake.push(chunk);
  }

  /** A Node stream to write or pipe a feed into. Each pipeline gets a feed of its own, so several can run at once. */
  get writable(): import('node:stream').Writable {
    return this.#live.intake.writable;
  }

  /** Has a worker, given by its number or its handle, read a feed by itself. Failures show in `statsAsync()`. */
  connect(worker: number | SplitWorker, to: StreamAddress): StreamConnection {
    const { pool, id: stream } = this.shards;
    const index = typeof worker === 'number' ? worker : pool.workers.indexOf(worker);
    if (!pool.workers[index]) throw misuse('worker', `one of engine.workers, or a number below ${pool.size}`, worker);
    const [address, name] = addressOf(to);
    this.shards.check();
    const order = { stream, id: ++lastConnection };
    const opened = pool.call(index, 'connect', { ...order, address });
    const closed = opened.then(() => this.#follow(index, order, name)).catch((error: Error) => this.#lose(name, error));
    return {
      closed,
      close() {
        pool.call(index, 'hangUp', order).catch(() => {});
        return closed;
      },
    };
  }

  async #follow(worker: number, order: object, name: string): Promise<void> {
    const underway: Promise<void>[] = [];
    try {
      for (let isOver = false; !isOver;) {
        let arrival: Arrival;
        [arrival, isOver] = await this.shards.pool.call<[Arrival, boolean]>(worker, 'receive', order);
        if (underway.push(this.#live.ledger.admit(worker, arrival, name)) > CONNECTION_DEPTH) await underway.shift();
      }
      await Promise.all(underway);
    } finally {
      this.shards.pool.call(worker, 'hangUp', order).catch(() => {});
    }
  }

  #lose(name: string, { message }: Error): void {
    this.#live.ledger.report({ code: 'CONNECTION', message }, name);
  }

  /** Resolves once queries and windows see every whole record that has been pushed. */
  async flushAsync(): Promise<StreamStats> {
    this.shards.check();
    await this.#live.intake.flush();
    return this.#live.ledger.stats;
  }

  /** The counts so far, without waiting for what is on its way. */
  async statsAsync(): Promise<StreamStats> {
    this.shards.check();
    return this.#live.ledger.stats;
  }

  /** The rows kept now, as a split table that no longer changes. */
  snapshotAsync(options?: AsyncOptions): Promise<SplitTable<R>> {
    return this.collectAsync(options);
  }

  /** Keeps totals of this view's rows for each slice of event time, from the rows kept now on. */
  async windowAsync(options: StreamWindowOptions): Promise<StreamWindow> {
    const { ledger, timeColumn } = this.#live;
    this.shards.check();
    return await new StreamWindow(ledger, this.node, timeColumn, options).open();
  }

  /** Closes the connections, and frees the rows and the windows. A view owns none, so for it this does nothing. */
  override async dispose(): Promise<void> {
    if (this.node !== this.shards.node) return;
    const { intake, ledger } = this.#live;
    intake.dispose();
    await Promise.all([super.dispose(), ...Array.from(ledger.windows, (window) => window.dispose())]);
  }
}
