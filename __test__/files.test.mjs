import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { chmodSync, closeSync, existsSync, lstatSync, openSync, readFileSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { test } from 'node:test';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Context, col } from 'pilaster';
import { scratchFolder } from './support/scratch.mjs';

const file = scratchFolder();
const ctx = new Context();
const WRITERS = { csv: 'writeCsv', json: 'writeJson', parquet: 'writeParquet', arrow: 'writeArrow' };

test('lists keep their order, and globs and folders go by name', () => {
  const paths = ['b', 'a', 'deep/c', '.hidden'].map((name) => file(`many/${name}.json`, `{"name":"${name}"}`));
  file('many/_SUCCESS', '');
  const names = (source) => ctx.readJsonSync(source).col('name').toArray();
  assert.deepEqual(names(paths.slice(0, 2)), ['b', 'a']);
  assert.deepEqual(names(`${file('many')}/*.json`), ['a', 'b']);
  assert.deepEqual(names(`${file('many')}/**/*.json`), ['a', 'b', 'deep/c']);
  assert.deepEqual(names(file('many')), ['a', 'b', 'deep/c']);
  assert.deepEqual(names(file('report [1].json', '{"name":"literal"}')), ['literal']);
  assert.throws(() => names(`${file('many')}/*.txt`), { code: 'IO', message: /no JSON file matches/ });
  assert.throws(() => names(file('absent.json')), { code: 'IO', message: /absent\.json/ });
  assert.equal(names(Array(300).fill(paths[0])).length, 300);
});

test('typed files are matched by column name, and their types widened', () => {
  const write = (name, text) => {
    ctx.writeParquetSync(ctx.readJsonSync(file('rows.json', text)), file(`union/${name}.parquet`));
    return file(`union/${name}.parquet`);
  };
  const a = write('a', '{"n":1,"at":"2024-01-31","s":{"x":[1]}}');
  const b = write('b', '{"extra":true,"s":{"y":"b","x":[0.5]},"at":"2024-01-31T01:00:00Z","n":5000000000}');
  assert.deepEqual(ctx.readParquetSync([a, b]).toRows(), [
    { n: 1, at: new Date('2024-01-31'), s: { x: [1], y: null }, extra: null },
    { n: 5e9, at: new Date('2024-01-31T01:00Z'), s: { x: [0.5], y: 'b' }, extra: true },
  ]);
  assert.throws(() => ctx.readParquetSync([a, write('c', '{"n":"one"}')]), { code: 'TYPE', message: /"n" is string in .*c\.parquet/ });
  const rounded = [write('d', '{"n":9007199254740993}'), write('e', '{"n":0.5}')];
  assert.throws(() => ctx.readParquetSync(rounded), { code: 'TYPE', message: /rounded/ });
});

test('key=value folders become columns, and filters on them pass over files', () => {
  const table = ctx.table({ n: Int32Array.of(1) });
  ctx.writeParquetSync(table, file('hive/day=2024-01-31/zip=007/year=2023/a.parquet'));
  ctx.writeParquetSync(table, file('hive/day=2024-02-01/zip=a%20b/year=2024/a.parquet'));
  ctx.writeParquetSync(table, file('hive/day=NULL/a.parquet'));
  const scan = ctx.scanParquet(file('hive'));
  assert.deepEqual(scan.toRows(), [
    { n: 1, day: new Date('2024-01-31'), zip: '007', year: 2023 },
    { n: 1, day: new Date('2024-02-01'), zip: 'a b', year: 2024 },
    { n: 1, day: null, zip: null, year: null },
  ]);
  assert.deepEqual(ctx.scanParquet(file('hive'), { hivePartitioning: false }).columnNames, ['n']);
  const first = 'hive/day=2024-01-31/zip=007/year=2023/a.parquet';
  file(first, readFileSync(file(first)).fill(0xff, 4, 20));
  assert.equal(scan.filter('year > 2023').sum('n'), 1);
  assert.throws(() => scan.sum('n'), { code: 'BAD_INPUT' });
});

