// Everything that the library needs from Node.js and from the addon. No other file touches either.

import { PilasterError } from './errors.js';

/** Something that the addon holds. It is freed by `release`, or once this object has been collected. */
export interface Handle {
  readonly id: number;
}

export interface Reply {
  /** Set on failure, with the message in `text`. */
  code?: string;
  text?: string;
  bytes?: ArrayBuffer;
  handle?: Handle;
  /** JSON: each notice with the position of its listener, or null. */
  notices?: string;
}

export type Progress = (fraction: number) => void;

interface Addon {
  open(options: string, machineBytes: number): Handle;
  callSync(context: number, request: string, handles: number[], buffers: Uint8Array[], onProgress?: Progress): Reply;
  call(context: number, request: string, handles: number[], buffers: Uint8Array[], ticket: number): Promise<Reply>;
  /** Appends to a buffer that a later request takes. Without a `staging` handle, the reply has a new one. */
  stage(context: number, staging: number | undefined, buffer: number, bytes: Uint8Array, expected: number): Reply;
  cancel(context: number, ticket: number): void;
  progress(context: number, ticket: number): number;
  memoryUsage(context: number): number;
  /** Collects garbage, and tells whether that freed any table. */
  reclaim(): boolean;
  release(handle: number): void;
  readPacket(reader: number, start: number, end: number): Reply;
  nullCount(table: number, column: number): number;
  columnBytes(table: number, column: number, part: 'values' | 'validity'): Reply;
  unknownName(what: string, name: string, known: readonly string[]): string;
}

let loaded: Addon | undefined;

export function addon(): Addon {
  return (loaded ??= load());
}

function load(): Addon {
  const platform = `${process.platform}-${process.arch}`;
  try {
    return require(`../pilaster.${platform}.node`) as Addon;
  } catch (cause) {
    const remedy = 'build it with "npm run build" in the package\'s folder, which needs Rust and a C compiler';
    throw new PilasterError('UNSUPPORTED', `cannot load Pilaster's addon for ${platform}; ${remedy}`, { cause });
  }
}

let machine: number | undefined;

/** The memory of the machine, or of the container if that is less. */
export function machineBytes(): number {
  const { totalmem } = require('node:os') as typeof import('node:os');
  return (machine ??= Math.min(totalmem(), process.constrainedMemory() || Infinity));
}

/** What the JavaScript heap could hold if everything now in it were garbage. */
export function heapLimit(): number {
  return (require('node:v8') as typeof import('node:v8')).getHeapStatistics().heap_size_limit;
}

export function pathOf(url: URL): string {
  return (require('node:url') as typeof import('node:url')).fileURLToPath(url);
}

export function encodeText(text: string): Uint8Array {
  return Buffer.from(text);
}

export function decodeText(bytes: ArrayBuffer, start: number, length: number, ascii: boolean): string {
  if (length > MAX_STRING_BYTES) {
    throw new PilasterError('LIMIT', `text of ${length} bytes does not fit in a string; write it to a file instead`);
  }
  return Buffer.from(bytes, start, length).toString(ascii ? 'latin1' : 'utf8');
}

const MAX_STRING_BYTES = 0x1fff_ffe8;

export function warn(message: string, code: string): void {
  process.emitWarning(message, { type: 'PilasterNotice', code });
}

/** Lets timers and I/O run. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

export const INSPECT = Symbol.for('nodejs.util.inspect.custom');
