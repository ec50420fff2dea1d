// The server's queries. Values from a request are parameters, and never become part of the text.

import { col } from 'pilaster';

export const LABELS = ['region', 'product'];
export const MEASURES = ['price', 'qty'];
export const PAGE_ROWS = 20;

export function orderQueries(orders) {
  // No query below can see another column, such as the customer.
  const visible = orders.select(...LABELS, ...MEASURES).collectSync();
  return {
    totals({ by, region, minPrice }, signal) {
      const dear = visible.filter('price >= $minPrice', { minPrice });
      return (region === null ? dear : dear.filter('region == $wanted', { wanted: region }))
        .groupBy(col(by))
        .agg({ orders: 'count()', revenue: 'sum(price * qty)' })
        .toRowsAsync(undefined, { signal });
    },
    ranking({ by, offset }, signal) {
      return visible
        .sort(col(by), { descending: true })
        .slice(offset, offset + PAGE_ROWS)
        .toRowsAsync(undefined, { signal });
    },
  };
}
