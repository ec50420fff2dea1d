// Expressions, as immutable trees that are sent to the engine in postfix order.

import { asFlag, asList, asOptions, asString, isRecord, misuse } from './arguments.js';
import { PilasterError } from './errors.js';
import { ExprFunctions } from './functions.js';
import { wireParams, wireValue } from './literal.js';
import type { DType, Literal, Params } from './types.js';
import type { Token, WireFrame, WireParams, WireSortKey } from './wire.js';

/** An argument of an Expr method. A bare value, a string included, is a literal. */
export type Operand = Expr | Literal;

/** An Expr, or a string that is either a column's name or expression text. */
export type Expression = Expr | string;

export interface SortOptions {
  /** For all keys, or for each. A leading `-` on a text key also means descending. */
  descending?: boolean | readonly boolean[];
  nullsFirst?: boolean | readonly boolean[];
}

/** Offsets from the current row: negative before it, `null` for no bound. */
export type FrameBounds<Offset> = readonly [start: Offset | null, end: Offset | null];

export interface WindowOptions extends SortOptions {
  partitionBy?: Expression | readonly Expression[];
  orderBy?: Expression | readonly Expression[];
  frame?: { rows: FrameBounds<number> } | { range: FrameBounds<number | bigint | Expr> };
}

const MAX_TERMS = 4_000_000;

export class Expr extends ExprFunctions {
  readonly #token: Token;
  readonly #operands: readonly Expr[];
  /** Terms in the tree, counting a shared one each time it is used. */
  readonly #size: number;

  /** @internal */
  constructor(token: Token, operands: readonly Expr[] = []) {
    super();
    this.#token = token;
    this.#operands = operands;
    this.#size = operands.reduce((size, term) => size + term.#size, 1);
    if (this.#size > MAX_TERMS) {
      throw new PilasterError('LIMIT', `an expression can have ${MAX_TERMS} terms; derive a column for a part of it`);
    }
  }

  /** @internal */
  protected override call(name: string, operands: (Operand | undefined)[]): Expr {
    return call(name, [this, ...operands]);
  }

  /**
   * Keeps an Expr from passing for an empty object of params or options.
   * @internal
   */
  get [Symbol.toStringTag](): string {
    return 'Expr';
  }

  /**
   * `col('a') * 2` would otherwise be NaN, which is a valid literal.
   * @internal
   */
  override valueOf(): never {
    throw new TypeError("JavaScript's operators do not work on an Expr; use a method such as mul() or gt(), or text");
  }

  /** Names the result. */
  alias(name: string): Expr {
    return new Expr({ alias: asString(name, 'an alias') }, [this]);
  }

  /** Converts to another type. A value that does not convert is an error. */
  cast(dtype: DType): Expr {
    return this.call('cast', [asString(dtype, 'a type')]);
  }

  /** Converts to another type. A value that does not convert becomes null. */
  tryCast(dtype: DType): Expr {
    return this.call('tryCast', [asString(dtype, 'a type')]);
  }

  /** Computes an aggregate or a window function for each row, over the rows around it. */
  over(options?: WindowOptions): Expr {
    const known = ['partitionBy', 'orderBy', 'frame', 'descending', 'nullsFirst'];
    const { partitionBy = [], orderBy = [], frame, ...order } = asOptions(options, known);
    const over = {
      partitionBy: asList(partitionBy).map((key) => tokensOf(key)),
      orderBy: sortKeys(orderBy, order),
      frame: frame === undefined ? undefined : wireFrame(frame),
    };
    return new Expr({ over }, [this]);
  }

