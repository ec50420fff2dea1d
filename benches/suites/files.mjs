// Reading whole files into memory and writing tables out. A written file is checked by having DuckDB read it.

import { rmSync } from 'node:fs';
import { dataPath } from '../datasets/index.mjs';

/** `polars` gives its ways to read the file. `order` is a column that ascends in the file. */
function read(name, path, { table, method, polars, order }) {
  return {
    name,
    files: [table],
    duckdbSql: `FROM '${path}'`,
    forms: {
      pilaster: (engine) => ({ fluent: engine.form(() => engine.ctx[method](path), order) }),
      polars: (engine) => {
        const { eager, scan, retype } = polars(engine.pl);
        return {
          eager: engine.form(eager, retype),
          streaming: engine.form(() => scan().collectSync({ engine: 'streaming' }), retype),
        };
      },
    },
  };
}

function write(name, path, { table, duckdb, pilaster, polars }) {
  const form = (run) => ({ reset: () => rmSync(path, { force: true }), run, answer: () => ({ file: path }) });
  const copy = (connection) => form(() => connection.run(`COPY ${table} TO '${path}' (${duckdb})`));
  return {
    name,
    tables: [table],
    forms: {
      pilaster: ({ ctx, tables }) => ({ fluent: form(() => pilaster(ctx, tables[table], path)) }),
      duckdb: ({ plain, coded }) => ({ plain: copy(plain), enum: copy(coded) }),
      polars: ({ plain, coded }) => ({
        eager: form(() => polars.eager(plain[table], path)),
        'categorical, eager': form(() => polars.eager(coded[table], path)),
        streaming: form(() => polars.sink(plain[table].lazy(), path).collect()),
      }),
    },
  };
}

function queries({ scale }) {
  const [g1, log, lines, lineitem] = ['g1.csv', 'log.csv', 'log.ndjson', 'lineitem.parquet'].map((file) =>
    dataPath(scale, file),
  );
  const snappy = { compression: 'snappy' };
  return [
    read('readCsv', g1, {
      table: 'g1',
      method: 'readCsv',
      polars: (pl) => ({ eager: () => pl.readCSV(g1), scan: () => pl.scanCSV(g1) }),
    }),
    read('readTextCsv', log, {
      table: 'log',
      method: 'readCsv',
      order: ['ts'],
      polars: (pl) => ({
        eager: () => pl.readCSV(log, { tryParseDates: true }),
        scan: () => pl.scanCSV(log, { parseDates: true }),
      }),
    }),
    read('readNdjson', lines, {
      table: 'log',
      method: 'readJson',
      order: ['ts'],
      polars: (pl) => ({
        eager: () => pl.readJSON(lines, { format: 'lines' }),
        scan: () => pl.scanJson(lines),
        // Polars leaves timestamps in JSON as text, and is not charged for parsing them.
        retype: (frame) => frame.withColumn(pl.col('ts').str.strptime(pl.Datetime('ms'), '%Y-%m-%dT%H:%M:%S%.fZ')),
      }),
    }),
    read('readParquet', lineitem, {
      table: 'lineitem',
      method: 'readParquet',
      order: ['l_orderkey', 'l_linenumber'],
      polars: (pl) => ({ eager: () => pl.readParquet(lineitem), scan: () => pl.scanParquet(lineitem) }),
    }),
    write('writeCsv', dataPath(scale, `written-${process.pid}.csv`), {
      table: 'g1',
      duckdb: 'FORMAT csv',
      pilaster: (ctx, table, path) => ctx.writeCsv(table, path),
      polars: { eager: (frame, path) => frame.writeCSV(path), sink: (frame, path) => frame.sinkCSV(path) },
    }),
    write('writeParquet', dataPath(scale, `written-${process.pid}.parquet`), {
      table: 'log',
      duckdb: 'FORMAT parquet, COMPRESSION snappy',
      pilaster: (ctx, table, path) => ctx.writeParquet(table, path, snappy),
      polars: {
        eager: (frame, path) => frame.writeParquet(path, snappy),
        sink: (frame, path) => frame.sinkParquet(path, snappy),
      },
    }),
  ];
}

export const files = { title: 'Files', target: 2, stretch: 3, queries };
