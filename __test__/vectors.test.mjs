import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Context, SplitEngine, VectorIndex } from '../index.mjs';
import { caseSeeds, Random } from './support/random.mjs';

const hosts = { Context: new Context(), SplitEngine: new SplitEngine({ workers: 2 }) };
after(() => hosts.SplitEngine.close());

// On small whole numbers the sums are exact, so scores match to the bit, and ties are common.
const dot = (a, b) => a.reduce((total, value, at) => total + value * b[at], 0);
const SCORES = {
  cosine: (a, b) => dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)),
  dot,
  l2: (a, b) => Math.sqrt(dot(a, a) - 2 * dot(a, b) + dot(b, b)),
};
const vectorOf = (random, dim) => random.array(dim, (at) => (at ? random.int(-2, 2) : random.pick([-1, 1, 2])));

function plainSearch(rows, query, metric, k) {
  const scored = rows.map(({ vector, ...rest }) => ({ ...rest, score: Math.fround(SCORES[metric](vector, query)) }));
  return scored.toSorted((a, b) => (metric === 'l2' ? a.score - b.score : b.score - a.score)).slice(0, k);
}

for (const [name, host] of Object.entries(hosts)) {
  for (const [offset, metric] of Object.keys(SCORES).entries()) {
    test(`${metric} search on a ${name} equals a plain loop as rows are added`, async () => {
      for (const seed of caseSeeds(2)) {
        const random = new Random(3 * seed + offset);
        const dim = seed % 2 ? random.int(1, 4) : random.int(31, 70);
        const rows = [];
        let index;
        for (const count of [seed % 2 ? 9000 : 0, 1, 1, 0, 40, 3, 300]) {
          const added = random.array(count, (at) => ({
            tag: random.pick(['a', 'b', 'c']),
            price: random.int(0, 99) / (count === 3 ? 8 : 1),
            row: rows.length + at,
            vector: vectorOf(random, dim),
          }));
          rows.push(...added);
          const vectors = added.map(({ vector }) => vector);
          const batch = {
            vectors: random.chance(0.5) ? vectors : Float32Array.from(vectors.flat()),
            columns: { tag: added.map(({ tag }) => tag), price: added.map(({ price }) => price) },
          };
          if (index) await index.addAsync(batch);
          else index = await VectorIndex.create(host, { ...batch, dim, metric });
          assert.equal(index.length, rows.length);

          const [query, k, most] = [vectorOf(random, dim), random.pick([0, 1, 25, 500]), random.pick([0, 2, 70])];
          assert.deepEqual(await index.searchAsync(query), plainSearch(rows, query, metric, 10), `seed ${seed}`);
          const kept = rows.filter(({ tag, price }) => tag !== 'b' && price < most);
          const found = await index.searchAsync(query, { k, filter: "tag != 'b' && price < $most", params: { most } });
          assert.deepEqual(found, plainSearch(kept, query, metric, k), `seed ${seed}`);
        }
        await index.dispose();
      }
    });
  }

  test(`an index on a ${name} refuses bad input and stays as it was`, async () => {
    const index = await VectorIndex.create(host, { vectors: [[1, 0]], dim: 2, columns: { n: [1] } });
    const add = (second, columns = { n: [2, 3] }) => index.addAsync({ vectors: [[1, 1], second], columns });
    await assert.rejects(add([1, 2, 3]), /row 1 has 3 dimensions, where 2/);
    await assert.rejects(add([1, NaN]), /row 1 has NaN at position 1/);
    await assert.rejects(add([1, null]), /position 1 of the vector of row 1 must be a number/);
    await assert.rejects(add([1, 1e30]), /row 1 is too long/);
    await assert.rejects(add([0, 0]), /row 1 is zero/);
    await assert.rejects(add([1, 2], { m: [2, 3] }), /has the columns \["n"\]/);
    await assert.rejects(add([1, 2], { n: [2] }), /equally long/);
    await assert.rejects(add([1, 2], { n: ['x', 'y'] }), /"n"/);
    await assert.rejects(add([1, 2], { score: [2, 3] }), /rename/);
    await assert.rejects(index.addAsync({ vectors: Float32Array.of(1, 2, 3) }), /row 1 has 1 dimensions/);
    await assert.rejects(index.searchAsync([1]), /the query has 1 dimensions/);
    await assert.rejects(index.searchAsync([1, 0], { filter: 'm > 1' }), { code: 'UNKNOWN_NAME' });
    await assert.rejects(index.searchAsync([1, 0], { filter: 'n >= mean(n)' }), /aggregate/);
    assert.deepEqual(await index.searchAsync([1, 0]), [{ n: 1, row: 0, score: 1 }]);
    await index.dispose();
    await assert.rejects(index.searchAsync([1, 0]), { code: 'DISPOSED' });
    await assert.rejects(add([1, 2]), { code: 'DISPOSED' });
  });

  test(`overlapping calls on a ${name} add in order, with nulls for any type`, async () => {
    const index = await VectorIndex.create(host, { vectors: [[0]], dim: 1, metric: 'l2', columns: { n: [null] } });
    const values = [null, 1, 2, null, 4.5, 5, null];
    const calls = values.slice(1).map(async (n, at) => {
      await index.addAsync({ vectors: [[at + 1]], columns: { n: [n] } });
      assert.equal((await index.searchAsync([at + 1], { filter: 'row >= 0' }))[0].row, at + 1);
    });
    await Promise.all(calls);
    assert.deepEqual(
      await index.searchAsync([0]),
      values.map((n, row) => ({ n, row, score: row })),
    );
  });
}

test('vectorSearchAsync puts rows without a score last', async () => {
  const v = [null, Float32Array.of(0, 0), Float32Array.of(-1, 0), Float32Array.of(1, 0)];
  const table = await hosts.SplitEngine.tableAsync({ v });
  assert.deepEqual(
    await table.vectorSearchAsync('v', [1, 0]),
    [1, -1, NaN, null].map((score) => ({ score })),
  );
});

test('dispose frees all the memory of an index', async () => {
  const ctx = new Context();
  const batch = { vectors: new Float32Array(64_000).fill(1) };
  const index = await VectorIndex.create(ctx, { ...batch, dim: 64 });
  for (let round = 0; round < 4; round++) await index.addAsync(batch);
  await index.dispose();
  assert.equal(ctx.memoryUsage, 0);
});

test('SQL orders FLOAT[n] by similarity to an array or a Float32Array', () => {
  const [ctx, random] = [new Context(), new Random(1)];
  const rows = random.array(300, (id) => ({ id, vector: vectorOf(random, 5) }));
  ctx.executeSync('CREATE TABLE notes (id INTEGER, v FLOAT[5])');
  for (const { id, vector } of rows) ctx.executeSync('INSERT INTO notes VALUES (?, ?)', [id, vector]);
  const query = [1, 0.5, -2, 0, 1];
  const expected = plainSearch(rows.slice(100), query, 'cosine', 7).map(({ id }) => ({ id }));
  const sql = 'SELECT id FROM notes WHERE id >= 100 ORDER BY cosine_similarity(v, $q) DESC LIMIT 7';
  for (const q of [query, Float32Array.from(query)]) assert.deepEqual(ctx.sql(sql, { q }).toRows(), expected);
  assert.throws(() => ctx.sql(sql, { q: [1, 2] }).toRows(), /5/);
});
