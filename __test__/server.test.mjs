// Fairness, cancellation, memory and limits. Work that fails to stop or to yield shows as a child that never ends.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { Context } from 'pilaster';
import { inChild } from './support/child.mjs';
import { scratchFolder } from './support/scratch.mjs';
import { GROWING, STREAMING, SWELLING } from './support/workloads.mjs';

const file = scratchFolder();
const onLinux = { skip: process.platform !== 'linux' };
const FORMATS = ['Csv', 'Json', 'Parquet', 'Arrow'];

/** `body` is also given `input`, which must survive JSON. */
async function runsQuietly(input, body, flags) {
  const call = `(given) => (${body})(given, ${JSON.stringify(input)})`;
  assert.deepEqual(await inChild(call, flags), { stdout: '', stderr: '' });
}

describe('fairness and cancellation', () => {
  test('short queries overtake every operator, and an abort stops it and frees its memory', () =>
    runsQuietly({ ...STREAMING, ...GROWING }, async ({ Context, assert }, queries) => {
      const { setTimeout } = await import('node:timers/promises');
      const ctx = new Context();
      const short = ctx.sql('SELECT sum(range) AS total FROM range(300000)');
      for (const [name, sql] of Object.entries(queries)) {
        const controller = new AbortController();
        const { signal } = controller;
        const long = [0, 1].map(() => assert.rejects(ctx.sql(sql).collect({ signal }), { name: 'AbortError' }, name));
        await setTimeout(20);
        assert.equal(await short.sumAsync('total'), 44_999_850_000);
        controller.abort();
        await Promise.all(long);
        assert.equal(ctx.memoryUsage, 0, name);
      }
    }));

  test('readers and writers are overtaken and stopped too', () => {
    const ctx = new Context();
    const rows = ctx.sql('SELECT range AS n, range::VARCHAR AS s FROM range(200000)');
    const paths = [...FORMATS.map((format) => [format, file(`rows.${format}`)]), ['Csv', file('rows.csv.gz')]];
    for (const [format, path] of paths) ctx[`write${format}Sync`](rows, path);
    return runsQuietly({ paths, folder: file('written/.') }, async ({ Context, assert }, { paths, folder }) => {
      const { mkdirSync, readdirSync } = await import('node:fs');
      const { basename, join } = await import('node:path');
      const { setTimeout } = await import('node:timers/promises');
      mkdirSync(folder, { recursive: true });
      const ctx = new Context();
      const endless = ctx.sql('FROM range(1000000000000)');
      for (const [format, path] of paths) {
        const controller = new AbortController();
        const { signal } = controller;
        const long = [
          ctx[`scan${format}`](Array(20_000).fill(path)).maxAsync('s', {}, { signal }),
          ctx[`read${format}`](Array(20_000).fill(path), { signal }),
          ctx[`write${format}`](endless, join(folder, basename(path)), { signal }),
        ].map((work) => assert.rejects(work, { name: 'AbortError' }, path));
        await setTimeout(50);
        assert.equal(await ctx.sql('FROM range(300000)').maxAsync('range'), 299_999);
        controller.abort();
        await Promise.all(long);
        assert.deepEqual([ctx.memoryUsage, readdirSync(folder)], [0, []], path);
      }
    });
  });

  test('graph searches and algorithms are overtaken and stopped too', () =>
    runsQuietly(null, async ({ Context, assert }) => {
      const { setTimeout } = await import('node:timers/promises');
      const ctx = new Context();
      // Every edge joins the two sides, so an undamped rank swings between them for ever.
      await ctx.execute(`CREATE TABLE v AS SELECT range AS id FROM range(40);
        CREATE TABLE e AS SELECT a.id AS a, b.id AS b FROM v a, v b WHERE (a.id < 15) <> (b.id < 15);
        CREATE PROPERTY GRAPH g VERTEX TABLES (v KEY (id))
          EDGE TABLES (e SOURCE KEY (a) REFERENCES v (id) DESTINATION KEY (b) REFERENCES v (id))`);
      for (const sql of [
        'SELECT max(n) FROM GRAPH_TABLE (g MATCH p = ACYCLIC (x:v)-[:e]->+(y:v) COLUMNS (path_length(p) AS n))',
        'FROM pagerank(g, v, e, damping := 0.9999999999, max_iterations := 2000000000)',
      ]) {
        const controller = new AbortController();
        const long = assert.rejects(ctx.execute(sql, [], { signal: controller.signal }), { name: 'AbortError' }, sql);
        await setTimeout(50);
        assert.equal(await ctx.sql('FROM range(300000)').maxAsync('range'), 299_999);
        controller.abort();
        await long;
      }
    }));

  test('results for JavaScript are stopped by an abort, and by memoryLimit', () =>
    runsQuietly(GROWING.collect, async ({ Context, assert }, sql) => {
      const [ctx, small] = [new Context(), new Context({ memoryLimit: 8 << 20 })];
      const calls = {
        rows: (query, options) => query.toRowsAsync(options),
        csv: (query, options) => query.toCsvAsync(options),
        arrow: (query, options) => query.toArrowAsync(options),
        tail: (query, options) => query.tail(1e9).collect(options),
        batches: (query, options) => query.batches({ rows: 1e9, ...options }).next(),
      };
      for (const [name, call] of Object.entries(calls)) {
        const controller = new AbortController();
        setTimeout(() => controller.abort(), 20);
        const sparse = ctx.sql(sql).filter('k % 1000 == 0');
        await assert.rejects(call(sparse, { signal: controller.signal }), { name: 'AbortError' }, name);
        await assert.rejects(call(small.sql(sql), {}), { code: 'OUT_OF_MEMORY' }, name);
      }
    }));

  test('a long job gives way to other threads once requests overtake it', onLinux, () =>
    runsQuietly(STREAMING.totals, async ({ Context, assert }, sql) => {
      const { readdirSync } = await import('node:fs');
      const { getPriority } = await import('node:os');
      const { setTimeout } = await import('node:timers/promises');
      const [ctx, controller, usual] = [new Context(), new AbortController(), getPriority()];
      const hasLowThread = () => readdirSync('/proc/self/task').some((thread) => getPriority(Number(thread)) > usual);
      const long = assert.rejects(ctx.sql(sql).collect({ signal: controller.signal }), { name: 'AbortError' });
      await setTimeout(100);
      assert.ok(!hasLowThread());
      while (usual < 19 && !hasLowThread()) assert.equal(await ctx.sql('FROM range(300000)').maxAsync('range'), 299_999);
      assert.equal(getPriority(), usual);
      controller.abort();
      await long;
    }),
  );

  test('tasks that hold every worker do not hold up other queries', onLinux, () => {
    const pipes = Array.from({ length: availableParallelism() + 2 }, (_, n) => file(`pipe-${n}.csv`));
    execFileSync('mkfifo', pipes);
    return runsQuietly(pipes, async ({ Context, assert }, pipes) => {
      const { writeFile } = await import('node:fs/promises');
      const ctx = new Context();
      const reads = pipes.map((pipe) => ctx.readCsv(pipe));
      assert.equal(await ctx.sql('FROM range(300000)').maxAsync('range'), 299_999);
      for (const pipe of pipes) await writeFile(pipe, 'n\n1\n');
      for (const table of await Promise.all(reads)) assert.equal(table.sum('n'), 1);
    });
  });

  test("short queries overtake on a SplitEngine, and an abort stops its workers' work", onLinux, () =>
    runsQuietly(null, async ({ SplitEngine, assert }) => {
      const { readdirSync, readFileSync } = await import('node:fs');
      const { setTimeout } = await import('node:timers/promises');
      const [engine, controller] = [new SplitEngine({ workers: 2 }), new AbortController()];
      const columns = { k: new Int32Array(500_000), n: Float64Array.from({ length: 500_000 }, (_, n) => n) };
      const table = await engine.tableAsync(columns);
      const endless = table.join(engine.local.table(columns), { on: 'k' }).filter('(n * n_right) % 7 == 9');
      const long = endless.countAsync(undefined, {}, { signal: controller.signal });
      await setTimeout(100);
      assert.equal(await table.maxAsync('n'), 499_999);
      controller.abort();
      await assert.rejects(long, { name: 'AbortError' });
      const isRunning = (thread) => {
        try {
          return /\(pilaster.*\) R/.test(readFileSync(`/proc/self/task/${thread}/stat`, 'utf8'));
        } catch {
          return false;
        }
      };
      while (readdirSync('/proc/self/task').some(isRunning)) await setTimeout(10);
      assert.equal(await table.countAsync(), 500_000);
      await engine.close();
    }),
  );

  test("libuv's pool stays free", () =>
    runsQuietly(STREAMING.totals, async ({ Context, assert }, sql) => {
      const { stat } = await import('node:fs/promises');
      const ctx = new Context();
      const long = Array.from({ length: 16 }, () => assert.rejects(ctx.execute(sql), { code: 'DISPOSED' }));
      assert.ok((await stat('.')).isDirectory());
      ctx.destroy();
      await Promise.all(long);
    }));

  test('an abort is not kept waiting by younger queries', () =>
    runsQuietly(STREAMING.totals, async ({ Context, assert }, sql) => {
      const { setTimeout } = await import('node:timers/promises');
      const [ctx, controller] = [new Context(), new AbortController()];
      let isOver = false;
      const old = assert.rejects(ctx.sql(sql).collect({ signal: controller.signal })).then(() => (isOver = true));
      await setTimeout(200);
      const young = Array.from({ length: 16 }, async () => {
        while (!isOver) await ctx.sql('FROM range(300000)').maxAsync('range');
      });
      await setTimeout(20);
      controller.abort();
      await Promise.all([old, ...young]);
    }));
});

