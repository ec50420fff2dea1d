// Where the data lives, and generating each dataset the first time it is needed.

import { appendFileSync, copyFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { breadth, BREADTH_TABLES } from './breadth.mjs';
import { graph, GRAPH_TABLES } from './graph.mjs';
import { g1, j1, log, MACROS, sales } from './synthetic.mjs';
import { tpch, TPCH_TABLES } from './tpch.mjs';

const DATASETS = {
  g1: { generate: g1, tables: ['g1'] },
  j1: { generate: j1, tables: ['x', 'small', 'medium', 'big'] },
  sales: { generate: sales, tables: ['sales'] },
  log: { generate: log, tables: ['log'] },
  tpch: { generate: tpch, tables: TPCH_TABLES },
  huge: { generate: huge, tables: ['huge'] },
  breadthSmall: breadth('small'),
  breadthLarge: breadth('large'),
  graph: { generate: graph, tables: GRAPH_TABLES },
};

/** The last row of huge.csv. Its `v1` is the first in the file that is not an integer. */
export const WIDENING_ROW = 'id001,id001,id0000000001,1,1,1,2.5,1,99.5\n';
export const HUGE_COPIES = 10;

async function huge(db, scale) {
  await ensureTables(['g1'], scale);
  const text = readFileSync(db.path('g1.csv'));
  copyFileSync(db.path('g1.csv'), db.path('huge.csv'));
  for (let copy = 1; copy < HUGE_COPIES; copy++)
    appendFileSync(db.path('huge.csv'), text.subarray(text.indexOf('\n') + 1));
  appendFileSync(db.path('huge.csv'), WIDENING_ROW);
}

export function dataPath(scale, file) {
  const root = process.env.PILASTER_BENCH_DATA ?? fileURLToPath(new URL('../data', import.meta.url));
  return join(resolve(root), `scale-${scale}`, file);
}

export async function ensureTables(tables, scale) {
  for (const [name, dataset] of Object.entries(DATASETS)) {
    const marker = dataPath(scale, `${name}.generated`);
    if (existsSync(marker) || !dataset.tables.some((table) => tables.includes(table))) continue;
    console.error(`Generating ${name} at scale ${scale}`);
    mkdirSync(dataPath(scale, ''), { recursive: true });
    await generate(dataset, scale);
    writeFileSync(marker, '');
  }
}

/** Writes those of `inputs`, { file: [select, options] }, that the breadth tables' `folder` lacks. */
export async function ensureInputs(inputs, folder, scale) {
  for (const [file, [select, options]] of Object.entries(inputs)) {
    const path = dataPath(scale, `${folder}/${file}`);
    if (existsSync(path)) continue;
    console.error(`Generating ${folder}/${file}`);
    const write = async (db) => {
      for (const table of BREADTH_TABLES)
        await db.run(`CREATE VIEW ${table} AS FROM '${db.path(`${folder}/${table}.parquet`)}'`);
      await db.run(`COPY (${select}) TO '${path}.part' (${options})`);
    };
    await generate({ generate: write }, scale);
    renameSync(`${path}.part`, path);
  }
}

async function generate(dataset, scale) {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const instance = await DuckDBInstance.create(':memory:');
  const connection = await instance.connect();
  const formats = { csv: 'FORMAT csv', ndjson: 'FORMAT json', parquet: 'FORMAT parquet, COMPRESSION snappy' };
  const db = {
    path: (file) => dataPath(scale, file),
    run: (sql) => connection.run(sql),
    rows: async (sql) => (await connection.runAndReadAll(sql)).getRowsJS(),
    async save(table, extensions) {
      for (const ext of extensions) await db.run(`COPY ${table} TO '${db.path(`${table}.${ext}`)}' (${formats[ext]})`);
    },
  };
  await db.run(MACROS);
  await dataset.generate(db, scale);
  connection.closeSync();
  instance.closeSync();
}
