// Queries as plain data, and the requests that carry them to the engine.

import { PilasterError } from './errors.js';
import type { Handle } from './platform.js';
import type { Notice } from './types.js';

export type WireValue =
  | null
  | boolean
  | number
  | string
  | WireValue[]
  | { float: string }
  | { bigint: string }
  | { date: number }
  | { bytes: number[] }
  | { vector: WireValue[] };

export type WireParams = WireValue[] | Record<string, WireValue>;

/** Expressions are sent in postfix order, so that no side recurses over a long chain. */
export type Token =
  | { column: string }
  | { literal: WireValue }
  | { text: [text: string, params: WireParams | null] }
  | { call: [name: string, arguments: number] }
  | { alias: string }
  | { over: { partitionBy: Token[][]; orderBy: WireSortKey[]; frame?: WireFrame } };

export interface WireFrame {
  range: boolean;
  start: Token[] | null;
  end: Token[] | null;
}

export type WireColumn = Token[];

export interface WireSortKey {
  value: Token[];
  descending: boolean;
  nullsFirst: boolean;
}

export type Format = 'csv' | 'json' | 'parquet' | 'arrow';

/** A table that a query reads. Its `handle` is gone once it is disposed of. */
export interface Stored {
  handle: Handle | undefined;
}

/** Who hears a reader's notices, each of them once. */
export interface Listener {
  onNotice: ((notice: Notice) => void) | undefined;
  heard: Set<string>;
}

export type Origin =
  | { table: Stored }
  | { files: { format: Format; paths: string[]; options: object }; listener: Listener }
  | { bytes: { format: Format; options: object }; listener: Listener }
  | { sql: { text: string; params: WireParams | undefined; names: string[] } };

/** A verb with its arguments, as `{ filter: … }`. */
export type Step = Record<string, unknown>;

const MAX_NESTING = 1000;
const MAX_STEPS = 100_000;

/** An origin, or a step applied to `input`. The `others` are the further queries that it reads. */
export class QueryNode {
  readonly nesting: number;
  readonly size: number;

  constructor(
    readonly input: QueryNode | undefined,
    readonly part: Origin | Step,
    readonly others: readonly QueryNode[] = [],
  ) {
    this.nesting = input?.nesting ?? 0;
    this.size = (input?.size ?? 0) + 1;
    for (const other of others) {
      this.nesting = Math.max(this.nesting, other.nesting + 1);
      this.size += other.size;
    }
    if (this.nesting > MAX_NESTING || this.size > MAX_STEPS) {
      const limits = `${MAX_STEPS} steps, nested ${MAX_NESTING} deep`;
      throw new PilasterError('LIMIT', `a query can have ${limits}; collect a part of it first`);
    }
  }

  followedBy(step: Step | undefined): QueryNode {
    return step ? new QueryNode(this, step) : this;
  }
}

/** What the engine is asked to do. A `query` runs first, and `action` says what becomes of its rows. */
export interface Request {
  action: string | Record<string, unknown>;
  query?: QueryNode;
  handle?: Handle;
  buffers?: Uint8Array[];
  /** Shared by a stream and its later requests, whose replies carry its notices. */
  listeners?: Listener[];
  /** Whether a reply that beats an abort must still be heard, as one with a token must. */
  hasEffects?: boolean;
}

/** A request as the addon takes it. The JSON refers to handles and listeners by their positions. */
export class Message {
  readonly json: string;
  readonly handles: number[] = [];
  readonly listeners: Listener[];
  readonly #parts: unknown[] = [];

  constructor({ action, query, handle, listeners = [] }: Request) {
    this.listeners = listeners;
    if (handle) this.handles.push(handle.id);
    if (query) this.#add(query);
    const body = { action, query: this.#parts };
    this.json = JSON.stringify(body);
    // Only a lone surrogate is written with this escape, and UTF-8 has no spelling for one.
    if (this.json.includes('\\ud')) {
      this.json = JSON.stringify(body, (_, value: unknown) =>
        typeof value === 'string' ? value.toWellFormed() : value,
      );
    }
  }

  /** Lists the parts in postfix order: each follows the queries that it reads. */
  #add(last: QueryNode): void {
    const chain: QueryNode[] = [];
    for (let node: QueryNode | undefined = last; node; node = node.input) chain.push(node);
    for (const { part, others } of chain.toReversed()) {
      for (const other of others) this.#add(other);
      this.#parts.push(this.#byPosition(part));
    }
  }

  #byPosition(part: Origin | Step): unknown {
    if ('table' in part) return { table: this.handles.push(handleOf(part.table as Stored).id) - 1 };
    if (!('listener' in part)) return part;
    const { files, bytes, listener } = part as { files?: object; bytes?: object; listener: Listener };
    return { read: { ...(files ?? bytes), listener: this.listeners.push(listener) - 1 } };
  }
}

export function handleOf({ handle }: Stored): Handle {
  if (!handle) throw new PilasterError('DISPOSED', 'this table has been disposed of');
  return handle;
}
