// Exact search as an ordinary plan: filter, score, top-k.

import { asChoice, asCount, misuse, tagOf } from '../arguments.js';
import { PilasterError } from '../errors.js';
import { col, type Expression, lit } from '../expr.js';
import type { Query } from '../query.js';
import type { AsyncOptions, Params } from '../types.js';

export type Metric = 'cosine' | 'dot' | 'l2';

export type Vector = Float32Array | Float64Array | readonly number[];

export interface SearchOptions extends AsyncOptions {
  /** The most rows to return. By default, 10. */
  k?: number;
  /** Only the rows where this is true are scored. */
  filter?: Expression;
  /** For `filter`. */
  params?: Params;
}

/** @internal */
export const SEARCH_OPTIONS = ['k', 'filter', 'params', 'signal', 'onProgress'];

const FUNCTIONS = { cosine: 'cosineSimilarity', dot: 'dot', l2: 'euclideanDistance' } as const;

// Scores are summed in f32, which these bounds on a squared length keep from overflowing or vanishing.
const MAX_SQUARED = 1e36;
const MIN_SQUARED = 1e-30;

/** @internal */
export function asMetric(metric: unknown): Metric {
  return asChoice<Metric>(metric, 'metric', ['cosine', 'dot', 'l2']) ?? 'cosine';
}

/**
 * The vector as 32-bit floats, after checking that it can be scored.
 * @internal
 */
export function asVector(given: unknown, dim: number, metric: Metric, what: string): Float32Array {
  const tag = tagOf(given);
  if (!['Float32Array', 'Float64Array', 'Array'].includes(tag)) throw misuse(what, 'an array of numbers', given);
  const numbers = given as readonly number[];
  const refuse = (fault: string) => new PilasterError('BAD_INPUT', `${what} ${fault}`);
  if (numbers.length !== dim) throw refuse(`has ${numbers.length} dimensions, where ${dim} are expected`);
  const stray = tag === 'Array' ? numbers.findIndex((value) => typeof value !== 'number') : -1;
  if (stray >= 0) throw misuse(`position ${stray} of ${what}`, 'a number', numbers[stray]);
  const floats = tag === 'Float32Array' ? (given as Float32Array) : new Float32Array(numbers);
  let squared = 0;
  for (let at = 0; at < dim; at++) squared += floats[at] * floats[at];
  if (!(squared <= MAX_SQUARED)) {
    const at = numbers.findIndex((value) => !Number.isFinite(value));
    if (at >= 0) throw refuse(`has ${numbers[at]} at position ${at}; every number must be finite`);
    throw refuse('is too long to score in 32-bit floats; scale it down');
  }
  if (metric === 'cosine' && squared < MIN_SQUARED) {
    throw refuse("is zero or nearly so, and has no cosine; leave it out, or use the metric 'dot' or 'l2'");
  }
  return floats;
}

/**
 * The best rows, with `score` in place of the vector column. Ties keep table order.
 * @internal
 */
export function nearest(rows: Query, column: string, query: Vector, metric: Metric, options: SearchOptions): Query {
  const { k = 10, filter, params } = options;
  const survivors = filter === undefined ? rows : rows.filter(filter, params);
  const scored = survivors.derive('score', col(column)[FUNCTIONS[metric]](lit(query as Float32Array))).drop(column);
  // NaN sorts above every number, so a descending sort would put it first.
  return scored.top(asCount(k, 'k'), metric === 'l2' ? col('score') : col('score').mul(-1));
}
