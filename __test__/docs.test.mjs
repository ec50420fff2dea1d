// Runs every ```js block of the manual, each as its own module in a scratch folder that has the examples.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const root = fileURLToPath(new URL('..', import.meta.url));
const pages = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)];

function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'pilaster-docs-'));
  t.after(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(root, join(folder, 'node_modules/pilaster'), 'junction');
  cpSync(join(root, 'examples'), join(folder, 'examples'), { recursive: true });
  cpSync(join(root, 'examples/orders.csv'), join(folder, 'orders.csv'));
  return folder;
}

for (const page of pages.filter((name) => name.endsWith('.md') && existsSync(join(root, name)))) {
  const text = readFileSync(join(root, page), 'utf8');
  for (const { 1: code, index } of text.matchAll(/^```js\n(.*?)^```$/gms)) {
    test(`${page}, line ${text.slice(0, index).split('\n').length}`, async (t) => {
      const cwd = scratchFolder(t);
      writeFileSync(join(cwd, 'example.mjs'), code);
      await promisify(execFile)(process.execPath, ['example.mjs'], { cwd });
    });
  }
}

test('the generated files are current', async () => {
  const { stderr } = await promisify(execFile)(process.execPath, [join(root, 'scripts/generate.mjs'), '--check']);
  assert.equal(stderr, '');
});
