// The rows of a split table: a part on each worker, and on the local engine a template with their schema and no rows.

import { checkProgress, checkSignal, noticesOf } from '../engine.js';
import { PilasterError } from '../errors.js';
import { addon, type Handle, type Reply } from '../platform.js';
import type { AsyncOptions, Notice } from '../types.js';
import { Message, QueryNode, type Request } from '../wire.js';
import { discard, type Pool } from './pool.js';
import { buffersOf, type Parcel, parcelOf, splitAction, type SplitStep, type Task } from './protocol.js';

/** A key that no process has, so that a parcel comes as bytes. */
const ELSEWHERE = 0;

const collected = new FinalizationRegistry<[Pool, number]>(([pool, id]) => free(pool, id));

function free(pool: Pool, id: number): void {
  addon().release(id);
  pool.tell('release', id);
}

function taskOf(step: SplitStep, parcels: Parcel[], query?: QueryNode, give?: object): Task {
  return { json: new Message({ action: splitAction(step, parcels, give), query }).json, buffers: buffersOf(parcels) };
}

export class Shards {
  /** Names the parts on the workers. */
  readonly id: number;
  length = 0;
  notices: readonly Notice[] = [];
  /** The name of the hidden column that holds each row's place in the whole table. */
  readonly position: string;
  /** The rows with that column. */
  readonly origin: QueryNode;
  /** The rows without it. */
  readonly node: QueryNode;
  /** Calls in flight, for which disposal waits. */
  #users = 0;
  #onIdle: (() => void) | undefined;
  #disposal: Promise<void> | undefined;

  constructor(
    readonly pool: Pool,
    template: Reply,
  ) {
    const handle = template.handle!;
    this.id = handle.id;
    this.position = (JSON.parse(template.text!) as [number, string[][]])[1].at(-1)![0];
    this.origin = new QueryNode(undefined, { table: { handle } });
    this.node = new QueryNode(this.origin, { drop: [this.position] });
    collected.register(handle, [pool, this.id], this);
  }

  /** Deals out the rows of a local table, and frees it. */
  static async deal(pool: Pool, handle: Handle, signal: AbortSignal | undefined): Promise<Shards> {
    const whole: Parcel[] = [];
    try {
      whole.push(parcelOf(await pool.local.run({ action: posting('pass', []), handle })));
      const shards = new Shards(pool, await pool.local.run({ action: splitAction('template'), handle }));
      await shards.#fill(() => shards.#spread((worker) => ({ deal: { worker, workers: pool.size } }), whole, signal));
      return shards;
    } finally {
      addon().release(handle.id);
      discard(whole);
    }
  }

  /** Has each worker decode its share of what the request's query scans. */
  static async read(pool: Pool, request: Omit<Request, 'action'>, signal: AbortSignal | undefined): Promise<Shards> {
    const { local } = pool;
    const open = async (rest: Omit<Request, 'action'>, earlier: Parcel[]) => {
      const action = splitAction({ open: { workers: pool.size } }, earlier);
      return parcelOf(await local.run({ ...rest, action, hasEffects: true }, { signal }));
    };
    const listeners: Request['listeners'] = [];
    const scans = [await open({ ...request, listeners }, [])];
    try {
      for (;;) {
        const scan = scans.slice(-1);
        const shards = new Shards(pool, await local.run({ action: splitAction('template', scan) }));
        const isRight = await shards.#fill(async () => {
          if (!(await shards.#spread((worker) => ({ read: { worker } }), scan, signal))) return false;
          const closed = await local.run({ action: splitAction('close', scan), listeners }, { signal });
          shards.notices = noticesOf(closed).map(([notice]) => notice);
          return closed.text !== undefined;
        });
        if (isRight) return shards;
        scans.push(await open({}, scan));
      }
    } finally {
      discard(scans);
    }
  }

  /** Runs a query over these rows, and has the local engine do the action with its result. */
  gather(query: QueryNode, action: Request['action'], options: AsyncOptions): Promise<Reply> {
    return this.#use(options, () => this.#gather(query, action, options));
  }

