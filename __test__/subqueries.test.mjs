// Correlated subqueries and reordered joins give DuckDB's answers, with the optimizer on and off.

import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { Context } from 'pilaster';
import { assertSameRows, rowsOf } from './support/compare.mjs';
import { DuckDb } from './support/duckdb.mjs';
import { Random, caseSeeds } from './support/random.mjs';

const TABLES = { r: 12, s: 30, t: 7, u: 18 };
const optimized = new Context({ debug: { blockRows: 5 } });
const plain = new Context({ debug: { optimize: false } });
let duck;

before(async () => {
  duck = await DuckDb.open();
  const random = new Random(7);
  const value = (most) => (random.chance(0.15) ? 'NULL' : random.int(0, most));
  for (const [name, length] of Object.entries(TABLES)) {
    const rows = random.array(length, (id) => `(${id}, ${value(5)}, ${value(3)}, ${value(9)})`);
    const script = `CREATE TABLE ${name} (id INTEGER, a INTEGER, b BIGINT, c INTEGER); INSERT INTO ${name} VALUES ${rows}`;
    await duck.run(script);
    for (const context of [optimized, plain]) context.executeSync(script);
  }
});

after(() => duck.close());

async function agrees(sql) {
  const expected = await duck.rows(sql);
  for (const [name, context] of Object.entries({ optimized, plain })) {
    let actual;
    assert.doesNotThrow(() => (actual = rowsOf(context.sql(sql))), sql);
    assertSameRows(actual, expected, { message: `${name}: ${sql}` });
  }
}

const SCALARS = {
  'a count of no rows': 'SELECT count(*) FROM s WHERE s.a = r.c',
  'arithmetic on a count of no rows': 'SELECT count(c) + r.id + coalesce(sum(c), -1) FROM s WHERE s.a = r.c',
  'a count under HAVING': 'SELECT count(*) FROM s WHERE s.a = r.c HAVING count(*) < 4',
  'an inequality': 'SELECT sum(c) FROM s WHERE s.a < r.a',
  'null outer values': 'SELECT count(*) FROM s WHERE s.a IS NOT DISTINCT FROM r.a',
  'an OR with a null test': 'SELECT count(*) FROM s WHERE s.a = r.a OR r.a IS NULL',
  'keys of two types': 'SELECT max(c) FROM s WHERE s.b = r.a',
  'an outer column in an argument': 'SELECT sum(s.c * r.id) FROM s WHERE s.b = r.b',
  'only an outer column': 'SELECT r.a',
  'an outer column beside a table': 'SELECT r.a FROM s WHERE s.id = r.c',
  'a lookup': 'SELECT s.c + 1 FROM s WHERE s.id = r.c',
  'a top row': 'SELECT c FROM s WHERE s.a = r.a ORDER BY id DESC LIMIT 1',
  'an offset': 'SELECT id FROM s WHERE s.a <= r.a ORDER BY c, id LIMIT 1 OFFSET 2',
  'groups': 'SELECT max(n) FROM (SELECT count(*) AS n FROM s WHERE s.a <> r.a GROUP BY b) AS g',
  'distinct rows': 'SELECT count(*) FROM (SELECT DISTINCT b FROM s WHERE s.c > r.c) AS d',
  'a window': 'SELECT max(n) FROM (SELECT sum(c) OVER (PARTITION BY b ORDER BY id) AS n FROM s WHERE s.a = r.a) AS w',
  'a union': 'SELECT sum(c) FROM (SELECT c FROM s WHERE s.a = r.a UNION SELECT c FROM t) AS x',
  'a difference': 'SELECT count(*) FROM (SELECT c FROM s EXCEPT SELECT c FROM u WHERE u.a > r.a) AS x',
  'a left join': 'SELECT count(t.id) + count(*) FROM s LEFT JOIN (SELECT * FROM t WHERE t.b = r.b) AS t ON s.a = t.a',
  'a full join':
    'SELECT count(*) FROM (SELECT a FROM s WHERE s.b = r.b) AS x FULL JOIN (SELECT a FROM t WHERE t.c > r.c) AS y ON x.a = y.a',
  'a nested count': 'SELECT sum((SELECT count(*) FROM t WHERE t.a = s.a AND t.c < r.c)) FROM s WHERE s.b = r.b',
  'a CTE read twice': 'WITH x AS (SELECT c FROM s WHERE s.a = r.a) SELECT count(*) FROM x AS p, x AS q WHERE p.c < q.c',
  'a recursive CTE':
    'WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < r.a) SELECT sum(i) FROM n',
};

