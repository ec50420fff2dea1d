// Written by `npm run generate`; do not edit.

import { call, type Expr, type Operand } from './expr.js';

/** The number π. */
export function pi(): Expr {
  return call('pi', []);
}

/** The row's number in its partition, from 1. */
export function rowNumber(): Expr {
  return call('rowNumber', []);
}

/** The row number of the first row that ties with this one. */
export function rank(): Expr {
  return call('rank', []);
}

/** The rank without gaps: rows that tie count once. */
export function denseRank(): Expr {
  return call('denseRank', []);
}

/** The share of the partition's other rows that come before this one and its ties. */
export function percentRank(): Expr {
  return call('percentRank', []);
}

/** The share of the partition's rows that come before this one or tie with it. */
export function cumeDist(): Expr {
  return call('cumeDist', []);
}

/** The row's bucket, from 1, when the partition is cut into buckets as equal as can be, the larger first. */
export function ntile(buckets: Operand): Expr {
  return call('ntile', [buckets]);
}
