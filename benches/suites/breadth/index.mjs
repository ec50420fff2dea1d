// Every kind of work beside DuckDB, at two sizes. Each kind has a file that exports its rows: a list, or a function of
// { n, path } that gives one, where `n` is the length of `t` and `path(file)` is a place in this size's data folder.
//
// A row is a query (../index.mjs) on the tables of datasets/breadth.mjs. Its name gets its kind in front, so
// `breadth/op` runs a kind and `breadthLarge/op.join` a family. Its `tables` are by default those that its SQL names.
// It can also have:
//
//   inOrder    the result's rows have one right order; a number says that only so many leading columns do
//   oneRow     the result is one row, so that DuckDB gains nothing by storing it in a table
//   columns    the columns of `t` that its `forms` read, so that a short run need not load the others
//   inputs     files for DuckDB to write once beforehand, as { file: [select, options of COPY] }

import { basename } from 'node:path';
import { BREADTH_TABLES, mainColumns, rowsAt } from '../../datasets/breadth.mjs';
import { dataPath, ensureInputs } from '../../datasets/index.mjs';
import { formats } from './formats.mjs';
import { interfaces } from './interfaces.mjs';
import { operators } from './operators.mjs';
import { functionRows } from './functions.mjs';

const KINDS = {
  fn: functionRows,
  op: operators,
  file: formats,
  via: interfaces,
};

const wordsOf = (...texts) => new Set(texts.join(' ').match(/\w+/g));

/** The columns of `t` that `row` may read. */
function columnsOf(row) {
  const all = Object.keys(mainColumns(1));
  if (!row.tables.some((table) => basename(table) === 't')) return [];
  if (row.columns) return row.columns;
  const sql = row.duckdbSql ?? row.sql;
  if (!sql || /(SELECT|,|\bt\.) ?\*/.test(sql)) return all;
  const words = wordsOf(sql, row.sql, row.fluent);
  return all.filter((column) => words.has(column));
}

function suite(size, title, pace) {
  function queries({ scale }) {
    const place = { n: rowsAt(size, scale), path: (file) => dataPath(scale, `${size}/${file}`) };
    return Object.entries(KINDS).flatMap(([kind, rows]) =>
      (Array.isArray(rows) ? rows : rows(place)).map((row) => {
        const words = wordsOf(row.duckdbSql, row.sql);
        const tables = row.tables ?? BREADTH_TABLES.filter((table) => words.has(table));
        return { ...row, name: `${kind}.${row.name}`, tables: tables.map((table) => `${size}/${table}`) };
      }),
    );
  }
  async function prepare(chosen, { scale }) {
    await ensureInputs(Object.assign({}, ...chosen.map((row) => row.inputs)), size, scale);
    return { columns: { t: [...new Set(['id', ...chosen.flatMap(columnsOf)])] } };
  }
  return { title, target: 2, stretch: 3, floor: 0.8, pooled: true, pace, needs: [`${size}/t`], queries, prepare };
}

export const breadthSmall = suite('small', 'Breadth, small', { runs: 25, ms: 10 });
export const breadthLarge = suite('large', 'Breadth, large', { runs: 5, ms: 80 });
