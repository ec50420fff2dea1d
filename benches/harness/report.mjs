// Ratios, and the run as terminal text, Markdown and JSON.

import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism, cpus, totalmem } from 'node:os';
import { dataPath } from '../datasets/index.mjs';

const PEERS = { duckdb: 'DuckDB', polars: 'Polars' };
const APIS = { fluent: 'Pilaster', sql: 'Pilaster SQL' };
const MARKS = [
  ['†', (cell) => cell.saved, 'saved from an earlier run'],
  ['‡', (cell) => cell.cutShort, 'stopped early, being far behind the other peer'],
  [
    '?',
    (cell, engine) => engine in APIS && cell.ms && !cell.error && !cell.checked,
    'answer not checked against DuckDB',
  ],
];

const digits = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));
const times = (ratio) => (ratio ? `${ratio.toFixed(ratio < 10 ? 2 : 1)}x` : '-');
const validMs = (cell) => (cell?.error ? undefined : cell?.ms);
const cellsOf = (row) =>
  Object.keys({ ...PEERS, ...APIS }).flatMap((engine) => (row[engine] ? [[engine, row[engine]]] : []));

/** The faster peer's time over Pilaster's. */
function ratioOf(row, api) {
  const peer = Math.min(...Object.keys(PEERS).map((name) => validMs(row[name]) ?? Infinity));
  return peer < Infinity && validMs(row[api]) ? peer / row[api].ms : undefined;
}

function timeText(row, engine) {
  const cell = row[engine];
  if (cell?.error) return 'FAILED';
  if (!cell?.ms) return '-';
  return digits(cell.ms) + MARKS.map(([mark, applies]) => (applies(cell, engine) ? mark : '')).join('');
}

export const geometricMean = (ratios) =>
  Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);

/**
 * A suite's figure for each API that ran, or one figure if it is `pooled`, in which a row counts by its slower API.
 * It is `complete` when every query of the suite has a ratio.
 */
export function summarise({ target, stretch, floor = 1, pooled }, rows, queryCount) {
  if (!target) return [];
  return (pooled ? [Object.keys(APIS)] : Object.keys(APIS).map((api) => [api])).flatMap((apis) => {
    const rated = rows
      .map((row) => ({ name: row.name, ratio: Math.min(...apis.map((api) => ratioOf(row, api) ?? Infinity)) }))
      .filter(({ ratio }) => ratio < Infinity);
    const ratios = rated.map(({ ratio }) => ratio);
    if (ratios.length === 0) return [];
    const mean = geometricMean(ratios);
    const slower = rated.filter(({ ratio }) => ratio < 1).map(({ name, ratio }) => `${name} ${times(ratio)}`);
    const [isMet, counted] = [mean >= target && Math.min(...ratios) >= floor, ratios.length];
    return [{ api: apis[0], mean, target, stretch, slower, isMet, counted, complete: counted === queryCount }];
  });
}

function verdict({ isMet, slower, complete, counted }) {
  const met = isMet ? 'met' : 'missed';
  return (complete ? met : `only ${counted} counted`) + (slower.length ? `; under 1x: ${slower.join(', ')}` : '');
}

function budgetCells({ name, work, unit, limit, fluent: cell }) {
  const figure =
    cell?.value === undefined ? undefined : `${digits(cell.value)} ${unit}${cell.note ? ` (${cell.note})` : ''}`;
  return [
    name,
    cell?.error ? 'FAILED' : (figure ?? '-'),
    `${limit} ${unit}`,
    figure ? (cell.value < limit ? 'met' : 'missed') : '-',
    work,
  ];
}

export const failuresOf = (row) =>
  cellsOf(row).flatMap(([engine, cell]) => (cell.error ? [`${engine}: ${cell.error}`] : []));
const legendOf = (suites) =>
  MARKS.filter(([, applies]) =>
    suites.some(({ rows }) => rows.flatMap(cellsOf).some(([engine, cell]) => applies(cell, engine))),
  ).map(([mark, , meaning]) => `${mark} ${meaning}.`);

