// Random SELECTs whose answer SQL defines, run as the same text by Pilaster and DuckDB.

import { COLUMN_TYPES, loadIntoDuckDb, loadIntoPilaster, randomTable } from './tables.mjs';

const { few, many, runs, quarter, label, money, dated } = COLUMN_TYPES;
const SCHEMAS = {
  t1: { a: few, b: many, x: quarter, s: label },
  t2: { a: few, c: runs, p: money, s: label },
  t3: { b: many, c: few, x: quarter, d: dated },
};
const KINDS = ['int', 'int', 'int', 'real', 'text', 'decimal', 'date'];
const COMPARISONS = ['=', '=', '<>', '<', '<=', '>', '>='];
const isNumber = (kind) => kind === 'int' || kind === 'real' || kind === 'decimal';

/**
 * A relation is { sql, columns }, and a column { sql, kind }. A scope holds the `columns` that expressions may name, and
 * the `outer` ones of enclosing queries. `depth` bounds the nesting of subqueries and derived tables.
 */
class Generator {
  #aliases = 0;
  #named = Object.entries(SCHEMAS).map(([sql, types]) => ({
    sql,
    columns: Object.entries(types).map(([name, { kind }]) => ({ name, kind })),
  }));

  constructor(random) {
    this.random = random;
  }

  #either(...forms) {
    return this.random.pick(forms)();
  }

  #constant(kind) {
    const { random } = this;
    return {
      int: () => `${random.int(0, 5)}`,
      real: () => `${random.int(0, 12) / 4}::DOUBLE`,
      decimal: () => `${random.int(0, 6)}.25`,
      text: () => random.pick(["'a'", "'ab'", "'b'", "''"]),
      date: () => `DATE '197${random.int(0, 5)}-01-01'`,
    }[kind]();
  }

  #kind({ columns }) {
    return this.random.pick(columns).kind;
  }

  #column(columns, kind) {
    const matching = columns.filter((column) => column.kind === kind);
    return matching.length > 0 ? this.random.pick(matching).sql : this.#constant(kind);
  }

  #value(scope, kind, depth) {
    const { random } = this;
    const column = () => this.#column(scope.columns, kind);
    if (random.chance(0.65)) return column();
    if (depth > 0 && random.chance(0.4)) return this.#scalarSubquery(scope, kind, depth - 1);
    return this.#either(
      () => `coalesce(${column()}, ${this.#constant(kind)})`,
      () => `nullif(${column()}, ${this.#constant(kind)})`,
      () =>
        `CASE WHEN ${this.#condition(scope, 0)} THEN ${column()}${random.chance(0.6) ? ` ELSE ${this.#constant(kind)}` : ''} END`,
      () =>
        isNumber(kind) ? `(${column()} ${random.pick(['+', '-', '*'])} ${this.#value(scope, 'int', 0)})` : column(),
      () => ({ int: `(${column()} % 3)`, text: `(${column()} || 'b')` })[kind] ?? column(),
    );
  }

  #condition(scope, depth) {
    const { random } = this;
    const kind = this.#kind(scope);
    const value = () => this.#value(scope, kind, 0);
    const not = () => (random.chance(0.5) ? 'NOT ' : '');
    if (depth > 0 && random.chance(0.5)) {
      const subquery = () => this.#subquery(scope, depth - 1, (inner) => this.#value(inner, kind, 0));
      return this.#either(
        () => `${not()}EXISTS ${this.#subquery(scope, depth - 1, () => '1')}`,
        () => `${value()} ${not()}IN ${subquery()}`,
        () => `${value()} ${random.pick(COMPARISONS)} ${this.#scalarSubquery(scope, kind, depth - 1)}`,
        () => `(${this.#condition(scope, depth)} ${random.pick(['AND', 'OR'])} ${this.#condition(scope, 0)})`,
      );
    }
    return this.#either(
      () => `${value()} ${random.pick(COMPARISONS)} ${this.#constant(kind)}`,
      () => `${value()} ${random.pick(COMPARISONS)} ${this.#constant(kind)}`,
      () => `${value()} ${random.pick(COMPARISONS)} ${value()}`,
      () => `${value()} IS ${not()}NULL`,
      () => `(${value()} IS ${not()}DISTINCT FROM ${value()})`,
      () =>
        `${value()} ${not()}IN (${this.#constant(kind)}, ${this.#constant(kind)}${random.chance(0.3) ? ', NULL' : ''})`,
      () => `${value()} ${not()}BETWEEN ${this.#constant(kind)} AND ${value()}`,
      () => `${not()}(${this.#condition(scope, 0)} ${random.pick(['AND', 'OR'])} ${this.#condition(scope, 0)})`,
    );
  }

  /** Compares a column of each side, mostly for equality. */
  #link(left, right) {
    const { random } = this;
    const shared = left.filter(({ kind }) => right.some((column) => column.kind === kind));
    if (shared.length === 0) return `${random.pick(left).sql} IS NOT NULL`;
    const { sql, kind } = random.pick(shared);
    const operator = random.chance(0.75) ? '=' : random.pick([...COMPARISONS, 'IS NOT DISTINCT FROM']);
    return `(${sql} ${operator} ${this.#column(right, kind)})`;
  }

  #subquery(scope, depth, selected) {
    const { random } = this;
    const source = random.chance(0.85) ? this.#table(0) : this.#from(0);
    const inner = { columns: source.columns, outer: [...scope.columns, ...(scope.outer ?? [])] };
    const conditions = random.array(random.pick([0, 1, 1, 1, 2]), () => this.#link(inner.columns, inner.outer));
    if (random.chance(0.4)) conditions.push(this.#condition(inner, depth));
    const where = conditions.length > 0 ? ` WHERE ${conditions.join(random.chance(0.9) ? ' AND ' : ' OR ')}` : '';
    return `(SELECT ${selected(inner)} FROM ${source.sql}${where})`;
  }

  #scalarSubquery(scope, kind, depth) {
    return this.#subquery(scope, depth, (inner) => this.#aggregate(inner, kind));
  }

  #aggregate(scope, kind, plain) {
    const { random } = this;
    const value = (wanted) => this.#value(scope, wanted, 0);
    const distinct = !plain && random.chance(0.25) ? 'DISTINCT ' : '';
    const forms = [() => `min(${value(kind)})`, () => `max(${value(kind)})`];
    if (isNumber(kind)) forms.push(() => `sum(${distinct}${value(kind)})`);
    if (kind === 'int')
      forms.push(
        () => 'count(*)',
        () => `count(${distinct}${value(this.#kind(scope))})`,
      );
    return (
      this.#either(...forms) + (!plain && random.chance(0.15) ? ` FILTER (WHERE ${this.#condition(scope, 0)})` : '')
    );
  }

  /** A `strict` window may depend on the order of ties, so it orders by every column: then tied rows are identical. */
  #window(scope, kind, strict) {
    const { random } = this;
    const keys = strict ? random.sample(scope.columns, Infinity) : random.sample(scope.columns, random.int(1, 2));
    const partition = random.chance(0.7) ? `PARTITION BY ${random.pick(scope.columns).sql}` : '';
    const order = `ORDER BY ${keys.map(({ sql }) => this.#direction(sql)).join(', ')}`;
    const over = (call, ...clauses) => `${call} OVER (${[partition, ...clauses].join(' ').trim()})`;
    const frame = (unit) =>
      `${unit} BETWEEN ${random.pick(['UNBOUNDED PRECEDING', '2 PRECEDING', 'CURRENT ROW'])} AND ${random.pick(['CURRENT ROW', '1 FOLLOWING', 'UNBOUNDED FOLLOWING'])}`;
    const [aggregate, value] = [this.#aggregate(scope, kind, true), this.#column(scope.columns, kind)];
    const integer = scope.columns.find((column) => column.kind === 'int');
    const forms = strict
      ? [
          over(aggregate, order, frame('ROWS')),
          over(`${random.pick(['lag', 'lead'])}(${value}, ${random.int(1, 2)})`, order),
          over(`${random.pick(['first_value', 'last_value'])}(${value})`, order, frame('ROWS')),
        ]
      : [
          over(aggregate),
          over(aggregate, order),
          ...(integer ? [over(aggregate, `ORDER BY ${this.#direction(integer.sql)}`, frame('RANGE'))] : []),
        ];
    if (kind === 'int')
      forms.push(
        ...(strict ? ['row_number()', 'ntile(3)'] : ['rank()', 'dense_rank()']).map((call) => over(call, order)),
      );
    return random.pick(forms);
  }

  #direction(sql) {
    return sql + this.random.pick(['', '', ' DESC', ' NULLS FIRST', ' DESC NULLS FIRST']);
  }

  #table(depth) {
    const alias = `r${this.#aliases++}`;
    const derived = depth > 0 && this.random.chance(0.35);
    const { sql, columns } = derived ? this.#query(depth - 1) : this.random.pick(this.#named);
    return {
      sql: `${derived ? `(${sql})` : sql} ${alias}`,
      columns: columns.map(({ name, kind }) => ({ sql: `${alias}.${name}`, kind })),
    };
  }

  #from(depth) {
    const { random } = this;
    let { sql, columns } = this.#table(depth);
    for (let joins = random.pick([0, 0, 1, 1, 2]); joins > 0; joins--) {
      const right = this.#table(depth);
      const how = random.pick(['INNER', 'INNER', 'INNER', 'LEFT', 'LEFT', 'RIGHT', 'FULL', 'SEMI', 'ANTI', 'CROSS']);
      const both = [...columns, ...right.columns];
      const conditions = random.array(random.pick([1, 1, 2]), () => this.#link(columns, right.columns));
      if (random.chance(0.3)) conditions.push(this.#condition({ columns: both }, 0));
      sql += ` ${how} JOIN ${right.sql}${how === 'CROSS' ? '' : ` ON ${conditions.join(random.chance(0.9) ? ' AND ' : ' OR ')}`}`;
      if (how !== 'SEMI' && how !== 'ANTI') columns = both;
    }
    return { sql, columns };
  }

  #select(depth, wanted) {
    const { random } = this;
    const scope = this.#from(depth);
    const kinds =
      wanted ?? random.array(random.int(1, 3), () => (random.chance(0.8) ? this.#kind(scope) : random.pick(KINDS)));
    let tail = random.chance(0.45) ? ` WHERE ${this.#condition(scope, depth)}` : '';
    const items = this.#either(
      () => kinds.map((kind) => this.#value(scope, kind, depth)),
      () => kinds.map((kind) => this.#value(scope, kind, depth)),
      () => {
        const keys = random.sample(scope.columns, random.int(0, 2));
        const list = keys.map(({ sql }) => sql).join(', ');
        if (keys.length > 0)
          tail += ` GROUP BY ${random.chance(0.8) ? list : `${random.pick(['ROLLUP', 'CUBE'])} (${list})`}`;
        if (random.chance(0.3))
          tail += ` HAVING ${this.#aggregate(scope, 'int')} ${random.pick(COMPARISONS)} ${this.#constant('int')}`;
        const keyOf = (kind) => keys.find((key) => key.kind === kind)?.sql;
        return kinds.map((kind, index) => (index < kinds.length - 1 && keyOf(kind)) || this.#aggregate(scope, kind));
      },
      () => {
        const qualifies = random.chance(0.3);
        if (qualifies) tail += ` QUALIFY ${this.#window(scope, 'int', true)} <= ${random.int(1, 3)}`;
        return kinds.map((kind, index) =>
          index === 0 || random.chance(0.3)
            ? this.#window(scope, kind, !qualifies && index === 0 && random.chance(0.5))
            : this.#value(scope, kind, 0),
        );
      },
    );
    const selected = items.map((item, index) => `${item} AS k${index}`).join(', ');
    return {
      sql: `SELECT ${random.chance(0.15) ? 'DISTINCT ' : ''}${selected} FROM ${scope.sql}${tail}`,
      columns: kinds.map((kind, index) => ({ name: `k${index}`, kind })),
    };
  }

  #query(depth) {
    const { random } = this;
    let { sql, columns } = this.#select(depth);
    if (random.chance(0.2)) {
      const operator = random.pick(['UNION', 'INTERSECT', 'EXCEPT']) + (random.chance(0.5) ? ' ALL' : '');
      sql += ` ${operator} ${
        this.#select(
          depth - 1,
          columns.map(({ kind }) => kind),
        ).sql
      }`;
    }
    const ordered = random.chance(0.25);
    if (ordered)
      sql += ` ORDER BY ${random
        .sample(columns, Infinity)
        .map(({ name }) => this.#direction(name))
        .join(', ')}`;
    if (ordered && random.chance(0.6)) sql += ` LIMIT ${random.int(0, 8)}${random.chance(0.3) ? ' OFFSET 2' : ''}`;
    return { sql, columns, ordered };
  }

  statement() {
    const shared = this.random.chance(0.2) ? this.#query(0) : undefined;
    if (shared) this.#named.push(...this.random.array(3, () => ({ sql: 'shared', columns: shared.columns })));
    const { sql, ordered } = this.#query(this.random.pick([0, 1, 1, 2]));
    return { sql: shared ? `WITH shared AS (${shared.sql}) ${sql}` : sql, ordered };
  }
}

/** Three small tables, so that even a product of them all is quick, and queries over them. */
export function sqlCase(random) {
  const tables = Object.entries(SCHEMAS).map(([name, types]) => [
    name,
    randomTable(random, random.pick([0, 1, 5, 8, 8, 8, 12, 12, 12, 12, 16, 16, 16, 20, 20]), types),
  ]);
  return {
    tables: Object.fromEntries(tables),
    async loadOracle(duck) {
      for (const [name, table] of tables) await loadIntoDuckDb(duck, name, table);
    },
    load: (ctx) => Object.fromEntries(tables.map(([name, table]) => [name, loadIntoPilaster(ctx, table)])),
    queries: random.array(10, () => {
      const { sql, ordered } = new Generator(random).statement();
      return { text: sql, sql, ordered, build: (ctx, loaded) => ctx.sql(sql, [], { tables: loaded }) };
    }),
  };
}
