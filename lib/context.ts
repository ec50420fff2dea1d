import { asCount, asFlag, asList, asOptions, asString, isRecord, misuse } from './arguments.js';
import { formsOf } from './async-table.js';
import { bytesOf, type Contents, type ContentStream, gather } from './contents.js';
import { ASYNC_OPTIONS, checkSignal, Engine, SYNC_OPTIONS } from './engine.js';
import type { ArrowWriteOptions, CsvOptions, CsvWriteOptions, JsonOptions, JsonWriteOptions } from './files.js';
import type { ParquetWriteOptions, Path, Paths, ReadOptions } from './files.js';
import { asPath, bytesNode, filesNode, splitOptions, writeAction } from './files.js';
import { wireSqlParams } from './literal.js';
import type { Reply } from './platform.js';
import { Query } from './query.js';
import { keepSpecimens } from './specimens.js';
import { Table } from './table.js';
import type {
  AsyncOptions,
  ColumnInput,
  Row,
  RowOf,
  SqlParams,
  SyncOptions,
  TableOptions,
  ValueForms,
} from './types.js';
import { importColumns, importRows, TABLE_OPTIONS } from './values/import.js';
import { Outbox } from './values/outbox.js';
import { finish, finishAsync, type Work } from './values/pace.js';
import { type Format, QueryNode, type Request } from './wire.js';

export interface ContextOptions extends ValueForms {
  /** The most cores that one query uses. By default, all. */
  threads?: number;
  /** In bytes. All Contexts together also stay within 75% of the machine's or the container's memory. */
  memoryLimit?: number;
  /** The folders that SQL text may read and write. By default, none. */
  allowFiles?: Path | readonly Path[];
  /** For testing the engine: run plans as written, or in blocks of another size. */
  debug?: { optimize?: boolean; blockRows?: number };
}

type Encode = (input: unknown, outbox: Outbox, options: TableOptions) => Work<Request>;

/** An engine with its own thread, memory budget and SQL catalog. */
export class Context {
  readonly #engine: Engine;

  constructor(options?: ContextOptions) {
    const known = ['threads', 'memoryLimit', 'allowFiles', 'int64', 'decimal', 'debug'];
    const { threads, memoryLimit = Infinity, allowFiles = [], debug, ...forms } = asOptions(options, known);
    const { optimize, blockRows } = asOptions(debug, ['optimize', 'blockRows']);
    const settings = {
      threads: threads === undefined ? undefined : asCount(threads, 'threads', 1),
      memoryLimit: memoryLimit === Infinity ? undefined : asCount(wholeBytes(memoryLimit), 'memoryLimit', 1),
      allowFiles: asList(allowFiles).map(asPath),
      optimize: asFlag(optimize, 'optimize', true),
      blockRows: blockRows === undefined ? undefined : asCount(blockRows, 'blockRows', 1),
    };
    const engine: Engine = new Engine(settings, formsOf(forms, {}), (reply) => new Table(engine, reply));
    this.#engine = engine;
    keepSpecimens();
  }

  /** @internal */
  static engineOf(context: Context): Engine {
    return context.#engine;
  }

  /** The bytes that tables and running queries hold. */
  get memoryUsage(): number {
    return this.#engine.memoryUsage;
  }

  /** A Table with a copy of these columns. */
  table<Columns extends Record<keyof Columns, ColumnInput>>(
    columns: Columns,
    options?: TableOptions,
  ): Table<RowOf<Columns>> {
    return this.#importSync(importColumns, columns, options);
  }

  tableAsync<Columns extends Record<keyof Columns, ColumnInput>>(
    columns: Columns,
    options?: TableOptions & AsyncOptions,
  ): Promise<Table<RowOf<Columns>>> {
    return this.#import(importColumns, columns, options);
  }

  /** A Table with a column for every key of any row. */
  tableFromRows<R extends object>(rows: Iterable<R>, options?: TableOptions): Table<R> {
    return this.#importSync(importRows, rows, options);
  }

  tableFromRowsAsync<R extends object>(rows: Iterable<R>, options?: TableOptions & AsyncOptions): Promise<Table<R>> {
    return this.#import(importRows, rows, options);
  }

  /** Reads CSV from its contents, never from a path. */
  parseCSV<R extends object = Row>(contents: Contents, options?: CsvOptions & SyncOptions): Table<R> {
    return this.#parseSync('csv', contents, options);
  }

  parseCSVAsync<R extends object = Row>(
    contents: Contents | ContentStream,
    options?: CsvOptions & AsyncOptions,
  ): Promise<Table<R>> {
    return this.#parse('csv', contents, options);
  }

  /** Reads Arrow IPC bytes, in the file or the stream framing. */
  fromArrow<R extends object = Row>(bytes: Exclude<Contents, string>, options?: ReadOptions & SyncOptions): Table<R> {
    return this.#parseSync('arrow', bytes, options);
  }

  fromArrowAsync<R extends object = Row>(
    bytes: Exclude<Contents, string> | ContentStream,
    options?: ReadOptions & AsyncOptions,
  ): Promise<Table<R>> {
    return this.#parse('arrow', bytes, options);
  }

