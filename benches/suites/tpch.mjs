// TPC-H. Pilaster and DuckDB run the SQL on decimals; Polars runs lazy frames (../tpch/polars.mjs).

import { TPCH_TABLES } from '../datasets/tpch.mjs';
import { polarsQueries } from '../tpch/polars.mjs';
import { publishedAnswer, tpchQueries } from '../tpch/queries.mjs';

function sortKeys(sql) {
  const clause = /order by([\s\w,]+?)(limit \d+)?$/.exec(sql)?.[1];
  return clause?.split(',').map((key) => key.trim().replace(/(\w+) desc/, '-$1'));
}

export const tpch = {
  title: 'TPC-H',
  target: 2,
  stretch: 3,
  /** The query texts come with the data. */
  needs: ['region'],
  queries: ({ scale, seed }) =>
    tpchQueries(scale, seed).map(({ name, before, select, after }) => ({
      name,
      tables: TPCH_TABLES.filter((table) => new RegExp(`\\b${table}\\b`).test(`${before} ${select}`)),
      before,
      sql: select,
      after,
      // DuckDB does not parse an interval's precision.
      duckdbSql: select.replace('day (3)', 'day'),
      lazy: seed === undefined ? (tables, pl) => polarsQueries(tables, pl, scale)[name]() : undefined,
      order: { sql: sortKeys(select) },
      published: scale === 1 && seed === undefined ? () => publishedAnswer(name) : undefined,
    })),
};
