// Runs generated cases on DuckDB and on Pilaster under each configuration, and lists where they disagree.

import { Context } from 'pilaster';
import { firstDifference, rowsOf } from '../support/compare.mjs';
import { DuckDb } from '../support/duckdb.mjs';
import { Random } from '../support/random.mjs';

const CONFIGURATIONS = {
  'one thread': { threads: 1 },
  'four threads': { threads: 4 },
  'no optimizer': { debug: { optimize: false } },
  'tiny blocks': { threads: 4, debug: { blockRows: 3 } },
};

async function differenceOf(query, ctx, tables, expected) {
  try {
    const result = await query.build(ctx, tables).collect();
    const rows = rowsOf(result);
    result.dispose();
    return firstDifference(rows, expected, { ordered: query.ordered });
  } catch (error) {
    return `${error.code ?? error.name}: ${error.message}`;
  }
}

/** Gives the `failures`, the number of queries `compared`, and those that DuckDB `refused`. */
export async function compareWithDuckDb(makeCase, seeds) {
  const duck = await DuckDb.open();
  // DuckDB's plain plans are the more trustworthy oracle.
  await duck.run('PRAGMA disable_optimizer');
  const all = Object.entries(CONFIGURATIONS).map(([name, options]) => ({ name, ctx: new Context(options) }));
  const outcome = { failures: [], compared: 0, refused: [] };
  for (const seed of seeds) {
    const generated = makeCase(new Random(seed));
    await generated.loadOracle(duck);
    const contexts = all.filter(({ name }) => generated.configurations?.includes(name) ?? true);
    const loaded = contexts.map(({ ctx }) => generated.load(ctx));
    for (const query of generated.queries) {
      const expected = await duck.rows(query.sql).catch((error) => void outcome.refused.push(error.message));
      if (!expected) continue;
      outcome.compared++;
      const differences = await Promise.all(
        contexts.map(({ ctx }, index) => differenceOf(query, ctx, loaded[index], expected)),
      );
      const failed = contexts.filter((_, index) => differences[index]).map(({ name }) => name);
      if (failed.length > 0)
        outcome.failures.push({ seed, query, failed, tables: generated.tables, difference: differences.find(Boolean) });
    }
  }
  for (const { ctx } of all) ctx.destroy();
  duck.close();
  return outcome;
}

export function describeFailure({ seed, query, failed, tables, difference }) {
  const sizes = Object.entries(tables).map(([name, { rows }]) => `${name} has ${rows} rows`);
  return `PILASTER_SEED=${seed} PILASTER_CASES=1 (${sizes.join(', ')}) with ${failed.join(', ')}\n${query.text}\n${difference}`;
}
