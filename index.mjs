// Written by `npm run generate`; do not edit.

import { createRequire } from 'node:module';

// Importing the CommonJS file instead would have Node scan all of it for names, which slows every start.
export const {
  Context,
  Expr,
  GroupBy,
  PilasterError,
  Query,
  Series,
  SplitEngine,
  Table,
  VectorIndex,
  col,
  count,
  cumeDist,
  denseRank,
  expr,
  interval,
  lit,
  ntile,
  percentRank,
  pi,
  rank,
  rowNumber,
  serveSplitWorker,
  spawnSplitWorker,
  when,
} = createRequire(import.meta.url)('./dist/index.js');
