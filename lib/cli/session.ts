// Runs the user's work on one Context, cancellably, and puts results where they were asked for.

import { isatty } from 'node:tty';
import type { AsyncOptions, Context, Query, Table } from '../index.js';
import { formatOfFile, FORMATS, type Output } from './formats.js';
import { ProgressBar } from './progress.js';
import { isQuery, splitStatements } from './statements.js';
import { outputWidth, print, UsageError } from './terminal.js';

export class Session {
  #running: AbortController | undefined;

  constructor(
    readonly ctx: Context,
    readonly output: Output,
  ) {}

  /** Stops the work in progress, and says whether there was any. */
  cancel(): boolean {
    this.#running?.abort();
    return this.#running !== undefined;
  }

  /** A file with an unknown ending is taken for CSV. */
  read(path: string): Promise<Table> {
    return this.watch((call) => FORMATS[formatOfFile(path) ?? 'csv'].read(this.ctx, path, call));
  }

  /** Prints every result. An output file gets only the last. */
  async runScript(sql: string): Promise<void> {
    const { statements, rest } = splitStatements(sql);
    if (rest) statements.push(rest.trim());
    const toFile = this.output.path !== undefined;
    for (const [index, statement] of statements.entries()) {
      const isLast = index === statements.length - 1;
      const hadRows = await this.runStatement(statement, isLast || !toFile);
      if (toFile && isLast && !hadRows)
        throw new UsageError(`the last statement gives no rows to write to ${this.output.path}`);
    }
  }

  /** Says whether the statement gave a result. */
  async runStatement(statement: string, isShown = true): Promise<boolean> {
    if (isShown && this.output.format !== 'table' && isQuery(statement)) {
      await this.#write(this.ctx.sql(statement), this.output.format);
      return true;
    }
    const table = await this.watch((call) => this.ctx.execute(statement, undefined, call));
    try {
      if (table && isShown) await this.show(table);
    } finally {
      table?.dispose();
    }
    return table !== null;
  }

  async show(table: Table<object>): Promise<void> {
    const { format, maxRows } = this.output;
    if (format !== 'table') return this.#write(table, format);
    print(table.toString({ maxRows, maxWidth: outputWidth() }));
  }

  async watch<T>(work: (call: AsyncOptions) => Promise<T>, showsProgress = true): Promise<T> {
    const bar = showsProgress && isatty(2) ? new ProgressBar() : undefined;
    this.#running = new AbortController();
    try {
      return await work({ signal: this.#running.signal, onProgress: bar && ((fraction) => (bar.fraction = fraction)) });
    } finally {
      this.#running = undefined;
      bar?.remove();
    }
  }

  async #write(rows: Query<object>, name: keyof typeof FORMATS): Promise<void> {
    const [format, { path }] = [FORMATS[name], this.output];
    const toTerminal = path === undefined && isatty(1);
    if (toTerminal && format.isBinary)
      throw new UsageError(`${name} is binary; name a file with -o, or redirect the output`);
    // A bar would be drawn among the rows.
    await this.watch((call) => format.write(this.ctx, rows, path ?? '/dev/stdout', call), !toTerminal);
  }
}
