import type { Expression } from './expr.js';
import type { ArrowWriteOptions } from './files.js';
import type { Key, Name, TopOptions, Totals } from './query.js';
import type { Table } from './table.js';
import type { AsyncOptions, ColumnValues, Params, Row } from './types.js';
import type { Spec } from './verbs.js';

/** The calls that never block. Code written against these runs wherever the rows are kept. */
export interface AsyncTable<R extends object = Row> {
  readonly columnNames: string[];
  filter(condition: Expression, params?: Params): AsyncTable<R>;
  groupBy(keys: Expression | readonly Expression[]): {
    aggAsync(spec: Spec, params?: Params, options?: AsyncOptions): Promise<Table>;
  };
  collectAsync(options?: AsyncOptions): Promise<AsyncTable<R>>;
  deriveAsync(name: string, value: Expression, params?: Params, options?: AsyncOptions): Promise<AsyncTable>;
  topAsync(k: number, by: Key<R> | readonly Key<R>[], options?: TopOptions & AsyncOptions): Promise<Table<R>>;
  aggAsync<S extends Spec>(spec: S, params?: Params, options?: AsyncOptions): Promise<Totals<S>>;
  sumAsync(value: Key<R>, params?: Params, options?: AsyncOptions): Promise<number | null>;
  meanAsync(value: Key<R>, params?: Params, options?: AsyncOptions): Promise<number | null>;
  minAsync(value: Key<R>, params?: Params, options?: AsyncOptions): Promise<unknown>;
  maxAsync(value: Key<R>, params?: Params, options?: AsyncOptions): Promise<unknown>;
  countAsync(value?: Key<R>, params?: Params, options?: AsyncOptions): Promise<number>;
  toRowsAsync(limit?: number, options?: AsyncOptions): Promise<R[]>;
  toColumnsAsync(options?: AsyncOptions): Promise<Record<Name<R>, ColumnValues>>;
  toArrowAsync(options?: ArrowWriteOptions & AsyncOptions): Promise<Uint8Array>;
  dispose(): void | Promise<void>;
}