describe('memory', () => {
  test('a runaway query is refused before it allocates, and the Context goes on working', () =>
    runsQuietly({ ...GROWING, ...SWELLING }, async ({ Context, assert }, queries) => {
      const ctx = new Context({ memoryLimit: 16 << 20 });
      for (const [name, sql] of Object.entries(queries)) {
        await assert.rejects(ctx.execute(sql), { code: 'OUT_OF_MEMORY' }, name);
        assert.equal(ctx.memoryUsage, 0, name);
        assert.ok(process.resourceUsage().maxRSS < 300_000, name);
      }
      assert.equal(ctx.sql('FROM range(5)').count(), 5);
    }));

  test('a small file that unpacks to too much is refused', () => {
    const ctx = new Context();
    const packed = (line) =>
      gzipSync(Array.from({ length: 30_000 }, (_, n) => line(`n${n}`.padEnd(1000, 'x'))).join(''));
    const files = [
      [
        'Csv',
        file(
          'swells.csv.gz',
          packed((text) => `${text},1\n`),
        ),
      ],
      [
        'Json',
        file(
          'swells.ndjson.gz',
          packed((text) => `{"s":"${text}"}\n`),
        ),
      ],
      ['Parquet', file('value.parquet')],
      ['Parquet', file('nulls.parquet')],
      ['Parquet', file('list.parquet')],
    ];
    ctx.writeParquetSync(ctx.sql("SELECT repeat('x', 200000000) AS s"), files[2][1], { compression: 'zstd' });
    ctx.writeParquetSync(ctx.sql('SELECT NULL::BIGINT AS n FROM range(3000000)'), files[3][1]);
    ctx.writeParquetSync(ctx.sql("SELECT [repeat('x', 30000000)] AS l"), files[4][1], { compression: 'zstd' });
    ctx.destroy();
    return runsQuietly(files, async ({ Context, assert }, files) => {
      const ctx = new Context({ memoryLimit: 16 << 20 });
      const before = process.memoryUsage.rss();
      let peak = before;
      for (const [format, path] of files) {
        await assert.rejects(ctx[`read${format}`](path), { code: 'OUT_OF_MEMORY' }, path);
        peak = Math.max(peak, process.memoryUsage.rss());
      }
      assert.ok(peak - before < 150e6, `${peak - before} more bytes were resident`);
      assert.equal(ctx.memoryUsage, 0);
    });
  });

  test('the working memory of running queries prompts no garbage collection', () =>
    runsQuietly(null, async ({ Context, assert }) => {
      const { GCProfiler } = await import('node:v8');
      const { setTimeout } = await import('node:timers/promises');
      const [ctx, controller, profiler] = [new Context(), new AbortController(), new GCProfiler()];
      const held = `WITH t AS MATERIALIZED (SELECT range AS a, -range AS b FROM range(10000000))
        SELECT max(x.a + y.b + range) FROM t x, t y, range(1000000)`;
      const long = assert.rejects(ctx.execute(held, [], { signal: controller.signal }), { name: 'AbortError' });
      while (ctx.memoryUsage < 150e6) await setTimeout(10);
      profiler.start();
      for (let turn = 0; turn < 20; turn++) await setTimeout(1, await ctx.execute('SELECT 1'));
      assert.deepEqual(profiler.stop().statistics.filter(({ gcType }) => gcType !== 'Scavenge'), []);
      controller.abort();
      await long;
    }));

  test('memory goes back to the system when the engine is idle', onLinux, () =>
    runsQuietly(null, async ({ Context, assert }) => {
      const { setTimeout } = await import('node:timers/promises');
      const ctx = new Context();
      const before = process.memoryUsage.rss();
      const table = await ctx.execute('SELECT range AS a, range + 1 AS b, range + 2 AS c FROM range(8000000)');
      assert.ok(process.memoryUsage.rss() > before + 150e6);
      table.dispose();
      while (process.memoryUsage.rss() > before + 80e6) await setTimeout(50);
    }),
  );
});

