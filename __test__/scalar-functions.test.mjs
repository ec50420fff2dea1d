// Runs each scalar function beside DuckDB, over every combination of awkward values, as columns and as constants.

import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { Context } from 'pilaster';
import { DuckDb, quoteText } from './support/duckdb.mjs';
import { CASES, VALUES } from './support/scalar-cases.mjs';

const ctx = new Context({ threads: 1 });
let duck;

const literal = (kind, index) => {
  const { type, values } = VALUES[kind];
  return `CAST(${index < values.length ? quoteText(values[index]) : 'NULL'} AS ${type})`;
};
/** The last one is null. */
const indexesOf = (kind) => Array.from({ length: VALUES[kind].values.length + 1 }, (_, index) => index);

before(async () => {
  duck = await DuckDb.open();
  for (const kind of Object.keys(VALUES)) {
    const rows = indexesOf(kind).map((index) => `(${index}, ${literal(kind, index)})`);
    const create = `CREATE TABLE ${kind}_values AS SELECT * FROM (VALUES ${rows}) AS given (id, v)`;
    await duck.run(create);
    ctx.executeSync(create);
  }
});
after(() => duck.close());

/** Floats may differ in their last digits; everything else must be the same text, or the same exact number. */
function agrees(actual, expected, type) {
  if (actual === expected || actual === null || expected === null) return actual === expected;
  if (type !== 'DOUBLE' && type !== 'FLOAT') return type.startsWith('DECIMAL') && bare(actual) === bare(expected);
  const [a, b] = [actual, expected].map((text) => Number(text.replace('inf', 'Infinity')));
  return Object.is(a, b) || Math.abs(a - b) <= (type === 'FLOAT' ? 1e-6 : 1e-13) * Math.abs(b);
}

const bare = (number) => (number.includes('.') ? number.replace(/\.?0*$/, '') : number);

async function check(ours, theirs = ours) {
  const slots = [...new Set(ours.match(/\$[a-z]+\d?/g))];
  const kinds = slots.map((slot) => slot.replace(/[$\d]/g, ''));
  const fill = (text, given = {}) =>
    text.replace(/\$[a-z]+\d?/g, (slot) => given[slots.indexOf(slot)] ?? `t${slots.indexOf(slot)}.v`);
  const key = kinds.map((_, place) => `t${place}.id * ${100 ** place}`).join(' + ');
  const indexAt = (id, place) => Math.floor(id / 100 ** place) % 100;
  const from = kinds.map((kind, place) => `${kind}_values AS t${place}`).join(', ');
  const show = (id) => fill(ours, kinds.map((kind, place) => literal(kind, indexAt(id, place))));

  // The list around the value tells a failure from a null.
  const answers = await duck.rows(`SELECT ${key}, try([(${fill(theirs)})::VARCHAR]) FROM ${from}`);
  const [[type]] = await duck.rows(`SELECT typeof(try(${fill(theirs)})) FROM ${from} LIMIT 1`);
  const expected = new Map(answers.filter(([, list]) => list).map(([id, [text]]) => [Number(id), text]));
  const failing = answers.filter(([, list]) => !list).map(([id]) => Number(id));
  assert.ok(expected.size > 0);

  const run = (ids, constants) =>
    ctx.sql(`SELECT ${key} AS id, (${fill(ours, constants)})::VARCHAR AS v FROM ${from} WHERE ${key} IN (${ids})`).toRows();
  const compare = (ids, constants) => {
    if (ids.length === 0) return;
    const rows = run(ids, constants);
    assert.equal(rows.length, ids.length);
    const wrong = rows.filter(({ id, v }) => !agrees(v, expected.get(id), type));
    assert.deepEqual(wrong.slice(0, 3).map(({ id, v }) => `${show(id)} gives ${v}, not ${expected.get(id)}`), []);
  };

  compare([...expected.keys()]);
  for (const [place, kind] of kinds.entries()) {
    for (const index of indexesOf(kind)) {
      compare([...expected.keys()].filter((id) => indexAt(id, place) === index), { [place]: literal(kind, index) });
    }
  }
  for (const id of failing.filter((_, at) => at % Math.ceil(failing.length / 12) === 0)) {
    assert.throws(() => run([id]), { code: /^(OVERFLOW|BAD_INPUT|LIMIT)$/ }, `${show(id)} should fail`);
  }
}

for (const [topic, cases] of Object.entries(CASES)) {
  describe(topic, () => {
    for (const spellings of cases.map((entry) => [entry].flat())) test(spellings[0], () => check(...spellings));
  });
}
