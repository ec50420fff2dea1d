// Reading, scanning and writing each format. DuckDB writes the files that both engines read.
//
// DuckDB's Node package has no Arrow files, so in those rows it reads or writes the same data as unpacked Parquet.

import { existsSync, rmSync } from 'node:fs';

const CONTENTS = {
  numbers: 'id, k, sparse, x',
  quoted: 'id, phrase',
  foreign: 'id, intl',
  nulls: 'qty, k_null, x_null, flag_null, city_null',
  dates: 'born, moment',
  mixed: 'id, k_null, x, city, word',
  long: 'id, url',
  nested: 'id, items',
};
const selected = (contents) => (contents === 'wide' ? 'FROM wide' : `SELECT ${CONTENTS[contents]} FROM t`);

/** By file: its contents, and the options of DuckDB's COPY. */
const FILES = {
  'numbers.csv': ['numbers', 'FORMAT csv'],
  'quoted.csv': ['quoted', 'FORMAT csv'],
  'foreign.csv': ['foreign', 'FORMAT csv'],
  'nulls.csv': ['nulls', 'FORMAT csv'],
  'dates.csv': ['dates', 'FORMAT csv'],
  'wide.csv': ['wide', 'FORMAT csv'],
  'mixed.csv': ['mixed', 'FORMAT csv'],
  'nulls.csv.gz': ['nulls', 'FORMAT csv, COMPRESSION gzip'],
  'nulls.csv.zst': ['nulls', 'FORMAT csv, COMPRESSION zstd'],
  'mixed.ndjson': ['mixed', 'FORMAT json'],
  'nested.ndjson': ['nested', 'FORMAT json'],
  'quoted.json': ['quoted', 'FORMAT json, ARRAY true'],
  'mixed.parquet': ['mixed', 'FORMAT parquet'],
  'long.parquet': ['long', 'FORMAT parquet, COMPRESSION zstd'],
  'nested.parquet': ['nested', 'FORMAT parquet'],
  'wide.parquet': ['wide', 'FORMAT parquet'],
  'oneGroup.parquet': ['mixed', 'FORMAT parquet, ROW_GROUP_SIZE 100000000'],
  'unpacked.parquet': ['mixed', 'FORMAT parquet, COMPRESSION uncompressed'],
};
const WRITTEN = ['numbers.csv', 'quoted.csv', 'dates.csv', 'nulls.csv.zst', 'mixed.ndjson'].concat(
  ['mixed', 'long', 'nested', 'wide'].map((name) => `${name}.parquet`),
);
const WRITERS = { csv: 'Csv', json: 'Json', ndjson: 'Json', parquet: 'Parquet', arrow: 'Arrow' };

const TOTALS = 'SELECT city, count(*) AS n, sum(x) AS total FROM FILE WHERE k_null > 5 GROUP BY city';
const SCANS = {
  'mixed.csv': TOTALS,
  'mixed.ndjson': TOTALS,
  'mixed.parquet': TOTALS,
  'oneGroup.parquet': TOTALS,
  'wide.parquet': 'SELECT sum(c1) AS total, max(c999) AS most FROM FILE',
  'long.parquet': 'SELECT * FROM FILE WHERE id BETWEEN 100 AND 600',
};

export const inputOf = (file) => ({ [`in-${file}`]: [selected(FILES[file][0]), FILES[file][1]] });
const formatOf = (file) => WRITERS[file.split('.')[1]];
/** `mixed.csv.gz` gives `csv.gz.mixed`. */
const nameOf = (file) => file.replace(/^(\w+)\.(.*)/, '$2.$1');

export function formats({ path }) {
  /** `run(ctx, place)` gives Pilaster's Table, and `sql` DuckDB's. */
  const onFile = (verb, file, sql, run) => ({
    name: `${verb}.${nameOf(file)}`,
    tables: [],
    inputs: inputOf(file),
    duckdbSql: sql.replace('FILE', `'${path(`in-${file}`)}'`),
    forms: { pilaster: ({ ctx, form }) => ({ fluent: form(() => run(ctx, path(`in-${file}`))) }) },
  });
  const queried = (ctx, sql, rows) => ctx.sql(sql.replace('FILE', 'file'), {}, { tables: { file: rows } }).collect();
  const read = (file) => ({
    ...onFile('read', file, 'FROM FILE', (ctx, place) => ctx[`read${formatOf(file)}`](place)),
    inOrder: true,
  });
  const scan = ([file, sql]) =>
    onFile('scan', file, sql, (ctx, place) => queried(ctx, sql, ctx[`scan${formatOf(file)}`](place)));

  function write(file, like = file) {
    const [contents, options] = FILES[like];
    const [ours, theirs] = [file, like].map((name) => path(`out-${name}`));
    const form = (target, run, answer = () => ({ file: target })) => ({
      reset: () => rmSync(target, { force: true }),
      run,
      answer,
      free() {},
    });
    const copy = (connection) => form(theirs, () => connection.run(`COPY (${selected(contents)}) TO '${theirs}' (${options})`));
    const packing = /parquet.*zstd/.test(options) ? { compression: 'zstd' } : {};
    return {
      name: `write.${nameOf(file)}`,
      tables: [contents === 'wide' ? 'wide' : 't'],
      columns: CONTENTS[contents]?.split(', '),
      forms: {
        duckdb: ({ plain }) => ({ copy: copy(plain) }),
        pilaster({ ctx, form: tableForm }) {
          const run = () => ctx[`write${formatOf(file)}`](ctx.sql(selected(contents)), ours, packing);
          const readBack = async () => tableForm().answer(await ctx.readArrow(ours));
          return { fluent: form(ours, run, file === like ? undefined : readBack) };
        },
      },
    };
  }

  const readArrow = {
    ...read('unpacked.parquet'),
    name: 'read.arrow.mixed',
    forms: {
      async pilaster({ ctx, form }) {
        const place = path('in-mixed.arrow');
        if (!existsSync(place)) await ctx.writeArrow(ctx.scanParquet(path('in-unpacked.parquet')), place);
        return { fluent: form(() => ctx.readArrow(place)) };
      },
    },
  };
  const reads = Object.keys(FILES).filter((file) => !['mixed.csv', 'unpacked.parquet'].includes(file));
  return [
    ...reads.map(read),
    readArrow,
    ...Object.entries(SCANS).map(scan),
    ...WRITTEN.map((file) => write(file)),
    write('mixed.arrow', 'unpacked.parquet'),
  ];
}
