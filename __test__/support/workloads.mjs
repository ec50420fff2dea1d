// Queries that never end or never fit, for each operator.

const rows = (count) => `(SELECT range AS n, (range * 7919) % 1000003 AS k FROM range(${count}))`;
const ENDLESS = rows(1e12);
const FEW = rows(100_000);

/** Each runs for hours, in little memory. */
export const STREAMING = {
  filter: `FROM ${ENDLESS} WHERE k < 0`,
  totals: `SELECT sum(k), stddev(k), approx_count_distinct(k) FROM ${ENDLESS}`,
  'few groups': `SELECT k % 7, count(*) FROM ${ENDLESS} GROUP BY 1`,
  top: `FROM ${ENDLESS} ORDER BY k LIMIT 5`,
  offset: `FROM ${ENDLESS} WHERE k > 0 LIMIT 1 OFFSET 900000000000`,
  union: `SELECT sum(k) FROM (FROM ${FEW} UNION ALL FROM ${ENDLESS})`,
  'hash join': `SELECT sum(b.n) FROM ${ENDLESS} a JOIN ${FEW} b USING (k)`,
  'join on one key': `SELECT count(*) FROM ${FEW} a JOIN ${FEW} b ON a.n % 1 = b.n % 1 AND a.k * b.k % 7 = 9`,
  'cross join': `SELECT count(*) FROM ${FEW} a, ${FEW} b WHERE a.k * b.k % 7 = 9`,
  'range join': `SELECT sum(a.k * b.k % 7) FROM ${ENDLESS} a JOIN ${FEW} b ON a.k < b.k`,
  'anti join': `SELECT count(*) FROM ${FEW} a WHERE NOT EXISTS (FROM ${FEW} b WHERE a.k * b.k % 7 = 9)`,
  'as-of join': `SELECT sum(b.n) FROM ${ENDLESS} a ASOF JOIN ${FEW} b ON a.k >= b.k`,
  'full join': `SELECT count(b.n) FROM ${ENDLESS} a FULL JOIN ${FEW} b USING (k)`,
  'IN subquery': `SELECT count(*) FROM ${ENDLESS} WHERE k IN (SELECT k FROM ${FEW}) OR n < 0`,
  explode: `SELECT sum(item) FROM (SELECT unnest([n, k]) AS item FROM ${ENDLESS})`,
  'grouping sets': `SELECT k % 3 AS a, k % 5 AS b, count(*) FROM ${ENDLESS} GROUP BY ROLLUP (a, b)`,
  recursion: 'WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT 1 - n FROM r) SELECT count(*) FROM r',
  'regular expression': `SELECT count(*) FROM ${ENDLESS} WHERE regexp_matches(k::VARCHAR, '(1|2)+x')`,
};

/** Each needs far more memory than any machine has. */
export const GROWING = {
  collect: `FROM ${ENDLESS} WHERE k >= 0`,
  sort: `SELECT sum(n) FROM (FROM ${ENDLESS} ORDER BY k OFFSET 5)`,
  'many groups': `SELECT n, count(*) FROM ${ENDLESS} GROUP BY 1`,
  'text groups': `SELECT n::VARCHAR, min(k::VARCHAR) FROM ${ENDLESS} GROUP BY 1`,
  distinct: `SELECT DISTINCT n FROM ${ENDLESS}`,
  'count distinct': `SELECT count(DISTINCT n * 1000003) FROM ${ENDLESS}`,
  median: `SELECT median(n) FROM ${ENDLESS}`,
  mode: `SELECT mode(n) FROM ${ENDLESS}`,
  list: `SELECT list(n) FROM ${ENDLESS}`,
  'string aggregate': `SELECT string_agg(n::VARCHAR, ',') FROM ${ENDLESS}`,
  window: `SELECT max(s) FROM (SELECT sum(n) OVER (PARTITION BY k ORDER BY n) AS s FROM ${ENDLESS})`,
  'top of each group': `FROM ${ENDLESS} QUALIFY row_number() OVER (PARTITION BY n ORDER BY k) = 1`,
  'join build': `SELECT count(*) FROM ${ENDLESS} a JOIN ${ENDLESS} b USING (n)`,
  'join result': `FROM ${FEW} a JOIN ${FEW} b ON a.n % 2 = b.n % 2`,
  except: `FROM ${ENDLESS} EXCEPT SELECT k, n FROM ${ENDLESS}`,
  'shared expression': `WITH t AS MATERIALIZED ${ENDLESS} SELECT sum(a.k) FROM t a JOIN t b USING (n)`,
  'as-of build': `SELECT sum(b.n) FROM ${FEW} a ASOF JOIN ${ENDLESS} b ON a.k >= b.k`,
  'doubling recursion': 'WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r, range(2)) FROM r',
};

/** Each asks for gigabytes in a few values. */
export const SWELLING = {
  repeat: "SELECT repeat('x', 1000000000 + range) FROM range(3)",
  'constant repeat': "SELECT repeat('x', 1000000000)",
  pad: "SELECT lpad('x', 1000000000 + range, 'y') FROM range(3)",
  replace: "SELECT replace(repeat('x', 40000 + range), 'x', repeat('y', 40000)) FROM range(2)",
  'regular replace': "SELECT regexp_replace(repeat('x', 40000 + range), 'x', repeat('y', 40000), 'g') FROM range(2)",
  concat: "SELECT range || repeat('x', 1000000) FROM range(2000)",
  split: "SELECT string_split(repeat('x', 8000000 + range), '') FROM range(1)",
  separator: "SELECT string_agg('x', repeat('y', 1000000)) FROM range(2000)",
  'running text': "SELECT string_agg('abc', ',') OVER (ORDER BY range) FROM range(30000)",
};