const line = ([first, ...rest]) => first.padEnd(28) + rest.map((cell) => cell.padStart(9)).join(' ');

export function printHeading({ title, target }) {
  console.log(`\n${title}`);
  if (target) console.log(line(['ms', 'DuckDB', 'Polars', 'fluent', '(was)', 'ratio', 'SQL', '(was)', 'ratio']));
}

export function printRow(row) {
  if (row.limit) {
    const [name, figure, limit, outcome] = budgetCells(row);
    console.log(`${name.padEnd(16)}${figure}, limit ${limit}: ${outcome}`);
  } else {
    const was = (api) => (row[api]?.previousMs ? `(${digits(row[api].previousMs)})` : '');
    const ours = Object.keys(APIS).flatMap((api) => [timeText(row, api), was(api), times(ratioOf(row, api))]);
    console.log(line([row.name, timeText(row, 'duckdb'), timeText(row, 'polars'), ...ours]));
  }
  for (const failure of failuresOf(row)) console.log(`    ${failure.replaceAll('\n', '\n    ')}`);
}

const summaryRows = (suites) =>
  suites.flatMap(({ title, summary }) =>
    summary.map((figure) => [
      summary.length > 1 && figure.api === 'sql' ? `${title}, SQL` : title,
      times(figure.mean),
      `${figure.target}x`,
      `${figure.stretch}x`,
      verdict(figure),
    ]),
  );

export function printSummary(suites) {
  console.log(`\n${line(['Geometric mean', 'ratio', 'target', 'stretch'])}`);
  for (const cells of summaryRows(suites)) console.log(`${line(cells.slice(0, -1))}  ${cells.at(-1)}`);
  for (const note of legendOf(suites)) console.log(note);
}

export function markdownTable(header, rows, textColumns) {
  const rule = header.map((_, index) => (index === 0 || index >= header.length - textColumns ? '---' : '--:'));
  return [header, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function markdownSuite({ title, target, rows }) {
  if (!target)
    return `### ${title}\n\n${markdownTable(['', 'Measured', 'Limit', 'Outcome', 'Work'], rows.map(budgetCells), 2)}`;
  const apis = Object.keys(APIS).filter((api) => rows.some((row) => row[api]));
  const header = ['ms', ...Object.values(PEERS), ...apis.flatMap((api) => [APIS[api], 'Ratio'])];
  const cells = (row) => [
    row.name,
    ...Object.keys(PEERS).map((peer) => timeText(row, peer)),
    ...apis.flatMap((api) => [timeText(row, api), times(ratioOf(row, api))]),
  ];
  return `### ${title}\n\n${markdownTable(header, rows.map(cells), 0)}`;
}

/** Writes last-run.json and last-run.md, and gives their path without the extension. */
export function writeReports(suites, { scale, runs }) {
  const version = (name) =>
    JSON.parse(readFileSync(new URL(`../node_modules/${name}/package.json`, import.meta.url))).version;
  const machine = `${availableParallelism()} cores of ${cpus()[0].model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const software = `Node ${process.versions.node}, ${['@duckdb/node-api', 'nodejs-polars'].map((name) => `${name} ${version(name)}`).join(', ')}`;
  const path = dataPath(scale, 'last-run');
  const run = { date: new Date().toISOString(), machine, software, scale, runs, suites };
  writeFileSync(
    `${path}.json`,
    JSON.stringify(run, (key, value) => (key === 'answer' ? undefined : value), 1),
  );
  const sections = [
    `${machine}; ${software}. Scale ${scale}, median of ${runs} runs. A ratio is the faster peer's time over Pilaster's.`,
    markdownTable(['Suite', 'Geometric mean', 'Target', 'Stretch', 'Outcome'], summaryRows(suites), 1),
    ...suites.map(markdownSuite),
    legendOf(suites).join(' '),
  ];
  writeFileSync(`${path}.md`, `${sections.join('\n\n').trim()}\n`);
  return path;
}
