// An analytics endpoint: node examples/server/main.mjs [PORT]
//
//   curl 'http://127.0.0.1:3000/totals?by=product&region=EU&minPrice=10'
//   curl 'http://127.0.0.1:3000/ranking?by=price&offset=100'

import { Context } from 'pilaster';
import { orderQueries } from './queries.mjs';
import { analyticsServer } from './server.mjs';

const ctx = new Context({ memoryLimit: 1 << 30 });
const orders = await ctx.readCsv(new URL('../orders.csv', import.meta.url));
const server = analyticsServer(orderQueries(orders));
server.listen(Number(process.argv[2] ?? 3000), '127.0.0.1', () => {
  console.log(`http://127.0.0.1:${server.address().port}`);
});
