// The suites. A query is a record:
//
//   name, tables     what must be in memory; `files` names tables that are read from disk instead
//   sql              run by DuckDB and Pilaster, with optional `before` and `after` statements; `duckdbSql` overrides it
//   fluent, lazy     the same work in Pilaster's fluent API and as a Polars lazy frame
//   order            per API, the columns that Pilaster's result must be sorted by; `-name` is descending
//   follows          [table, unique column]: the fluent result must keep that table's row order
//   forms            per engine, for work that is not one query: a function giving { formName: form } (harness/measure.mjs)

import { boundary } from './boundary.mjs';
import { breadthLarge, breadthSmall } from './breadth/index.mjs';
import { budgets, huge } from './budgets.mjs';
import { files } from './files.mjs';
import { graphs } from './graphs.mjs';
import { groupby } from './groupby.mjs';
import { join } from './join.mjs';
import { sales } from './sales.mjs';
import { streams } from './streams.mjs';
import { split } from './split.mjs';
import { tpch } from './tpch.mjs';
import { vectors } from './vectors.mjs';

export const SUITES = {
  groupby,
  join,
  sales,
  tpch,
  files,
  boundary,
  breadthSmall,
  breadthLarge,
  streams,
  vectors,
  graphs,
  budgets,
  split,
  huge,
};
