// The interactive shell.

import { createInterface } from 'node:readline';
import { asCount } from './command.js';
import { complete, quoted } from './completion.js';
import { asFormat } from './formats.js';
import { appendHistory, HISTORY_SIZE, loadHistory } from './history.js';
import type { Session } from './session.js';
import { splitStatements, withoutComments } from './statements.js';
import { complain, print, UsageError } from './terminal.js';

const PROMPT = 'pilaster> ';
const CONTINUATION = '       -> ';

interface DotCommand {
  argument?: string;
  help: string;
  run(argument: string): unknown;
}

class Shell {
  /** The lines of a statement that has no semicolon yet. */
  #unfinished = '';
  #isTimed = false;
  #isOpen = true;
  #hasQuit = false;
  #history = loadHistory();

  readonly #lines = createInterface({
    input: process.stdin,
    output: process.stdout,
    history: this.#history,
    historySize: HISTORY_SIZE,
    completer: (line: string) => complete(this.session.ctx, Object.keys(this.#commands), line),
  });

  readonly #commands: Record<string, DotCommand> = {
    '.tables': {
      help: 'List the tables and views',
      run: () => print(this.session.ctx.tableNames.join('\n') || 'No tables.'),
    },
    '.schema': {
      argument: '[TABLE]',
      help: 'Show the columns of one table, or of all',
      run: (name) => this.#showSchema(name),
    },
    '.timer': {
      argument: '[on|off]',
      help: 'Show how long each statement takes',
      run: (state) => this.#setTimer(state),
    },
    '.format': {
      argument: 'NAME',
      help: 'Print results as table, csv, tsv, json or ndjson',
      run: (name) => (this.session.output.format = asFormat(name)),
    },
    '.maxrows': {
      argument: 'N',
      help: 'Show at most this many rows of a table',
      run: (count) => (this.session.output.maxRows = asCount(count, '.maxrows')),
    },
    '.help': { help: 'Show this list', run: () => this.#showHelp() },
    '.quit': { help: 'Leave, as Ctrl-D does', run: () => (this.#hasQuit = true) },
  };

  constructor(readonly session: Session) {
    this.#lines.on('SIGINT', () => this.#interrupt());
    this.#lines.on('close', () => (this.#isOpen = false));
    // Readline has just added one line. Whole statements are remembered instead.
    this.#lines.on('history', (history) => (this.#history = history).shift());
  }

  async run(): Promise<void> {
    print('End each statement with a semicolon. Type .help for commands.');
    this.#prompt();
    for await (const line of this.#lines) {
      await this.#take(line).catch((error: Error) =>
        error.name === 'AbortError' ? print('Cancelled.') : complain('error', error.message),
      );
      if (this.#hasQuit) break;
      this.#prompt();
    }
    if (!this.#hasQuit) print('');
    this.#lines.close();
  }

  #prompt(): void {
    if (!this.#isOpen) return;
    this.#lines.setPrompt(this.#unfinished ? CONTINUATION : PROMPT);
    this.#lines.prompt(true);
  }

  #interrupt(): void {
    if (this.session.cancel()) return;
    this.#unfinished = '';
    this.#lines.write(null, { ctrl: true, name: 'e' });
    print('^C');
    this.#lines.setPrompt(PROMPT);
    this.#lines.write(null, { ctrl: true, name: 'u' });
  }

  async #take(line: string): Promise<void> {
    if (!this.#unfinished && line.trimStart().startsWith('.')) return this.#runCommand(line.trim());
    const { statements, rest } = splitStatements(`${this.#unfinished}${line}\n`);
    this.#unfinished = rest;
    for (const statement of statements) this.#remember(`${withoutComments(statement).replaceAll(/\s*\n\s*/g, ' ')};`);
    for (const statement of statements) {
      const start = performance.now();
      await this.session.runStatement(statement);
      const ms = performance.now() - start;
      if (this.#isTimed) print(`Time: ${ms < 1000 ? `${ms.toFixed(1)} ms` : `${(ms / 1000).toFixed(2)} s`}`);
    }
  }

  #remember(entry: string): void {
    if (this.#history[0] === entry) return;
    this.#history.unshift(entry);
    appendHistory(entry);
  }

  #runCommand(line: string): void {
    this.#remember(line);
    const [, name, argument] = /^(\S+?);?(?:\s+(.*?);?)?$/.exec(line)!;
    const command = this.#commands[name === '.exit' ? '.quit' : name];
    if (!command) throw new UsageError(`there is no command ${name}; .help lists them`);
    command.run(argument ?? '');
  }

  #setTimer(state: string): void {
    if (!['', 'on', 'off'].includes(state)) throw new UsageError('.timer takes on or off');
    this.#isTimed = state ? state === 'on' : !this.#isTimed;
    print(`The timer is ${this.#isTimed ? 'on' : 'off'}.`);
  }

  #showSchema(name: string): void {
    const { ctx } = this.session;
    for (const table of name ? [name] : ctx.tableNames) {
      // A name in quotes is a file, or is quoted already.
      const { schema, columnNames } = ctx.sql(`SELECT * FROM ${/^['"]/.test(name) ? name : quoted(table)}`);
      print(
        `${table}\n${inTwoColumns(columnNames.map((column) => [`  ${JSON.stringify(column).slice(1, -1)}`, schema[column]]))}`,
      );
    }
  }

  #showHelp(): void {
    print(
      inTwoColumns(
        Object.entries(this.#commands).map(([name, { argument = '', help }]) => [`${name} ${argument}`, help]),
      ),
    );
    print('Tab completes names and paths. Ctrl-C cancels a query, or clears what is typed.');
  }
}

function inTwoColumns(rows: [string, string][]): string {
  const width = rows.reduce((widest, [left]) => Math.max(widest, left.length), 0);
  return rows.map(([left, right]) => `${left.padEnd(width)}  ${right}`).join('\n');
}

export function shell(session: Session): Promise<void> {
  if (session.output.path !== undefined) throw new UsageError('--output needs SQL to run; in the shell, use COPY … TO');
  return new Shell(session).run();
}
