// What Table, Query and SplitTable share: the calls that never block.

import { asChoice, asCount, asOptions, isRecord } from './arguments.js';
import { ASYNC_OPTIONS } from './engine.js';
import type { Expression } from './expr.js';
import { type ArrowWriteOptions, type CsvWriteOptions, splitOptions, writeAction } from './files.js';
import { decodeText, type Reply } from './platform.js';
import type { Key, Name, TopOptions, Totals } from './query.js';
import type { Table } from './table.js';
import type { AsyncOptions, ColumnValues, Params, Row, ValueForms } from './types.js';
import { finishAsync, type Work } from './values/pace.js';
import { Reader } from './values/reader.js';
import { aggregatesOf, type Spec, total } from './verbs.js';
import type { Format, Request, Step, WireColumn } from './wire.js';

/** @internal */
export const FORM_OPTIONS = ['int64', 'decimal'];
const VALUE_OPTIONS = [...FORM_OPTIONS, ...ASYNC_OPTIONS];

/** @internal */
export function formsOf(options: ValueForms, defaults: ValueForms): ValueForms {
  return {
    int64: asChoice(options.int64, 'int64', ['bigint', 'string']) ?? defaults.int64,
    decimal: asChoice(options.decimal, 'decimal', ['number', 'string']) ?? defaults.decimal,
  };
}

/** @internal */
export function limitStep(limit: unknown): Step | undefined {
  return limit === undefined || limit === Infinity ? undefined : { slice: { start: 0, end: asCount(limit, 'limit') } };
}

/** @internal */
export function totalsStep(columns: WireColumn[]): Step {
  return { aggregate: { keys: [], columns, ordered: false } };
}

/** @internal */
export function textOf(bytes: ArrayBuffer): string {
  return decodeText(bytes, 0, bytes.byteLength, false);
}

/** The calls that never block. Code written against these runs wherever the rows are kept. */
export abstract class AsyncTable<R extends object = Row> {
  abstract readonly columnNames: string[];
  abstract filter(condition: Expression, params?: Params): AsyncTable<R>;
  abstract groupBy(keys: Expression | readonly Expression[]): {
    aggAsync(spec: Spec, params?: Params, options?: AsyncOptions): Promise<Table>;
  };
  abstract collectAsync(options?: AsyncOptions): Promise<AsyncTable<R>>;
  abstract deriveAsync(name: string, value: Expression, params?: Params, options?: AsyncOptions): Promise<AsyncTable>;
  abstract topAsync(k: number, by: Key<R> | readonly Key<R>[], options?: TopOptions & AsyncOptions): Promise<Table<R>>;
  abstract dispose(): void | Promise<void>;

  /** @internal */
  protected abstract get forms(): ValueForms;

  /**
   * Has the engine act on these rows, after one more step if there is one.
   * @internal
   */
  protected abstract perform(last: Step | undefined, action: Request['action'], options: AsyncOptions): Promise<Reply>;

  async #values<T>(
    last: Step | undefined,
    given: (ValueForms & AsyncOptions) | undefined,
    convert: (reader: Reader) => Work<T>,
  ): Promise<T> {
    const options = asOptions(given, VALUE_OPTIONS);
    const reply = await this.perform(last, { values: formsOf(options, this.forms) }, options);
    return await finishAsync(convert(new Reader(reply)), options.signal);
  }

  /** The first `limit` rows, or all, as plain objects. */
  toRowsAsync(limit?: number, options?: ValueForms & AsyncOptions): Promise<R[]>;
  toRowsAsync(options: ValueForms & AsyncOptions): Promise<R[]>;
  async toRowsAsync(limit?: number | ValueForms, options?: ValueForms): Promise<R[]> {
    if (isRecord(limit)) return await this.toRowsAsync(undefined, limit);
    return await this.#values(limitStep(limit), options, (reader) => reader.toRows<R>());
  }

  toColumnsAsync(options?: ValueForms & AsyncOptions): Promise<Record<Name<R>, ColumnValues>> {
    return this.#values(undefined, options, (reader) => reader.toColumns());
  }

  async #totals(columns: WireColumn[], options: ValueForms | undefined): Promise<Row> {
    return (await this.#values(totalsStep(columns), options, (reader) => reader.toRows<Row>()))[0];
  }

  /** Totals over all rows, as a plain object. */
  aggAsync<S extends Spec>(spec: S, params?: Params, options?: ValueForms & AsyncOptions): Promise<Totals<S>>;
  aggAsync(
    aggregates: Expression | readonly Expression[],
    params?: Params,
    options?: ValueForms & AsyncOptions,
  ): Promise<Row>;
  aggAsync(...aggregates: Expression[]): Promise<Row>;
  async aggAsync(...given: unknown[]): Promise<Row> {
    return await this.#totals(...aggregatesOf<ValueForms>(given));
  }

  async #total<T>(name: string, value: Expression | undefined, params?: Params, options?: ValueForms): Promise<T> {
    return (await this.#totals(total(name, value, params), options))[name] as T;
  }

  sumAsync<T = number>(value: Key<R>, params?: Params, options?: ValueForms & AsyncOptions): Promise<T | null> {
    return this.#total('sum', value, params, options);
  }

  meanAsync<T = number>(value: Key<R>, params?: Params, options?: ValueForms & AsyncOptions): Promise<T | null> {
    return this.#total('mean', value, params, options);
  }

  minAsync<T = number>(value: Key<R>, params?: Params, options?: ValueForms & AsyncOptions): Promise<T | null> {
    return this.#total('min', value, params, options);
  }

  maxAsync<T = number>(value: Key<R>, params?: Params, options?: ValueForms & AsyncOptions): Promise<T | null> {
    return this.#total('max', value, params, options);
  }

  async countAsync(value?: Key<R>, params?: Params, options?: ValueForms & AsyncOptions): Promise<number> {
    return Number(await this.#total('count', value, params, options));
  }

  async #encode(format: Format, given: unknown): Promise<ArrayBuffer> {
    const [call, options] = splitOptions(given, true);
    return (await this.perform(undefined, writeAction(format, options), call)).bytes!;
  }

  /** Arrow IPC bytes, in the stream framing unless `file` is set. */
  async toArrowAsync(options?: ArrowWriteOptions & AsyncOptions): Promise<Uint8Array> {
    return new Uint8Array(await this.#encode('arrow', options));
  }

  async toCsvAsync(options?: CsvWriteOptions & AsyncOptions): Promise<string> {
    return textOf(await this.#encode('csv', options));
  }
}
