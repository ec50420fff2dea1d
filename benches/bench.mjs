// Runs the chosen suites on Pilaster and its peers, checks the answers and prints the ratios. See --help.

import { mkdirSync } from 'node:fs';
import { dataPath, ensureTables } from './datasets/index.mjs';
import { fail, readOptions } from './harness/options.mjs';
import { failuresOf, printHeading, printRow, printSummary, summarise, writeReports } from './harness/report.mjs';
import { runSuite } from './harness/run-suite.mjs';
import { SUITES } from './suites/index.mjs';

const options = readOptions();
const filters = options.filters.length ? options.filters : Object.keys(SUITES).filter((name) => !SUITES[name].optIn);
mkdirSync(dataPath(options.scale, ''), { recursive: true });

const chosen = [];
for (const filter of filters) {
  const [name, list] = filter.split('/');
  const suite = SUITES[name] ?? fail(`There is no suite '${name}'.`);
  await ensureTables(suite.needs ?? [], options.scale);
  const all = suite.queries(options);
  const named = (wanted) =>
    all.find((query) => query.name === wanted) ??
    fail(`${name} has no '${wanted}', only ${all.map((query) => query.name).join(', ')}.`);
  const queries = list ? list.split(',').map(named) : all;
  await ensureTables(
    queries.flatMap((query) => query.tables ?? query.files ?? []),
    options.scale,
  );
  chosen.push({ name, suite, queries, queryCount: all.length });
}

const results = [];
for (const { name, suite, queries, queryCount } of chosen) {
  printHeading(suite);
  const rows = [];
  for await (const row of runSuite(name, queries, options)) {
    printRow(row);
    rows.push(row);
  }
  results.push({ name, title: suite.title, target: suite.target, rows, summary: summarise(suite, rows, queryCount) });
}

printSummary(results);
console.log(`\nDone in ${process.uptime().toFixed(0)} s. Written to ${writeReports(results, options)}.{json,md}`);
if (results.some(({ rows }) => rows.some((row) => failuresOf(row).length > 0))) process.exitCode = 1;
