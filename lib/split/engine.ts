import { asCount, asOptions, isRecord, misuse } from '../arguments.js';
import { bytesOf, type Contents, type ContentStream, gather } from '../contents.js';
import { Context, type ContextOptions } from '../context.js';
import { checkProgress, checkSignal } from '../engine.js';
import { PilasterError } from '../errors.js';
import { bytesNode, type CsvOptions, filesNode, type Paths, type ReadOptions, splitOptions } from '../files.js';
import { coreCount } from '../platform.js';
import { Query } from '../query.js';
import { type StreamOptions, StreamTable } from '../stream/table.js';
import type { Table } from '../table.js';
import type { AsyncOptions, ColumnInput, Row, RowOf, TableOptions } from '../types.js';
import { Outbox } from '../values/outbox.js';
import { handleOf, type Request, type Stored } from '../wire.js';
import { Pool } from './pool.js';
import { Shards } from './shards.js';
import { spawnSplitWorker, type SplitWorker } from './spawn.js';
import { SplitTable } from './table.js';

export interface SplitEngineOptions {
  /** By default, one for each core. */
  workers?: number;
  /** Starts one worker, which must call `serveSplitWorker`. By default, `spawnSplitWorker`. */
  spawn?: (index: number) => SplitWorker;
  /** For each worker's Context. */
  engineOptions?: ContextOptions;
}

const MAX_WORKERS = 1024;

/** Workers that each hold a part of every table, and answer every query for their own rows. */
export class SplitEngine {
  readonly #local: Context;
  readonly #pool: Pool;

  /** The workers start in the background, and every method waits for them. */
  constructor(options?: SplitEngineOptions) {
    const known = ['workers', 'spawn', 'engineOptions'];
    const { workers = coreCount(), spawn = spawnSplitWorker, engineOptions = {} } = asOptions(options, known);
    if (asCount(workers, 'workers', 1) > MAX_WORKERS) throw misuse('workers', `at most ${MAX_WORKERS}`, workers);
    if (typeof spawn !== 'function') throw misuse('spawn', 'a function', spawn);
    if (!isRecord(engineOptions as unknown)) throw misuse('engineOptions', 'an object', engineOptions);
    // A whole table passes through the local engine on its way to the workers and back.
    const { memoryLimit: each, threads = 1 } = engineOptions;
    const memoryLimit =
      typeof each === 'number' && each >= 1 ? Math.min(each * workers, Number.MAX_SAFE_INTEGER) : each;
    this.#local = new Context({ ...engineOptions, threads, memoryLimit });
    const forWorkers = { ...engineOptions, threads, allowFiles: [] };
    this.#pool = new Pool(workers, spawn, forWorkers, Context.engineOf(this.#local));
  }

  /**
   * Deals out the rows of a Table of `local`, and frees it.
   * @internal
   */
  static adopt(engine: SplitEngine, table: Table): Promise<SplitTable> {
    return engine.#deal(() => Promise.resolve(table));
  }

  /** The number of workers. */
  get size(): number {
    return this.#pool.size;
  }

  get workers(): readonly SplitWorker[] {
    return this.#pool.workers;
  }

  /** Resolves once every worker has started, and rejects if one cannot. */
  get ready(): Promise<void> {
    return this.#pool.ready;
  }

  /** For each worker, the error that stopped it, if any has. */
  get failed(): readonly (Error | undefined)[] {
    return this.#pool.failed;
  }

  /** The one-thread Context that merges the workers' answers and holds the resulting Tables. */
  get local(): Context {
    return this.#local;
  }

  /** Deals a copy of these columns to the workers, in blocks of 4,096 rows. */
  tableAsync<Columns extends Record<keyof Columns, ColumnInput>>(
    columns: Columns,
    options?: TableOptions & AsyncOptions,
  ): Promise<SplitTable<RowOf<Columns>>> {
    return this.#deal(() => this.#local.tableAsync(columns, options), options?.signal);
  }

