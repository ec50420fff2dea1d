// The text columns that the peers also get to try as ENUM or Categorical.

import { basename } from 'node:path';

export const REPETITIVE = {
  g1: ['id1', 'id2', 'id3'],
  x: ['id4', 'id5'],
  small: ['id4'],
  medium: ['id4', 'id5'],
  big: ['id4', 'id5'],
  sales: ['region'],
  log: ['country'],
  lineitem: ['l_returnflag', 'l_linestatus', 'l_shipinstruct', 'l_shipmode'],
  orders: ['o_orderstatus', 'o_orderpriority'],
  part: ['p_mfgr', 'p_brand', 'p_type', 'p_container'],
  customer: ['c_mktsegment'],
  t: ['city', 'city_null'],
  operands: ['tag'],
};

/** The breadth tables, which are in folders, count only where the query reads such a column. */
export function hasRepetitiveText({ tables = [], sql, duckdbSql = sql }) {
  const reads = (column) => new RegExp(`\\b${column}\\b`).test(duckdbSql);
  return tables.some((table) => table in REPETITIVE || REPETITIVE[basename(table)]?.some(reads));
}
