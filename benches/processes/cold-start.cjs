// `cold-start.cjs ENGINE FILE` loads one engine, reads a CSV and prints the sum of its `price`.

const [engine, file] = process.argv.slice(2);

const sums = {
  async pilaster() {
    const { Context } = require('../..');
    return new Context().readCsvSync(file).sum('price');
  },
  async duckdb() {
    const connection = await require('@duckdb/node-api').DuckDBConnection.create();
    return (await connection.runAndReadAll('SELECT sum(price) FROM read_csv($1)', [file])).getRows()[0][0];
  },
  async polars() {
    return require('nodejs-polars').readCSV(file).getColumn('price').sum();
  },
};

sums[engine]().then((sum) => process.stdout.write(String(sum)));
