// One suite at one size, in a process of its own: measure.mjs SUITE SCALE COPIES

import { Context } from '../../index.mjs';
import { collectGarbage } from '../harness/measure.mjs';
import { jobsOf, prepare } from './jobs.mjs';

const [suite, scale, copies] = [process.argv[2], ...process.argv.slice(3).map(Number)];
// The first run pays for fresh pages, so the best one counts.
const RUNS = copies === 1 ? 3 : 2;
const [ctx, tables] = [new Context(), {}];

async function measure(job) {
  prepare(ctx, tables, suite, job, { scale, copies });
  job.start?.();
  const held = ctx.memoryUsage;
  let [ms, peak] = [Infinity, held];
  const sampler = setInterval(() => (peak = Math.max(peak, ctx.memoryUsage)), 1);
  try {
    for (let run = 0; run < RUNS; run++) {
      await collectGarbage();
      const start = performance.now();
      await job.run(ctx, tables);
      ms = Math.min(ms, performance.now() - start);
    }
  } finally {
    clearInterval(sampler);
    job.finish?.();
  }
  return { ms, megabytes: (peak - held) / 1e6 };
}

function tooLarge(error) {
  if (error.code !== 'OUT_OF_MEMORY') throw error;
  return { tooLarge: true };
}

const jobs = [];
for (const job of jobsOf(suite, scale, copies)) jobs.push({ name: job.name, ...(await measure(job).catch(tooLarge)) });
console.log(JSON.stringify({ jobs, residentMegabytes: process.resourceUsage().maxRSS / 1e3 }));
