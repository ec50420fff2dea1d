// Paths that the engine takes for particular shapes of data, against plain JavaScript.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Context, col } from 'pilaster';
import { Random } from './support/random.mjs';

const ctx = new Context({ threads: 3, debug: { blockRows: 64 } });

test('groups of an ascending key are whole, wherever morsels would end', () => {
  const random = new Random(1);
  let key = -50;
  const rows = random.array(20_001, (id) => ({ id, key: (key += random.pick([0, 0, 0, 1, 5])), half: id % 2 }));
  const expected = new Map();
  for (const { id, key, half } of rows.filter(({ id }) => id % 7 !== 0)) {
    const group = expected.get(`${key} ${half}`) ?? { key, half, total: 0, n: 0, first: id };
    expected.set(`${key} ${half}`, { ...group, total: group.total + id, n: group.n + 1 });
  }
  const query = ctx.tableFromRows(rows).filter('id % 7 != 0').groupBy('key', 'half');
  assert.deepEqual(
    query.agg({ total: 'sum(id)', n: 'count()', first: 'first(id)' }).toRows(),
    [...expected.values()].sort((a, b) => a.key - b.key || a.half - b.half),
  );
});

test('a key that JavaScript has put out of order is no longer taken as ascending', () => {
  const table = ctx.table({ key: Int32Array.from({ length: 5000 }, (_, row) => row) });
  const groups = () => table.groupBy('key').agg({ n: 'count()' }).collectSync().length;
  assert.equal(groups(), 5000);
  table.col('key').data[4999] = 0;
  assert.equal(groups(), 4999);
});

test('a filter keeps the right rows of every width, however many pass', () => {
  const random = new Random(2);
  const length = 1003;
  const columns = {
    chance: Float64Array.from({ length }, () => random.float()),
    byte: Uint8Array.from({ length }, (_, row) => row),
    short: Int16Array.from({ length }, (_, row) => -row),
    int: Int32Array.from({ length }, (_, row) => row * 1000),
    text: random.array(length, (row) => (row % 5 ? `${'long '.repeat(row % 4)}${row}` : null)),
  };
  const table = new Context().table(columns);
  const rows = table.toRows();
  for (const share of [0.01, 0.1, 0.3, 0.5, 0.9, 0.999]) {
    assert.deepEqual(
      table.filter(col('chance').lt(share)).toRows(),
      rows.filter(({ chance }) => chance < share),
    );
  }
});

test('a piece of text is found at every place in values of every length', () => {
  const random = new Random(3);
  const text = random.array(3000, () => random.array(random.int(0, 200), () => random.pick([...'abc'])).join(''));
  const table = ctx.table({ text });
  for (const piece of ['ab', 'abcab', 'ccacbab', text.find((value) => value.length > 60).slice(-40)]) {
    const found = table.derive('found', col('text').like(`%${piece}%`)).toColumns().found;
    assert.deepEqual(
      Array.from(found, Boolean),
      text.map((value) => value.includes(piece)),
    );
  }
});

test('text that nearly all starts alike sorts in both directions', () => {
  const random = new Random(4);
  const odd = ['', 'a', 'https://', 'https://example.org/', 'https://example.org0', 'zz', null];
  const url = random.array(9000, (row) => odd[row % 3000] ?? (row % 3000 === 6 ? null : `https://example.org/${random.int(0, 1e9)}`));
  const sorted = url.filter((value) => value !== null).sort();
  const table = ctx.table({ url });
  assert.deepEqual(table.sort('url').toColumns().url, [...sorted, null, null, null]);
  assert.deepEqual(table.sort('-url').toColumns().url, [...sorted.toReversed(), null, null, null]);
});
