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
  /** Engines that have the same key can redeem each other's tokens. */
  processKey(): number;
  discardParcels(tokens: number[]): void;
  unknownName(what: string, name: string, known: readonly string[]): string;
}

let loaded: Addon | undefined;

export function addon(): Addon {
  return (loaded ??= load());
}

/** A build or a tarball has the addon beside the library. A release has it in a package for each platform. */
function load(): Addon {
  const attempt = (path: string): Addon | undefined => {
    try {
      return require(path) as Addon;
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') return undefined;
      throw cannotLoad(`${(cause as Error).message}; it may have been built for another system`, { cause });
    }
  };
  const found =
    attempt(`../pilaster.${process.platform}-${process.arch}.node`) ?? attempt(`pilaster-${platformName()}`);
  if (found) return found;
  throw cannotLoad('it is not installed, or a bundler has moved the library away from it (mark "pilaster" external)');
}

function cannotLoad(reason: string, options?: ErrorOptions): PilasterError {
  const remedy =
    'Install Pilaster on this machine, with its optional dependencies, rather than copying node_modules; or build it ' +
    'from a clone with "npm run build", which needs Rust and a C compiler';
  return new PilasterError(
    'UNSUPPORTED',
    `cannot load Pilaster's addon for ${platformName()}: ${reason}. ${remedy}`,
    options,
  );
}

function platformName(): string {
  const name = `${process.platform}-${process.arch}`;
  if (process.platform !== 'linux') return process.platform === 'win32' ? `${name}-msvc` : name;
  const { existsSync, readFileSync } = require('node:fs') as typeof import('node:fs');
  const isMusl = existsSync('/proc/self/maps') && readFileSync('/proc/self/maps', 'latin1').includes('/ld-musl-');
  return `${name}-${isMusl ? 'musl' : 'gnu'}`;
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

export function coreCount(): number {
  return (require('node:os') as typeof import('node:os')).availableParallelism();
}

/** A thread that runs a CommonJS script, with the path of this library as its `workerData`. */
export function workerThread(script: string): import('node:worker_threads').Worker {
  const { Worker } = require('node:worker_threads') as typeof import('node:worker_threads');
  // The process's own flags, such as --input-type, could change how the script is read.
  return new Worker(script, { eval: true, execArgv: [], workerData: __filename });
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

export type Socket = import('node:net').Socket;

export function tcpSocket(host: string, port: number): Socket {
  return (require('node:net') as typeof import('node:net')).connect({ host, port });
}

export function upgradeRequest(url: string, headers: Record<string, string>): import('node:http').ClientRequest {
  const client = (url.startsWith('https') ? require('node:https') : require('node:http')) as typeof import('node:http');
  return client.request(url, { headers, agent: false });
}

export function writableStream(options: import('node:stream').WritableOptions): import('node:stream').Writable {
  return new (require('node:stream') as typeof import('node:stream')).Writable(options);
}

export function randomBytes(count: number): Uint8Array {
  return (require('node:crypto') as typeof import('node:crypto')).randomBytes(count);
}

/** In base64. */
export function sha1(text: string): string {
  return (require('node:crypto') as typeof import('node:crypto')).createHash('sha1').update(text).digest('base64');
}

export const INSPECT = Symbol.for('nodejs.util.inspect.custom');
