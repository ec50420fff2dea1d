import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Context } from 'pilaster';

const ctx = new Context();
const parse = (text, options) => ctx.parseCSV(text, { onNotice() {}, ...options });
const noticesOf = (table) => table.notices.map(({ code, line }) => (line ? `${code}@${line}` : code));
const at = (iso) => new Date(iso);

/** Reads the cells as a column beside another, and expects a type, values and notices. */
function column(name, cells, dtype, values = cells, { notices = [], ...options } = {}) {
  test(name, () => {
    const table = parse(`k|v\n${cells.map((cell) => `x|${cell}\n`).join('')}`, options);
    assert.deepEqual([table.col('v').dtype, table.col('v').toArray(), noticesOf(table)], [dtype, values, notices]);
  });
}

describe('layouts that give the clean table', () => {
  const clean = [
    { fruit: 'fig', kg: 2 },
    { fruit: 'kiwi', kg: 5.5 },
  ];
  const utf16 = Buffer.from('\ufefffruit\tkg\r\nfig\t2\r\nkiwi\t5.5\r\n', 'utf16le');
  for (const [name, text, notices = [], options] of [
    ['CR line ends', 'fruit,kg\rfig,2\rkiwi,5.5'],
    ['mixed line ends and blank lines', '\nfruit,kg\r\n\r\nfig,2\n  \nkiwi,5.5\r\r\n'],
    ['semicolons with decimal commas', 'fruit;kg\nfig;2\nkiwi;5,5\n'],
    ['bars', 'fruit|kg\nfig|2\nkiwi|5.5\n'],
    ['a sep line', 'sep=:\nfruit:kg\nfig:2\nkiwi:5.5\n'],
    ['a byte-order mark and quotes everywhere', '\ufeff"fruit","kg"\n"fig","2"\n"kiwi","5.5"\n'],
    ['UTF-16', utf16],
    ['spaces around values', ' fruit , kg\nfig  , 2\n "kiwi" ,\t5.5 \n'],
    ['a title', 'Harvest, by weight\n\nfruit;kg\nfig;2,0\nkiwi;5,5\n', ['SKIPPED_TITLE@1']],
    ['a padded title', 'Harvest,\n,\nfruit,kg\nfig,2\nkiwi,5.5\n', ['SKIPPED_TITLE@1']],
    ['details as wide as the table', 'Made,2031-02-03\nBy,Ola\n\nfruit,kg\nfig,2\nkiwi,5.5\n', ['SKIPPED_TITLE@1']],
    ['a total', 'fruit,kg\nfig,2\nkiwi,5.5\n\nGrand total,7.5\n', ['TOTAL_ROW@5']],
    ['rows of separators', 'fruit,kg\nfig,2\n,\nkiwi,5.5\n,\n', ['EMPTY_ROWS@3']],
    ['a separator ending every line', 'fruit,kg,\nfig,2,\nkiwi,5.5,\n', ['EMPTY_COLUMN']],
    ['a separator ending the rows', 'fruit,kg\nfig,2,\nkiwi,5.5,\n', ['EMPTY_COLUMN']],
    ['a separator ending the header', 'fruit,kg,\nfig,2\nkiwi,5.5\n'],
    ['comments', '# a "note\nfruit,kg\nfig,2\n#x,1\nkiwi,5.5\n', [], { comment: '#' }],
    ['skipped lines', 'a,b\nfruit,kg\nfig,2\nkiwi,5.5\nEnd\nof file\n\n', [], { skipRows: 1, skipFooter: 2 }],
    ['given names', 'fig,2\nkiwi,5.5\n', [], { header: false, names: ['fruit', 'kg'] }],
    ['another quote', "fruit kg\n'fig' 2\nkiwi '5.5'\n", [], { delimiter: ' ', quote: "'" }],
    ['skipped rows', 'fruit,kg\nfig,2\nx\nkiwi,5.5\n"y,1\n', ['BAD_ROW@3', 'BAD_ROW@5'], { onBadRow: 'skip' }],
  ]) {
    test(name, () => {
      const table = parse(text, options);
      assert.deepEqual([table.toRows(), noticesOf(table)], [clean, notices]);
    });
  }
});

