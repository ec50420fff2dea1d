// JavaScript values as literals and parameters.

import { isBytes, isDate, isRecord, misuse, tagOf } from './arguments.js';
import { PilasterError } from './errors.js';
import type { WireParams, WireValue } from './wire.js';

const MAX_NESTING = 128;

export function wireValue(value: unknown, what: string, nesting = 0): WireValue {
  switch (typeof value) {
    case 'string':
    case 'boolean':
      return value;
    case 'number':
      if (Object.is(value, -0)) return { float: '-0' };
      return Number.isFinite(value) ? value : { float: String(value) };
    case 'bigint':
      return { bigint: String(value) };
  }
  if (value === null) return null;
  if (isDate(value)) {
    if (Number.isNaN(value.getTime())) throw new TypeError(`${what} is an invalid Date`);
    return { date: value.getTime() };
  }
  if (isBytes(value)) return { bytes: Array.from(value) };
  const tag = tagOf(value);
  if (tag !== 'Set' && !tag.endsWith('Array')) {
    throw misuse(what, 'a number, bigint, string, boolean, Date, null or array', value);
  }
  if (nesting === MAX_NESTING) throw new PilasterError('LIMIT', `${what} is nested more than ${MAX_NESTING} deep`);
  const items = Array.from(value as Iterable<unknown>, (item) => wireValue(item, what, nesting + 1));
  return tag === 'Float32Array' ? { vector: items } : items;
}

/** Parameters by name. */
export function wireParams(params: unknown): WireParams | undefined {
  if (params === undefined) return undefined;
  if (!isRecord(params)) throw misuse('params', 'an object', params);
  // An object without a prototype would be a hash table, which is several times slower to fill and to write as JSON.
  let named: Record<string, WireValue> = {};
  for (const name of Object.keys(params)) {
    const value = params[name];
    if (typeof value === 'object' && value !== null) checkNotOption(name, value);
    const wired = wireValue(value, `parameter "${name}"`);
    if (name === '__proto__') named = { ...named, [name]: wired };
    else named[name] = wired;
  }
  return named;
}

function checkNotOption(name: string, value: object): void {
  if (tagOf(value) === 'AbortSignal' || (name === 'signal' && 'aborted' in value)) {
    throw new TypeError('a signal belongs in the options, which come after the params: pass {} for no params');
  }
  if (name === 'tables' && isRecord(value)) {
    throw new TypeError('tables belong in the options, which come after the params: pass {} for no params');
  }
}

/** Parameters by name or by position. */
export function wireSqlParams(params: unknown): WireParams | undefined {
  if (!Array.isArray(params)) return wireParams(params);
  return Array.from(params, (value, index) => wireValue(value, `parameter ${index + 1}`));
}
