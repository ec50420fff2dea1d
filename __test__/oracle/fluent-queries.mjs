// Random chains of verbs, each with SQL that says the same to DuckDB, row order included: a column `ord` carries it.

import * as pilaster from 'pilaster';
import { Expressions, KEY_KINDS } from './expressions.mjs';
import { COLUMN_TYPES, loadIntoDuckDb, loadIntoPilaster, randomTable } from './tables.mjs';

/** Sizes around the edges of a validity word and of a block, and one large enough for several threads. */
const SIZES = [0, 1, 2, 5, 9, 20, 20, 40, 63, 64, 65, 300, 2048, 8191, 8192, 8193];
const LARGE = 70_000;

const namesOf = (columns) => columns.map(({ name }) => name);
const json = JSON.stringify;

/** Each verb gives its `js`, its `sql` over the relation `t`, and the `columns` that come out if they change. */
const VERBS = {
  filter({ expressions, random, spell }) {
    const test = expressions.of('bool', random.int(1, 3));
    return { js: `filter(${spell(test)})`, sql: `SELECT * FROM t WHERE ${test.sql}` };
  },

  derive({ expressions, random, spell, columns, fresh }) {
    const added = { name: fresh(), kind: expressions.kind() };
    const value = expressions.of(added.kind, random.int(1, 3));
    return {
      js: `derive('${added.name}', ${spell(value)})`,
      sql: `SELECT *, ${value.sql} AS ${added.name} FROM t`,
      columns: [...columns, added],
    };
  },

  sort({ sortKeys, random }) {
    const nullsFirst = random.chance(0.3);
    const { by, sql } = sortKeys(nullsFirst);
    return {
      js: `sort(${by}, ${json({ nullsFirst })})`,
      sql: `SELECT * REPLACE (row_number() OVER (ORDER BY ${sql}, ord) AS ord) FROM t`,
    };
  },

  top({ sortKeys, random }) {
    const [{ by, sql }, k] = [sortKeys(false), random.pick([0, 1, 3, 50, 2500])];
    return {
      js: `top(${k}, ${by})`,
      sql: `SELECT * REPLACE (row_number() OVER (ORDER BY ${sql}, ord) AS ord) FROM t ORDER BY ord LIMIT ${k}`,
    };
  },

  slice({ random }) {
    const count = random.pick([0, 1, 7, 2048]);
    return random.chance(0.5)
      ? { js: `head(${count})`, sql: `SELECT * FROM t ORDER BY ord LIMIT ${count}` }
      : { js: `tail(${count})`, sql: `SELECT * FROM t ORDER BY ord DESC LIMIT ${count}` };
  },

  distinct({ keys }) {
    const columns = keys(1, 3);
    const names = namesOf(columns);
    return {
      js: `select(${names.map((name) => json(name))}).distinct()`,
      sql: `SELECT ${names}, min(ord) AS ord FROM t GROUP BY ${names}`,
      columns,
    };
  },

  groupBy({ expressions, random, spell, keys, fresh }) {
    const groups = keys(0, random.pick([1, 2, 5]));
    const names = namesOf(groups);
    const totals = random.array(random.int(1, 4), () => ({ ...expressions.aggregate('ord'), name: fresh() }));
    const order = names.length > 0 ? `row_number() OVER (ORDER BY ${names})` : '1';
    const selected = [...names, ...totals.map(({ sql, name }) => `${sql} AS ${name}`)];
    return {
      js: `groupBy(${json(names)}).agg({ ${totals.map((total) => `${total.name}: ${spell(total)}`).join(', ')} })`,
      sql: `SELECT ${selected}, ${order} AS ord FROM t GROUP BY (${names})`,
      columns: [...groups, ...totals],
    };
  },

  window({ expressions, random, keys, sortKeys, columns, fresh }) {
    const [partition, order, name] = [namesOf(keys(0, 2)), sortKeys(false), fresh()];
    const [kind, summed] = [expressions.kind(), expressions.kind(['int', 'real'])];
    const [value, number] = [expressions.of(kind, 0), expressions.of(summed, 0)];
    const [before, after] = [random.pick([0, 1, 70]), random.pick([0, 2])];
    const rows = {
      js: `, frame: { rows: [${-before}, ${after}] }`,
      sql: `, ord ROWS BETWEEN ${before} PRECEDING AND ${after} FOLLOWING`,
    };
    const [inputOrder, peers] = [
      { js: '', sql: ', ord' },
      { js: '', sql: '' },
    ];
    const [js, sql, result, frame] = random.pick([
      ['rowNumber()', 'row_number()', 'int', inputOrder],
      ['rank()', 'rank()', 'int', peers],
      ['denseRank()', 'dense_rank()', 'int', peers],
      [`${value.js}.lag()`, `lag(${value.sql})`, kind, inputOrder],
      [`${value.js}.lead(2)`, `lead(${value.sql}, 2)`, kind, inputOrder],
      [`${number.js}.sum()`, `sum(${number.sql})`, summed, random.pick([rows, peers])],
      [`${value.js}.max()`, `max(${value.sql})`, kind, random.pick([rows, peers])],
    ]);
    const partitionSql = partition.length > 0 ? `PARTITION BY ${partition}` : '';
    return {
      js: `derive('${name}', ${js}.over({ partitionBy: ${json(partition)}, orderBy: ${order.by}${frame.js} }))`,
      sql: `SELECT *, ${sql} OVER (${partitionSql} ORDER BY ${order.sql}${frame.sql}) AS ${name} FROM t`,
      columns: [...columns, { name, kind: result }],
    };
  },

  join({ random, columns, other }) {
    const comparable = (a, b) => a.kind === b.kind || [a, b].every(({ kind }) => kind === 'int' || kind === 'real');
    const candidates = columns.flatMap((left) =>
      other.filter((right) => comparable(left, right)).map((right) => [left.name, right.name]),
    );
    const pairs = random.sample(candidates, random.pick([1, 1, 2]));
    if (pairs.length === 0 || columns.some((column) => other.includes(column))) return undefined;
    const how = random.pick(['inner', 'inner', 'left', 'semi', 'anti']);
    const js = `join(u, ${json({ leftOn: pairs.map(([left]) => left), rightOn: pairs.map(([, right]) => right), how })})`;
    const from = `FROM t ${how} JOIN u ON ${pairs.map((pair) => pair.join(' = ')).join(' AND ')}`;
    if (how === 'semi' || how === 'anti') return { js, sql: `SELECT * ${from}` };
    const joined = [...columns, ...other];
    return {
      js,
      sql: `SELECT ${namesOf(joined)}, row_number() OVER (ORDER BY ord, u_ord) AS ord ${from}`,
      columns: joined,
    };
  },
};