describe('other layouts', () => {
  for (const [name, text, rows, notices = [], options] of [
    ['nulls in a lone column', 'n\n1\n\n3\n\n', [[1], [null], [3]]],
    ['a lone column with decimal commas', 'n\n1,5\n2,25\n', [[1.5], [2.25]]],
    ['a lone column with commas', 'who\nLee, Ann\nDoe, Bo\n', [['Lee, Ann'], ['Doe, Bo']], ['ONE_COLUMN@1']],
    ['whole lines', 'line\n"a,b\n', [['"a,b']], [], { delimiter: null }],
    ['quotes', 'a,b\n3" pipe,"x ""y""\r\nand a longer z"\n', [['3" pipe', 'x "y"\r\nand a longer z']]],
    ['text after a quote', 'a,b\n"Big" Jo,1\n', [['Big Jo', 1]], ['IRREGULAR_QUOTES@2']],
    ['kept spaces', 'a,b\n x , 1\n', [[' x ', 1]], [], { trim: false }],
    ['kept empty rows', 'a,b\n1,2\n,\n', [[1, 2], [null, null]], [], { keepEmptyRows: true }],
    ['padded rows', 'a,b\n1\n2,3\n', [[1, null], [2, 3]], ['BAD_ROW@2'], { onBadRow: 'pad' }],
    ['a total that is no sum', 'a,b\nShell,4\nTotal,9\n', [['Shell', 4], ['Total', 9]], ['TOTAL_ROW_KEPT@3']],
    ['a kept total', 'a,b\nx,4\nTotal,4\n', [['x', 4], ['Total', 4]], [], { skipFooter: 0 }],
    ['no header', 'x,1.5\ny,2\n', [['y', 2]], ['HEADER_LIKE_DATA@1']],
    ['a row of units', 'a,b\n,kg\nx,1\n', [[null, 'kg'], ['x', '1']], ['SECOND_HEADER@2']],
    ['a title above a lone column', 'Counts\n\nn\n1\n', [[1]], ['SKIPPED_TITLE@1']],
    ['remarks above text', '# made today\na,b\nx,y\n', [['x', 'y']], ['SKIPPED_TITLE@1']],
    ['names of groups', 'Who,\nfirst,last\nAl,Ng\n', [['first', 'last'], ['Al', 'Ng']], ['SECOND_HEADER@2']],
    ['only a header', 'a,b', []],
    ['nothing', '', [], ['EMPTY_FILE']],
    ['another encoding', Buffer.from('a\nSmørrebrød\n', 'latin1'), [['Smørrebrød']], [], { encoding: 'latin1' }],
  ]) {
    test(name, () => {
      const table = parse(text, options);
      assert.deepEqual([table.toRows().map(Object.values), noticesOf(table)], [rows, notices]);
    });
  }

  test('repeated and empty names get ones that no column has', () => {
    const names = ['a', 'a_3', 'column3_2', 'a_2', 'column3'];
    assert.deepEqual(parse('a,a,,a_2,column3\n1,2,3,4,5\n').columnNames, names);
  });
});