  /** Reads Arrow IPC bytes, in the file or the stream framing, and deals out their rows. */
  fromArrowAsync<R extends object = Row>(
    bytes: Exclude<Contents, string> | ContentStream,
    options?: ReadOptions & AsyncOptions,
  ): Promise<SplitTable<R>> {
    return this.#deal(() => this.#local.fromArrowAsync<R>(bytes, options), options?.signal);
  }

  /** Has every worker parse its pieces of the CSV contents. */
  async parseCSVAsync<R extends object = Row>(
    contents: Contents | ContentStream,
    given?: CsvOptions & AsyncOptions,
  ): Promise<SplitTable<R>> {
    const [call, options] = this.#readOptions(given);
    const query = bytesNode('csv', options);
    const isStream = typeof contents === 'object' && contents !== null && Symbol.asyncIterator in contents;
    const outbox = new Outbox(this.#pool.local);
    try {
      if (isStream) await gather(contents as ContentStream, 'csv', outbox, call.signal);
      else outbox.end(bytesOf(contents, 'csv'));
      return await this.#read({ query, ...outbox.contents }, call);
    } finally {
      outbox.close();
    }
  }

  /** Fetches CSV, and parses it as `parseCSVAsync` does. */
  async loadCSV<R extends object = Row>(
    url: string | URL,
    options?: CsvOptions & AsyncOptions,
  ): Promise<SplitTable<R>> {
    const [{ signal }] = this.#readOptions(options);
    const address = new URL(url);
    // The rest of an address may hold a secret.
    const shown = `${address.protocol}//${address.host}${address.pathname}`;
    let bytes: ArrayBuffer;
    try {
      const response = await fetch(address, { signal });
      if (!response.ok) {
        await response.body?.cancel();
        throw new Error(`the server answered ${response.status} ${response.statusText}`);
      }
      bytes = await response.arrayBuffer();
    } catch (error) {
      checkSignal(signal);
      const { cause, message } = error as Error;
      const reason = cause instanceof Error ? cause.message : message;
      throw new PilasterError('IO', `cannot fetch ${shown}: ${reason}`, { cause: error });
    }
    return await this.parseCSVAsync(bytes, options);
  }

  /** Has every worker read its pieces of the files. */
  async readCsv<R extends object = Row>(paths: Paths, given?: CsvOptions & AsyncOptions): Promise<SplitTable<R>> {
    const [call, options] = this.#readOptions(given);
    return await this.#read({ query: filesNode('csv', paths, options) }, call);
  }

  /** Has every worker read its row groups of the files. */
  async readParquet<R extends object = Row>(paths: Paths, given?: ReadOptions & AsyncOptions): Promise<SplitTable<R>> {
    const [call, options] = this.#readOptions(given);
    return await this.#read({ query: filesNode('parquet', paths, options) }, call);
  }

  /** Opens a live table, which `push`, `writable` and `connect` feed. */
  streamAsync<R extends object = Row>(options: StreamOptions): Promise<StreamTable<R>> {
    return StreamTable.open(this.#pool, options);
  }

  /** Rejects pending calls, ends the workers and destroys `local`. An idle engine lets the process exit without it. */
  close(): Promise<void> {
    return this.#pool.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #readOptions(given: unknown): [call: AsyncOptions, format: object] {
    const [call, options] = splitOptions(given, true);
    checkProgress(call.onProgress);
    checkSignal(call.signal);
    this.#pool.check();
    return [call, options];
  }

  async #read<R extends object>(request: Omit<Request, 'action'>, call: AsyncOptions): Promise<SplitTable<R>> {
    const shards = await Shards.read(this.#pool, request, call.signal);
    call.onProgress?.(1);
    return new SplitTable(shards);
  }

  async #deal<R extends object>(load: () => Promise<Table<R>>, signal?: AbortSignal): Promise<SplitTable<R>> {
    this.#pool.check();
    const whole = await load();
    const { table } = Query.nodeOf(whole, this.#pool.local, 'a table').part as { table: Stored };
    const shards = await Shards.deal(this.#pool, handleOf(table), signal);
    shards.notices = whole.notices;
    return new SplitTable(shards);
  }
}
