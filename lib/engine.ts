// The line to one engine thread: requests out, replies and errors back.

import { misuse } from './arguments.js';
import { type ErrorCode, PilasterError } from './errors.js';
import { addon, type Handle, machineBytes, type Progress, type Reply, warn } from './platform.js';
import type { Table } from './table.js';
import type { AsyncOptions, Notice, Row, SyncOptions, ValueForms } from './types.js';
import { type Listener, Message, type Request } from './wire.js';

export const SYNC_OPTIONS = ['onProgress'];
export const ASYNC_OPTIONS = ['signal', 'onProgress'];

const PROGRESS_MS = 50;
const MAX_REMEMBERED_NOTICES = 1000;
const NO_BUFFERS: Uint8Array[] = [];

const collected = new FinalizationRegistry<number>((id) => addon().release(id));

/** Frees the handle after it is collected. Within a synchronous loop, the addon's own sweep does that. */
export function releaseWhenCollected(handle: Handle): Handle {
  collected.register(handle, handle.id);
  return handle;
}

export function checked(reply: Reply): Reply {
  if (reply.code !== undefined) throw new PilasterError(reply.code as ErrorCode, reply.text ?? '');
  return reply;
}

export class Engine {
  #handle: Handle | undefined;
  #sent = 0;
  /** For files that SQL reads. */
  readonly #listener: Listener = { onNotice: undefined, heard: new Set() };

  constructor(
    options: object,
    readonly forms: ValueForms,
    /** Wraps a reply that holds a table. It is passed in because Table builds on Query, which builds on this. */
    readonly tableOf: <R extends object = Row>(reply: Reply) => Table<R>,
  ) {
    this.#handle = releaseWhenCollected(addon().open(JSON.stringify(options), machineBytes()));
  }

  get memoryUsage(): number {
    return this.#handle ? addon().memoryUsage(this.#handle.id) : 0;
  }

  destroy(): void {
    if (this.#handle) addon().release(this.#handle.id);
    this.#handle = undefined;
  }

  /** The id of the native context. */
  live(): number {
    if (!this.#handle) throw new PilasterError('DISPOSED', 'this Context has been destroyed');
    return this.#handle.id;
  }

  runSync(request: Request, { onProgress }: SyncOptions = {}): Reply {
    checkProgress(onProgress);
    const { json, handles, listeners } = new Message(request);
    const send = () => addon().callSync(this.live(), json, handles, request.buffers ?? NO_BUFFERS, onProgress);
    this.#sent++;
    let reply = send();
    if (deservesRetry(request, reply, true)) reply = send();
    return this.#accept(reply, listeners, onProgress);
  }

  async run(request: Request, { signal, onProgress }: AsyncOptions = {}): Promise<Reply> {
    checkProgress(onProgress);
    checkSignal(signal);
    const { json, handles, listeners } = new Message(request);
    const ticket = ++this.#sent;
    const context = this.live();
    const send = () => addon().call(context, json, handles, request.buffers ?? NO_BUFFERS, ticket);
    const watch = signal || onProgress ? new Watch(context, ticket, signal, onProgress) : undefined;
    let reply;
    try {
      reply = await send();
      if (deservesRetry(request, reply, this.#sent === ticket) && !watch?.stopped) reply = await send();
    } finally {
      watch?.end();
    }
    // Work with effects that beat the abort has happened, so it is not reported as aborted.
    if (watch?.stopped && (watch.stopped.byProgress || reply.code !== undefined || !hasEffects(request))) {
      if (reply.handle) addon().release(reply.handle.id);
      throw watch.stopped.reason;
    }
    return this.#accept(reply, listeners, onProgress);
  }

  #accept(reply: Reply, listeners: Listener[], onProgress: Progress | undefined): Reply {
    this.live();
    checked(reply);
    this.#announce(reply, listeners);
    onProgress?.(1);
    return reply;
  }

  #announce(reply: Reply, listeners: Listener[]): void {
    for (const [notice, position] of noticesOf(reply)) {
      const { onNotice, heard } = position === null ? this.#listener : listeners[position];
      if (heard.has(notice.message)) continue;
      if (heard.size === MAX_REMEMBERED_NOTICES) heard.clear();
      heard.add(notice.message);
      if (onNotice) onNotice(notice);
      else warn(notice.message, notice.code);
    }
  }
}

export function noticesOf({ notices }: Reply): [Notice, listener: number | null][] {
  return notices === undefined ? [] : JSON.parse(notices);
}

export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal === undefined) return;
  if (typeof signal?.addEventListener !== 'function') throw misuse('signal', 'an AbortSignal', signal);
  if (signal.aborted) throw signal.reason;
}

export function checkProgress(onProgress: unknown): void {
  if (onProgress !== undefined && typeof onProgress !== 'function')
    throw misuse('onProgress', 'a function', onProgress);
}

function hasEffects({ action, hasEffects: isMarked = false }: Request): boolean {
  return isMarked || (typeof action === 'object' && ('execute' in action || 'write' in action));
}

/** Whether memory ran out while unreachable tables held some, and the request is safe to send again. */
function deservesRetry({ action }: Request, reply: Reply, isLatest: boolean): boolean {
  if (reply.code !== 'OUT_OF_MEMORY' || action === 'next') return false;
  const script = typeof action === 'object' ? (action.execute as { text: string } | undefined) : undefined;
  // One statement is all or nothing, but earlier ones in a script have been applied, and so may later requests.
  const repeatable = !script || (isLatest && !/;\s*\S/.test(script.text));
  return addon().reclaim() && repeatable;
}

/** Passes an abort to a job, and its progress to the caller. */
export class Watch {
  /** Why the job was cancelled: an abort, or what `onProgress` threw. */
  stopped: { reason: unknown; byProgress: boolean } | undefined;
  readonly #timer: ReturnType<typeof setInterval> | undefined;
  readonly #abort = () => this.#stop(this.signal?.reason, false);
  #reported = 0;

  constructor(
    readonly context: number,
    readonly ticket: number,
    readonly signal: AbortSignal | undefined,
    onProgress: Progress | undefined,
  ) {
    signal?.addEventListener('abort', this.#abort);
    this.#timer = onProgress && setInterval(() => this.#report(onProgress), PROGRESS_MS);
  }

  end(): void {
    this.signal?.removeEventListener('abort', this.#abort);
    if (this.#timer) clearInterval(this.#timer);
  }

  #stop(reason: unknown, byProgress: boolean): void {
    this.stopped ??= { reason, byProgress };
    addon().cancel(this.context, this.ticket);
  }

  #report(onProgress: Progress): void {
    const fraction = addon().progress(this.context, this.ticket);
    if (this.stopped || fraction <= this.#reported || fraction >= 1) return;
    this.#reported = fraction;
    try {
      onProgress(fraction);
    } catch (thrown) {
      this.#stop(thrown, true);
    }
  }
}
