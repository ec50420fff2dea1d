// Prints the rows of one query as JSON, as `pilaster --format json` does.

const { DuckDBConnection } = require('@duckdb/node-api');

DuckDBConnection.create()
  .then((connection) => connection.runAndReadAll(process.argv[2]))
  .then((result) => console.log(JSON.stringify(result.getRowObjectsJS())));
