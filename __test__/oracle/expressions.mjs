// Random fluent expressions. Each is spelled three ways: `js` (Expr calls), `text` and DuckDB's `sql`.

import { quoteText } from '../support/duckdb.mjs';

const NUMBERS = ['int', 'real', 'float'];
export const KEY_KINDS = [...NUMBERS, 'big', 'decimal', 'text', 'bool', 'date', 'timestamp'];
const COMPARISONS = { eq: '==', ne: '!=', lt: '<', le: '<=', gt: '>', ge: '>=' };
const ARITHMETIC = { add: '+', sub: '-', mul: '*' };

function column({ name, kind, dtype }) {
  // A quotient of two f32 is an f32, too coarse to compare.
  if (dtype === 'f32') return call('cast', [column({ name }), bare('f64')], (x) => `${x}::DOUBLE`);
  // Pilaster widens narrow integers, where DuckDB would overflow.
  return { js: `col('${name}')`, text: name, sql: kind === 'int' ? `${name}::BIGINT` : name };
}

function literal(value, sqlType) {
  const json = JSON.stringify(value);
  const sql = typeof value === 'string' ? quoteText(value) : `(${json})`;
  return { js: `lit(${json})`, text: value < 0 ? `(${json})` : json, sql: sqlType ? `${sql}::${sqlType}` : sql };
}

/** An argument that the API takes as a bare value. */
const bare = (value) => ({ ...literal(value), js: JSON.stringify(value) });
const spelled = (operands, spelling) => operands.map((operand) => operand[spelling]).join(', ');
const method = (name, [first, ...rest]) => `${first.js}.${name}(${spelled(rest, 'js')})`;

/** `sql` is DuckDB's name for the function, or makes its SQL from that of the operands. */
function call(name, operands, sql = name) {
  return {
    js: method(name, operands),
    text: `${name}(${spelled(operands, 'text')})`,
    sql:
      typeof sql === 'string'
        ? `${sql}(${spelled(operands, 'sql')})`
        : `(${sql(...operands.map((operand) => operand.sql))})`,
  };
}

function infix(name, symbol, a, b, sqlSymbol = symbol) {
  return { js: method(name, [a, b]), text: `(${a.text} ${symbol} ${b.text})`, sql: `(${a.sql} ${sqlSymbol} ${b.sql})` };
}

export class Expressions {
  /** `columns` are the { name, kind } in scope. */
  constructor(random, columns) {
    Object.assign(this, { random, columns });
  }

  /** One of `kinds` that some column has, if any does. */
  kind(kinds = KEY_KINDS) {
    const present = kinds.filter((kind) => this.columns.some((candidate) => candidate.kind === kind));
    return this.random.pick(present.length > 0 ? present : kinds);
  }

  constant(kind) {
    const { random } = this;
    const moment = () => `19${random.int(69, 71)}-0${random.int(1, 9)}-1${random.int(0, 9)}`;
    const cast = (value, dtype, sqlType) =>
      call('cast', [literal(value), bare(dtype)], (text) => `${text}::${sqlType}`);
    return {
      int: () => literal(random.int(-3, 12), 'BIGINT'),
      big: () => literal(random.int(-1, 1) * 2 ** 52, 'BIGINT'),
      real: () => literal(random.int(-8, 16) / 2 + 0.25, 'DOUBLE'),
      float: () => literal(random.int(-50, 50) + 0.1, 'DOUBLE'),
      decimal: () => cast(`${random.int(-2, 8)}.50`, 'decimal(9,2)', 'DECIMAL(9,2)'),
      text: () => literal(random.pick(['', 'a', 'ab', 'b', 'zèbre', 'twelve bytes', 'absent']), 'VARCHAR'),
      bool: () => literal(random.chance(0.5)),
      date: () => cast(moment(), 'date', 'DATE'),
      timestamp: () => cast(`${moment()} 12:30:00`, 'timestamp', 'TIMESTAMP'),
    }[kind]();
  }

