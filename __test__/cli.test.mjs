import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { DuckDb } from './support/duckdb.mjs';

const MAIN = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const ORDERS = fileURLToPath(new URL('../examples/orders.csv', import.meta.url));
const PETS = 'name,kind,age\nRex,dog,3\n"Tom, Jr",cat,5\nFido,dog,\n';
const TOTALS = "SELECT kind, sum(age) AS years FROM 'pets.csv' GROUP BY kind ORDER BY kind";

const cwd = mkdtempSync(join(tmpdir(), 'pilaster-cli-'));
after(() => rmSync(cwd, { recursive: true }));
writeFileSync(join(cwd, 'pets.csv'), PETS);
writeFileSync(join(cwd, 'numbers.csv'), `n\n${Array.from({ length: 200_000 }, (_, n) => n).join('\n')}\n`);

const run = (args, input = '') =>
  spawnSync(process.execPath, [MAIN, ...args], { cwd, input, encoding: 'utf8', maxBuffer: 1e8 });

function output(args, input) {
  const { status, stdout, stderr } = run(args, input);
  assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
  return stdout;
}

test('prints an aligned table', () => {
  assert.match(output([TOTALS]), /^kind +years\n.*\n.*\ncat {9}5\ndog {9}3\n2 rows/);
});

test('SQL may begin with a comment', () => {
  for (const comment of ['-- a = b', '--totals']) assert.equal(output([`${comment}\n${TOTALS}`]), output([TOTALS]));
});

test('prints every row into a pipe, unless told otherwise', () => {
  const sql = "SELECT n FROM 'numbers.csv' LIMIT 100";
  assert.equal(output([sql]).match(/^ *\d+$/gm).length, 100);
  assert.equal(output([sql, '--max-rows', '6']).match(/^ *\d+$/gm).length, 6);
});

test('prints each text format', () => {
  const rows = [
    { kind: 'cat', years: 5 },
    { kind: 'dog', years: 3 },
  ];
  assert.equal(output([TOTALS, '--format', 'csv']), 'kind,years\ncat,5\ndog,3\n');
  assert.equal(output([TOTALS, '-f', 'tsv']), 'kind\tyears\ncat\t5\ndog\t3\n');
  assert.deepEqual(JSON.parse(output([TOTALS, '--format', 'json'])), rows);
  assert.deepEqual(
    output([TOTALS, '--format', 'ndjson'])
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
    rows,
  );
});

test('a large result arrives whole', () => {
  assert(output(["FROM 'numbers.csv'", '-f', 'csv']) === readFileSync(join(cwd, 'numbers.csv'), 'utf8'));
});

test('writes the format that the ending names', async () => {
  assert.equal(output([`SELECT 1; ${TOTALS}`, '-o', 'out.parquet']), '');
  const duck = await DuckDb.open();
  assert.deepEqual(await duck.rows(`SELECT kind, years::INT FROM '${join(cwd, 'out.parquet')}'`), [
    ['cat', 5],
    ['dog', 3],
  ]);
  duck.close();
  output(["FROM 'out.parquet'", '-o', 'out.csv.gz']);
  assert.equal(gunzipSync(readFileSync(join(cwd, 'out.csv.gz'))).toString(), 'kind,years\ncat,5\ndog,3\n');
});

test('reads CSV on standard input', () => {
  assert.equal(output(["SELECT name FROM read_csv('-') WHERE age > 3", '-f', 'csv'], PETS), 'name\n"Tom, Jr"\n');
  assert.match(output(['describe', '-'], PETS), /^age +i32 +1 +2 +3 +5 +4 +1.4142 +4$/m);
});

test('runs a script on standard input, where quotes and comments hide semicolons', () => {
  const script = "CREATE TABLE t AS SELECT 'a;b' AS \"c;\"; -- d;'\n/* ; */ SELECT * FROM t;;\nSELECT 2 AS e -- end";
  assert.equal(output(['-f', 'ndjson'], script), '{"c;":"a;b"}\n{"e":2}\n');
});