test('packed text is written and read, and a cut is an error', () => {
  const table = ctx.table({ n: Int32Array.from({ length: 60_000 }, (_, row) => row) });
  for (const name of ['t.ndjson.gz', 't.ndjson.zst']) {
    ctx.writeJsonSync(table, file(name));
    assert.deepEqual(ctx.readJsonSync(file(name)).toColumns(), table.toColumns());
    ctx.writeJsonSync(table.head(5), file(name));
    const whole = readFileSync(file(name));
    for (let length = 0; length < whole.length; length++) {
      assert.throws(() => ctx.readJsonSync(file(`cut-${name}`, whole.subarray(0, length))), { code: 'BAD_INPUT', message: /cut short/ });
    }
  }
  assert.match(gunzipSync(readFileSync(file('t.ndjson.gz'))).toString(), /^\{"n":0\}\n\{"n":1\}\n/);
  const members = Buffer.concat([gzipSync('n\n1\n'), gzipSync('2\n')]);
  assert.deepEqual(ctx.readCsvSync(file('members.csv', members)).col('n').toArray(), [1, 2]);
});

test('a small file cannot unpack without bound', () => {
  const member = gzipSync('1234567\n'.repeat(1 << 19));
  const limited = new Context({ memoryLimit: 12e6 });
  const rows = (copies) => {
    const bytes = Buffer.concat([gzipSync('n\n'), ...Array(copies).fill(member)]);
    return limited.scanCsv(file('bomb.csv.gz', bytes)).head(3).count();
  };
  assert.throws(() => rows(10), { code: 'OUT_OF_MEMORY', message: /over 100 times its size/ });
  assert.equal(rows(1), 3);
  assert.throws(() => limited.readCsvSync(Array(5).fill(file('bomb.csv.gz'))), { message: /over 100 times its size/ });
});

test('an abort ends the wait for a silent pipe', { skip: process.platform === 'win32' }, async () => {
  execFileSync('mkfifo', [file('silent')]);
  const writer = openSync(file('silent'), 'r+');
  const controller = new AbortController();
  setTimeout(() => controller.abort(), 50);
  await assert.rejects(ctx.readCsv(file('silent'), { signal: controller.signal }), { name: 'AbortError' });
  closeSync(writer);
});

test('a last Ctrl-Z is not part of the text', () => {
  assert.deepEqual(ctx.parseCSV('a,b\r\n1,2\r\n\x1a').toRows(), [{ a: 1, b: 2 }]);
  assert.deepEqual(ctx.readJsonSync(file('dos.json', '[{"a":"\\u001a"}]\x1a')).toRows(), [{ a: '\x1a' }]);
});

test('a byte-order mark or the option gives the encoding', () => {
  const text = '{"s":"a"}\n{"s":"é"}\n';
  const read = (bytes, options) => ctx.readJsonSync(file('text.json', bytes), options).col('s').toArray();
  assert.deepEqual(read(Buffer.from(`\ufeff${text}`, 'utf16le')), ['a', 'é']);
  assert.deepEqual(read(Buffer.from(`\ufeff${text}`, 'utf16le').swap16()), ['a', 'é']);
  assert.deepEqual(read(Buffer.from(text, 'latin1'), { encoding: 'windows-1252' }), ['a', 'é']);
  assert.throws(() => read(Buffer.from(text, 'latin1')), { code: 'BAD_INPUT', message: /line 2.*`encoding`/ });
  assert.throws(() => read(Buffer.from(`\ufeff${text}`, 'utf16le').subarray(0, -1)), { code: 'BAD_INPUT', message: /line 2/ });
});

test('standard input can be scanned more than once', () => {
  const script = "const scan = new (require('pilaster').Context)().scanJson('-'); console.log(scan.count(), scan.sum('n'))";
  const output = execFileSync(process.execPath, ['-e', script], { input: `${'{"n":1}\n'.repeat(90_000)}{"n":0.5}`, cwd: new URL('.', import.meta.url) });
  assert.equal(output.toString(), '90001 90000.5\n');
});

