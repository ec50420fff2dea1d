// Every CSV in the vega-datasets package loads with default options, and has the values and totals that DuckDB finds.

import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { col, Context, count } from 'pilaster';
import { assertSameRows, rowsOf } from './support/compare.mjs';
import { DuckDb, quoteName, quoteText } from './support/duckdb.mjs';

const folder = join(createRequire(import.meta.url).resolve('vega-datasets'), '../../data');
const files = readdirSync(folder).filter((name) => /\.[ct]sv$/.test(name));

const ctx = new Context();
const duck = await DuckDb.open();
after(() => duck.close());

/** Pilaster recognises dates with month names, where DuckDB must be told their format. */
const MONTH_NAMES = ["dateformat = '%b %d %Y'"];
const DUCKDB_OPTIONS = { 'sp500.csv': MONTH_NAMES, 'stocks.csv': MONTH_NAMES };

const isNumber = (dtype) => /^([iuf]\d|decimal)/.test(dtype);

test('the package has its files', () => assert(files.length >= 20));

for (const file of files) {
  test(file, async () => {
    const path = join(folder, file);
    const table = await ctx.readCsv(path, { onNotice() {} });
    const options = ['sample_size = -1', ...(DUCKDB_OPTIONS[file] ?? [])];
    await duck.run(`CREATE OR REPLACE TABLE t AS FROM read_csv(${quoteText(path)}, ${options})`);
    const names = (await duck.rows('DESCRIBE t')).map(([name]) => name);
    assert.deepEqual(table.columnNames, names);
    assertSameRows(rowsOf(table), await duck.rows('FROM t'), { ordered: true, tolerance: 0 });

    const numbers = names.filter((name) => isNumber(table.schema[name]));
    const totals = numbers.flatMap((name) => ['sum', 'mean', 'min', 'max'].map((aggregate) => [aggregate, name]));
    for (const key of [names[0], names.at(-1)]) {
      const grouped = table
        .groupBy(col(key))
        .agg(count().alias('rows'), ...totals.map(([aggregate, name]) => col(name)[aggregate]()));
      const selected = [
        quoteName(key),
        'count(*)',
        ...totals.map(([aggregate, name]) => `${aggregate}(${quoteName(name)})`),
      ];
      const expected = await duck.rows(`SELECT ${selected} FROM t GROUP BY 1 ORDER BY 1`);
      assertSameRows(rowsOf(grouped), expected, { ordered: true, message: `totals by ${key}` });
    }
  });
}
