// An answer is what is kept of a result, outside the timer, to compare with DuckDB's.
//
// A small result is kept whole, as { rows }. A large one is { length, columns }, with sums that ignore row order:
// per column its `count` of values, their `size` (magnitude, or length of text), their `sum`, and `linked`, the sum of
// products with the column before, which changes when values land in the wrong rows. Text counts as its `textScore`,
// and dates as milliseconds.

import { firstDifference } from '../../__test__/support/compare.mjs';

export const WHOLE_ROWS = 20_000;
export const isReadWhole = (length, width) => length <= WHOLE_ROWS && length * width <= 20 * WHOLE_ROWS;

/** Mixes the length and last eight characters of ASCII text. */
function textScore(text) {
  let [high, low] = [0, 0];
  for (let index = Math.max(0, text.length - 8); index < text.length; index++) {
    high = (high << 8) | (low >>> 24);
    low = (low << 8) | text.charCodeAt(index);
  }
  return ((Math.imul(high, 31) + low + text.length) & 0x7fffffff) % 65_521;
}

/** `textScore` in DuckDB's SQL. */
export function textScoreSql(column) {
  const tail = `encode(nullif(right(${column}, 8), ''))::BIT::UBIGINT`;
  return `(((${tail} >> 32) * 31 + (${tail} & 4294967295) + strlen(${column})::UBIGINT) & 2147483647) % 65521`;
}

export const plainValue = (value) => (typeof value === 'bigint' || value instanceof Date ? Number(value) : value);

/** `columns` yields arrays of text, numbers or Dates. Null and NaN are both missing. */
export function checksums(length, columns) {
  const sums = [];
  let previous = new Float64Array(length).fill(1);
  for (const values of columns) {
    const { scores, textSize } = values instanceof Float64Array ? { scores: values } : scoresOf(values);
    sums.push(sumsOf(scores, previous, textSize));
    previous = scores;
  }
  return { length, columns: sums };
}

function scoresOf(values) {
  const scores = new Float64Array(values.length);
  let textSize = 0;
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (typeof value === 'string') {
      scores[row] = textScore(value);
      textSize += value.length;
    } else scores[row] = value === null ? NaN : Number(value);
  }
  return { scores, textSize };
}

function sumsOf(scores, previous, textSize) {
  let [count, size, sum, linked] = [0, 0, 0, 0];
  for (let row = 0; row < scores.length; row++) {
    const score = scores[row];
    if (Number.isNaN(score)) continue;
    count++;
    size += Math.abs(score);
    sum += score;
    if (!Number.isNaN(previous[row])) linked += score * previous[row];
  }
  return { count, size: textSize || size, sum, linked };
}

export function answerOfObjects(objects) {
  if (objects.length <= WHOLE_ROWS) return { rows: objects.map((object) => Object.values(object).map(plainValue)) };
  return checksums(
    objects.length,
    Object.keys(objects[0]).map((key) => objects.map((object) => object[key])),
  );
}

/** Says how `actual` differs from `expected`, or gives null. Only the sums that `actual` has are compared. */
export function difference(actual, expected, inOrder) {
  if (actual.rows && expected.rows) {
    const leading = ({ rows }) => rows.map((row) => (inOrder === true ? row : row.slice(0, inOrder)));
    return inOrder
      ? (firstDifference(leading(actual), leading(expected), { ordered: true }) ??
          (inOrder === true ? null : firstDifference(actual.rows, expected.rows)))
      : firstDifference(actual.rows, expected.rows);
  }
  const shape = (answer) =>
    answer.rows ? `${answer.rows.length} rows` : `${answer.length} rows of ${answer.columns.length} columns`;
  if (shape(actual) !== shape(expected)) return `${shape(actual)}, expected ${shape(expected)}`;
  for (const [index, column] of actual.columns.entries()) {
    for (const [name, value] of Object.entries(column)) {
      const wanted = expected.columns[index][name];
      if (!(Math.abs(value - wanted) <= 1e-9 * Math.abs(wanted)))
        return `column ${index + 1} has ${name} ${value}, expected ${wanted}`;
    }
  }
  return actual.sample && expected.sample ? firstDifference(actual.sample, expected.sample, { ordered: true }) : null;
}

/** TPC-H publishes its answers as text, with fractions rounded to two places and some computed in lower precision. */
export function differenceFromPublished({ rows }, published) {
  const same = (value, text) => {
    if (text === null) return true;
    if (typeof value === 'string') return value.trim() === text;
    if (/^\d{4}-\d\d-\d\d$/.test(text)) return value === Date.parse(text);
    return Math.abs(value - Number(text)) <= (text.includes('.') ? 0.01 + 1e-7 * Math.abs(value) : 0);
  };
  if (rows?.length !== published.length) return `the published answer has ${published.length} rows`;
  const wrong = rows.findIndex((row, index) => !published[index].every((text, column) => same(row[column], text)));
  return wrong < 0 ? null : `row ${wrong} is ${rows[wrong].join('|')}, published as ${published[wrong].join('|')}`;
}
