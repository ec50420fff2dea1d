// The operators' rows: each operator and kind of join or window, over keys of every shape.

const sql = (name, text, more) => ({ name, sql: text, ...more });
const family = (prefix, texts, more) =>
  Object.entries(texts).map(([name, text]) => sql(`${prefix}.${name}`, text, more));
const forEach = (names, text) => Object.fromEntries(names.map((name) => [name, text(name)]));
const inOrder = { inOrder: true };

const filters = family(
  'filter',
  {
    half: 'SELECT id, x, sparse, city FROM t WHERE y > 0',
    rare: 'SELECT id, x, url FROM t WHERE k = 7',
    range: 'SELECT id, x FROM t WHERE id BETWEEN 100 AND 600',
    nulls: 'SELECT k_null, x_null FROM t WHERE flag_null AND x_null > 300',
    text: "SELECT digest, url FROM t WHERE digest < '4'",
  },
  inOrder,
);

const GROUP_KEYS = 'small k_null skewed id reversed sparse float_key price born city_null word intl url digest'.split(' ');
const groups = family('group', {
  ...forEach(GROUP_KEYS, (key) => `SELECT ${key}, count(*) AS n, sum(x) AS total FROM t GROUP BY ${key}`),
  mixed: 'SELECT city, k_null, flag, avg(x_null) AS mean FROM t GROUP BY ALL',
  rollup: 'SELECT city, small, sum(x) AS total FROM t GROUP BY ROLLUP (city, small)',
  cube: 'SELECT qty, flag, small, count(*) AS n FROM t GROUP BY CUBE (qty, flag, small)',
  having: 'SELECT sparse, max(x) AS most FROM t GROUP BY sparse HAVING count(*) > 5',
});

const distincts = family('distinct', {
  ...forEach(['k_null', 'sparse', 'digest'], (key) => `SELECT DISTINCT ${key} FROM t`),
  pair: 'SELECT DISTINCT city, born FROM t',
  on: 'SELECT DISTINCT ON (k) k, id, x FROM t ORDER BY k, x DESC, id',
});

const SORT_KEYS = 'id reversed k_null skewed sparse x_null price moment city word intl url digest'.split(' ');
const sorts = [
  ...family(
    'sort',
    forEach(SORT_KEYS, (key) => `SELECT ${key}, y FROM t ORDER BY ${key}`),
    { inOrder: 1 },
  ),
  ...family(
    'sort',
    {
      fewThenFloat: 'SELECT qty, x FROM t ORDER BY qty, x DESC',
      threeKeys: 'SELECT city_null, flag, moment FROM t ORDER BY city_null DESC NULLS FIRST, flag, moment',
    },
    inOrder,
  ),
];

const tops = family(
  'top',
  {
    ...forEach(['x_null', 'reversed', 'url', 'intl'], (key) => `SELECT ${key}, id FROM t ORDER BY ${key}, id LIMIT 100`),
    ties: 'SELECT qty, x FROM t ORDER BY qty, x LIMIT 100',
    many: 'SELECT x, id FROM t ORDER BY x DESC, id LIMIT 50000 OFFSET 100',
    limit: 'SELECT id, url FROM t WHERE flag LIMIT 100 OFFSET 300',
  },
  inOrder,
);

const JOIN_KEYS = ['sparse', 'float_key', 'url', 'digest'];
const joins = family('join', {
  ...forEach(JOIN_KEYS, (key) => `SELECT x, v FROM t JOIN u USING (${key})`),
  ...forEach(['left', 'right', 'full'], (how) => `SELECT x, v FROM t ${how} JOIN u USING (sparse)`),
  ...forEach(['semi', 'anti'], (how) => `SELECT id, x FROM t ${how} JOIN u USING (sparse)`),
  sorted: 'SELECT x, v FROM t JOIN u USING (id)',
  skewed: 'SELECT x, weight FROM t JOIN dim ON t.skewed = dim.k',
  nulls: 'SELECT x, label FROM t LEFT JOIN dim ON t.k_null = dim.k',
  word: 'SELECT x, weight FROM t JOIN dim USING (word)',
  twoKeys: 'SELECT x, v FROM t JOIN u USING (sparse, small)',
  smallLeft: 'SELECT weight, x FROM dim LEFT JOIN t USING (k)',
  manyToMany: 'SELECT count(*) AS n, sum(a.x * b.y) AS total FROM t a JOIN t b USING (sparse)',
  residual: 'SELECT x, weight FROM t LEFT JOIN dim ON t.k = dim.k AND x < weight * 10',
  star: 'SELECT label, sum(x * lo) AS total FROM t JOIN dim USING (k) JOIN bands ON small = band GROUP BY label',
  cross: 'SELECT x * lo AS product FROM t CROSS JOIN bands WHERE band < 3',
  band: 'SELECT id, band FROM t JOIN bands ON x >= lo AND x < hi',
  inequality: 'SELECT count(*) AS n FROM t JOIN bands ON x < lo WHERE qty = 1',
  either: 'SELECT count(*) AS n FROM t JOIN bands ON small = band OR k = band WHERE qty = 1',
  asof: 'SELECT x, v FROM t ASOF JOIN u ON t.ts >= u.ts',
  asofBy: 'SELECT x, v FROM t ASOF LEFT JOIN u ON t.small = u.small AND t.ts >= u.ts',
});

