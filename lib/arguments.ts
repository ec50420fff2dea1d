// Checks of what callers pass. Each failure is a TypeError that names the argument.

import { addon } from './platform.js';

/** The built-in class of a value. Unlike `instanceof`, it holds for values from another `vm` context. */
export function tagOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && tagOf(value) === 'Object';
}

export function isDate(value: unknown): value is Date {
  return value instanceof Date || tagOf(value) === 'Date';
}

export function isBytes(value: unknown): value is Uint8Array {
  return tagOf(value) === 'Uint8Array';
}

export function misuse(what: string, expected: string, value: unknown): TypeError {
  return new TypeError(`${what} must be ${expected}, not ${show(value)}`);
}

function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 40 ? `${value.slice(0, 40)}…` : value);
  if (typeof value === 'function') return 'a function';
  if (typeof value !== 'object' || value === null) return String(value);
  const name = isRecord(value) ? 'object' : tagOf(value);
  return `${/^[aeio]/i.test(name) ? 'an' : 'a'} ${name}`;
}

export function asString(value: unknown, what: string): string {
  if (typeof value !== 'string') throw misuse(what, 'a string', value);
  return value;
}

export function asCount(value: unknown, what: string, least = 0): number {
  if (typeof value !== 'number' || !Number.isSafeInteger(value) || value < least) {
    throw misuse(what, `an integer of at least ${least}`, value);
  }
  return value;
}

export function asFlag(value: unknown, what: string, fallback = false): boolean {
  if (value === undefined) return fallback;
  if (typeof value !== 'boolean') throw misuse(what, 'true or false', value);
  return value;
}

export function asChoice<T extends string>(value: unknown, what: string, choices: readonly T[]): T | undefined {
  const choice = choices.find((known) => known === value);
  if (choice === undefined && value !== undefined) throw misuse(what, `one of '${choices.join("', '")}'`, value);
  return choice;
}

/** One value or an array of them, as an array. */
export function asList<T>(value: T | readonly T[]): readonly T[] {
  return Array.isArray(value) ? value : [value as T];
}

export function asNames(value: unknown, what: string): string[] {
  return asList(value).map((name) => asString(name, what));
}

/** The options, or an empty object for none, after checking that each is one of the `known`. */
export function asOptions<T extends object>(options: T | undefined, known: readonly string[]): Partial<T> {
  if (options === undefined) return {};
  if (!isRecord(options as unknown)) throw misuse('options', 'an object', options);
  for (const name in options) {
    if (known.includes(name)) continue;
    if (name === 'signal') throw new TypeError('unknown option "signal": only calls that return a promise take one');
    throw new TypeError(addon().unknownName('option', name, known));
  }
  return options;
}
