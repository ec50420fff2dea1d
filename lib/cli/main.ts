// The `pilaster` command.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { Context } from '../index.js';
import { type Command, parseCommand, USAGE } from './command.js';
import { Session } from './session.js';
import { shell } from './shell.js';
import { showDescription, summarise } from './summary.js';
import { complain, isClosedPipe, print, UsageError } from './terminal.js';

const PACKAGE = join(__dirname, '../..');
const [FAILED, MISUSED, INTERRUPTED] = [1, 2, 130];

async function run(command: Command): Promise<void> {
  if (command.kind === 'help') return print(USAGE);
  if (command.kind === 'version') return print(JSON.parse(readFileSync(join(PACKAGE, 'package.json'), 'utf8')).version);

  const session = new Session(new Context({ ...command.limits, allowFiles: ['/'] }), command.output);
  if (command.kind === 'sql' && command.operand === undefined && isatty(0)) return shell(session);
  const script = command.kind === 'sql' ? (command.operand ?? (await text(process.stdin))) : '';

  // Cancelling lets a writer remove its unfinished file. A second Ctrl-C ends the process at once.
  process.once('SIGINT', () => session.cancel() || process.exit(INTERRUPTED));
  if (command.kind === 'sql') return session.runScript(script);
  const table = await session.read(command.operand ?? join(PACKAGE, 'examples/orders.csv'));
  return command.kind === 'describe' ? showDescription(session, table.describe()) : summarise(session, table);
}

async function main(): Promise<number> {
  try {
    await run(parseCommand(process.argv.slice(2)));
    return 0;
  } catch (thrown) {
    const error = thrown as Error;
    if (isClosedPipe(error)) return 0;
    if (error.name === 'AbortError') return INTERRUPTED;
    complain('error', error.message);
    if (!(error instanceof UsageError)) return FAILED;
    complain('help', 'pilaster --help');
    return MISUSED;
  }
}

// The readers' notices arrive as process warnings.
process.removeAllListeners('warning').on('warning', ({ message }) => complain('note', message));
void main().then((status) => (process.exitCode = status));
