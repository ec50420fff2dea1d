// The answer of a large result in a suite with hundreds of rows, which has no time to read every value in JavaScript.
//
// Both engines compute the sums of answers.mjs with the same SQL. The small suite reads the same queries' results whole.

const SAMPLED_ROWS = 300;

const textScore = (text) => `(strlen(${text}) * 131 + ascii(${text}) * 17 + ascii(right(${text}, 1)))::DOUBLE`;

/** The score for each pattern of either engine's type names. Values of other types are only counted. */
const SCORES = [
  [/^list|^vector|\]$/i, (list) => `len(${list})::DOUBLE`],
  [/^(string|varchar|enum)/i, (text) => textScore(`${text}::VARCHAR`)],
  [/^(date|timestamp)/i, (time) => `epoch(${time})`],
  [/^(time|interval|struct|binary|blob|map|"?null)/i, (value) => `CASE WHEN ${value} IS NOT NULL THEN 1e0 END`],
  [/^(f32|f64|float|double)/i, (float) => `CASE WHEN isfinite(${float}) THEN ${float}::DOUBLE END`],
  [/^bool/i, (flag) => `${flag}::INTEGER::DOUBLE`],
  [/./, (number) => `${number}::DOUBLE`],
];

/**
 * `result` is { length, types, sums(sql), rowsAt(step) }. `sums` gives the one row of a query on the table `result`,
 * and `rowsAt` every so many rows, from the first. `inOrder` is as in suites/breadth/index.mjs.
 */
export async function fingerprint({ length, types, sums, rowsAt }, inOrder) {
  const scores = types.map((type, i) => `${SCORES.find(([name]) => name.test(type))[1](`c${i}`)} AS s${i}`);
  const totals = types.map((_, i) => {
    const product = `s${i} * ${i ? `s${i - 1}` : 1}`;
    return `count(s${i}), sum(abs(s${i})), sum(s${i}), sum(abs(${product}))`;
  });
  const names = types.map((_, i) => `c${i}`);
  const values = await sums(`SELECT ${totals} FROM (SELECT ${scores} FROM result AS r(${names})) scored`);
  const columns = types.map((_, i) => {
    const [count, size, sum, linked] = values.slice(4 * i, 4 * i + 4).map(Number);
    // A sum that cancels out has no digits to compare, so it is offset by the size.
    return { count, size, sum: sum + 2 * size, linked };
  });
  if (!inOrder) return { length, columns };
  const rows = await rowsAt(Math.ceil(length / SAMPLED_ROWS));
  return { length, columns, sample: inOrder === true ? rows : rows.map((row) => row.slice(0, inOrder)) };
}