describe('lifetimes', () => {
  test('destroy() in the middle of every operator ends its work and its thread', onLinux, () =>
    runsQuietly({ ...STREAMING, ...GROWING }, async ({ Context, assert }, queries) => {
      const { readdirSync } = await import('node:fs');
      const { availableParallelism } = await import('node:os');
      const { setTimeout } = await import('node:timers/promises');
      const threads = () => readdirSync('/proc/self/task').length;
      const [before, spares] = [threads(), 8];
      for (const [name, sql] of Object.entries(queries)) {
        const ctx = new Context();
        const outcome = assert.rejects(ctx.execute(sql), { code: 'DISPOSED' }, name);
        await setTimeout(10);
        ctx.destroy();
        await outcome;
      }
      while (threads() > before + 2 * availableParallelism() + spares) await setTimeout(10);
    }),
  );

  test('a terminated worker leaves no work running and no thread behind', onLinux, () =>
    runsQuietly(STREAMING.totals, async (_, sql) => {
      const { once } = await import('node:events');
      const { readdirSync, readFileSync } = await import('node:fs');
      const { setTimeout } = await import('node:timers/promises');
      const { Worker } = await import('node:worker_threads');
      const code = `const { parentPort, workerData } = require('node:worker_threads');
        new (require('pilaster').Context)().execute(workerData);
        parentPort.postMessage(0);`;
      for (let round = 0; round < 4; round++) {
        const worker = new Worker(code, { eval: true, execArgv: [], workerData: sql });
        await once(worker, 'message');
        await worker.terminate();
      }
      const isLeft = (thread) => {
        try {
          return /\(pilaster-engine\)|\(pilaster.*\) R/.test(readFileSync(`/proc/self/task/${thread}/stat`, 'utf8'));
        } catch {
          return false;
        }
      };
      while (readdirSync('/proc/self/task').some(isLeft)) await setTimeout(10);
    }),
  );

  test('every exposed buffer can be overwritten, then detached, under every operator', () =>
    runsQuietly(
      null,
      async ({ Context, assert }) => {
        const { randomFillSync } = await import('node:crypto');
        const ctx = new Context({ memoryLimit: 256 << 20 });
        const table =
          ctx.executeSync(`SELECT (range % 50)::INT AS i, range AS n, range / 7 AS f, nullif(range % 9, 0) AS gaps,
        'k' || (range % 30)::VARCHAR AS s, DATE '2024-01-01' + (range % 99)::INT AS d, to_timestamp(range) AS ts FROM range(70000)`);
        ctx.registerTable('t', table);
        const views = table.columnNames
          .flatMap((name) => Object.values(table.col(name).buffers()))
          .filter(ArrayBuffer.isView);
        const saved = views.map((view) => view.slice());
        const queries = [
          'SELECT i, d, gaps, s, count(*), median(f), count(DISTINCT n) FROM t GROUP BY ALL',
          'SELECT mode(i), quantile_cont(f, 0.3), count(DISTINCT i), min(ts) FROM t',
          'FROM t ORDER BY f, s',
          'FROM t ORDER BY gaps DESC, n LIMIT 9',
          'SELECT count(*) FROM t a JOIN t b USING (n) WHERE a.i IN (1, 2, 3)',
          'SELECT max(b.s) FROM t a ASOF JOIN t b ON a.ts >= b.ts',
          'SELECT max(f) OVER (PARTITION BY i ORDER BY n RANGE 5 PRECEDING) FROM t',
          'SELECT d::VARCHAR, year(ts), substr(s, i) FROM t',
        ].map((sql) => ctx.sql(sql));
        const writes = ['toCsvAsync', 'toArrowAsync', 'toColumnsAsync'].map((name) => () => table[name]());
        for (const start of [...queries.map((query) => () => query.collect()), ...writes]) {
          let isOver = false;
          const outcome = start()
            .catch((error) => assert.ok(error.code, error))
            .finally(() => (isOver = true));
          for (let turn = 0; !isOver; turn++) {
            await new Promise((resolve) => setTimeout(resolve, 1));
            views.forEach((view, at) =>
              turn % 2
                ? view.set(saved[at])
                : randomFillSync(new Uint8Array(view.buffer, view.byteOffset, view.byteLength)),
            );
          }
          await outcome;
          views.forEach((view, at) => view.set(saved[at]));
        }
        const pending = Promise.all(queries.map((query) => query.collect()));
        for (const { buffer } of views.filter((view) => view.byteLength > 0)) {
          if (buffer.byteLength > 0)
            new ReadableStream({ type: 'bytes', start: (to) => to.enqueue(new Uint8Array(buffer)) });
        }
        globalThis.gc();
        assert.equal((await pending)[2].length, 70_000);
      },
      ['--expose-gc'],
    ));
});