  /** An expression of `kind`, at most `depth` operations deep. */
  of(kind, depth) {
    const { random } = this;
    if (depth <= 0) {
      const matching = this.columns.filter((candidate) => candidate.kind === kind);
      return matching.length > 0 ? column(random.pick(matching)) : this.constant(kind);
    }
    const of = (wanted) => this.of(wanted, depth - random.int(1, 2));
    const operand = (wanted) => (random.chance(0.5) ? this.constant(wanted) : of(wanted));
    const forms = random.chance(0.25) || !(kind in FORMS) ? anyKindForms : FORMS[kind];
    return random.pick(forms({ random, kind, of, operand, expressions: this }))();
  }

  /** An aggregate, with the `kind` of its result. `ordinal` is DuckDB's column for input order. */
  aggregate(ordinal) {
    const { random } = this;
    const of = (kind) => this.of(kind, random.pick([0, 0, 1, 2]));
    const [kind, exact, finite] = [this.kind(), this.kind(['int', 'real', 'decimal']), this.kind(['int', 'real'])];
    const [result, make] = random.pick([
      ['int', () => ({ js: 'count()', text: 'count()', sql: 'count(*)' })],
      ['int', () => call('count', [this.of(kind === 'bool' ? 'int' : kind, 0)])],
      ['int', () => call('countDistinct', [of(kind)], (x) => `count(DISTINCT ${x})`)],
      ['int', () => call('countIf', [of('bool')], (x) => `count(*) FILTER (${x})`)],
      [exact, () => call('sum', [of(exact)])],
      [exact, () => call('sum', [of(exact)])],
      ['inexact', () => call('sum', [of('float')])],
      ['inexact', () => call('mean', [of(this.kind([...NUMBERS, 'decimal']))])],
      [kind, () => call(random.pick(['min', 'max']), [of(kind)])],
      [kind, () => call('first', [of(kind)], (x) => `first(${x} ORDER BY ${ordinal})`)],
      [kind, () => call('last', [of(kind)], (x) => `last(${x} ORDER BY ${ordinal})`)],
      ['inexact', () => call(random.pick(['median', 'stddev', 'variance']), [of(finite)])],
      ['inexact', () => call('quantile', [of(finite), bare(random.pick([0, 0.1, 0.75, 1]))], 'quantile_cont')],
      ['bool', () => call('any', [of('bool')], 'bool_or')],
      ['bool', () => call('all', [of('bool')], 'bool_and')],
      ['inexact', () => call('stringAgg', [of('text'), bare('|')], (x) => `string_agg(${x}, '|' ORDER BY ${ordinal})`)],
      [finite, () => infix('sub', '-', call('max', [of(finite)]), call('min', [of(finite)]))],
    ]);
    return { ...make(), kind: result };
  }
}

const anyKindForms = ({ kind, of, operand }) => [
  () => call('coalesce', [of(kind), operand(kind)]),
  () => call('fillNull', [of(kind), operand(kind)], 'coalesce'),
  () => call('nullIf', [of(kind), operand(kind)]),
  () => {
    const [test, yes, no] = [of('bool'), of(kind), operand(kind)];
    return {
      js: `when(${test.js}).then(${yes.js}).otherwise(${no.js})`,
      text: `(${test.text} ? ${yes.text} : ${no.text})`,
      sql: `(CASE WHEN ${test.sql} THEN ${yes.sql} ELSE ${no.sql} END)`,
    };
  },
];

const numberForms = ({ random, kind, of, operand, expressions }) => [
  ...Object.entries(ARITHMETIC).map(
    ([name, symbol]) =>
      () =>
        infix(name, symbol, of(kind), name === 'mul' ? expressions.constant(kind) : operand(kind)),
  ),
  () => infix('add', '+', of(kind), of('int')),
  () => call('abs', [of(kind)]),
  () => call(random.pick(['least', 'greatest']), [of(kind), operand(kind)]),
];

