import type { Times } from './protocol.js';

/**
 * The newest event time, given the rows' times in arrival order. A time counts once a row next to it is no more than
 * `span` earlier, so a lone time far in the future never does.
 */
export class Clock {
  #last: number | undefined;
  #newest = -Infinity;

  constructor(readonly span: number) {}

  add({ first, last, newest }: Times): void {
    if (this.#last !== undefined) {
      const [early, late] = [Math.min(this.#last, first), Math.max(this.#last, first)];
      this.#newest = Math.max(this.#newest, late - early <= this.span ? late : early);
    }
    this.#newest = Math.max(this.#newest, newest ?? -Infinity);
    this.#last = last;
  }

  /** The only row of a stream needs no neighbour. */
  get now(): number | undefined {
    return this.#newest === -Infinity ? this.#last : this.#newest;
  }
}
