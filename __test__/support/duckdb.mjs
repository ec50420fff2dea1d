// DuckDB as an oracle: an in-memory database that takes and gives plain JS values.

import { DuckDBInstance, DuckDBTimestampValue } from '@duckdb/node-api';

export class DuckDb {
  #instance;
  #connection;

  /** One thread and UTC, so that its answers repeat. */
  static async open() {
    const duck = new DuckDb();
    duck.#instance = await DuckDBInstance.create(':memory:', { threads: '1', autoinstall_known_extensions: 'false' });
    duck.#connection = await duck.#instance.connect();
    await duck.run("SET TimeZone = 'UTC'");
    return duck;
  }

  async run(sql, params) {
    await this.#connection.run(sql, params);
  }

  /** Rows as arrays. BIGINT comes as bigint, DECIMAL as number, DATE and TIMESTAMP as Date. */
  async rows(sql, params) {
    return (await this.#connection.runAndReadAll(sql, params)).getRowsJS();
  }

  /** Rows as objects. */
  async objects(sql, params) {
    return (await this.#connection.runAndReadAll(sql, params)).getRowObjectsJS();
  }

  /** Creates or replaces a table: `load('t', { a: [1, null] }, { a: 'INTEGER' })`. Values are cast to the types. */
  async load(name, columns, types) {
    const names = Object.keys(columns);
    await this.run(
      `CREATE OR REPLACE TABLE ${name} (${names.map((column) => `${quoteName(column)} ${types[column]}`)})`,
    );
    const appender = await this.#connection.createAppender(name);
    for (let row = 0; row < columns[names[0]].length; row++) {
      for (const column of names) append(appender, columns[column][row]);
      appender.endRow();
    }
    appender.closeSync();
  }

  close() {
    this.#connection.closeSync();
    this.#instance.closeSync();
  }
}

function append(appender, value) {
  if (value === null) appender.appendNull();
  else if (value instanceof Date) appender.appendTimestamp(new DuckDBTimestampValue(BigInt(value.getTime()) * 1000n));
  else if (value instanceof Uint8Array) appender.appendBlob(value);
  else if (typeof value === 'number') appender.appendDouble(value);
  else if (typeof value === 'boolean') appender.appendBoolean(value);
  else appender.appendVarchar(String(value));
}

export const quoteName = (name) => `"${name.replaceAll('"', '""')}"`;
export const quoteText = (text) => `'${text.replaceAll("'", "''")}'`;