const sets = family('set', {
  unionAll: 'SELECT sparse, x FROM t UNION ALL SELECT sparse, v FROM u',
  union: 'SELECT sparse FROM t UNION SELECT sparse FROM u',
  intersect: 'SELECT digest FROM t INTERSECT SELECT digest FROM u',
  except: 'SELECT sparse FROM t EXCEPT SELECT sparse FROM u',
  intersectAll: 'SELECT k FROM t INTERSECT ALL SELECT k_null FROM t',
  exceptAll: 'SELECT k FROM t EXCEPT ALL SELECT k_null FROM t',
});

const reshapes = family('reshape', {
  pivot: 'SELECT k, "1", "2", "3" FROM (SELECT k, qty, x FROM t) PIVOT (sum(x) FOR qty IN (1, 2, 3))',
  unpivot: 'SELECT id, name, value FROM (SELECT id, x, x_null FROM t) UNPIVOT (value FOR name IN (x, x_null))',
  explode: 'SELECT id, unnest(items) AS item FROM t',
});

const subqueries = family('subquery', {
  scalar: 'SELECT id FROM t WHERE x > (SELECT avg(x) FROM t)',
  correlated: 'SELECT id FROM t a WHERE x > (SELECT 1.9 * avg(x) FROM t b WHERE b.k = a.k)',
  exists: 'SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.sparse = t.sparse AND v > x)',
  in: 'SELECT id, k_null IN (SELECT k FROM dim WHERE weight > 50) AS found FROM t',
  notIn: 'SELECT id FROM t WHERE word NOT IN (SELECT word FROM dim)',
  any: 'SELECT id FROM t WHERE x < ANY (SELECT weight FROM dim)',
  lateral: 'SELECT dim.k, x FROM dim, LATERAL (SELECT x FROM t WHERE t.k = dim.k ORDER BY x LIMIT 2) best',
  shared: `WITH totals AS (SELECT k, sum(x) AS total FROM t GROUP BY k)
    SELECT a.k, a.total - b.total AS step FROM totals a JOIN totals b ON a.k = b.k + 1`,
  recursive: `WITH RECURSIVE tree(node, depth) AS (
      SELECT 1, 0 UNION ALL SELECT id, depth + 1 FROM tree JOIN t ON id // 8 = node)
    SELECT depth, count(*) AS n FROM tree GROUP BY depth`,
  recursiveDeep: `WITH RECURSIVE walk(node) AS (
      SELECT 0::BIGINT UNION SELECT k::BIGINT FROM walk JOIN dim ON k = node + 1 WHERE k < 200)
    SELECT node FROM walk`,
});

const BY_GROUP = 'PARTITION BY k ORDER BY shuffled';
const WINDOWS = {
  rowNumber: `row_number() OVER (${BY_GROUP})`,
  rank: 'rank() OVER (PARTITION BY city ORDER BY price)',
  denseRank: 'dense_rank() OVER (ORDER BY k_null)',
  percentRank: 'percent_rank() OVER (PARTITION BY skewed ORDER BY x)',
  cumeDist: 'cume_dist() OVER (ORDER BY x)',
  ntile: 'ntile(10) OVER (PARTITION BY flag ORDER BY shuffled)',
  lag: 'lag(x) OVER (ORDER BY ts)',
  lead: 'lead(x_null, 2, 0) OVER (PARTITION BY sparse ORDER BY reversed)',
  firstValue: 'first_value(x) OVER (PARTITION BY word ORDER BY shuffled)',
  lastValue: `last_value(city) OVER (${BY_GROUP} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)`,
  nthValue: `nth_value(x, 3) OVER (${BY_GROUP})`,
  position: 'row_number() OVER ()',
  total: 'sum(x) OVER ()',
  groupTotal: 'sum(x) OVER (PARTITION BY k)',
  fewTotals: 'avg(x_null) OVER (PARTITION BY city)',
  uniqueTotals: 'count(*) OVER (PARTITION BY digest)',
  running: 'sum(x) OVER (ORDER BY id)',
  remaining: `max(x) OVER (${BY_GROUP} ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)`,
  movingMean: 'avg(x_null) OVER (ORDER BY id ROWS 99 PRECEDING)',
  movingMin: 'min(x) OVER (PARTITION BY small ORDER BY id ROWS BETWEEN 20 PRECEDING AND 20 FOLLOWING)',
  movingSpread: 'stddev(x) OVER (ORDER BY id ROWS 19 PRECEDING)',
  movingMedian: 'median(x) OVER (PARTITION BY small ORDER BY id ROWS 8 PRECEDING)',
  distinct: 'count(DISTINCT small) OVER (PARTITION BY k)',
};
const windows = family('window', {
  ...forEach(Object.keys(WINDOWS), (name) => `SELECT id, ${WINDOWS[name]} AS value FROM t`),
  rangeOfTime: 'SELECT id, sum(qty) OVER (ORDER BY ts RANGE INTERVAL 5 MINUTE PRECEDING) AS value FROM t WHERE qty < 3',
  rangeOfValues: `SELECT id, count(*) OVER (PARTITION BY small ORDER BY x RANGE BETWEEN 5 PRECEDING AND 5 FOLLOWING) AS value
    FROM t WHERE qty < 3`,
  topPerGroup: 'SELECT word, id FROM t QUALIFY row_number() OVER (PARTITION BY word ORDER BY x, id) <= 3',
});

