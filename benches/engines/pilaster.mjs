// Pilaster with its defaults. Results are checked in JavaScript, so that no check leans on the engine's own arithmetic.

import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { rowsOf } from '../../__test__/support/compare.mjs';
import * as pilaster from '../../index.mjs';
import { dataPath } from '../datasets/index.mjs';
import { checksums, isReadWhole, plainValue } from '../harness/answers.mjs';
import { fingerprint } from '../harness/fingerprint.mjs';
import { measureBriefly, measureOne, timed } from '../harness/measure.mjs';

const valuesOf = (series) => (series.dtype === 'string' ? series.toArray() : series.toFloat64Array());

function* columnsOf(table) {
  for (const name of table.columnNames) yield valuesOf(table.col(name));
}

function checkSorted(table, keys) {
  const columns = keys.map((key) => ({
    values: valuesOf(table.col(key.replace(/^-/, ''))),
    descending: key.startsWith('-'),
  }));
  for (let row = 1; row < table.length; row++) {
    for (const { values, descending } of columns) {
      if (values[row - 1] === values[row]) continue;
      if (values[row - 1] < values[row] !== descending) break;
      throw new Error(`row ${row} is out of order by ${keys.join(', ')}`);
    }
  }
}

function checkFollows(table, source, name) {
  const [values, original] = [valuesOf(table.col(name)), valuesOf(source.col(name))];
  let position = 0;
  for (let row = 0; row < values.length; row++) {
    while (position < original.length && original[position] !== values[row]) position++;
    if (position === original.length) throw new Error(`row ${row} is out of the left table's order`);
  }
}

function fingerprintOf(ctx, table, inOrder) {
  const { length, columnNames, schema } = table;
  const rowsAt = (step) => {
    const columns = columnNames.map((name) => table.col(name));
    return Array.from({ length: Math.ceil(length / step) }, (_, index) =>
      columns.map((column) => plainValue(column.get(index * step))),
    );
  };
  const sums = (sql) => Object.values(ctx.sql(sql, {}, { tables: { result: table } }).toRows()[0]);
  return fingerprint({ length, types: columnNames.map((name) => schema[name]), sums, rowsAt }, inOrder);
}

export function open(options) {
  const ctx = new pilaster.Context();
  const tables = {};
  const engine = { ctx, tables, form, pilaster };
  let brief;

  /** A form whose `run` gives a Table. */
  function form(run, order, checkMore) {
    return {
      run,
      answer(table) {
        if (order) checkSorted(table, order);
        checkMore?.(table);
        if (isReadWhole(table.length, table.columnNames.length))
          return { rows: rowsOf(table).map((row) => row.map(plainValue)) };
        return brief ? fingerprintOf(ctx, table, brief.inOrder) : checksums(table.length, columnsOf(table));
      },
      free: (table) => table.dispose(),
    };
  }

  async function load(table) {
    const [csv, parquet] = ['csv', 'parquet'].map((format) => dataPath(options.scale, `${table}.${format}`));
    const name = basename(table);
    const columns = options.columns?.[name];
    if (columns) tables[name] = await ctx.scanParquet(parquet).select(...columns).collect();
    else tables[name] = await (options.from === 'csv' && existsSync(csv) ? ctx.readCsv(csv) : ctx.readParquet(parquet));
    ctx.registerTable(name, tables[name]);
  }

  function queryForm(query, api) {
    const withQuery = async (use) => {
      if (api === 'fluent') return use(query.fluent(tables, pilaster));
      if (query.before) await ctx.execute(query.before);
      const result = await use(ctx.sql(query.sql));
      if (query.after) await ctx.execute(query.after);
      return result;
    };
    const [left, key] = (api === 'fluent' && query.follows) || [];
    const checkLeftOrder = left && ((table) => checkFollows(table, tables[left], key));
    return {
      ...form(() => withQuery((lazy) => lazy.collect()), query.order?.[api], checkLeftOrder),
      explain: () => withQuery((lazy) => lazy.explain({ analyze: true })),
    };
  }

  return {
    async measure(query, { api }) {
      for (const table of query.tables ?? []) if (!tables[basename(table)]) await load(table);
      brief = options.pace && query;
      if (query.measure) return query.measure(engine, timed);
      const chosen = query.forms ? (await query.forms.pilaster(engine))[api] : queryForm(query, api);
      const measurement = await (brief ? measureBriefly({ chosen }, options) : measureOne(chosen, options));
      if (options.explain && chosen.explain) console.log(await chosen.explain());
      return measurement;
    },
  };
}