test('each limit is a LIMIT, within a cap on memory', () =>
  runsQuietly(null, ({ Context, assert }) => {
    const ctx = new Context({ memoryLimit: 400 << 20 });
    const table = ctx.table({ n: [1] });
    const nested = (open, inner, close, depth = 100_000) => open.repeat(depth) + inner + close.repeat(depth);
    const names = Array.from({ length: 65_537 }, (_, n) => `c${n}`);
    const cases = {
      'brackets in text': () => table.count(nested('(', 'n > 0', ')')),
      'calls in text': () => table.sum(nested('abs(', 'n', ')')),
      'signs in text': () => table.count(nested('!', 'true', '')),
      'choices in text': () => table.sum(nested('n > 0 ? ', '1', ' : 2')),
      'powers in text': () => table.sum(nested('n ** ', 'n', '')),
      subqueries: () => ctx.executeSync(nested('SELECT * FROM (', 'SELECT 1', ')', 5000)),
      CASE: () => ctx.executeSync(`SELECT ${nested('CASE WHEN true THEN ', '1', ' END', 5000)}`),
      lists: () => ctx.executeSync(`SELECT ${nested('[', '1', ']')}`),
      types: () => ctx.executeSync(`SELECT NULL::INT${'[]'.repeat(100_000)}`),
      'fields of a struct': () =>
        ctx.executeSync(nested('SELECT {a: x, b: x} AS x FROM (', 'SELECT range AS x FROM range(1)', ')', 40)),
      'rows of a series': () => ctx.executeSync('SELECT range + 1 FROM range(4294967296) ORDER BY 1 DESC'),
      'rows of a cross join': () => ctx.executeSync('CREATE TABLE t AS FROM range(65536) a, range(65536) b'),
      'rows of a union': () => ctx.sql('FROM range(3000000000) UNION ALL FROM range(3000000000)').toRows(),
      'a long record': () => ctx.parseCSV(`a,b\n1,"${'x'.repeat(65 << 20)}"\n`),
      'columns of CSV': () => ctx.parseCSV(`${names}\n${names.map(() => 1)}\n`),
      'columns of arrays': () => ctx.table(Object.fromEntries(names.map((name) => [name, [1]]))),
      'columns of SQL': () => ctx.executeSync(`SELECT ${names.map((name) => `1 AS ${name}`)}`),
    };
    const codeOf = (work) => {
      try {
        work();
      } catch (error) {
        return error.code;
      }
    };
    assert.deepEqual(
      Object.entries(cases)
        .map(([name, work]) => [name, codeOf(work)])
        .filter(([, code]) => code !== 'LIMIT'),
      [],
    );
    assert.equal(table.sum('n'), 1);
    assert.equal(ctx.executeSync('FROM range(4294967296) LIMIT 2').length, 2);
  }));
