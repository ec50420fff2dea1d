// The formats that the command reads and writes, by name and by file ending.

import type { AsyncOptions, Context, Query, Table } from '../index.js';
import { UsageError } from './terminal.js';

interface FileFormat {
  endings: string[];
  isBinary?: boolean;
  read(ctx: Context, path: string, call: AsyncOptions): Promise<Table>;
  write(ctx: Context, rows: Query<object>, path: string, call: AsyncOptions): Promise<void>;
}

const separated = (endings: string[], delimiter: string): FileFormat => ({
  endings,
  read: (ctx, path, call) => ctx.readCsv(path, call),
  write: (ctx, rows, path, call) => ctx.writeCsv(rows, path, { ...call, delimiter }),
});

const json = (endings: string[], lines: boolean): FileFormat => ({
  endings,
  read: (ctx, path, call) => ctx.readJson(path, call),
  write: (ctx, rows, path, call) => ctx.writeJson(rows, path, { ...call, lines }),
});

type FileFormatName = 'csv' | 'tsv' | 'json' | 'ndjson' | 'parquet' | 'arrow';

export const FORMATS: Record<FileFormatName, FileFormat> = {
  csv: separated(['csv'], ','),
  tsv: separated(['tsv', 'tab'], '\t'),
  json: json(['json'], false),
  ndjson: json(['ndjson', 'jsonl'], true),
  parquet: {
    endings: ['parquet', 'parq', 'pq'],
    isBinary: true,
    read: (ctx, path, call) => ctx.readParquet(path, call),
    write: (ctx, rows, path, call) => ctx.writeParquet(rows, path, call),
  },
  arrow: {
    endings: ['arrow', 'arrows', 'feather', 'ipc'],
    isBinary: true,
    read: (ctx, path, call) => ctx.readArrow(path, call),
    write: (ctx, rows, path, call) => ctx.writeArrow(rows, path, call),
  },
};

/** Where results go, and how. Without a `path` they go to standard output. */
export interface Output {
  format: FileFormatName | 'table';
  path: string | undefined;
  maxRows: number;
}

const NAMES = Object.keys(FORMATS) as FileFormatName[];

export function asFormat(name: string): Output['format'] {
  const format = name === 'table' ? name : NAMES.find((known) => known === name);
  if (!format) throw new UsageError(`there is no format "${name}"; choose table, ${NAMES.join(', ')}`);
  return format;
}

export function formatOfFile(path: string): FileFormatName | undefined {
  const ending = /\.(\w+?)(\.gz|\.zst)?$/.exec(path.toLowerCase())?.[1] ?? '';
  return NAMES.find((name) => FORMATS[name].endings.includes(ending));
}