describe('types', () => {
  column('booleans', ['TRUE', 'false', 'NA'], 'bool', [true, false, null]);
  column('yes and no', ['yes', 'no'], 'string');
  column('the ends of i32', ['-2147483648', '2147483647', '""'], 'i32', [-(2 ** 31), 2 ** 31 - 1, null]);
  column('past i32', ['2147483648', '\\N'], 'i64', [2 ** 31, null]);
  column('past i64', ['9223372036854775808', '1'], 'decimal(38,0)', [2n ** 63n, 1n]);
  column('floats', ['1', '-.5', '+1E3', '−2', 'NaN', '-inf', '#n/a'], 'f64', [1, -0.5, 1e3, -2, NaN, -Infinity, null]);
  column('thousands commas', ['1,234', '12,34,567.5'], 'f64', [1234, 1234567.5]);
  column('thousands points', ['1.234', '1.234.567'], 'i32', [1234, 1234567]);
  column('thousands spaces', ['1\u202f234,5', '7'], 'f64', [1234.5, 7]);
  column('a point that may be either', ['1.234', '5'], 'f64', [1.234, 5]);
  column('a comma that may be either', ['5', '1,234'], 'string', undefined, { notices: ['AMBIGUOUS_NUMBER@3'] });
  column('a given decimal mark', ['1,234'], 'f64', [1.234], { decimalMark: ',' });
  column('a given thousands mark', ['1,234'], 'i32', [1234], { thousands: ',' });
  column('zero-padded codes', ['12', '034'], 'string');
  column('phone numbers', ['+4722334455', '+15551234567'], 'string');
  column('versions and hex', ['3.1.4', '2024.1.5', '0xFF'], 'string');
  column('addresses', ['192.168.100.200'], 'string', undefined, { notices: ['AMBIGUOUS_NUMBER'] });
  column('signed numbers', ['+3', '-4'], 'i32', [3, -4]);
  column('a spoiled column', ['1', '2', '#REF!', '4'], 'string', undefined, { notices: ['NEARLY_NUMERIC@4'] });
  column('prices', ['5', '€6'], 'string', undefined, { notices: ['NEARLY_NUMERIC@3'] });
  column('given prices', ['€6', '($1,000.25)', '7%', '8-'], 'f64', [6, -1000.25, 0.07, -8], { types: { v: 'f64' } });
  column('given integers', ['007', '12.0'], 'u8', [7, 12], { types: { v: 'u8' } });
  column('null words in text', ['null', 'Oslo', '""', ''], 'string', ['null', 'Oslo', '', null]);
  column('given null words', ['-999', '4'], 'i32', [null, 4], { nullValues: ['-999'] });

  const day = at('2029-11-05');
  column('dates', ['2029-11-05', '2029/11/5', '5 Nov 2029', 'Mon, November 5th, 2029'], 'date', Array(4).fill(day));
  column('month first', ['11/5/2029', '1/13/2029'], 'date', [day, at('2029-01-13')]);
  column('day first', ['05.11.2029 1:30 PM', '13.01.2029'], 'timestamp', [at('2029-11-05T13:30Z'), at('2029-01-13')]);
  column('either first', ['05/11/2029'], 'string', undefined, { notices: ['AMBIGUOUS_DATE@2'] });
  column('both orders', ['13/01/2029', '01/13/2029'], 'string', undefined, { notices: ['AMBIGUOUS_DATE@3'] });
  column('two-digit years', ['25-Dec-29'], 'string', undefined, { notices: ['AMBIGUOUS_DATE@2'] });
  column('a day that does not exist', ['2029-02-29'], 'string');
  column('a given format', ['20291105'], 'date', [day], { dateFormat: '%Y%m%d' });
  column('offsets', ['2029-11-05T02:00:00+02:00', '2029-11-05 00:00:00.000Z'], 'timestamp', [day, day]);
  const timeZone = 'Europe/Oslo';
  column('a given zone', ['2029-11-05 01:00:00', '2029-11-05T00:00:00Z'], 'timestamp', [day, day], { timeZone });

  test('a whole number that a float would round makes fractions exact', () => {
    const rows = parse('v\n9007199254740993\n0.25\n').toRows(undefined, { decimal: 'string' });
    assert.deepEqual(rows, [{ v: '9007199254740993.00' }, { v: '0.25' }]);
  });

  test('nanoseconds are kept', () => {
    assert.deepEqual([...parse('t\n1970-01-01T00:00:01.000000002Z\n').col('t').data], [1_000_000_002n]);
  });
});

describe('errors name the line and the remedy', () => {
  for (const [name, text, message, options, code = 'BAD_INPUT'] of [
    ['a short row', 'a,b\r1,2\r3\r4,5\r', /line 3: .*1 field instead of 2.*onBadRow/],
    ['a long row', 'a,b\n"x\ny",2\n3,4,5\n', /line 4: .*3 fields/],
    ['an unclosed quote', 'a,b\n1,"x\n2,y\n', /line 2: a quote is not closed/],
    ['a quote that would swallow a row', 'a,b\n1,"x\n2,"y"\n', /line 2: a quote is not closed/],
    ['invalid UTF-8', Buffer.from('a,b\n1,2\nø,3\n', 'latin1'), /line 3: .*encoding/],
    ['UTF-16 without a mark', Buffer.from('a,b\n1,2\n', 'utf16le'), /line 1: .*utf-16le/],
    ['a value out of range', 'a\n1\n300\n', /line 3: .*"300".*"a".*u8/, { types: { a: 'u8' } }],
    ['a value that would be rounded', 'a\n1.25\n', /line 2: .*"1.25"/, { types: { a: 'decimal(5,1)' } }],
    ['an ambiguous date of a given type', 'a\n01/02/2030\n', /line 2: .*dateFormat/, { types: { a: 'date' } }],
    ['too few names', 'a,b\n1,2\n', /1 names for 2 columns/, { names: ['x'] }],
    ['a misspelt column', 'price\n1\n', /did you mean "price"/, { types: { prise: 'f64' } }, 'UNKNOWN_NAME'],
    ['too many columns', `${'a,'.repeat(65_536)}a\n`, /line 1: .*65536 columns/, {}, 'LIMIT'],
  ]) {
    test(name, () => assert.throws(() => parse(text, options), { code, message }));
  }
});