  /** @internal */
  static tokens(root: Expr): Token[] {
    const reversed: Token[] = [];
    const pending = [root];
    for (let next = pending.pop(); next; next = pending.pop()) {
      reversed.push(next.#token);
      for (const term of next.#operands) pending.push(term);
    }
    return reversed.toReversed();
  }
}

/** `when(…)`, waiting for its result. */
export interface When {
  then(result: Operand): Case;
}

/** A choice between results. Used as it is, it gives null where no condition holds. */
export class Case extends Expr {
  readonly #terms: readonly Expr[];

  /** @internal */
  constructor(terms: readonly Expr[]) {
    super({ call: ['when', terms.length] }, terms);
    this.#terms = terms;
  }

  when(condition: Expression): When {
    return branch(this.#terms, condition);
  }

  otherwise(result: Operand): Expr {
    return call('when', [...this.#terms, operand(result, 'the result of otherwise()')]);
  }
}

function branch(earlier: readonly Expr[], condition: Expression): When {
  const test = condition instanceof Expr ? condition : expr(condition);
  // oxlint-disable-next-line no-thenable
  return { then: (result) => new Case([...earlier, test, operand(result, 'the result of then()')]) };
}

/** Starts `when(a).then(x).when(b).then(y).otherwise(z)`. */
export function when(condition: Expression): When {
  return branch([], condition);
}

export function col(name: string): Expr {
  return new Expr({ column: asString(name, 'a column name') });
}

export function lit(value: Literal): Expr {
  return new Expr({ literal: wireValue(value, 'a literal') });
}

/** Expression text, such as `'price * qty > lo'`. */
export function expr(text: string, params?: Params): Expr {
  return new Expr(textToken(asString(text, 'expression text'), wireParams(params)));
}

/** A length of time, such as `'30 minutes'` or `'1 month 2 days'`. */
export function interval(text: string): Expr {
  return call('interval', [asString(text, 'an interval')]);
}

/** The number of rows, or with an argument, as `Expr.count`. */
export function count(value?: Expression): Expr {
  return call('count', [typeof value === 'string' ? expr(value) : value]);
}

/** @internal */
export function call(name: string, operands: readonly (Operand | undefined)[]): Expr {
  const given = operands.slice(0, operands.findLastIndex((value) => value !== undefined) + 1);
  const terms = given.map((value) => operand(value, `an argument of ${name}()`));
  return new Expr({ call: [name, terms.length] }, terms);
}

function operand(value: Operand | undefined, what: string): Expr {
  return value instanceof Expr ? value : new Expr({ literal: wireValue(value, what) });
}

function textToken(text: string, params: WireParams | undefined): Token {
  return { text: [text, params ?? null] };
}

/** @internal */
export function isExpression(value: unknown): value is Expression {
  return typeof value === 'string' || value instanceof Expr;
}

/** @internal */
export function tokensOf(value: unknown, params?: WireParams): Token[] {
  if (typeof value === 'string') return [textToken(value, params)];
  if (value instanceof Expr) return Expr.tokens(value);
  throw misuse('an expression', "an Expr such as lit(1), a column's name or text such as 'price > 100'", value);
}

/** @internal */
export function sortKeys(by: Expression | readonly Expression[], options: SortOptions): WireSortKey[] {
  const keys = asList(by);
  const flag = (name: keyof SortOptions, at: number) => {
    const value = options[name];
    if (!Array.isArray(value)) return asFlag(value, name);
    if (value.length !== keys.length) throw new TypeError(`${name} has ${value.length} items for ${keys.length} keys`);
    return asFlag(value[at], name);
  };
  return keys.map((key, at) => ({
    value: tokensOf(key),
    descending: flag('descending', at),
    nullsFirst: flag('nullsFirst', at),
  }));
}

function wireFrame(frame: unknown): WireFrame {
  const { rows, range } = isRecord(frame) ? asOptions(frame, ['rows', 'range']) : { rows: undefined, range: undefined };
  const bounds = rows ?? range;
  if (!Array.isArray(bounds) || bounds.length !== 2 || (rows && range)) {
    throw misuse('frame', '{ rows: [start, end] } or { range: [start, end] }', frame);
  }
  const [start, end] = bounds.map((bound: Operand) => {
    if (bound === null) return null;
    if (rows && !Number.isSafeInteger(bound)) throw misuse('a bound of frame.rows', 'an integer or null', bound);
    return Expr.tokens(operand(bound, 'a bound of frame.range'));
  });
  return { range: !rows, start, end };
}
