// Everyday questions about one table of sales. `ts` is unique and ascending, so it also shows whether order was kept.

const queries = [
  {
    name: 'filteredTotals',
    sql: "SELECT count(*) AS n, sum(price * qty) AS revenue FROM sales WHERE region = 'EU' AND price > 100",
    fluent: ({ sales }) =>
      sales.filter("region == 'EU' && price > 100").groupBy().agg({ n: 'count()', revenue: 'sum(price * qty)' }),
    lazy: ({ sales }, { col, len, lit }) =>
      sales
        .filter(col('region').eq(lit('EU')).and(col('price').gt(100)))
        .select(len(), col('price').mul(col('qty')).sum()),
  },
  {
    name: 'fusedCount',
    sql: 'SELECT count(*) AS n FROM sales WHERE price * 1.1 > 100',
    fluent: ({ sales }, { col }) => sales.filter(col('price').mul(1.1).gt(100)).groupBy().agg({ n: 'count()' }),
    lazy: ({ sales }, { col }) => sales.select(col('price').mul(1.1).gt(100).sum()),
  },
  {
    name: 'filterRows',
    sql: 'SELECT * FROM sales WHERE price > 500',
    fluent: ({ sales }) => sales.filter('price > 500'),
    lazy: ({ sales }, { col }) => sales.filter(col('price').gt(500)),
    order: { fluent: ['ts'] },
  },
  {
    name: 'top20',
    sql: 'SELECT * FROM sales ORDER BY price DESC, ts LIMIT 20',
    fluent: ({ sales }) => sales.top(20, ['-price', 'ts']),
    lazy: ({ sales }) => sales.sort(['price', 'ts'], [true, false]).head(20),
    order: { fluent: ['-price', 'ts'], sql: ['-price', 'ts'] },
  },
  {
    name: 'sortAll',
    sql: 'SELECT * FROM sales ORDER BY price',
    fluent: ({ sales }) => sales.sort('price'),
    lazy: ({ sales }) => sales.sort('price'),
    order: { fluent: ['price', 'ts'], sql: ['price'] },
  },
  {
    name: 'sparseKeys',
    sql: 'SELECT account, sum(price) AS total FROM sales GROUP BY account',
    fluent: ({ sales }) => sales.groupBy(['account'], { ordered: false }).agg({ total: 'sum(price)' }),
    lazy: ({ sales }, { col }) => sales.groupBy('account', false).agg(col('price').sum()),
  },
  {
    name: 'distinct',
    sql: 'SELECT region, count(DISTINCT customer) AS customers FROM sales GROUP BY region',
    fluent: ({ sales }) => sales.groupBy('region').agg({ customers: 'countDistinct(customer)' }),
    lazy: ({ sales }, { col }) => sales.groupBy('region', false).agg(col('customer').nUnique()),
    order: { fluent: ['region'] },
  },
  {
    name: 'monthly',
    sql: 'SELECT month(ts) AS month, sum(price * qty) AS revenue FROM sales GROUP BY 1',
    fluent: ({ sales }, { col }) =>
      sales.groupBy(col('ts').month().alias('month')).agg({ revenue: 'sum(price * qty)' }),
    lazy: ({ sales }, { col }) => sales.groupBy(col('ts').dt.month(), false).agg(col('price').mul(col('qty')).sum()),
    order: { fluent: ['month'] },
  },
  {
    name: 'runningSum',
    sql: 'SELECT ts, customer, sum(price) OVER (PARTITION BY customer ORDER BY ts) AS running FROM sales',
    fluent: ({ sales }, { col }) =>
      sales.select(
        'ts',
        'customer',
        col('price').sum().over({ partitionBy: 'customer', orderBy: 'ts' }).alias('running'),
      ),
    // Polars' `over` takes no order here, so this form is told that the rows are already in order of ts.
    lazy: ({ sales }, { col }) => sales.select('ts', 'customer', col('price').cumSum().over('customer')),
    order: { fluent: ['ts'] },
  },
];

export const sales = {
  title: 'Sales',
  target: 3,
  stretch: 5,
  queries: () => queries.map((query) => ({ tables: ['sales'], ...query })),
};