for (const [name, subquery] of Object.entries(SCALARS)) {
  test(`a scalar subquery with ${name}`, () => agrees(`SELECT id, (${subquery}) AS x FROM r`));
}

const QUERIES = {
  'NOT IN with nulls on both sides': 'SELECT id FROM r WHERE a NOT IN (SELECT c FROM t WHERE t.b = r.b)',
  'NOT IN without nulls': 'SELECT id FROM r WHERE id NOT IN (SELECT c FROM t WHERE c IS NOT NULL)',
  'IN as a value': 'SELECT id, a IN (SELECT c FROM t WHERE t.id < r.id) AS x FROM r',
  'a mark that is both tested and shown': 'SELECT * FROM (SELECT id, a IN (SELECT c FROM t) AS x FROM r) AS m WHERE x',
  'ALL': 'SELECT id FROM r WHERE c >= ALL (SELECT c FROM t WHERE t.a = r.a)',
  'EXISTS of an aggregate': 'SELECT id FROM r WHERE EXISTS (SELECT max(c) FROM s WHERE s.a = r.c)',
  'a lateral top two':
    'SELECT r.id, x.id AS found FROM r, LATERAL (SELECT id FROM s WHERE s.a = r.a ORDER BY c, id LIMIT 2) AS x',
  'a left lateral join':
    'SELECT r.id, x.n FROM r LEFT JOIN LATERAL (SELECT s.c + r.c AS n FROM s WHERE s.a > r.a) AS x ON x.n > 14',
  'a lateral aggregate with a condition':
    'SELECT r.id, x.n FROM r LEFT JOIN LATERAL (SELECT count(*) AS n FROM s WHERE s.a = r.c) AS x ON x.n < 4',
  'a lateral list': 'SELECT id, x.n FROM r, LATERAL (SELECT unnest([a, c]) AS n) AS x WHERE x.n > 2',
  'lateral values': 'SELECT id, x.n FROM r, LATERAL (VALUES (a), (c)) AS x(n)',
  'an integer that meets a float': 'SELECT r.id, s.id AS other FROM r JOIN (SELECT id, c / 2 AS h FROM s) AS s ON r.b = s.h',
  'a subquery over groups': 'SELECT a FROM r GROUP BY a HAVING count(*) > (SELECT count(*) FROM t WHERE t.a = r.a)',
};

for (const [name, sql] of Object.entries(QUERIES)) test(name, () => agrees(sql));

test('outer values that are equal but differ get their own results', () => {
  const sql = `SELECT (SELECT max(day(d + span)) FROM (VALUES (DATE '2023-02-01')) AS days(d)) AS x
    FROM (VALUES (INTERVAL '1 month'), (INTERVAL '30 days')) AS spans(span)`;
  for (const context of [optimized, plain]) assertSameRows(rowsOf(context.sql(sql)), [[1], [3]]);
});

test('a second row is an error, but only where an outer row reaches it', () => {
  for (const context of [optimized, plain]) {
    assert.throws(() => context.sql('SELECT (SELECT id FROM s WHERE s.a = r.a) FROM r').toRows(), /more than one/);
    assert.equal(context.sql('SELECT (SELECT id FROM s WHERE s.a = r.id) FROM r WHERE id > 5').toRows().length, 6);
  }
});

/** Writes random queries. `scope` lists the aliases that an expression may read, innermost last. */
class Writer {
  #aliases = 0;

  constructor(seed) {
    this.random = new Random(seed);
  }

  choose(...makers) {
    return this.random.pick(makers)();
  }

  column(scope) {
    return `${this.random.pick(scope)}.${this.random.pick(['a', 'a', 'b', 'c', 'id'])}`;
  }

  comparison(left, right) {
    return `${left} ${this.random.pick(['=', '=', '=', '<', '>=', '<>'])} ${right}`;
  }