  async #gather(query: QueryNode, action: Request['action'], options: AsyncOptions): Promise<Reply> {
    const give = { parcel: addon().processKey() };
    const answers = await this.#run<Parcel>('partial', query, give, undefined, options.signal);
    try {
      const request = { action: splitAction('merge', answers, { action }), query, buffers: buffersOf(answers) };
      return await this.pool.local.run(request, options);
    } finally {
      discard(answers);
    }
  }

  /** The rows of a query over these, as a new split table. */
  async keep(query: QueryNode, options: AsyncOptions): Promise<Shards> {
    const { pool } = this;
    const { signal, onProgress } = options;
    const kept = await this.#use(options, async () => {
      const template = await pool.local.run({ action: splitAction('keep'), query }, { signal });
      if (!template.handle) {
        const whole = await this.#gather(query, 'collect', { signal });
        return Shards.deal(pool, whole.handle!, signal);
      }
      const shards = new Shards(pool, template);
      await shards.#fill(async () => shards.#count(await this.#run('keep', query, undefined, shards.id, signal)));
      return shards;
    });
    onProgress?.(1);
    return kept;
  }

  /** Frees the parts, once the calls in flight are over. It never fails. */
  dispose(): Promise<void> {
    return (this.#disposal ??= this.#free());
  }

  check(): void {
    this.pool.check();
    if (this.#disposal) throw new PilasterError('DISPOSED', 'this table has been disposed of');
  }

  async #free(): Promise<void> {
    if (this.#users > 0) await new Promise<void>((resolve) => (this.#onIdle = resolve));
    collected.unregister(this);
    addon().release(this.id);
    await this.pool.all('release', () => this.id).catch(() => this.pool.tell('release', this.id));
  }

  async #use<T>({ signal, onProgress }: AsyncOptions, work: () => Promise<T>): Promise<T> {
    checkProgress(onProgress);
    checkSignal(signal);
    this.check();
    this.#users++;
    try {
      return await work();
    } finally {
      if (--this.#users === 0) this.#onIdle?.();
    }
  }

  /** Has every worker take a step with its part and with the query's other tables. */
  async #run<T>(step: SplitStep, query: QueryNode, give?: object, into?: number, signal?: AbortSignal): Promise<T[]> {
    const { pool } = this;
    const others = query.nesting === 0 ? [] : new Message({ action: 'collect', query }).handles.slice(1);
    const parcels: Parcel[] = [];
    try {
      for (const id of others) {
        const action = posting('pass', [], pool.isInProcess);
        parcels.push(parcelOf(await pool.local.run({ action, handle: { id }, hasEffects: true }, { signal })));
      }
      const task = { ...taskOf(step, parcels, query, give), table: this.id, into };
      return await pool.all<T>('run', () => task, signal);
    } finally {
      discard(parcels);
    }
  }

  /** Runs work that makes the parts, and frees them unless it succeeds. */
  async #fill(work: () => Promise<boolean>): Promise<boolean> {
    let isFilled = false;
    try {
      return (isFilled = await work());
    } finally {
      if (!isFilled) void this.dispose();
    }
  }

  #count(lengths: (number | null)[]): boolean {
    this.length = lengths.reduce<number>((total, length) => total + (length ?? 0), 0);
    return !lengths.includes(null);
  }

  /** Gives each worker the part that its step makes of a token. For a worker elsewhere, the step is taken here. */
  async #spread(stepOf: (worker: number) => SplitStep, token: Parcel[], signal?: AbortSignal): Promise<boolean> {
    const { pool, id: into } = this;
    await untilAborted(pool.ready, signal);
    if (pool.isInProcess) {
      return this.#count(await pool.all('run', (worker) => ({ ...taskOf(stepOf(worker), token), into }), signal));
    }
    const make = (_: unknown, worker: number) =>
      pool.local.run({ action: posting(stepOf(worker), token, false) }, { signal });
    const parts = await Promise.all(pool.workers.map(make));
    if (parts.some(({ bytes }) => !bytes)) return false;
    return this.#count(await pool.all('run', (at) => ({ ...taskOf('pass', [parcelOf(parts[at])]), into }), signal));
  }
}

/** A step whose table becomes a parcel, for this process or for others. */
function posting(step: SplitStep, parcels: Parcel[], isForHere = true): Request['action'] {
  return splitAction(step, parcels, { parcel: isForHere ? addon().processKey() : ELSEWHERE });
}

function untilAborted(promise: Promise<void>, signal: AbortSignal | undefined): Promise<void> {
  checkSignal(signal);
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason);
    signal?.addEventListener('abort', abort);
    promise.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}
