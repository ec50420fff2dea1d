// A command that counts the values of one column: node examples/tally.mjs examples/orders.csv product

import { col, Context, PilasterError } from 'pilaster';

const [path, column] = process.argv.slice(2);
if (column === undefined) {
  console.error('usage: tally.mjs FILE COLUMN');
  process.exit(2);
}

try {
  const values = new Context().readCsvSync(path, { columns: [column] });
  const tally = values.groupBy(col(column).alias('value')).agg({ rows: 'count()' });
  process.stdout.write(tally.sort('-rows').toCsv());
} catch (error) {
  if (!(error instanceof PilasterError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
