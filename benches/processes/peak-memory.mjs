// `peak-memory.mjs JOB INPUT [OUTPUT]` does one job in a fresh process and prints its result and peak resident MB.

import { Context } from '../../index.mjs';

const [job, input, output] = process.argv.slice(2);
const ctx = new Context();

const jobs = {
  read: async () => (await ctx.readCsv(input)).length,
  group: () => ctx.scanCsv(input).filter('v3 > 50').groupBy('id1').agg({ v1: 'sum(v1)' }).toRowsAsync(),
  convert: () => ctx.writeParquet(ctx.scanCsv(input), output),
};

const result = await jobs[job]();
console.log(JSON.stringify({ result, megabytes: (process.resourceUsage().maxRSS * 1024) / 1e6 }));
