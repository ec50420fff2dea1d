// Checks the arguments of the verbs that have many, and turns them into steps.

import { asChoice, asFlag, asList, asNames, asOptions, asString, isRecord, misuse } from './arguments.js';
import { Expr, type Expression, interval, isExpression, lit, tokensOf } from './expr.js';
import { wireParams } from './literal.js';
import type { Params } from './types.js';
import type { Step, WireColumn } from './wire.js';

/** Output columns by name. */
export type Spec = Readonly<Record<string, Expression>>;

export interface JoinOptions {
  /** Columns that both sides have. They come out once. */
  on?: string | readonly string[];
  leftOn?: Expression | readonly Expression[];
  rightOn?: Expression | readonly Expression[];
  how?: 'inner' | 'left' | 'right' | 'full' | 'semi' | 'anti' | 'cross';
  /** Added to the name of a right column that the left side has too. */
  suffix?: string;
  /** A further condition on a pair of rows, with the columns under their output names. */
  where?: Expression;
  /** For `where`. */
  params?: Params;
  /** Makes a repeated key an error on each side marked `1`. */
  validate?: 'm:1' | '1:1' | '1:m';
  /** `false` waives the left table's order, which can be faster. */
  ordered?: boolean;
}

export interface PivotOptions {
  /** The keys of the rows. */
  index: Expression | readonly Expression[];
  /** Each of its values becomes a column, in sorted order. */
  on: Expression;
  /** Aggregates such as `'mean(price)'`. A plain column is summed if it holds numbers; otherwise the first is taken. */
  values: Expression | readonly Expression[] | Spec;
}

export interface AsofOptions {
  /** The column of both sides whose nearest value matches. */
  on: string;
  /** Columns of both sides that must be equal. */
  by?: string | readonly string[];
  direction?: 'backward' | 'forward' | 'nearest';
  /** The greatest distance that matches: a number, or an interval such as `'5 minutes'`. */
  tolerance?: number | bigint | string | Expr;
  suffix?: string;
}

/** @internal */
export function joinStep(options: JoinOptions): Step {
  const known = ['on', 'leftOn', 'rightOn', 'how', 'suffix', 'where', 'params', 'validate', 'ordered'];
  const { on = [], leftOn = [], rightOn = [], suffix = '_right', where, ...rest } = asOptions(options, known);
  const how = asChoice(rest.how, 'how', ['inner', 'left', 'right', 'full', 'semi', 'anti', 'cross']) ?? 'inner';
  const validate = asChoice(rest.validate, 'validate', ['m:1', '1:1', '1:m']);
  const names = asNames(on, 'each of on');
  const [left, right] = [leftOn, rightOn].map((keys) => asList(keys).map((key) => tokensOf(key)));
  if (left.length !== right.length) throw new TypeError('leftOn and rightOn must have equally many keys');
  if (names.length > 0 && left.length > 0) throw new TypeError('give either on, or leftOn and rightOn');
  const hasKeys = names.length + left.length > 0;
  if (how === 'cross' && hasKeys) throw new TypeError("how: 'cross' takes no keys");
  if (how !== 'cross' && !hasKeys && where === undefined) {
    throw new TypeError("join needs on, or leftOn and rightOn, or where; for every pair of rows use how: 'cross'");
  }
  if (validate && !hasKeys) throw new TypeError('validate needs keys');
  return {
    join: {
      how,
      on: names,
      leftOn: left,
      rightOn: right,
      suffix: asString(suffix, 'suffix'),
      condition: where === undefined ? undefined : tokensOf(where, wireParams(rest.params)),
      uniqueLeft: validate?.[0] === '1',
      uniqueRight: validate?.[2] === '1',
      ordered: asFlag(rest.ordered, 'ordered', true),
    },
  };
}

/** @internal */
export function asofStep(options: AsofOptions): Step {
  const known = ['on', 'by', 'direction', 'tolerance', 'suffix'];
  const { on, by = [], direction, tolerance, suffix = '_right' } = asOptions(options, known);
  const distance = typeof tolerance === 'string' ? interval(tolerance) : tolerance;
  return {
    joinAsof: {
      on: asString(on, 'on'),
      by: asNames(by, 'each of by'),
      direction: asChoice(direction, 'direction', ['backward', 'forward', 'nearest']) ?? 'backward',
      tolerance: distance === undefined ? undefined : tokensOf(distance instanceof Expr ? distance : lit(distance)),
      suffix: asString(suffix, 'suffix'),
    },
  };
}

/**
 * Names, expressions and specs, spread or in arrays.
 * @internal
 */
export function columnsOf(items: readonly unknown[], params?: Params): WireColumn[] {
  const wired = wireParams(params);
  const columns: WireColumn[] = [];
  for (const item of items.some(Array.isArray) ? items.flat() : items) {
    if (item instanceof Expr || !isRecord(item)) columns.push(tokensOf(item, wired));
    else for (const name of Object.keys(item)) columns.push([...tokensOf(item[name], wired), { alias: name }]);
  }
  return columns;
}

/**
 * Reads `(spec, params?, options?)` and `(...exprs, params?, options?)`.
 * @internal
 */
export function aggregatesOf<Options>(given: readonly unknown[]): [WireColumn[], Options | undefined] {
  let listed = 1;
  while (isExpression(given[listed])) listed++;
  if (given.length > listed + 2) throw misuse('what follows the aggregates', 'params and options', given.at(-1));
  const columns = columnsOf(given.slice(0, listed), given[listed] as Params | undefined);
  return [columns, given[listed + 1] as Options | undefined];
}

/**
 * One aggregate of one expression, as `sum('price * qty')` asks for.
 * @internal
 */
export function total(name: string, value: Expression | undefined, params: Params | undefined): WireColumn[] {
  const wired = wireParams(params);
  const argument = name === 'count' && value === undefined ? [] : tokensOf(value, wired);
  return [[...argument, { call: [name, Math.min(argument.length, 1)] }, { alias: name }]];
}
