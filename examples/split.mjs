// An aggregation over rows that are dealt out to worker threads: node examples/split.mjs

import { SplitEngine } from 'pilaster';

const REGIONS = ['APAC', 'EU', 'US'];
const length = 300_000;

const engine = new SplitEngine({ workers: 2 });
try {
  const sales = await engine.tableAsync({
    region: Array.from({ length }, (_, row) => REGIONS[row % 3]),
    price: Float64Array.from({ length }, (_, row) => row % 100),
  });
  const dear = sales.filter('price >= least', { least: 50 });
  console.log(await dear.groupBy('region').aggAsync({ sales: 'count()', revenue: 'sum(price)' }));
} finally {
  await engine.close();
}
