// Standard output and error. They are written by descriptor, because opening Node's streams on a pipe makes the pipe
// non-blocking, and the engine writes results to the same one.

import { writeFileSync } from 'node:fs';
import { isatty } from 'node:tty';

/** A mistake in the arguments, rather than in the SQL or the data. */
export class UsageError extends Error {}

export function print(text: string): void {
  writeFileSync(1, `${text}\n`);
}

export function complain(label: string, message: string): void {
  writeFileSync(2, `${label}: ${message}\n`);
}

export function outputWidth(): number {
  return (isatty(1) && process.stdout.columns) || Infinity;
}

/** Whether the program that reads the output, such as `head`, has stopped. */
export function isClosedPipe({ code, message }: Error & { code?: string }): boolean {
  return code === 'EPIPE' || (code === 'IO' && /\/dev\/stdout.*Broken pipe/.test(message));
}
