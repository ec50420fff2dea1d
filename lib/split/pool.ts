// The workers of a SplitEngine: their calls, their failures and their end.

import { misuse } from '../arguments.js';
import { checkSignal, type Engine } from '../engine.js';
import { PilasterError } from '../errors.js';
import { addon } from '../platform.js';
import { type Answer, errorOf, type Order, tokensOf } from './protocol.js';
import type { SplitWorker } from './spawn.js';

/** Calls to some workers that succeed or fail together. */
interface Round {
  accept(position: number, result: unknown): void;
  fail(error: unknown): void;
}

/** Stands in for a worker that could not be started. */
const ABSENT: SplitWorker = { post() {}, onMessage() {}, terminate() {} };

export function discard(results: readonly unknown[]): void {
  const tokens = tokensOf(results);
  if (tokens.length > 0) addon().discardParcels(tokens);
}

export class Pool {
  readonly workers: SplitWorker[] = [];
  readonly failed: (Error | undefined)[] = [];
  readonly ready: Promise<void>;
  /** That of each worker. */
  readonly memoryLimit: number;
  /** Whether the workers can redeem this process's tokens. It is known once they are ready. */
  isInProcess = false;
  readonly #everyone: number[];
  readonly #waiting = new Map<number, [round: Round, position: number]>();
  #lastId = 0;
  #holds = 0;
  /** Why no call can succeed any more. */
  #ended: PilasterError | undefined;
  #closing: Promise<void> | undefined;

  constructor(
    readonly size: number,
    spawn: (index: number) => SplitWorker,
    engineOptions: { memoryLimit?: number | undefined },
    readonly local: Engine,
  ) {
    this.memoryLimit = engineOptions.memoryLimit ?? Infinity;
    this.#everyone = Array.from({ length: size }, (_, worker) => worker);
    for (const worker of this.#everyone) this.workers.push(this.#start(worker, spawn));
    this.ready = this.all<number>('start', () => engineOptions).then((keys) => {
      this.isInProcess = keys.every((key) => key === addon().processKey());
    });
    // Every later call reports a failed start too.
    this.ready.catch(() => {});
    if (this.#ended) this.workers.forEach((worker) => worker.unref?.());
  }

  #start(index: number, spawn: (index: number) => SplitWorker): SplitWorker {
    this.failed.push(undefined);
    try {
      const worker = spawn(index);
      if ([worker?.post, worker?.onMessage, worker?.terminate].some((method) => typeof method !== 'function')) {
        throw misuse('what spawn returns', '{ post, onMessage, terminate }', worker);
      }
      worker.onMessage((answer) => this.#receive(index, answer as Answer));
      worker.onError?.((cause) => this.#lose(index, cause));
      return worker;
    } catch (cause) {
      this.#lose(index, cause);
      return ABSENT;
    }
  }

  /** Throws if a worker has failed or the engine is closed. */
  check(): void {
    if (this.#ended) throw this.#ended;
  }

  async call<T>(worker: number, command: string, args: unknown, signal?: AbortSignal): Promise<T> {
    return (await this.#ask<T>([worker], command, () => args, signal))[0];
  }

  /** Every worker's result. Once one fails, the others are cancelled. */
  all<T>(command: string, argsOf: (worker: number) => unknown, signal?: AbortSignal): Promise<T[]> {
    return this.#ask(this.#everyone, command, argsOf, signal);
  }

  /** Sends every worker a command that is not answered. */
  tell(command: string, args: unknown): void {
    for (const worker of this.#everyone) this.#post(worker, { command, args });
  }

  /** Keeps the process alive until the result is called. */
  hold(): () => void {
    if (this.#holds++ === 0) this.workers.forEach((worker) => worker.ref?.());
    let isHeld = true;
    return () => {
      if (isHeld && --this.#holds === 0 && !this.#closing) this.workers.forEach((worker) => worker.unref?.());
      isHeld = false;
    };
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#terminate());
  }

  async #terminate(): Promise<void> {
    this.hold();
    this.#end(new PilasterError('DISPOSED', 'this SplitEngine has been closed'));
    this.local.destroy();
    await Promise.allSettled(this.workers.map(async (worker) => worker.terminate()));
    addon().discardParcels([]);
  }

  #ask<T>(workers: number[], command: string, argsOf: (worker: number) => unknown, signal?: AbortSignal): Promise<T[]> {
    return new Promise((resolve, reject) => {
      checkSignal(signal);
      this.check();
      const orders = workers.map((worker) => ({ id: ++this.#lastId, command, args: argsOf(worker) }));
      const results: T[] = [];
      let missing = workers.length;
      const letGo = this.hold();
      const abort = () => round.fail(signal?.reason);
      const finish = () => {
        signal?.removeEventListener('abort', abort);
        letGo();
      };
      const round: Round = {
        accept(position, result) {
          results[position] = result as T;
          if (--missing > 0) return;
          finish();
          resolve(results);
        },
        fail: (error) => {
          const open = orders.map(({ id }) => this.#waiting.delete(id));
          orders.forEach(({ id }, position) => open[position] && this.#post(workers[position], { cancel: id }));
          discard(results);
          finish();
          reject(error);
        },
      };
      signal?.addEventListener('abort', abort);
      orders.forEach(({ id }, position) => this.#waiting.set(id, [round, position]));
      orders.forEach((order, position) => this.#waiting.has(order.id) && this.#post(workers[position], order));
    });
  }

  #post(worker: number, order: Order): void {
    if (this.failed[worker] || this.#closing) return;
    try {
      this.workers[worker].post(order, []);
    } catch (cause) {
      this.#lose(worker, cause);
    }
  }

  #receive(worker: number, answer: Answer): void {
    const waiting = this.#waiting.get(answer.id);
    if (!waiting) return discard('result' in answer ? [answer.result] : []);
    const [round, position] = waiting;
    if ('failure' in answer) {
      // The first calls are those that start the workers.
      if (answer.id <= this.size) this.#lose(worker, errorOf(answer.failure));
      else round.fail(errorOf(answer.failure));
    } else {
      this.#waiting.delete(answer.id);
      round.accept(position, answer.result);
    }
  }

  #lose(worker: number, cause: unknown): void {
    if (this.failed[worker] || this.#ended?.code === 'DISPOSED') return;
    const reason = cause instanceof Error ? cause.message : String(cause);
    const message = `worker ${worker} has stopped (${reason}), so this engine's tables are incomplete; make a new one`;
    const error = new PilasterError('WORKER_FAILED', message, { cause });
    this.failed[worker] = error;
    if (!this.#ended) this.#end(error);
  }

  #end(error: PilasterError): void {
    this.#ended = error;
    for (const [round] of this.#waiting.values()) round.fail(error);
  }
}
