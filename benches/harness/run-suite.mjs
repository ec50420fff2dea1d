// Runs one suite: each engine in turn, alone on the machine, DuckDB first because its answers check the others.

import { rmSync } from 'node:fs';
import { difference, differenceFromPublished } from './answers.mjs';
import { EngineProcess } from './engine-process.mjs';
import { lastSaved, save } from './saved.mjs';

/** The ways in which Pilaster runs a query. */
function apisOf(query) {
  return query.forms || query.measure ? ['fluent'] : ['fluent', 'sql'].filter((api) => query[api]);
}

async function answerOfWrittenFile(path, brief) {
  const { answerOfFile } = await import('../engines/duckdb.mjs');
  try {
    return { answer: await answerOfFile(path, brief) };
  } catch (error) {
    return { error: `DuckDB cannot read the file: ${error.message}` };
  } finally {
    rmSync(path, { force: true });
  }
}

async function measureChecked(engine, query, request, expected) {
  const measurement = await engine.measure({ query: query.name, ...request });
  const file = measurement.answer?.file;
  if (file) Object.assign(measurement, await answerOfWrittenFile(file, engine.options.pace && query));
  const { answer } = measurement;
  if (!answer || measurement.error) return measurement;
  const wrong =
    (expected && difference(answer, expected, query.inOrder)) ||
    (query.published && differenceFromPublished(answer, query.published()));
  return wrong ? { ...measurement, error: `wrong answer: ${wrong}` } : { ...measurement, checked: Boolean(expected) };
}

/** Yields a row for each query, { name, duckdb, polars, fluent, sql }, as soon as Pilaster has run it. */
export async function* runSuite(suite, queries, options) {
  const rows = queries.map(({ name, work, unit, limit }) => ({ name, work, unit, limit }));

  for (const peer of ['duckdb', 'polars']) {
    const engine = new EngineProcess(peer, suite, options);
    for (const [index, query] of queries.entries()) {
      if (query.measure || (peer === 'polars' && !query.lazy && !query.forms?.polars)) continue;
      const [row, key] = [rows[index], [options, suite, query.name, peer]];
      if (options.engines.includes(peer)) {
        if (process.stderr.isTTY) process.stderr.write(`${peer} ${query.name}\x1b[K\r`);
        row[peer] = await measureChecked(engine, query, { rival: row.duckdb?.ms }, row.duckdb?.answer);
        save(row[peer], ...key);
      } else row[peer] = lastSaved(...key);
    }
    await engine.close();
  }

  const engine = new EngineProcess('pilaster', suite, options);
  for (const [index, query] of queries.entries()) {
    const row = rows[index];
    for (const api of apisOf(query).filter((name) => options.engines.includes(name))) {
      const key = [options, suite, query.name, api];
      row[api] = await measureChecked(engine, query, { api }, row.duckdb?.answer);
      row[api].previousMs = lastSaved(...key)?.ms;
      if (!row[api].error) save({ ms: row[api].ms }, ...key);
    }
    yield row;
  }
  await engine.close();
}
