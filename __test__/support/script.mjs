// Reads the SQL scripts in __test__/sql. Blank lines part their records, and a line that starts with # is a comment.
//
//   statement ok                 query                        statement error CODE part of the message
//   CREATE TABLE t (a INT)       SELECT 1, 'x', NULL          SELECT nothing
//                                ----
//                                1 | x | NULL
//
// `query rowsort` ignores the order of rows, and `query names` expects the column names before them.

/** The records of a script, each as `{ line, kind, options, sql, expected }`. */
export function readScript(text) {
  const records = [];
  let record = null;
  for (const [index, line] of text.split('\n').entries()) {
    if (line.trim() === '') record = null;
    else if (record?.expected) record.expected.push(line);
    else if (line.startsWith('#')) continue;
    else if (record && line === '----') record.expected = [];
    else if (record) record.sql += record.sql ? `\n${line}` : line;
    else {
      const [kind, ...options] = line.trim().split(' ');
      records.push((record = { line: index + 1, kind, options, sql: '', expected: null }));
    }
  }
  return records;
}

/** The lines that a query's record expects of this result. */
export function resultLines(names, rows, options) {
  const lines = rows.map((row) => row.map(show).join(' | '));
  if (options.includes('rowsort')) lines.sort();
  return options.includes('names') ? [names.join(' | '), ...lines] : lines;
}

/** Fractions keep ten digits, so that the order of a sum does not matter. */
function show(value) {
  if (value === null) return 'NULL';
  if (value === '') return '(empty)';
  if (typeof value === 'number' && !Number.isInteger(value)) return String(Number(value.toPrecision(10)));
  if (value instanceof Date) return value.toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, '').replace('T', ' ');
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return `[${Array.from(value, show).join(', ')}]`;
  if (typeof value !== 'object') return String(value);
  return `{${Object.entries(value).map(([name, field]) => `${name}: ${show(field)}`).join(', ')}}`;
}
