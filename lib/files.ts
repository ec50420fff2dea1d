// The options of readers and writers. Their names are checked here, and their values by the engine.

import { asList, asOptions, isRecord, misuse } from './arguments.js';
import { pathOf } from './platform.js';
import type { AsyncOptions, DType, Notice } from './types.js';
import { floatType } from './values/import.js';
import { type Format, QueryNode } from './wire.js';

export type Path = string | URL;

/** A file, a glob, or a list of either. */
export type Paths = Path | readonly Path[];

export interface ReadOptions {
  /** The columns to read, in this order. */
  columns?: readonly string[];
  /** `Float32Array` stores floats in half the memory. */
  type?: Float32ArrayConstructor | Float64ArrayConstructor;
  /** Whether `key=value` folders become columns. */
  hivePartitioning?: boolean;
  /** Takes the notices, which are otherwise emitted as process warnings. */
  onNotice?: (notice: Notice) => void;
}

export interface CsvOptions extends ReadOptions {
  /** `null` makes each line one row. */
  delimiter?: string | null;
  quote?: string | null;
  comment?: string;
  header?: boolean;
  names?: readonly string[];
  skipRows?: number;
  skipFooter?: number;
  keepEmptyRows?: boolean;
  onBadRow?: 'error' | 'skip' | 'pad';
  encoding?: string;
  /** By column, or one for all. */
  types?: DType | Readonly<Record<string, DType>>;
  trim?: boolean;
  nullValues?: readonly string[];
  decimalMark?: '.' | ',';
  thousands?: string | null;
  dateFormat?: string;
  timeZone?: string;
}

export interface JsonOptions extends ReadOptions {
  /** One object a line, rather than an array. By default the first character decides. */
  lines?: boolean;
  encoding?: string;
  onBadRow?: 'error' | 'skip';
  types?: Readonly<Record<string, DType>>;
}

export interface CsvWriteOptions {
  delimiter?: string;
  header?: boolean;
  /** Adds a byte-order mark, and makes text that would start a formula inert. */
  spreadsheet?: boolean;
}

export interface JsonWriteOptions {
  /** One object a line, rather than an array. It is the default for `.ndjson` and `.jsonl`. */
  lines?: boolean;
}

export interface ParquetWriteOptions {
  compression?: 'snappy' | 'zstd' | 'gzip' | 'lz4' | 'none';
  /** Writes a folder, with a `key=value` folder for each value of these columns. */
  partitionBy?: string | readonly string[];
  rowGroupSize?: number;
  /** Replaces a `partitionBy` folder that has files. */
  overwrite?: boolean;
}

export interface ArrowWriteOptions {
  /** The file framing rather than the stream framing. It is the default for a path. */
  file?: boolean;
  compression?: 'none' | 'lz4' | 'zstd';
}

const READ = ['columns', 'type', 'hivePartitioning', 'onNotice'] satisfies (keyof ReadOptions)[];
const TEXT = [...READ, 'encoding', 'onBadRow', 'types'] satisfies (keyof JsonOptions)[];
const LAYOUT = ['delimiter', 'quote', 'comment', 'header', 'names', 'skipRows', 'skipFooter', 'keepEmptyRows'] as const;
const SPELLING = ['trim', 'nullValues', 'decimalMark', 'thousands', 'dateFormat', 'timeZone'] as const;

const READ_OPTIONS: Record<Format, string[]> = {
  csv: [...TEXT, ...LAYOUT, ...SPELLING] satisfies (keyof CsvOptions)[],
  json: [...TEXT, 'lines'] satisfies (keyof JsonOptions)[],
  parquet: READ,
  arrow: READ,
};

const WRITE_OPTIONS: Record<Format, string[]> = {
  csv: ['delimiter', 'header', 'spreadsheet'] satisfies (keyof CsvWriteOptions)[],
  json: ['lines'] satisfies (keyof JsonWriteOptions)[],
  parquet: ['compression', 'partitionBy', 'rowGroupSize', 'overwrite'] satisfies (keyof ParquetWriteOptions)[],
  arrow: ['file', 'compression'] satisfies (keyof ArrowWriteOptions)[],
};

/**
 * The action that writes to a file, or without a path to memory.
 * @internal
 */
export function writeAction(format: Format, options: object, path?: string): Record<string, unknown> {
  return { write: { format, path, options: asOptions(options, WRITE_OPTIONS[format]) } };
}

/** @internal */
export function asPath(path: unknown): string {
  if (path instanceof URL) return pathOf(path);
  if (typeof path !== 'string' || path === '') throw misuse('a path', 'a file name or a file: URL', path);
  return path;
}

/**
 * Parts the options of the call from those of the format.
 * @internal
 */
export function splitOptions(
  options: unknown,
  isAsync: boolean,
): [call: AsyncOptions, format: Record<string, unknown>] {
  if (options === undefined) return [{}, {}];
  if (!isRecord(options)) throw misuse('options', 'an object', options);
  const { signal, onProgress, ...format } = options;
  if (signal !== undefined && !isAsync) {
    throw new TypeError('unknown option "signal": only calls that return a promise take one');
  }
  return [{ signal, onProgress } as AsyncOptions, format];
}

function readerOptions(format: Format, given: unknown): { options: object; onNotice: ReadOptions['onNotice'] } {
  if (given !== undefined && !isRecord(given)) throw misuse('options', 'an object', given);
  const { onNotice, type, ...options } = (given ?? {}) as ReadOptions;
  if (onNotice !== undefined && typeof onNotice !== 'function') throw misuse('onNotice', 'a function', onNotice);
  if ('signal' in options || 'onProgress' in options) {
    throw new TypeError('a scan reads nothing yet: pass signal and onProgress to the call that runs the query');
  }
  asOptions(options, READ_OPTIONS[format]);
  // The copy keeps a lazy query from changing with the caller's object.
  return { options: JSON.parse(JSON.stringify({ ...options, type: floatType(type) })) as object, onNotice };
}

/** @internal */
export function filesNode(format: Format, paths: Paths, given: unknown): QueryNode {
  const { options, onNotice } = readerOptions(format, given);
  const files = { format, paths: asList(paths).map(asPath), options };
  return new QueryNode(undefined, { files, listener: { onNotice, heard: new Set() } });
}

/**
 * Reads the buffers of the request.
 * @internal
 */
export function bytesNode(format: Format, given: unknown): QueryNode {
  const { options, onNotice } = readerOptions(format, given);
  return new QueryNode(undefined, { bytes: { format, options }, listener: { onNotice, heard: new Set() } });
}
