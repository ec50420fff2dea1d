// Pilaster with its defaults. Results are checked in JavaScript, so that no check leans on the engine's own arithmetic.

import { existsSync } from 'node:fs';
import * as pilaster from '../../index.mjs';
import { dataPath } from '../datasets/index.mjs';
import { answerOfObjects, checksums, WHOLE_ROWS } from '../harness/answers.mjs';
import { measureOne, timed } from '../harness/measure.mjs';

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

/** A form whose `run` gives a Table. */
function form(run, order, checkMore) {
  return {
    run,
    answer(table) {
      if (order) checkSorted(table, order);
      checkMore?.(table);
      return table.length <= WHOLE_ROWS ? answerOfObjects(table.toRows()) : checksums(table.length, columnsOf(table));
    },
    free: (table) => table.dispose(),
  };
}

export function open(options) {
  const ctx = new pilaster.Context();
  const tables = {};
  const engine = { ctx, tables, form };

  async function load(name) {
    const csv = dataPath(options.scale, `${name}.csv`);
    const fromCsv = options.from === 'csv' && existsSync(csv);
    tables[name] = await (fromCsv ? ctx.readCsv(csv) : ctx.readParquet(dataPath(options.scale, `${name}.parquet`)));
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
      for (const table of query.tables ?? []) if (!tables[table]) await load(table);
      if (query.measure) return query.measure(engine, timed);
      const chosen = query.forms ? (await query.forms.pilaster(engine))[api] : queryForm(query, api);
      const measurement = await measureOne(chosen, options);
      if (options.explain && chosen.explain) console.log(await chosen.explain());
      return measurement;
    },
  };
}