const VERB_CHOICES = [...Object.keys(VERBS), 'filter', 'derive', 'derive', 'groupBy', 'groupBy'];

function randomQuery(random, columns, other) {
  let made = 0;
  let [js, sql] = ['t', 'SELECT * FROM source'];
  for (let remaining = random.int(1, 4); remaining > 0; remaining--) {
    const usable = columns.filter(({ kind }) => KEY_KINDS.includes(kind));
    if (usable.length === 0) break;
    const keys = (least, most) => random.sample(usable, random.int(least, most));
    const step = VERBS[random.pick(VERB_CHOICES)]({
      random,
      columns,
      other,
      keys,
      expressions: new Expressions(random, usable),
      fresh: () => `c${made++}`,
      spell: (expression) => (random.chance(0.5) ? expression.js : json(expression.text)),
      sortKeys(nullsFirst) {
        const chosen = keys(1, 3).map(({ name }) => ({ name, descending: random.chance(0.4) }));
        return {
          by: json(chosen.map(({ name, descending }) => (descending ? `-${name}` : name))),
          sql: chosen
            .map(
              ({ name, descending }) => `${name} ${descending ? 'DESC' : 'ASC'} NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`,
            )
            .join(', '),
        };
      },
    });
    if (!step) continue;
    js += `.${step.js}`;
    sql = step.sql.replace('FROM t', () => `FROM (${sql}) t`);
    columns = step.columns ?? columns;
  }
  const run = new Function('t', 'u', '{ col, lit, count, when, rowNumber, rank, denseRank }', `return ${js}`);
  return {
    text: js,
    sql: `SELECT ${namesOf(columns)} FROM (${sql}) ORDER BY ord`,
    ordered: true,
    build: (_, { t, u }) => run(t, u, pilaster),
  };
}

/** A table `t`, a small table `u` to join it with, and queries over them. */
export function fluentCase(random) {
  const types = (count, prefix) =>
    Object.fromEntries(random.sample(Object.entries(COLUMN_TYPES), count).map(([name, type]) => [prefix + name, type]));
  const rows = random.chance(0.03) ? LARGE : random.pick(SIZES);
  const t = randomTable(random, rows, types(rows === LARGE ? 4 : 7, ''));
  const u = randomTable(random, random.pick(rows > 300 ? [0, 3, 9] : [0, 3, 30, 100]), types(4, 'u_'));
  return {
    tables: { t, u },
    async loadOracle(duck) {
      await loadIntoDuckDb(duck, 'source', t, 'ord');
      await loadIntoDuckDb(duck, 'u', u, 'u_ord');
    },
    load: (ctx) => ({ t: loadIntoPilaster(ctx, t), u: loadIntoPilaster(ctx, u) }),
    queries: random.array(rows === LARGE ? 3 : 8, () => randomQuery(random, t.columns, u.columns)),
  };
}