  table() {
    const name = this.random.pick(Object.keys(TABLES));
    return this.choose(
      () => name,
      () => name,
      () => name,
      () => `(SELECT id, b AS a, a AS b, coalesce(c, 1) AS c FROM ${name} WHERE id <> 3)`,
      () => `(SELECT min(id) AS id, a, b, count(c) AS c FROM ${name} GROUP BY a, b)`,
      () => `(SELECT * FROM ${name} ORDER BY c, id LIMIT 6)`,
      () => `(SELECT * FROM t UNION ALL SELECT id, 2, b, c FROM ${name})`,
      () => `(SELECT id, a, b, row_number() OVER (PARTITION BY a ORDER BY id) AS c FROM ${name})`,
    );
  }

  from(tables) {
    const scope = [`x${this.#aliases++}`];
    let text = `${this.table()} AS ${scope[0]}`;
    while (scope.length < tables) {
      const alias = `x${this.#aliases++}`;
      const terms = [`${this.column(scope)} = ${this.column([alias])}`];
      scope.push(alias);
      if (this.random.chance(0.4)) terms.push(this.condition(scope, scope, 0));
      const kind = this.random.pick(['', '', '', 'LEFT', 'RIGHT', 'FULL']);
      text += ` ${kind} JOIN ${this.table()} AS ${alias} ON ${terms.join(' AND ')}`;
    }
    return { text, scope };
  }

  condition(own, scope, depth) {
    const part = () => this.condition(own, scope, depth);
    const simple = [
      () => this.comparison(this.column(own), this.column(scope)),
      () => this.comparison(this.column(own), this.column(scope)),
      () => this.comparison(`${this.column(own)} + 1`, this.column(scope)),
      () => this.comparison(this.column(scope), this.random.int(0, 4)),
      () => `${this.column(scope)} IS ${this.random.pick(['', 'NOT'])} NULL`,
      () => `${this.column(own)} IN (1, 2, 4)`,
      () => this.choose(() => `(${part()} OR ${part()} AND ${part()})`, () => `NOT (${part()} OR ${part()})`),
    ];
    const not = () => this.random.pick(['', 'NOT']);
    const nested = [
      () => `${not()} EXISTS ${this.subquery(scope, depth - 1, () => '1')}`,
      () => `${this.column(own)} ${not()} IN ${this.subquery(scope, depth - 1, (inner) => this.column(inner))}`,
      () => this.comparison(this.column(own), this.scalar(scope, depth - 1)),
      () => `(${part()} OR ${this.column(own)} < ALL ${this.subquery(scope, depth - 1, (inner) => this.column(inner))})`,
    ];
    return this.choose(...simple, ...(depth > 0 ? nested : []));
  }

  where(own, scope, depth) {
    return this.random.array(this.random.int(1, 2), () => this.condition(own, scope, depth)).join(' AND ');
  }

  subquery(outer, depth, select, ending = () => '') {
    const { text, scope } = this.from(this.random.pick([1, 1, 2]));
    return `(SELECT ${select(scope)} FROM ${text} WHERE ${this.where(scope, [...outer, ...scope], depth)} ${ending(scope)})`;
  }

  scalar(outer, depth) {
    const total = (inner) => `${this.random.pick(['count', 'min', 'sum'])}(${this.column(inner)})`;
    const top = () => `ORDER BY 1 DESC LIMIT 1 OFFSET ${this.random.int(0, 1)}`;
    return this.choose(
      () => this.subquery(outer, depth, total),
      () => this.subquery(outer, depth, total, () => 'HAVING count(*) < 3'),
      () => this.subquery(outer, depth, total, (inner) => `GROUP BY ${this.column(inner)} ${top()}`),
      () => this.subquery(outer, depth, (inner) => this.column(inner), top),
    );
  }

  query() {
    const { text, scope } = this.from(this.random.int(1, 4));
    const rest = `FROM ${text} WHERE ${this.where(scope, scope, 2)}`;
    return this.choose(
      () => `SELECT ${this.column(scope)} AS p, ${this.column(scope)} AS q ${rest}`,
      () => `SELECT ${this.column(scope)} AS p, ${this.scalar(scope, 1)} AS q ${rest}`,
      () => `SELECT ${this.column(scope)} AS p, count(DISTINCT ${this.column(scope)}) AS q ${rest} GROUP BY 1`,
    );
  }
}

test('random joins and subqueries', async () => {
  for (const seed of caseSeeds(150)) await agrees(new Writer(seed).query());
});
