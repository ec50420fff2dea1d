// Joins, groups, sorts and windows on tables large enough for the engine's dense, partitioned and parallel paths.
// Each result is boiled down to sums, so that comparing it stays quick.

import { COLUMN_TYPES, loadIntoDuckDb, loadIntoPilaster, randomTable } from './tables.mjs';

const { few, many, runs, sparse, note, quarter, money, label, dated, stamp, wild } = COLUMN_TYPES;
const ascending = { ...many, value: (_, row) => row };
const shuffled = { ...many, value: (_, row, rows) => (row * 7919) % rows };
const skewed = { ...many, value: (random, _, rows) => (random.chance(0.3) ? 5 : random.int(0, rows)) };

/** Both sides of a join take their key from one family. Only the left may be skewed, which bounds the result. */
const INTEGER_KEYS = [many, runs, ascending, shuffled];
const KEY_FAMILIES = [INTEGER_KEYS, INTEGER_KEYS, INTEGER_KEYS, [sparse], [note]];

function randomSql(random) {
  const keys = random.sample(['k', 'g', 'h'], random.int(1, 3)).join(', ');
  const filter = (table) => {
    const low = random.int(0, 60_000);
    return random.pick([
      'TRUE',
      'TRUE',
      `${table}.v > ${random.int(-2, 9)}`,
      `${table}.id BETWEEN ${low} AND ${low + random.pick([10, 30_000])}`,
    ]);
  };
  const [left, right] = [`(SELECT * FROM t WHERE ${filter('t')}) t`, `(SELECT * FROM u WHERE ${filter('u')}) u`];
  const on = `t.k = u.k${random.pick(['', '', ' AND t.v <= u.v', ' AND t.id % 3 = u.id % 3'])}`;
  const how = random.pick(['INNER', 'INNER', 'LEFT', 'RIGHT', 'FULL']);
  const not = random.pick(['', 'NOT']);
  const total = random.pick([
    'sum(v)',
    'count(v)',
    'min(v)',
    'max(id)',
    'count(DISTINCT v)',
    'count(DISTINCT k)',
    'round(median(v) * 8)',
  ]);
  const order = `${random.pick(['k', 'g', 'h', 'v'])}${random.pick(['', ' DESC', ' NULLS FIRST'])}, id, v, k`;
  const sums = (rows) =>
    `SELECT count(*) AS n, count(a) AS na, count(b) AS nb, sum(a) AS sa, sum(b) AS sb, sum((a::BIGINT % 97) * (b::BIGINT % 89)) AS linked FROM (${rows}) r`;
  return random.pick([
    sums(`SELECT t.id AS a, u.id AS b FROM ${left} ${how} JOIN ${right} ON ${on}`),
    sums(`SELECT count(t.v) AS a, sum(u.id) AS b FROM ${left} ${how} JOIN ${right} ON ${on} GROUP BY t.k, u.k`),
    sums(`SELECT id AS a, id AS b FROM ${left} WHERE ${not} EXISTS (SELECT 1 FROM ${right} WHERE ${on})`),
    sums(`SELECT id AS a, id AS b FROM ${left} WHERE k ${not} IN (SELECT k FROM ${right})`),
    sums(`SELECT id AS a, id AS b FROM ${left} WHERE v < (SELECT max(v) FROM ${right} WHERE t.k = u.k)`),
    sums(`SELECT min(id) AS a, (${total} * 4)::BIGINT AS b FROM ${left} GROUP BY ${keys}`),
    sums(`SELECT count(*) AS a, (${total} * 4)::BIGINT AS b FROM ${left} GROUP BY ${keys} HAVING count(*) > 1`),
    sums(`SELECT id AS a, (sum(v) OVER (PARTITION BY ${keys} ORDER BY id) * 4)::BIGINT AS b FROM ${left}`),
    sums(
      `SELECT id AS a, row_number() OVER (PARTITION BY ${keys} ORDER BY v DESC, id) AS b FROM ${left} QUALIFY b <= 2`,
    ),
    `SELECT count(*) AS n FROM (SELECT DISTINCT ${keys} FROM ${left}) r`,
    `SELECT id, v, k FROM ${left} ORDER BY ${order} LIMIT 100 OFFSET ${random.pick([0, 0, 40_000])}`,
  ]);
}

export function largeCase(random) {
  const family = random.pick(KEY_FAMILIES);
  const group = () => random.pick([few, many, label, dated, stamp, money, wild, note]);
  const leftKey = random.pick(family === INTEGER_KEYS ? [...family, skewed] : family);
  const tables = {
    t: randomTable(random, random.int(66_000, 200_000), {
      id: ascending,
      k: leftKey,
      g: group(),
      h: group(),
      v: quarter,
    }),
    u: randomTable(random, random.pick([10, 3000, 80_000]), { id: ascending, k: random.pick(family), v: quarter }),
  };
  return {
    tables,
    async loadOracle(duck) {
      for (const [name, table] of Object.entries(tables)) await loadIntoDuckDb(duck, name, table);
    },
    load: (ctx) => ({ t: loadIntoPilaster(ctx, tables.t), u: loadIntoPilaster(ctx, tables.u) }),
    configurations: ['one thread', 'four threads'],
    queries: random.array(10, () => {
      const sql = randomSql(random);
      return { text: sql, sql, ordered: true, build: (ctx, loaded) => ctx.sql(sql, [], { tables: loaded }) };
    }),
  };
}
