// The shell's history file: one statement a line, oldest first.

import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { complain } from './terminal.js';

export const HISTORY_SIZE = 1000;

let path = process.env.PILASTER_HISTORY ?? join(homedir(), '.pilaster_history');

/** The shell is still useful without history, so a file that cannot be used is reported once and left alone. */
function withFile<T>(use: () => T): T | undefined {
  try {
    return path ? use() : undefined;
  } catch (error) {
    complain('note', `history is not kept: ${(error as Error).message}`);
    path = '';
    return undefined;
  }
}

/** Newest first, as readline wants it. */
export function loadHistory(): string[] {
  const text = withFile(() => (existsSync(path) ? readFileSync(path, 'utf8') : '')) ?? '';
  return text.split('\n').filter(Boolean).slice(-HISTORY_SIZE).toReversed();
}

export function appendHistory(entry: string): void {
  withFile(() => appendFileSync(path, `${entry}\n`, { mode: 0o600 }));
}
