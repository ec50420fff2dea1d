// The table that the function rows of the breadth suite read. DuckDB writes it, from the row number `i`.

import { pick } from './breadth.mjs';

const WORDS = 'item search cart account help news video review offer guide store order'.split(' ');
const NAMES = 'Zoë Łukasz Søren José Müller Ольга Дмитрий Γιώργος 美咲 François Anna Smith'.split(' ');
const instant = (stream) => `make_timestamp(1500000000000000 + (bits(i, ${stream}) % 250000000000000)::BIGINT)`;
const floats = (stream) => `list_transform(range(16), lambda k: (below(i * 16 + k, ${stream}, 2001) - 1000) / 1000)`;

/** Each column's type and values, and whether it has no nulls. In the others, every tenth value or so is null. */
const COLUMNS = {
  few: ['INTEGER', 'below(i, 0, 12)', 'full'],
  many: ['INTEGER', 'below(i, 1, rows // 10)', 'full'],
  a: ['INTEGER', 'below(i, 2, 2000000) - 1000000'],
  b: ['INTEGER', '1 + below(i, 3, 1000)', 'full'],
  n: ['INTEGER', '1 + below(i, 4, 12)', 'full'],
  big: ['BIGINT', 'bits(i, 5) >> 26'],
  x: ['DOUBLE', 'measure(i, 6) - 40'],
  y: ['DOUBLE', 'measure(i, 7) + 1.5', 'full'],
  unit: ['DOUBLE', 'measure(i, 8) / 51 - 0.97'],
  ratio: ['DOUBLE', 'below(i, 35, 9) / below(i, 63, 9)', 'full'],
  price: ['DECIMAL(12,2)', 'below(i, 9, 10000000) / 100'],
  rate: ['DECIMAL(4,2)', '(1 + below(i, 10, 99)) / 100', 'full'],
  flag: ['BOOLEAN', 'below(i, 11, 2) = 0'],
  other: ['BOOLEAN', 'below(i, 12, 4) = 0', 'full'],
  born: ['DATE', "DATE '1950-01-01' + below(i, 13, 25000)"],
  ts: ['TIMESTAMP', instant(14)],
  due: ['TIMESTAMP', instant(15), 'full'],
  tag: ['VARCHAR', `${pick(16, WORDS)} || '-' || below(i, 17, 20)`],
  code: ['VARCHAR', 'hex(bits(i, 18) >> 24)', 'full'],
  url: ['VARCHAR', `'https://Shop' || below(i, 19, 500) || '.example.com/' || ${pick(20, WORDS)} || '/' || i`],
  person: ['VARCHAR', `repeat(' ', below(i, 21, 2)) || ${pick(22, NAMES)} || ' ' || ${pick(23, NAMES)} || ' ' || i || ' '`],
  digits: ['VARCHAR', 'below(i, 24, 100000000)'],
  amount: ['VARCHAR', '(below(i, 25, 100000000) / 100)::DECIMAL(12,2)'],
  stamp: ['VARCHAR', `date_trunc('second', ${instant(26)})`],
  ints: ['INTEGER[]', 'list_transform(range(1 + below(i, 27, 8)), lambda k: below(i * 8 + k, 28, 50))'],
  words: ['VARCHAR[]', `[${pick(29, WORDS)}, ${pick(30, NAMES)}, 'w' || i][1:1 + below(i, 31, 3)]`],
  embedding: ['DOUBLE[]', floats(32), 'full'],
  point: ['STRUCT(lat DOUBLE, lon DOUBLE)', '{lat: measure(i, 33), lon: measure(i, 34)}'],
};

export const OPERAND_TYPES = Object.entries(COLUMNS).map(([name, [type]]) => `${name} ${type}`);

export function operandsSql(rows) {
  const columns = Object.entries(COLUMNS).map(([name, [type, value, full]], index) => {
    const kept = full ? 'true' : `below(i, ${36 + (index % 27)}, 10) > 0`;
    return `CASE WHEN ${kept} THEN (${value})::${type} END AS ${name}`;
  });
  return `SELECT ${columns} FROM (SELECT range AS i, ${rows} AS rows FROM range(${rows}))`;
}