test('an unknown or wrong option is named', () => {
  const path = file('options.json', '{"a":1}');
  assert.throws(() => ctx.readJsonSync(path, { colums: ['a'] }), /TypeError: unknown option "colums"; did you mean "columns"/);
  assert.throws(() => ctx.table({ a: [1] }).toCsv({ heeder: false }), /TypeError: .*did you mean "header"/);
  assert.throws(() => ctx.readJsonSync(path, { onBadRow: 'pad' }), /`onBadRow`.*`error` or `skip`/);
  assert.throws(() => ctx.writeParquetSync(ctx.readJsonSync(path), file('x.parquet'), { compression: 'rar' }), /`compression`.*snappy/);
});

test('a failed or aborted write leaves the old file whole, and nothing else', async () => {
  const failing = ctx.table({ s: [...Array(50_000).fill('1'), 'x'] }).select(col('s').cast('i32'));
  for (const [ending, write] of Object.entries(WRITERS)) {
    const path = file(`${ending}/old.${ending}`, 'old');
    await assert.rejects(ctx[write](failing, path), /x/);
    const controller = new AbortController();
    const writing = ctx[write](ctx.sql('SELECT * FROM range(4000000000)'), path, { signal: controller.signal });
    setTimeout(() => controller.abort(), 20);
    await assert.rejects(writing, { name: 'AbortError' });
    // The engine may still be winding the write up.
    while (readdirSync(file(ending)).length > 1) await new Promise((resolve) => setTimeout(resolve, 5));
    assert.equal(readFileSync(path, 'utf8'), 'old');
  }
});

test('a write keeps permissions and links, and may replace the file that it reads', () => {
  const path = file('kept/data.ndjson', '{"n":1}\n{"n":2}\n');
  chmodSync(path, 0o640);
  symlinkSync(path, file('kept/link.ndjson'));
  ctx.writeJsonSync(ctx.scanJson(path).filter('n > 1'), file('kept/link.ndjson'));
  assert.equal(readFileSync(path, 'utf8'), '{"n":2}\n');
  assert.equal(statSync(path).mode & 0o777, 0o640);
  assert.ok(lstatSync(file('kept/link.ndjson')).isSymbolicLink());
  assert.throws(() => ctx.writeJsonSync(ctx.scanJson(path), `${file('absent')}/t.json`), { code: 'IO', message: /absent\/t\.json/ });
});

test('SQL uses files only inside allowFiles', () => {
  const [inside, outside] = [file('guard/in'), file('guard/in-not')];
  file('guard/in/ok.json', '{"n":1}');
  file('guard/in-not/other.json', '{"n":2}');
  symlinkSync(outside, file('guard/in/folder'));
  symlinkSync(`${outside}/other.json`, file('guard/in/link.ndjson'));
  symlinkSync(`${outside}/new.json`, file('guard/in/dangling.txt'));
  const guarded = new Context({ allowFiles: [inside] });
  const count = (context, path) => context.sql(`SELECT * FROM read_json('${path}')`).count();
  assert.equal(count(guarded, `${inside}/*.json`), 1);
  assert.throws(() => count(ctx, `${inside}/ok.json`), { code: 'FORBIDDEN', message: /allowFiles/ });

  const ways = ['../in-not/other.json', '../in-not/absent.json', 'absent/../../in-not/other.json', 'folder/other.json', 'link.ndjson'];
  const globs = ['*.ndjson', '*/other.json', '**/*.json', '../*/other.json', '*/../in-not/*.json'];
  for (const path of [...[...ways, ...globs].map((way) => `${inside}/${way}`), `${outside}/other.json`, '-']) {
    assert.throws(() => count(guarded, path), { code: 'FORBIDDEN' }, path);
  }
  const copy = (path, options = 'FORMAT json') => guarded.executeSync(`COPY (SELECT 1 AS n, 2 AS k) TO '${inside}/${path}' (${options})`);
  for (const way of ways) assert.throws(() => copy(way), { code: 'FORBIDDEN' }, way);
  assert.throws(() => copy('folder/parts', 'FORMAT parquet, PARTITION_BY (k)'), { code: 'FORBIDDEN' });
  copy('dangling.txt');
  copy('new.json');
  assert.ok(existsSync(`${inside}/new.json`));
  assert.deepEqual(readdirSync(outside), ['other.json']);
  assert.equal(readFileSync(`${outside}/other.json`, 'utf8'), '{"n":2}');
});