const NUMBERS = Array.from({ length: 333 }, (_, index) => `c${3 * index + 1}`);
const wide = family('wide', {
  filter: 'SELECT * FROM wide WHERE c0 < 50',
  sort: 'SELECT * FROM wide ORDER BY c1, c4',
  top: 'SELECT * FROM wide ORDER BY c1, c4 LIMIT 10',
  group: `SELECT c0, ${NUMBERS.map((column) => `sum(${column}) AS ${column}`)} FROM wide GROUP BY c0`,
  join: 'SELECT * FROM wide JOIN bands ON c0 = band',
});

const generated = (n) => [
  sql('range', `SELECT sum(i % 7) AS total FROM range(${n}) r(i)`),
  sql('values', `SELECT a, b FROM (VALUES ${Array.from({ length: 200 }, (_, a) => `(${a}, 'v${a}')`)}) v(a, b)`),
];

/** Every run is the first on a new copy of `columns`, of which nothing has been measured yet. */
function fresh(name, columns, text, path) {
  const query = text.replace('FROM t', 'FROM fresh');
  const pilaster = ({ ctx, form }) => {
    async function reset() {
      const table = await ctx.scanParquet(path('t.parquet')).select(...columns).collect();
      ctx.registerTable('fresh', table);
      table.dispose();
    }
    return { fluent: { ...form(() => ctx.sql(query).collect()), reset } };
  };
  return { name: `fresh.${name}`, duckdbSql: text, forms: { pilaster } };
}

const firstRuns = (path) => [
  fresh('filter', ['id', 'x'], 'SELECT id, x FROM t WHERE id BETWEEN 100 AND 600', path),
  fresh('total', ['qty', 'x'], 'SELECT sum(qty * x) AS total FROM t WHERE x > 500', path),
  fresh('group', ['k', 'qty'], 'SELECT k, sum(qty) AS total FROM t GROUP BY k', path),
  fresh('top', ['x'], 'SELECT x FROM t ORDER BY x LIMIT 10', path),
  fresh('sort', ['k'], 'SELECT k FROM t ORDER BY k', path),
];

const verb = (name, duckdbSql, fluent, more) => ({ name, duckdbSql, fluent, ...more });
const verbs = [
  verb(
    'expr.filter',
    'SELECT id, x * y AS product FROM t WHERE x_null > 500',
    ({ t }, { col }) => t.filter(col('x_null').gt(500)).select('id', col('x').mul(col('y'))),
    inOrder,
  ),
  verb(
    'expr.group',
    'SELECT sparse, avg(x) AS mean FROM t GROUP BY sparse ORDER BY sparse',
    ({ t }, { col }) => t.groupBy('sparse').agg(col('x').mean()),
    inOrder,
  ),
  verb('expr.join', 'SELECT x, v FROM t JOIN u USING (digest)', ({ t, u }) =>
    t.join(u, { on: 'digest' }).select('x', 'v'),
  ),
  verb('expr.window', 'SELECT id, x - avg(x) OVER (PARTITION BY k_null) AS gap FROM t', ({ t }, { col }) =>
    t.select('id', col('x').sub(col('x').mean().over({ partitionBy: 'k_null' }))),
  ),
  verb('expr.distinct', 'SELECT DISTINCT skewed FROM t', ({ t }) => t.select('skewed').distinct()),
  verb('text.total', "SELECT sum(x * qty) AS total FROM t WHERE city = 'Oslo-05' AND y > 0", ({ t }) =>
    t.filter("city == 'Oslo-05' && y > 0").groupBy().agg({ total: 'sum(x * qty)' }),
  ),
  verb(
    'text.group',
    'SELECT intl, max(x) - min(y) AS spread FROM t GROUP BY intl ORDER BY intl',
    ({ t }) => t.groupBy('intl').agg({ spread: 'max(x) - min(y)' }),
    inOrder,
  ),
  verb('text.sort', 'SELECT x * y AS product FROM t ORDER BY 1 DESC', ({ t }) => t.select({ product: 'x * y' }).sort('-product'), inOrder),
];

const plain = [filters, groups, distincts, sorts, tops, joins, sets, reshapes, subqueries, windows, wide, verbs].flat();

export const operators = ({ n, path }) => [...plain, ...generated(n), ...firstRuns(path)];
