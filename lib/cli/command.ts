// The command line's arguments.

import { isatty } from 'node:tty';
import { parseArgs } from 'node:util';
import type { ContextOptions } from '../index.js';
import { asFormat, formatOfFile, type Output } from './formats.js';
import { UsageError } from './terminal.js';

export const USAGE = `Usage:
  pilaster "SELECT … FROM 'file.csv'"   Run SQL. read_csv('-') reads standard input
  pilaster describe FILE                Show each column's type and statistics
  pilaster summary [FILE]               The same, then totals by a column that groups the rows
  pilaster                              Open the shell, or run the SQL on standard input

Options:
  -f, --format NAME    table (the default), csv, tsv, json, ndjson, parquet or arrow
  -o, --output FILE    Write the last result to FILE, in the format that its ending names
      --max-rows N     Rows in a table: 40 on a terminal, otherwise all
      --threads N      Cores to use: by default, all
      --memory SIZE    Memory limit, such as 500MB or 4GB
  -h, --help
  -v, --version`;

export interface Command {
  kind: 'sql' | 'describe' | 'summary' | 'help' | 'version';
  /** The SQL or the file. */
  operand: string | undefined;
  output: Output;
  limits: ContextOptions;
}

const OPTIONS = {
  format: { type: 'string', short: 'f' },
  output: { type: 'string', short: 'o' },
  'max-rows': { type: 'string' },
  threads: { type: 'string' },
  memory: { type: 'string' },
  help: { type: 'boolean', short: 'h' },
  version: { type: 'boolean', short: 'v' },
} as const;

// SQL may begin with a comment, which looks like an option.
const shielded = (argument: string) => (/^--[^=]*\n|^-- /.test(argument) ? ` ${argument}` : argument);

function parse(args: string[]) {
  try {
    return parseArgs({ args: args.map(shielded), options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw new UsageError((error as Error).message);
  }
}

export function asCount(text: string, name: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new UsageError(`${name} takes a whole number above 0, not "${text}"`);
  return Number(text);
}

function asBytes(text: string): number {
  const [, number, unit] = /^(\d+(?:\.\d+)?) ?([kmgt])b?$/i.exec(text) ?? [];
  if (!unit) throw new UsageError(`--memory takes a size such as 500MB or 4GB, not "${text}"`);
  return Number(number) * 1000 ** ('kmgt'.indexOf(unit.toLowerCase()) + 1);
}

function outputOf(name: string | undefined, path: string | undefined, maxRows: string | undefined): Output {
  const format = name === undefined ? (path === undefined ? 'table' : formatOfFile(path)) : asFormat(name);
  if (!format) throw new UsageError(`the ending of "${path}" names no format; choose one with --format`);
  if (format === 'table' && path !== undefined)
    throw new UsageError('a table is only printed; redirect it with > instead');
  return {
    format,
    path,
    maxRows: maxRows === undefined ? (isatty(1) ? 40 : Infinity) : asCount(maxRows, '--max-rows'),
  };
}

export function parseCommand(args: string[]): Command {
  const { values, positionals } = parse(args);
  const [first] = positionals;
  const named = first === 'describe' || first === 'summary' ? first : undefined;
  const kind = values.help ? 'help' : values.version ? 'version' : (named ?? 'sql');
  const [operand, extra] = positionals.slice(named ? 1 : 0);
  if (extra !== undefined) throw new UsageError(`unexpected "${extra}"; put ${named ? 'a glob' : 'the SQL'} in quotes`);
  if (kind === 'describe' && operand === undefined)
    throw new UsageError('describe needs a file, or - for standard input');
  if (kind === 'summary' && (values.format ?? values.output) !== undefined) {
    throw new UsageError('summary prints two tables, so it takes neither --format nor --output');
  }
  const limits = {
    threads: values.threads === undefined ? undefined : asCount(values.threads, '--threads'),
    memoryLimit: values.memory === undefined ? undefined : asBytes(values.memory),
  };
  return { kind, operand, limits, output: outputOf(values.format, values.output, values['max-rows']) };
}
