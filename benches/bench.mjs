// Runs the chosen suites on Pilaster and its peers, checks the answers and prints the ratios. See --help.

import { mkdirSync } from 'node:fs';
import { dataPath, ensureTables } from './datasets/index.mjs';
import { drawChart } from './harness/chart.mjs';
import { fail, readOptions } from './harness/options.mjs';
import { failuresOf, printHeading, printRow, printSummary, summarise, writeReports } from './harness/report.mjs';
import { runSuite } from './harness/run-suite.mjs';
import { SUITES } from './suites/index.mjs';

const options = readOptions();
const filters = options.filters.length ? options.filters : Object.keys(SUITES).filter((name) => !SUITES[name].optIn);
mkdirSync(dataPath(options.scale, ''), { recursive: true });

/** Those of `names` that `wanted` is, or else that it begins. */
const matching = (names, wanted) => (names.includes(wanted) ? [wanted] : names.filter((name) => name.startsWith(wanted)));

function suitesOf(filter) {
  const [wanted, list] = filter.split('/');
  const names = matching(Object.keys(SUITES), wanted);
  return names.length ? names.map((name) => [name, list]) : fail(`There is no suite '${wanted}'.`);
}

const chosen = [];
for (const [name, list] of filters.flatMap(suitesOf)) {
  const suite = SUITES[name];
  await ensureTables(suite.needs ?? [], options.scale);
  const all = suite.queries(options);
  const names = all.map((query) => query.name);
  const named = (wanted) => {
    const found = matching(names, wanted).map((match) => all[names.indexOf(match)]);
    return found.length ? found : fail(`${name} has no '${wanted}', only ${names.join(', ')}.`);
  };
  const queries = list ? list.split(',').flatMap(named) : all;
  await ensureTables(
    queries.flatMap((query) => query.tables ?? query.files ?? []),
    options.scale,
  );
  const settings = { ...options, pace: suite.pace, ...(await suite.prepare?.(queries, options)) };
  chosen.push({ name, suite, queries, settings, queryCount: all.length });
}

const results = [];
for (const { name, suite, queries, settings, queryCount } of chosen) {
  printHeading(suite);
  const rows = [];
  for await (const row of runSuite(name, queries, settings)) {
    printRow(row);
    rows.push(row);
  }
  results.push({ name, title: suite.title, target: suite.target, rows, summary: summarise(suite, rows, queryCount) });
}

printSummary(results);
drawChart(results, Object.keys(SUITES), options);
console.log(`\nDone in ${process.uptime().toFixed(0)} s. Written to ${writeReports(results, options)}.{json,md}`);
if (results.some(({ rows }) => rows.some((row) => failuresOf(row).length > 0))) process.exitCode = 1;
