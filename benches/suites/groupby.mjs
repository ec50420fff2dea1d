// db-benchmark's G1.

/** `totals` maps each result column to its SQL, which is also valid expression text. */
function grouped(name, keys, totals, polarsTotals, options) {
  const selected = Object.entries(totals).map(([alias, sql]) => `${sql} AS ${alias}`);
  return {
    name,
    tables: ['g1'],
    sql: `SELECT ${[...keys, ...selected].join(', ')} FROM g1 GROUP BY ${keys.join(', ')}`,
    fluent: ({ g1 }) => (options ? g1.groupBy(keys, options) : g1.groupBy(keys)).agg(totals),
    lazy: ({ g1 }, pl) => g1.groupBy(keys, false).agg(...polarsTotals(pl)),
    order: options ? {} : { fluent: keys },
  };
}

const queries = [
  grouped('q1', ['id1'], { v1: 'sum(v1)' }, ({ col }) => [col('v1').sum()]),
  grouped('q2', ['id1', 'id2'], { v1: 'sum(v1)' }, ({ col }) => [col('v1').sum()]),
  grouped('q3', ['id3'], { v1: 'sum(v1)', v3: 'mean(v3)' }, ({ col }) => [col('v1').sum(), col('v3').mean()]),
  grouped('q4', ['id4'], { v1: 'mean(v1)', v2: 'mean(v2)', v3: 'mean(v3)' }, ({ col }) =>
    ['v1', 'v2', 'v3'].map((name) => col(name).mean()),
  ),
  grouped('q5', ['id6'], { v1: 'sum(v1)', v2: 'sum(v2)', v3: 'sum(v3)' }, ({ col }) =>
    ['v1', 'v2', 'v3'].map((name) => col(name).sum()),
  ),
  grouped('q6', ['id4', 'id5'], { median_v3: 'median(v3)', sd_v3: 'stddev(v3)' }, ({ col }) => [
    col('v3').median().alias('median_v3'),
    col('v3').std().alias('sd_v3'),
  ]),
  grouped('q7', ['id3'], { spread: 'max(v1) - min(v2)' }, ({ col }) => [col('v1').max().sub(col('v2').min())]),
  {
    name: 'q8',
    tables: ['g1'],
    sql: `SELECT id6, v3 FROM (SELECT id6, v3, row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) AS position FROM g1) ranked
      WHERE position <= 2`,
    fluent: ({ g1 }, { col, rowNumber }) =>
      g1
        .derive('position', rowNumber().over({ partitionBy: 'id6', orderBy: '-v3' }))
        .filter(col('position').le(2))
        .select('id6', 'v3'),
    lazy: ({ g1 }, { col }) => g1.groupBy('id6', false).agg(col('v3').sort(true).head(2)).explode('v3'),
  },
  grouped('q9', ['id2', 'id4'], { r2: 'pow(corr(v1, v2), 2)' }, (pl) => [pl.pearsonCorr('v1', 'v2').pow(2)]),
  grouped(
    'q10',
    ['id1', 'id2', 'id3', 'id4', 'id5', 'id6'],
    { v3: 'sum(v3)', n: 'count()' },
    (pl) => [pl.col('v3').sum(), pl.len()],
    { ordered: false },
  ),
];

export const groupby = { title: 'Group-by', target: 4, stretch: 6, queries: () => queries };