test('describes a file', () => {
  const age = JSON.parse(output(['describe', 'pets.csv', '-f', 'json'])).find(({ column }) => column === 'age');
  assert.deepEqual([age.count, age.nulls, age.min, age.max, age.mean], [2, 1, '3', '5', 4]);
});

test('summarises the bundled orders, or a named file', async () => {
  const duck = await DuckDb.open();
  const groups = await duck.rows(
    `SELECT region, count(*), round(sum(price), 2) FROM '${ORDERS}' GROUP BY ALL ORDER BY 2 DESC, 1`,
  );
  duck.close();
  assert.match(output(['summary']), new RegExp(groups.map((cells) => `${cells.join(' +')} .*`).join('\n')));
  assert.match(output(['summary', 'pets.csv']), /^dog +2 +3 +3\ncat +1 +5 +5$/m);
  assert.match(output(['summary', '-'], 'a\n1\n2\n'), /nothing to group by/);
});

test('notices go to standard error', () => {
  const { status, stdout, stderr } = run(["FROM '-'", '-f', 'csv'], 'Quarterly report\n\na,b\n1,2\n3,4\n');
  assert.deepEqual([status, stdout], [0, 'a,b\n1,2\n3,4\n']);
  assert.match(stderr, /^note: /);
});

test('errors go to standard error, with a status that says whose fault it is', () => {
  for (const [args, status, message] of [
    [["SELECT nam FROM 'pets.csv'"], 1, /name/],
    [['SELEC 1'], 1, /SELEC/],
    [['describe', 'absent.csv'], 1, /absent\.csv/],
    [["FROM 'numbers.csv' a, 'numbers.csv' b", '--memory', '20MB'], 1, /memory/i],
    [['describe'], 2, /needs a file/],
    [['SELECT', '1'], 2, /in quotes/],
    [['SELECT 1', '--format', 'xml'], 2, /no format "xml"/],
    [['SELECT 1', '-o', 'out.xlsx'], 2, /--format/],
    [['SELECT 1', '--threads', 'two'], 2, /whole number/],
    [['SELECT 1', '--frmat', 'csv'], 2, /--frmat/],
    [['CREATE TABLE t (a INT)', '-o', 'none.csv'], 2, /no rows/],
  ]) {
    const result = run(args);
    assert.deepEqual([result.status, result.stdout], [status, ''], `${args}: ${result.stderr}`);
    assert.match(result.stderr, message);
    assert.doesNotMatch(result.stderr, /^\s+at /m);
  }
});

for (const format of ['table', 'csv']) {
  test(`a closed pipe ends ${format} output quietly`, async () => {
    const child = spawn(process.execPath, [MAIN, "SELECT n, n * n AS square FROM 'numbers.csv'", '-f', format], {
      cwd,
    });
    child.stdout.once('data', () => child.stdout.destroy());
    const [stderr, [status]] = await Promise.all([text(child.stderr), once(child, 'close')]);
    assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
  });
}

test('Ctrl-C stops the work and leaves no file behind', async () => {
  // The notice about the title shows that the script has begun.
  writeFileSync(join(cwd, 'titled.csv'), 'Quarterly report\n\na,b\n1,2\n3,4\n');
  const endless = "SELECT sum((a.n * b.n) % 7) AS total FROM 'numbers.csv' a, 'numbers.csv' b";
  const child = spawn(process.execPath, [MAIN, `FROM 'titled.csv'; ${endless}`, '-o', 'never.csv'], { cwd });
  child.stderr.once('data', () => child.kill('SIGINT'));
  assert.deepEqual(await once(child, 'close'), [130, null]);
  assert(!existsSync(join(cwd, 'never.csv')));
  assert.deepEqual(
    readdirSync(cwd).filter((name) => name.startsWith('.')),
    [],
  );
});

test('shows its usage and version', () => {
  assert.match(output(['--help']), /pilaster describe FILE/);
  assert.match(output(['--version']), /^\d+\.\d+\.\d+/);
});