const FORMS = {
  int: (tools) => [
    ...numberForms(tools),
    () => infix('mod', '%', tools.of('int'), literal(tools.random.pick([2, 7, -3]))),
    () => call('length', [tools.of('text')]),
    () => call('strpos', [tools.of('text'), bare('b')]),
    () =>
      call(tools.random.pick(['year', 'quarter', 'month', 'week', 'day']), [
        tools.of(tools.random.pick(['date', 'timestamp'])),
      ]),
    () => call(tools.random.pick(['hour', 'minute', 'second']), [tools.of('timestamp')]),
    () => call('weekday', [tools.of('date')], 'isodow'),
  ],
  real: (tools) => [
    ...numberForms(tools),
    () => call(tools.random.pick(['floor', 'ceil', 'round']), [tools.of('real')]),
    () => infix('div', '/', tools.of('int'), literal(4)),
  ],
  float: (tools) => [
    ...numberForms(tools),
    () => infix('div', '/', tools.of(tools.random.pick(NUMBERS)), call('nullIf', [tools.of('real'), literal(0)])),
    () => call('sqrt', [call('abs', [tools.of('real')])]),
  ],
  decimal: ({ of, operand }) => [
    () => infix('add', '+', of('decimal'), operand('decimal')),
    () => infix('sub', '-', of('decimal'), operand('decimal')),
    () => call('abs', [of('decimal')]),
  ],
  text: ({ random, of, operand }) => [
    () => call(random.pick(['upper', 'lower', 'trim', 'ltrim', 'rtrim', 'reverse']), [of('text')]),
    () => call('substr', [of('text'), bare(random.int(1, 4)), bare(random.int(0, 14))]),
    () => call(random.pick(['left', 'right']), [of('text'), bare(random.int(-2, 13))]),
    () => call('replace', [of('text'), bare('a'), bare(random.pick(['', 'xyz']))]),
    () => call('concat', [of('text'), operand('text')]),
    () => call('cast', [of('int'), bare('string')], (x) => `${x}::VARCHAR`),
  ],
  timestamp: ({ random, of }) => [
    () =>
      call(
        'dateTrunc',
        [of('timestamp'), bare(random.pick(['month', 'day', 'hour']))],
        (x, unit) => `date_trunc(${unit}, ${x})::TIMESTAMP`,
      ),
    () => call('cast', [of('date'), bare('timestamp')], (x) => `${x}::TIMESTAMP`),
  ],
  bool({ random, of, operand, expressions }) {
    const kind = expressions.kind();
    const compared = (a, b) => {
      const [name, symbol] = random.pick(Object.entries(COMPARISONS));
      return infix(name, symbol, a, b);
    };
    return [
      () => compared(of(kind), operand(kind)),
      () => compared(of(kind), operand(kind)),
      () => compared(of(random.pick(NUMBERS)), operand(random.pick(NUMBERS))),
      () => infix('and', '&&', of('bool'), of('bool'), 'AND'),
      () => infix('or', '||', of('bool'), of('bool'), 'OR'),
      () => {
        const { js, text, sql } = of('bool');
        return { js: `${js}.not()`, text: `(!${text})`, sql: `(NOT ${sql})` };
      },
      () => call('isNull', [of(kind)], (x) => `${x} IS NULL`),
      () => call('isNotNull', [of(kind)], (x) => `${x} IS NOT NULL`),
      () => call('isNaN', [of('float')]),
      () =>
        call('between', [of(kind), operand(kind), operand(kind)], (x, low, high) => `${x} BETWEEN ${low} AND ${high}`),
      () => {
        const [listed, values] = random.pick([
          ['int', [0, 2, 3, 11]],
          ['text', ['a', 'ba', 'twelve bytes']],
        ]);
        const [{ js, text, sql }, items] = [of(listed), values.map((value) => literal(value))];
        const anyEqual = items.map((item) => `${text} == ${item.text}`).join(' || ');
        return {
          js: `${js}.isIn(${JSON.stringify(values)})`,
          text: `(${anyEqual})`,
          sql: `(${sql} IN (${spelled(items, 'sql')}))`,
        };
      },
      () => call('startsWith', [of('text'), bare('a')], 'starts_with'),
      () => call('contains', [of('text'), bare(random.pick(['b', 'bytes', '']))]),
      () =>
        call(
          'like',
          [of('text'), bare(random.pick(['a%', '%b%', '_b', '%e%e%', '%1']))],
          (x, pattern) => `${x} LIKE ${pattern}`,
        ),
    ];
  },
};
