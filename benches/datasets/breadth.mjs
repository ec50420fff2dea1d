// The breadth benchmark's tables, at two sizes. The table `large/t` is the file large/t.parquet, and `t` in SQL.

import { mkdirSync } from 'node:fs';

const SIZES = { small: () => 1000, large: (scale) => Math.max(1000, Math.round(3e6 * scale)) };
export const rowsAt = (size, scale) => SIZES[size](scale);

export const pick = (stream, values) =>
  `[${values.map((value) => `'${value}'`)}][1 + below(i, ${stream}, ${values.length})]`;
const tenthNull = (stream, value) => `CASE WHEN below(i, ${stream}, 10) > 0 THEN ${value} END`;
const WORDS = 'the quick brown fox jumps over a lazy dog while Seven wizards box jovially'.split(' ');
const FOREIGN = 'Zürich São Łódź Αθήνα Москва 東京 서울 İzmir café naïve 北京 Ærø'.split(' ');

/** The keys that `t` and `u` share, as functions of a key number. */
const sparse = (key) => `(bits(${key}, 0) >> 1)::BIGINT`;
const floatKey = (key) => `(bits(${key}, 1) >> 11) / 9007199254.0::DOUBLE`;
const digest = (key) => `md5(${key}::VARCHAR)`;
const url = (key) =>
  `printf('https://shop.example.com/%s/%d?ref=%d', ['products', 'articles', 'search', 'account'][1 + ${key} % 4], bits(${key}, 2) % 1000000, ${key})`;
const city = (key) => `printf('%s-%02d', ['Oslo', 'Lima', 'Kuala Lumpur', 'Perth', 'Accra'][1 + ${key} % 5], ${key})`;
const word = (key) => `printf('w%07d', ${key})`;

/** Multiplying by a prime permutes the numbers below `n`. */
const shuffled = (n) => `(i * 2654435761 % ${n})::INTEGER`;
const instant = (ms) => `epoch_ms(${Date.UTC(2020, 0, 1)} + ${ms})`;

/** The columns of `t`, which has `n` rows. A name that ends in `_null` is null in a tenth of them. */
export function mainColumns(n) {
  const [groups, keys] = [Math.ceil(n / 30), Math.ceil(n / 3)];
  const date = (stream) => `DATE '2015-01-01' + below(i, ${stream}, 3650)`;
  const moment = (stream) => instant(`below(i, ${stream}, 150000000)::BIGINT * 1001`);
  return {
    id: 'i::INTEGER',
    reversed: `(${n} - i) * 7`,
    shuffled: shuffled(n),
    qty: '1 + below(i, 3, 9)',
    small: 'below(i, 4, 100)',
    k: `below(i, 5, ${groups})`,
    k_null: tenthNull(6, `below(i, 7, ${groups})`),
    // Half of the rows are 0, and the rest thin out over a third of n values.
    skewed: `CASE WHEN below(i, 8, 2) = 0 THEN 0 ELSE pow(${keys}, measure(i, 9) / 100)::INTEGER END`,
    sparse: sparse(`below(i, 10, ${keys})`),
    float_key: floatKey(`below(i, 11, ${keys})`),
    x: 'measure(i, 12) * 10 + 0.001',
    y: 'measure(i, 13) / 50 - 1',
    x_null: tenthNull(14, 'measure(i, 15) * 10 + 0.001'),
    flag: 'below(i, 16, 2) = 0',
    flag_null: tenthNull(17, 'below(i, 18, 2) = 0'),
    price: '((1 + below(i, 19, 100000)) / 100)::DECIMAL(12, 2)',
    born: date(20),
    ts: instant('i * 1000 + below(i, 21, 1000)'),
    moment: moment(22),
    url: url(shuffled(n)),
    digest: digest(shuffled(n)),
    city: city('below(i, 23, 50)'),
    city_null: tenthNull(24, city('below(i, 25, 50)')),
    word: word(`below(i, 26, ${groups})`),
    intl: `${pick(27, FOREIGN)} || ' ' || ${pick(28, FOREIGN)} || ' ' || below(i, 29, ${groups})`,
    phrase: `printf(' %s %s, "%s" %d ', ${pick(30, WORDS)}, ${pick(31, WORDS)}, ${pick(32, WORDS)}, below(i, 33, ${n}))`,
    int_text: '(below(i, 34, 2000000000) - 1000000000)::VARCHAR',
    float_text: '(below(i, 35, 100000000) / 1000)::VARCHAR',
    date_text: `(${date(36)})::VARCHAR`,
    moment_text: `strftime(${moment(37)}, '%Y-%m-%d %H:%M:%S')`,
    items: '[below(i, 38, 100), below(i, 39, 100), below(i, 40, 100), below(i, 41, 100)][1:1 + below(i, 42, 4)]',
  };
}

/** `u` has a third of n rows, and each of its keys is unique. Nine in ten are among those of `t`. */
function otherColumns(rows) {
  const key = `(${shuffled(rows)} + ${Math.floor(rows / 10)})`;
  return {
    id: key,
    sparse: sparse(key),
    float_key: floatKey(key),
    url: url(key),
    digest: digest(key),
    small: 'below(i, 43, 100)',
    ts: instant('i * 3000 + below(i, 44, 3000)'),
    v: 'measure(i, 45)',
  };
}

/** `dim` has a row for nine in ten values of `t.k` and `t.word`, and `bands` cuts `t.x` into 50 ranges. */
const DIM = { k: 'i::INTEGER', word: word('i'), label: city('below(i, 46, 50)'), weight: 'measure(i, 47)' };
const BANDS = { band: 'i::INTEGER', city: city('i'), lo: 'i * 20::DOUBLE', hi: '(i + 1) * 20::DOUBLE' };

/** `wide` has the columns c0 to c999: integers, floats and repetitive text in turn. */
function wideColumns() {
  const cell = (column) => `hash(i * 1000 + ${column})`;
  const kinds = [
    (column) => `(${cell(column)} % 100)::INTEGER`,
    (column) => `${cell(column)} % 1000000 / 100`,
    (column) => `['red', 'green', 'blue'][1 + (${cell(column)} % 3)::INTEGER]`,
  ];
  return Object.fromEntries(Array.from({ length: 1000 }, (_, column) => [`c${column}`, kinds[column % 3](column)]));
}

const TABLES = {
  t: (n) => [n, mainColumns(n)],
  u: (n) => [Math.ceil(n / 3), otherColumns(Math.ceil(n / 3))],
  dim: (n) => [Math.ceil(n * 0.03), DIM],
  bands: () => [50, BANDS],
  wide: (n) => [Math.max(1000, Math.ceil(n / 200)), wideColumns()],
};
export const BREADTH_TABLES = Object.keys(TABLES);

export const breadth = (size) => ({
  tables: BREADTH_TABLES.map((name) => `${size}/${name}`),
  async generate(db, scale) {
    mkdirSync(db.path(size), { recursive: true });
    for (const [name, describe] of Object.entries(TABLES)) {
      const [rows, columns] = describe(rowsAt(size, scale));
      const selected = Object.entries(columns).map(([column, sql]) => `${sql} AS ${column}`);
      await db.run(`COPY (SELECT ${selected} FROM range(${rows}) t(i)) TO '${db.path(`${size}/${name}.parquet`)}'`);
    }
  },
});
