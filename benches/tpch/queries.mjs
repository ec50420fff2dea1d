// Fills in TPC-H's query templates, with the parameters of the published answers or with random ones.

import { readFileSync } from 'node:fs';
import { Random } from '../../__test__/support/random.mjs';
import { dataPath } from '../datasets/index.mjs';

/** The specification gives these row limits beside the templates. */
const LIMITS = { 2: 100, 3: 10, 10: 20, 18: 100, 21: 100 };

const stockFraction = (scale) => (0.0001 / scale).toFixed(10);

const publishedParameters = (scale) => [
  [90],
  [15, 'BRASS', 'EUROPE'],
  ['BUILDING', '1995-03-15'],
  ['1993-07-01'],
  ['ASIA', '1994-01-01'],
  ['1994-01-01', 0.06, 24],
  ['FRANCE', 'GERMANY'],
  ['BRAZIL', 'AMERICA', 'ECONOMY ANODIZED STEEL'],
  ['green'],
  ['1993-10-01'],
  ['GERMANY', stockFraction(scale)],
  ['MAIL', 'SHIP', '1994-01-01'],
  ['special', 'requests'],
  ['1995-09-01'],
  ['1996-01-01'],
  ['Brand#45', 'MEDIUM POLISHED', 49, 14, 23, 45, 19, 3, 36, 9],
  ['Brand#23', 'MED BOX'],
  [300],
  ['Brand#12', 'Brand#23', 'Brand#34', 1, 10, 20],
  ['forest', '1994-01-01', 'CANADA'],
  ['SAUDI ARABIA'],
  [13, 31, 23, 29, 30, 18, 17],
];

const NATIONS = {
  AFRICA: ['ALGERIA', 'ETHIOPIA', 'KENYA', 'MOROCCO', 'MOZAMBIQUE'],
  AMERICA: ['ARGENTINA', 'BRAZIL', 'CANADA', 'PERU', 'UNITED STATES'],
  ASIA: ['CHINA', 'INDIA', 'INDONESIA', 'JAPAN', 'VIETNAM'],
  EUROPE: ['FRANCE', 'GERMANY', 'ROMANIA', 'RUSSIA', 'UNITED KINGDOM'],
  'MIDDLE EAST': ['EGYPT', 'IRAN', 'IRAQ', 'JORDAN', 'SAUDI ARABIA'],
};

function randomParameters(scale, random) {
  const word = (choices) => random.pick(choices.split(' '));
  const range = (low, high) => Array.from({ length: high - low + 1 }, (_, index) => low + index);
  const date = (year, month = 0, day = 1) => new Date(Date.UTC(year, month, day)).toISOString().slice(0, 10);
  const year = () => date(random.int(1993, 1997));
  const month = () => date(1993, random.int(0, 57));
  const region = () => random.pick(Object.keys(NATIONS));
  const nations = (count) => random.sample(Object.values(NATIONS).flat(), count);
  const brand = () => `Brand#${random.int(1, 5)}${random.int(1, 5)}`;
  const finish = () =>
    `${word('STANDARD SMALL MEDIUM LARGE ECONOMY PROMO')} ${word('ANODIZED BURNISHED PLATED POLISHED BRUSHED')}`;
  const metal = () => word('TIN NICKEL BRASS STEEL COPPER');
  const colour = () => word('almond azure blue coral ivory khaki lemon navy olive plum red tan');
  const market = region();
  return [
    [random.int(60, 120)],
    [random.int(1, 50), metal(), region()],
    [word('AUTOMOBILE BUILDING FURNITURE MACHINERY HOUSEHOLD'), date(1995, 2, random.int(1, 31))],
    [month()],
    [region(), year()],
    [year(), random.int(2, 9) / 100, random.int(24, 25)],
    nations(2),
    [random.pick(NATIONS[market]), market, `${finish()} ${metal()}`],
    [colour()],
    [date(1993, random.int(1, 24))],
    [...nations(1), stockFraction(scale)],
    [...random.sample(['REG AIR', 'AIR', 'RAIL', 'SHIP', 'TRUCK', 'MAIL', 'FOB'], 2), year()],
    [word('special pending unusual express'), word('packages requests accounts deposits')],
    [month()],
    [month()],
    [brand(), finish(), ...random.sample(range(1, 50), 8)],
    [brand(), `${word('SM LG MED JUMBO WRAP')} ${word('CASE BOX BAG JAR PKG PACK CAN DRUM')}`],
    [random.int(290, 315)],
    [brand(), brand(), brand(), random.int(1, 10), random.int(10, 20), random.int(20, 30)],
    [colour(), year(), ...nations(1)],
    nations(1),
    random.sample(range(10, 34), 7),
  ];
}

/** The 22 queries. Only q15 has a statement to run `before` and `after` its `select`. */
export function tpchQueries(scale, seed) {
  const parameters = seed === undefined ? publishedParameters(scale) : randomParameters(scale, new Random(seed));
  return parameters.map((values, index) => {
    const statements = readFileSync(dataPath(scale, `q${index + 1}.template`), 'utf8')
      .replaceAll(':s', '0')
      .replaceAll(/:(\d+)/g, (_, position) => values[position - 1])
      .split(';')
      .map((statement) => statement.trim())
      .filter(Boolean);
    const [before, select, after] = statements.length > 1 ? statements : [undefined, statements[0]];
    const limit = LIMITS[index + 1];
    return { name: `q${index + 1}`, before, select: limit ? `${select}\nlimit ${limit}` : select, after };
  });
}

/** The published answer at scale 1, as rows of trimmed text with numbers rounded to two decimals. */
export function publishedAnswer(name) {
  const lines = readFileSync(dataPath(1, `${name}.answer`), 'utf8')
    .trim()
    .split('\n');
  const rows = lines.slice(1).map((line) => line.split('|').map((field) => field.trim()));
  // The crate's copy of q11 lacks the last two digits of each key, so its keys are checked against DuckDB alone.
  return name === 'q11' ? rows.map(([, value]) => [null, value]) : rows;
}
