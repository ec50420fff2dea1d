// Files of several chunks, whose samples miss most rows; and what the writer writes, read back.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, describe, test } from 'node:test';
import { Context } from 'pilaster';
import { caseSeeds, Random } from './support/random.mjs';

const ctx = new Context();
const quiet = { onNotice() {} };
const folder = mkdtempSync(join(tmpdir(), 'pilaster-csv-'));
after(() => rmSync(folder, { recursive: true }));

function save(name, text) {
  writeFileSync(join(folder, name), text);
  return join(folder, name);
}

const ROWS = 16_000;
/** A row that no sample reaches. */
const ODD = 1_900;
const PAD = 'p'.repeat(36);
const withOddRow = (usual, odd) => `k;v\n${`${PAD};${usual}\n`.repeat(ODD)}${odd}\n${`${PAD};${usual}\n`.repeat(ROWS)}`;

describe('one row between the samples decides the type', () => {
  for (const [usual, odd, dtype, first, notice] of [
    ['4', '4294967296', 'i64', 4],
    ['4', '0.5', 'f64', 4],
    ['4', '04', 'string', '4'],
    ['4', '4,000', 'string', '4', 'AMBIGUOUS_NUMBER'],
    ['4', 'four', 'string', '4', 'NEARLY_NUMERIC'],
    ['', '4', 'i32', null],
    ['NA', 'SE', 'string', 'NA'],
    ['1.250', '1,5', 'f64', 1250],
    ['1,250', '1.5', 'f64', 1250],
    ['02/03/2030', '02/13/2030', 'date', new Date('2030-02-03')],
    ['2030-02-03', '2030-02-03 04:05', 'timestamp', new Date('2030-02-03')],
  ]) {
    test(`${odd} among ${usual || 'nulls'}`, async () => {
      const path = save('odd.csv', withOddRow(usual, `x;${odd}`));
      const table = await ctx.readCsv(path, quiet);
      assert.deepEqual([table.length, table.col('v').dtype, table.col('v').get(0)], [ODD + 1 + ROWS, dtype, first]);
      assert.deepEqual(table.notices.map(({ code, line }) => [code, line]), notice ? [[notice, ODD + 2]] : []);
      assert.deepEqual(ctx.scanCsv(path, quiet).select('v').head(1).toRows(), [{ v: first }]);
    });
  }

  test('a query binds to the final type', () => {
    assert.equal(ctx.scanCsv(save('late.csv', withOddRow('', 'x;7'))).filter('v > 5').count(), 1);
  });

  test('a given type makes it an error', () => {
    const message = new RegExp(`line ${ODD + 2}: cannot read "0.5"`);
    for (const types of [{ v: 'i32' }, { k: 'string', v: 'i32' }]) {
      assert.throws(() => ctx.parseCSV(withOddRow('4', 'x;0.5'), { types }), { code: 'BAD_INPUT', message });
    }
  });
});

test('the first bad row is the one reported', () => {
  const message = new RegExp(`ragged.csv, line ${ODD + 2}:`);
  assert.throws(() => ctx.readCsvSync(save('ragged.csv', `${withOddRow('4', 'x')}y\n`)), { message });
});

test('a long list of bad rows is cut short and counted', () => {
  const table = ctx.parseCSV(`a,b\n${`${PAD},1\nbad\n`.repeat(ROWS)}`, { onBadRow: 'skip', ...quiet });
  assert.equal(table.length, ROWS);
  assert.equal(table.notices.filter(({ code }) => code === 'BAD_ROW').at(-1).line, 2001);
  assert.match(table.notices.find(({ code }) => code === 'BAD_ROWS').message, new RegExp(`${ROWS} in all`));
});

test('a total is checked against every row', () => {
  const sum = 2 * (ODD + ROWS) + 9;
  const lengths = [sum, sum + 1].map((total) => ctx.parseCSV(`${withOddRow('2', 'x;9')}Total;${total}\n`, quiet).length);
  assert.deepEqual(lengths, [ODD + 1 + ROWS, ODD + 2 + ROWS]);
});

test('an unnamed last column is kept for one value', () => {
  const text = `k,\n${`${PAD},\n`.repeat(ODD)}x,7\n${`${PAD},\n`.repeat(ROWS)}`;
  assert.equal(ctx.parseCSV(text).col('column2').get(ODD), 7);
});

