// Runs every script in sql/ as users would, with the optimizer off, and with tiny blocks.

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { Context } from 'pilaster';
import { rowsOf } from './support/compare.mjs';
import { readScript, resultLines } from './support/script.mjs';

const FOLDER = new URL('sql/', import.meta.url);
const MODES = { default: {}, unoptimized: { debug: { optimize: false } }, 'tiny blocks': { debug: { blockRows: 3 } } };

function check(ctx, { kind, options, sql, expected }) {
  if (kind === 'query') {
    const table = ctx.executeSync(sql);
    const wanted = options.includes('rowsort') && !options.includes('names') ? expected.toSorted() : expected;
    assert.deepEqual(resultLines(table.columnNames, rowsOf(table), options), wanted);
  } else if (kind === 'statement' && options[0] === 'error') {
    const [, code, ...words] = options;
    const matches = (error) => error.code === code && error.message.includes(words.join(' '));
    assert.throws(() => ctx.executeSync(sql), matches);
  } else {
    assert.deepEqual([kind, ...options], ['statement', 'ok']);
    ctx.executeSync(sql);
  }
}

for (const file of readdirSync(FOLDER).filter((name) => name.endsWith('.slt'))) {
  const records = readScript(readFileSync(new URL(file, FOLDER), 'utf8'));
  for (const [mode, settings] of Object.entries(MODES)) {
    test(`${file}, ${mode}`, (t) => {
      const ctx = new Context(settings);
      t.after(() => ctx.destroy());
      const failures = [];
      for (const record of records) {
        try {
          check(ctx, record);
        } catch (error) {
          failures.push(`${file}:${record.line}\n${record.sql}\n${error.code}: ${error.message}`);
        }
      }
      if (failures.length > 0) assert.fail(failures.join('\n\n'));
    });
  }
}
