// Compares rows from two engines by value: 1n equals 1, NaN equals NaN, and floats may differ in their last digits.

import assert from 'node:assert/strict';
import { inspect } from 'node:util';

/** The rows of a Table or Query as arrays, the form that `DuckDb.rows` gives. */
export function rowsOf(source) {
  const names = source.columnNames;
  return source.toRows().map((row) => names.map((name) => row[name]));
}

/** Rows are arrays. Their order counts only with `ordered`. `message` heads the failure. */
export function assertSameRows(actual, expected, { message = 'rows differ', ...options } = {}) {
  const difference = firstDifference(actual, expected, options);
  if (difference) assert.fail(`${message}\n${difference}`);
}

/** Describes the first row that differs, or gives null. */
export function firstDifference(actual, expected, { ordered = false, tolerance = 1e-9 } = {}) {
  if (!ordered) [actual, expected] = [sorted(actual), sorted(expected)];
  const show = (row) => (row ? inspect(row, { breakLength: Infinity, compact: true }) : 'no row');
  for (let row = 0; row < Math.max(actual.length, expected.length); row++) {
    if (sameValue(actual[row], expected[row], tolerance)) continue;
    const counts = `${actual.length} rows, expected ${expected.length}`;
    return `row ${row} (${counts})\n  actual   ${show(actual[row])}\n  expected ${show(expected[row])}`;
  }
  return null;
}

const isNumeric = (value) => typeof value === 'number' || typeof value === 'bigint';

function sameValue(a, b, tolerance) {
  if (isNumeric(a) && isNumeric(b)) {
    if (typeof a === 'bigint' && typeof b === 'bigint') return a === b;
    // A bigint is an integer column's value, and integers are exact.
    if (typeof a !== typeof b && Number.isSafeInteger(Number(a)) && Number.isSafeInteger(Number(b))) tolerance = 0;
    const [x, y] = [Number(a), Number(b)];
    if (!Number.isFinite(x) || !Number.isFinite(y)) return Object.is(x, y);
    return Math.abs(x - y) <= tolerance * Math.max(1, Math.abs(x), Math.abs(y));
  }
  if (a === null || b === null || typeof a !== 'object' || typeof b !== 'object') return a === b;
  if (a instanceof Date || b instanceof Date) return a instanceof Date && b instanceof Date && +a === +b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => sameValue(a[key], b[key], tolerance));
}

/** Sorts by rounded values, so that rows differing in last digits land in the same place; then by exact ones. */
function sorted(rows) {
  const rounded = (value) => (Math.abs(value) < 1e-7 ? 0 : Math.fround(value * Math.SQRT2));
  const keyOf = (row, number) => JSON.stringify(row, (_, value) => (isNumeric(value) ? `${number(value)}` : value));
  return rows
    .map((row) => ({ row, key: keyOf(row, (value) => rounded(Number(value))) + keyOf(row, (value) => value) }))
    .toSorted((a, b) => (a.key < b.key ? -1 : Number(a.key > b.key)))
    .map(({ row }) => row);
}
