// DuckDB, with plain text and with ENUMs, storing a table and returning a result. Its answers are the reference.

import { basename } from 'node:path';
import * as api from '@duckdb/node-api';
import { dataPath } from '../datasets/index.mjs';
import { isReadWhole, plainValue, textScoreSql } from '../harness/answers.mjs';
import { fingerprint } from '../harness/fingerprint.mjs';
import { measureBest, measureBriefly } from '../harness/measure.mjs';
import { hasRepetitiveText, REPETITIVE } from './repetitive.mjs';

/** Columns that are joined must share one ENUM type, so these tables take their labels from each other. */
const JOINED = ['x', 'small', 'medium', 'big'];

const rowsOf = async (connection, sql) => (await connection.runAndReadAll(sql)).getRowsJS();

/** `brief` is the query, in a suite that takes fingerprints of its large results. */
async function answerOf(connection, source, brief) {
  const [[length]] = await rowsOf(connection, `SELECT count(*) FROM ${source}`);
  const plainRows = async (sql) => (await rowsOf(connection, sql)).map((row) => row.map(plainValue));
  const described = await rowsOf(connection, `DESCRIBE FROM ${source}`);
  if (isReadWhole(Number(length), described.length)) return { rows: await plainRows(`FROM ${source}`) };
  if (brief) {
    const view = source === 'result' ? '' : `WITH result AS (FROM ${source}) `;
    const result = {
      length: Number(length),
      types: described.map(([, type]) => type),
      sums: async (sql) => (await rowsOf(connection, view + sql))[0],
      rowsAt: (step) => plainRows(`FROM ${source} WHERE rowid % ${step} = 0`),
    };
    return fingerprint(result, source === 'result' && brief.inOrder);
  }
  const scored = described.map(([name, type], index) => {
    const column = `"${name}"`;
    const number = /DATE|TIMESTAMP/.test(type) ? `epoch_ms(${column})::DOUBLE` : `${column}::DOUBLE`;
    const [score, size] =
      type === 'VARCHAR' ? [`(${textScoreSql(column)})::DOUBLE`, `strlen(${column})`] : [number, `abs(${number})`];
    return `${score} AS score${index}, ${size} AS size${index}`;
  });
  const sums = scored.map(
    (_, i) => `{count: count(score${i})::DOUBLE, size: sum(size${i})::DOUBLE, sum: sum(score${i}),
      linked: sum(score${i} * ${i ? `score${i - 1}` : 1})}`,
  );
  const [columns] = await rowsOf(connection, `SELECT ${sums} FROM (SELECT ${scored} FROM ${source})`);
  return { length: Number(length), columns };
}

export async function answerOfFile(path, brief) {
  const connection = await api.DuckDBConnection.create();
  return answerOf(connection, `'${path}'`, brief);
}

export async function open(options) {
  const instance = await api.DuckDBInstance.create(':memory:');
  const [plain, coded] = [await instance.connect(), await instance.connect()];
  await coded.run('CREATE SCHEMA coded; USE memory.coded');
  const loaded = new Set();
  const parquet = (table) => `'${dataPath(options.scale, `${table}.parquet`)}'`;

  async function enumOf(table, column) {
    const family = JOINED.includes(table) ? JOINED : [table];
    const type = `${basename(family[0])}_${column}`;
    const source = `read_parquet([${family.map(parquet)}], union_by_name = true)`;
    if (!loaded.has(type)) {
      await coded.run(
        `CREATE TYPE ${type} AS ENUM (SELECT DISTINCT ${column} FROM ${source} WHERE ${column} NOT NULL ORDER BY 1)`,
      );
    }
    loaded.add(type);
    return type;
  }

  async function load(table) {
    loaded.add(table);
    const name = basename(table);
    const columns = options.columns?.[name];
    await plain.run(`CREATE TABLE ${name} AS SELECT ${columns ?? '*'} FROM ${parquet(table)}`);
    const casts = [];
    for (const column of REPETITIVE[name]?.filter((text) => columns?.includes(text) ?? true) ?? [])
      casts.push(`${column}::${await enumOf(table, column)} AS ${column}`);
    const copy = casts.length ? `TABLE coded.${name} AS SELECT * REPLACE (${casts})` : `VIEW coded.${name} AS`;
    await coded.run(`CREATE ${copy} FROM main.${name}`);
  }

  let brief;

  /** A form whose `run` fills the table `result`. */
  const storing = (connection, run) => ({
    run,
    answer: () => answerOf(connection, 'result', brief),
    free: () => connection.run('DROP TABLE result'),
  });

  function sqlForms(query) {
    const sql = query.duckdbSql ?? query.sql;
    const run = async (connection, statement) => {
      if (query.before) await connection.run(query.before);
      const result = await connection.run(statement);
      if (query.after) await connection.run(query.after);
      return result;
    };
    const table = (connection) => storing(connection, () => run(connection, `CREATE TABLE result AS ${sql}`));
    const result = (connection) => ({ run: () => run(connection, sql), free: (rows) => rows.closeSync() });
    if (query.oneRow) {
      const answer = async (rows) => ({ rows: (await rows.getRowsJS()).map((row) => row.map(plainValue)) });
      return { result: { ...result(plain), answer }, ...(hasRepetitiveText(query) && { 'enum, result': result(coded) }) };
    }
    const withEnums = hasRepetitiveText(query) ? { 'enum, table': table(coded), 'enum, result': result(coded) } : {};
    return { table: table(plain), result: result(plain), ...withEnums };
  }

  return {
    async measure(query) {
      for (const table of query.tables ?? []) if (!loaded.has(table)) await load(table);
      brief = options.pace && query;
      const forms = (await query.forms?.duckdb?.({ api, plain, coded, storing })) ?? sqlForms(query);
      if (brief) return measureBriefly(forms, { ...options, check: true });
      return measureBest(forms, { runs: options.runs, answersOnce: true });
    },
  };
}
