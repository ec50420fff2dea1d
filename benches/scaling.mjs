// How time and memory grow from each suite's size to ten times that: node benches/scaling.mjs [SUITE...]

import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { ensureTables } from './datasets/index.mjs';
import { geometricMean, markdownTable } from './harness/report.mjs';
import { GROWN, tablesOf } from './scaling/jobs.mjs';

const SCALE = Number(process.env.PILASTER_BENCH_SCALE ?? 1);
const COPIES = 10;
/** Less than this is the engine's fixed overhead, whose growth says nothing. */
const SMALL_MB = 20;

function measured(suite, copies) {
  const script = fileURLToPath(new URL('scaling/measure.mjs', import.meta.url));
  const command = ['--expose-gc', '--max-old-space-size=8192', script, suite, SCALE, copies].map(String);
  return JSON.parse(execFileSync(process.execPath, command, { encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }));
}

const times = (ratio) => `${ratio.toFixed(1)}x`;

function worst(rows, ratioOf) {
  const [row] = rows.toSorted((a, b) => ratioOf(b) - ratioOf(a));
  return `${times(ratioOf(row))} (${row.name})`;
}

const summary = [];
for (const suite of process.argv.length > 2 ? process.argv.slice(2) : GROWN) {
  if (!GROWN.includes(suite)) throw new RangeError(`the suites are ${GROWN.join(', ')}`);
  await ensureTables(await tablesOf(suite, SCALE), SCALE);
  const [small, large] = [measured(suite, 1), measured(suite, COPIES)];
  const rows = small.jobs.map((job, index) => ({ name: job.name, small: job, large: large.jobs[index] }));
  const fitting = rows.filter((row) => !row.large.tooLarge);
  const time = (row) => row.large.ms / row.small.ms;
  const memory = (row) => Math.max(row.large.megabytes, SMALL_MB) / Math.max(row.small.megabytes, SMALL_MB);
  for (const row of fitting) {
    const cells = [row.small.ms, row.large.ms, time(row), row.small.megabytes, row.large.megabytes, memory(row)];
    const labels = [' ms', ' ms', 'x', ' MB', ' MB', 'x'];
    console.log(`${suite}/${row.name}`.padEnd(24), ...cells.map((cell, at) => cell.toFixed(1).padStart(8) + labels[at]));
  }
  const mean = geometricMean(fitting.map(time));
  const tooLarge = rows.filter((row) => row.large.tooLarge).map((row) => row.name);
  const resident = times(large.residentMegabytes / small.residentMegabytes);
  summary.push([suite, times(mean), worst(fitting, time), worst(fitting, memory), resident, tooLarge.join(', ')]);
}

const header = ['Suite', 'Time', 'Time, worst', 'Query memory, worst', 'Peak resident', 'Does not fit'];
console.log(`\n${markdownTable(header, summary, header.length)}`);