  /** Reads CSV into a Table. */
  readCsv<R extends object = Row>(paths: Paths, options?: CsvOptions & AsyncOptions): Promise<Table<R>> {
    return this.#read('csv', paths, options);
  }

  readCsvSync<R extends object = Row>(paths: Paths, options?: CsvOptions & SyncOptions): Table<R> {
    return this.#readSync('csv', paths, options);
  }

  /** A Query that streams the files each time it runs. */
  scanCsv<R extends object = Row>(paths: Paths, options?: CsvOptions): Query<R> {
    return new Query(this.#engine, filesNode('csv', paths, options));
  }

  writeCsv<R extends object>(rows: Query<R>, path: Path, options?: CsvWriteOptions & AsyncOptions): Promise<void> {
    return this.#write('csv', rows, path, options);
  }

  writeCsvSync<R extends object>(rows: Query<R>, path: Path, options?: CsvWriteOptions & SyncOptions): void {
    this.#writeSync('csv', rows, path, options);
  }

  /** Reads JSON, as an array or as lines, into a Table. */
  readJson<R extends object = Row>(paths: Paths, options?: JsonOptions & AsyncOptions): Promise<Table<R>> {
    return this.#read('json', paths, options);
  }

  readJsonSync<R extends object = Row>(paths: Paths, options?: JsonOptions & SyncOptions): Table<R> {
    return this.#readSync('json', paths, options);
  }

  /** A Query that streams the files each time it runs. */
  scanJson<R extends object = Row>(paths: Paths, options?: JsonOptions): Query<R> {
    return new Query(this.#engine, filesNode('json', paths, options));
  }

  writeJson<R extends object>(rows: Query<R>, path: Path, options?: JsonWriteOptions & AsyncOptions): Promise<void> {
    return this.#write('json', rows, path, options);
  }

  writeJsonSync<R extends object>(rows: Query<R>, path: Path, options?: JsonWriteOptions & SyncOptions): void {
    this.#writeSync('json', rows, path, options);
  }

  /** Reads Parquet into a Table. */
  readParquet<R extends object = Row>(paths: Paths, options?: ReadOptions & AsyncOptions): Promise<Table<R>> {
    return this.#read('parquet', paths, options);
  }

  readParquetSync<R extends object = Row>(paths: Paths, options?: ReadOptions & SyncOptions): Table<R> {
    return this.#readSync('parquet', paths, options);
  }

  /** A Query that streams the files each time it runs. */
  scanParquet<R extends object = Row>(paths: Paths, options?: ReadOptions): Query<R> {
    return new Query(this.#engine, filesNode('parquet', paths, options));
  }

  writeParquet<R extends object>(
    rows: Query<R>,
    path: Path,
    options?: ParquetWriteOptions & AsyncOptions,
  ): Promise<void> {
    return this.#write('parquet', rows, path, options);
  }

  writeParquetSync<R extends object>(rows: Query<R>, path: Path, options?: ParquetWriteOptions & SyncOptions): void {
    this.#writeSync('parquet', rows, path, options);
  }

  /** Reads Arrow IPC into a Table. */
  readArrow<R extends object = Row>(paths: Paths, options?: ReadOptions & AsyncOptions): Promise<Table<R>> {
    return this.#read('arrow', paths, options);
  }

  readArrowSync<R extends object = Row>(paths: Paths, options?: ReadOptions & SyncOptions): Table<R> {
    return this.#readSync('arrow', paths, options);
  }

  /** A Query that streams the files each time it runs. */
  scanArrow<R extends object = Row>(paths: Paths, options?: ReadOptions): Query<R> {
    return new Query(this.#engine, filesNode('arrow', paths, options));
  }

  writeArrow<R extends object>(rows: Query<R>, path: Path, options?: ArrowWriteOptions & AsyncOptions): Promise<void> {
    return this.#write('arrow', rows, path, options);
  }

  writeArrowSync<R extends object>(rows: Query<R>, path: Path, options?: ArrowWriteOptions & SyncOptions): void {
    this.#writeSync('arrow', rows, path, options);
  }

  /** Names a Table, or a Query as a view, for SQL. The catalog keeps the data even if the Table is disposed of. */
  registerTable<R extends object>(name: string, rows: Query<R>): void {
    const query = Query.nodeOf(rows, this.#engine, 'the table to register');
    this.#engine.runSync({ action: { register: asString(name, 'a table name') }, query });
  }

  get tableNames(): string[] {
    return JSON.parse(this.#engine.runSync({ action: 'tableNames' }).text!);
  }

  /** One SELECT, as a lazy Query. `tables` adds names for this query alone. */
  sql<R extends object = Row>(
    text: string,
    params?: SqlParams,
    options?: { tables?: Readonly<Record<string, Query<object>>> },
  ): Query<R> {
    const { tables = {} } = asOptions(options, ['tables']);
    if (!isRecord(tables)) throw misuse('tables', 'an object of Tables', tables);
    const names = Object.keys(tables);
    const others = names.map((name) => Query.nodeOf(tables[name], this.#engine, `table "${name}"`));
    const sql = { text: asString(text, 'SQL text'), params: wireSqlParams(params), names };
    return new Query(this.#engine, new QueryNode(undefined, { sql }, others));
  }

  /** Runs any statements, and gives the last one's rows, or null if it has none. */
  async execute<R extends object = Row>(
    text: string,
    params?: SqlParams,
    options?: AsyncOptions,
  ): Promise<Table<R> | null> {
    return this.#tableOrNull(await this.#engine.run(script(text, params), asOptions(options, ASYNC_OPTIONS)));
  }

  executeSync<R extends object = Row>(text: string, params?: SqlParams, options?: SyncOptions): Table<R> | null {
    return this.#tableOrNull(this.#engine.runSync(script(text, params), asOptions(options, SYNC_OPTIONS)));
  }

  /** Cancels work, rejects pending calls, frees memory and ends the thread. The process can exit without it. */
  destroy(): void {
    this.#engine.destroy();
  }

  [Symbol.dispose](): void {
    this.destroy();
  }

  #tableOrNull<R extends object>(reply: Reply): Table<R> | null {
    return reply.handle ? this.#engine.tableOf(reply) : null;
  }

  #tableSync<R extends object>(request: Request, options?: SyncOptions): Table<R> {
    return this.#engine.tableOf(this.#engine.runSync(request, options));
  }

  #importSync<R extends object>(encode: Encode, input: unknown, given: TableOptions | undefined): Table<R> {
    const outbox = new Outbox(this.#engine);
    try {
      return this.#tableSync(finish(encode(input, outbox, asOptions(given, TABLE_OPTIONS))));
    } finally {
      outbox.close();
    }
  }

  async #import<R extends object>(
    encode: Encode,
    input: unknown,
    given: (TableOptions & AsyncOptions) | undefined,
  ): Promise<Table<R>> {
    const options = asOptions(given, [...TABLE_OPTIONS, ...ASYNC_OPTIONS]);
    checkSignal(options.signal);
    const outbox = new Outbox(this.#engine);
    const send = (request: Request) => this.#engine.run(request, options);
    try {
      return this.#engine.tableOf(await finishAsync(sending(encode(input, outbox, options), send), options.signal));
    } finally {
      outbox.close();
    }
  }

  #readSync<R extends object>(format: Format, paths: Paths, given: unknown): Table<R> {
    const [call, options] = splitOptions(given, false);
    return this.#tableSync({ action: 'collect', query: filesNode(format, paths, options) }, call);
  }

  async #read<R extends object>(format: Format, paths: Paths, given: unknown): Promise<Table<R>> {
    const [call, options] = splitOptions(given, true);
    const request = { action: 'collect', query: filesNode(format, paths, options) };
    return this.#engine.tableOf(await this.#engine.run(request, call));
  }

  #parseSync<R extends object>(format: Format, contents: unknown, given: unknown): Table<R> {
    const [call, options] = splitOptions(given, false);
    const buffers = [bytesOf(contents, format)];
    return this.#tableSync({ action: 'collect', query: bytesNode(format, options), buffers }, call);
  }

  async #parse<R extends object>(format: Format, contents: unknown, given: unknown): Promise<Table<R>> {
    const [call, options] = splitOptions(given, true);
    const query = bytesNode(format, options);
    checkSignal(call.signal);
    const isStream = typeof contents === 'object' && contents !== null && Symbol.asyncIterator in contents;
    const outbox = new Outbox(this.#engine);
    try {
      if (isStream) await gather(contents as ContentStream, format, outbox, call.signal);
      else outbox.end(bytesOf(contents, format));
      return this.#engine.tableOf(await this.#engine.run({ action: 'collect', query, ...outbox.contents }, call));
    } finally {
      outbox.close();
    }
  }

  #writeRequest(format: Format, rows: unknown, path: Path, options: object): Request {
    const query = Query.nodeOf(rows, this.#engine, 'what to write');
    return { action: writeAction(format, options, asPath(path)), query };
  }

  #writeSync(format: Format, rows: unknown, path: Path, given: unknown): void {
    const [call, options] = splitOptions(given, false);
    this.#engine.runSync(this.#writeRequest(format, rows, path, options), call);
  }

  async #write(format: Format, rows: unknown, path: Path, given: unknown): Promise<void> {
    const [call, options] = splitOptions(given, true);
    await this.#engine.run(this.#writeRequest(format, rows, path, options), call);
  }
}

/** Sends the request in the turn that completes it, so that typed arrays are copied before the caller can change them. */
function* sending(work: Work<Request>, send: (request: Request) => Promise<Reply>): Work<Promise<Reply>> {
  return send(yield* work);
}

function wholeBytes(bytes: unknown): unknown {
  return typeof bytes === 'number' ? Math.floor(bytes) : bytes;
}

function script(text: string, params: SqlParams | undefined): Request {
  return { action: { execute: { text: asString(text, 'SQL text'), params: wireSqlParams(params) } } };
}
