// Long runs of like rows are imported column by column. What interrupts a run must come through unchanged.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Context } from 'pilaster';
import { Random } from './support/random.mjs';

const ctx = new Context();

test('runs of rows may be broken by nulls, other keys, new labels and odd text', () => {
  const random = new Random(1);
  const rarely = (odd, usual) => (random.int(0, 400) === 0 ? random.pick(odd) : usual);
  const rows = random.array(20_000, (id) => {
    const score = rarely([null, undefined, -0, NaN], id / 8);
    const team = rarely([null, '', `new ${id}`], `team ${id % 7}`);
    const name = rarely([null, 'é😀', 'ends \ud83d', '\ude00 starts', 'x'.repeat(60_000)], `user ${id}`);
    return rarely([{ id }, { name, id, team, score }, { id, score, team, name, extra: true }], { id, score, team, name });
  });
  const expected = rows.map(({ id, score = null, team = null, name, extra = null }) => {
    return { id, score, team, name: name?.toWellFormed() ?? null, extra };
  });
  assert.deepEqual(ctx.tableFromRows(rows).toRows(), expected);
  const columns = Object.keys(expected[0]).map((key) => [key, rows.map((row) => row[key])]);
  assert.deepEqual(ctx.table(Object.fromEntries(columns)).toRows(), expected);
});

test('a misfit deep in a run is named by its row', () => {
  const withRow = (odd) => Array.from({ length: 3000 }, (_, n) => (n === 2345 ? odd : { n, s: 'a' }));
  assert.throws(() => ctx.tableFromRows(withRow({ n: '1', s: 'a' })), /column "n", row 2345: string value/);
  assert.throws(() => ctx.tableFromRows(withRow({ n: 1, s: 1 })), /column "s", row 2345: number value/);
  assert.throws(() => ctx.tableFromRows(withRow(new Map())), /row 2345 must be an object/);
});
