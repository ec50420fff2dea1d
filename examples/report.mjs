// A script: node examples/report.mjs

import { col, Context } from 'pilaster';

const ctx = new Context();
const orders = await ctx.readCsv(new URL('orders.csv', import.meta.url));
const best = await orders
  .filter(col('price').mul(1.1).gt(100))
  .groupBy('region')
  .agg({ orders: 'count()', revenue: 'round(sum(price * qty), 2)' })
  .top(3, '-revenue')
  .collect();
console.log(best);
