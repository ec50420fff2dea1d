// Numbers the rows that the workers have decoded, decides which are kept, and has all workers show the same moment.

import type { Shards } from '../split/shards.js';
import { Clock } from './clock.js';
import type { Arrival, Problem, Publication, Rejects } from './protocol.js';
import type { StreamError, StreamStats } from './table.js';
import type { StreamWindow } from './window.js';

const MAX_ERRORS = 100;

export class Ledger {
  readonly windows = new Set<StreamWindow>();
  readonly #keepRows: number;
  readonly #clock: Clock | undefined;
  readonly #workers: StreamStats['perWorker'];
  readonly #errors: StreamError[] = [];
  #pieces: Publication['pieces'][];
  #rowsIn = 0;
  #bytesIn = 0;
  #badLines = 0;
  #latest: Promise<void> = Promise.resolve();
  /** The publication that has not started yet, which takes all that is admitted until it does. */
  #next: Promise<void> | undefined;

  constructor(
    readonly shards: Shards,
    keepRows: number | undefined,
    keepMs: number | undefined,
  ) {
    this.#keepRows = keepRows ?? Infinity;
    this.#clock = keepMs === undefined ? undefined : new Clock(keepMs);
    this.#workers = shards.pool.workers.map(() => ({ rows: 0, rowsIn: 0 }));
    this.#pieces = this.#workers.map(() => []);
  }

  /** Gives an arrival its place after all earlier ones. Resolves once queries see its rows. */
  admit(worker: number, { bytes, rejects, decoded }: Arrival, source: string): Promise<void> {
    this.#bytesIn += bytes;
    this.#count(rejects, source);
    if (decoded) this.#count(decoded.rejects, source);
    if (!decoded?.rows) return this.#latest;
    this.#pieces[worker].push([decoded.piece, this.#rowsIn]);
    this.#rowsIn += decoded.rows;
    this.#workers[worker].rowsIn += decoded.rows;
    if (decoded.times) this.#clock?.add(decoded.times);
    return this.publish();
  }

  #count({ badLines, problems }: Rejects, source: string): void {
    this.#badLines += badLines;
    for (const problem of problems) this.report(problem, source);
  }

  /** Bad lines give way first, so that a flood of them does not hide a broken connection. */
  report(problem: Problem, source: string): void {
    const errors = this.#errors;
    if (errors.push({ ...problem, source }) <= MAX_ERRORS) return;
    const oldestLine = errors.findIndex(({ code }) => code === 'BAD_LINE');
    errors.splice(Math.max(oldestLine, 0), 1);
  }

  /** Once one publication has failed, so do all later ones. */
  publish(): Promise<void> {
    if (this.#next) return this.#next;
    this.#latest = this.#next = this.#latest.then(() => this.#publishNow());
    this.#latest.catch(() => {});
    return this.#latest;
  }

  async #publishNow(): Promise<void> {
    const { shards } = this;
    const [pieces, clock, now] = [this.#pieces, this.#clock, this.#clock?.now];
    [this.#pieces, this.#next] = [pieces.map(() => []), undefined];
    shards.check();
    const fromRow = Math.max(this.#rowsIn - this.#keepRows, 0);
    const fromTime = clock && now !== undefined ? now - clock.span : undefined;
    const order = (worker: number) => ({ stream: shards.id, pieces: pieces[worker], fromRow, fromTime });
    const [lengths] = await Promise.all([
      shards.pool.all<number>('publish', order),
      ...Array.from(this.windows, (window) => window.update()),
    ]);
    lengths.forEach((rows, worker) => (this.#workers[worker].rows = rows));
    shards.length = lengths.reduce((total, rows) => total + rows);
  }

  /** Resolves once all that has been admitted is published. */
  get settled(): Promise<void> {
    return this.#latest;
  }

  get stats(): StreamStats {
    const counts = { rows: this.shards.length, rowsIn: this.#rowsIn, badLines: this.#badLines, bytesIn: this.#bytesIn };
    return { ...counts, perWorker: structuredClone(this.#workers), errors: structuredClone(this.#errors) };
  }
}