test('what looks like rows inside a quoted value is not sampled as rows', () => {
  const inner = `${PAD},word\n`.repeat(ROWS);
  const table = ctx.parseCSV(`k,v\n${`${PAD},1\n`.repeat(ODD)}"${inner}",2\nlast,3\n`);
  assert.deepEqual([table.length, table.col('v').dtype], [ODD + 2, 'i32']);
  assert.ok(table.col('k').get(ODD) === inner);
});

test('a record over 64 MiB is refused', () => {
  const bytes = Buffer.alloc(65 << 20, 'x');
  bytes.write(`a,b\n${'1,2\n'.repeat(30)}3,"`);
  assert.throws(() => ctx.parseCSV(bytes), { code: 'LIMIT', message: /line 32: .*64 MiB/ });
});

test('files in a list share their types, whatever their layouts', () => {
  const paths = [save('one.csv', 'a,b\n1,x\n'), save('two.csv', 'b;a\ny;2.5\n')];
  assert.deepEqual(ctx.readCsvSync(paths).toRows(), [{ a: 1, b: 'x' }, { a: 2.5, b: 'y' }]);
  assert.throws(() => ctx.readCsvSync([...paths, save('three.csv', 'a,c\n1,2\n')]), /"b" that .*three.csv lacks/);
});

describe('writing', () => {
  const PIECES = ['a', 'NA', '1', ',', ';', '"', '\n', '\r', ' ', '\t', 'é', '\ufeff', 'Total', 'a longer run of text'];
  const MAKERS = [
    (random) => random.array(random.int(0, 3), () => random.pick(PIECES)).join(''),
    (random) => random.pick(PIECES),
    (random) => random.int(0, 10 ** random.int(0, 8) - 1),
    (random) => BigInt(random.int(-9e15, 9e15)) * 1000n + 1n,
    (random) => random.pick([NaN, -Infinity, -0, (random.float() - 0.5) * 10 ** random.int(-30, 30)]),
    (random) => random.int(-1e9, 1e9) / 10 ** random.int(0, 9),
    (random) => random.chance(0.5),
    (random) => new Date(random.int(-4e12, 4e12)),
  ];

  test('random tables read back the same', () => {
    for (const seed of caseSeeds(40)) {
      const random = new Random(seed);
      const length = seed % 10 === 0 ? 20_000 : random.int(1, 30);
      const columns = random.sample(MAKERS, random.int(1, 4)).map((make, index) => {
        const values = random.array(length, (row) => (row > 0 && random.chance(0.2) ? null : make(random)));
        return [`c${index}${random.pick(['', ';x', ',"y"'])}`, values];
      });
      const table = ctx.table(Object.fromEntries(columns));
      const path = join(folder, 'random.csv');
      ctx.writeCsvSync(table, path, { delimiter: random.pick([',', ';', '\t']) });
      const types = Object.fromEntries(table.columnNames.map((name) => [name, table.col(name).dtype]));
      const back = ctx.readCsvSync(path, { types, keepEmptyRows: true, ...quiet });
      assert.deepEqual(back.toRows(), table.toRows(), `seed ${seed}`);
    }
  });

  test('the rarer types read back the same', () => {
    const types = { a: 'u64', b: 'f32', c: 'decimal(9,2)', d: 'time', e: 'interval', f: 'binary', g: 'vector(2)' };
    const text = 'a,b,c,d,e,f,g\n18446744073709551615,0.1,-3.50,01:02:03.5,P1M2DT3H,a\\x00,"[1.5,2.0]"\n,,,,,,\n';
    assert.equal(ctx.parseCSV(text, { types, keepEmptyRows: true }).toCsv(), text);
  });

  test('integers of every length are spelled in full', () => {
    const values = Array.from({ length: 8 }, (_, power) => [10 ** power - 1, 10 ** power, 10 ** (power + 1) - 1]).flat();
    assert.equal(ctx.table({ n: Int32Array.from(values) }).toCsv({ header: false }), `${values.join('\n')}\n`);
  });

  test('for a spreadsheet, formulas are inert', () => {
    const path = join(folder, 'sheet.csv');
    ctx.writeCsvSync(ctx.table({ '=a': ['=1+1', '@x', 'ok'], n: Int32Array.of(-1, 2, 3) }), path, { spreadsheet: true });
    assert.equal(readFileSync(path, 'utf8'), `\ufeff"'=a",n\n"'=1+1",-1\n"'@x",2\nok,3\n`);
  });
});
