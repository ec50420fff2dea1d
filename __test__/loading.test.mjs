import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { scratchFolder } from './support/scratch.mjs';

const file = scratchFolder();
const built = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const platform = `${process.platform}-${process.arch}`;

/** What a copy of the library in this folder answers, or its error. */
function tryIn(folder) {
  cpSync(built('dist'), file(`${folder}/dist`), { recursive: true });
  const script = `try {
    console.log(new (require('./dist').Context)().table({ n: [1, 2] }).sum('n'));
  } catch (error) {
    console.log(error.code, error.message);
  }`;
  return execFileSync(process.execPath, ['-e', script], { cwd: file(folder), encoding: 'utf8' }).trim();
}

test('a missing addon is an error that names the platform, whose package then serves', () => {
  const message = tryIn('missing');
  assert.match(message, /^UNSUPPORTED .*not installed.*external.*npm run build/);
  const [name] = message.match(new RegExp(`${platform}(-\\w+)?`));
  symlinkSync(built(`pilaster.${platform}.node`), file(`missing/node_modules/pilaster-${name}/index.node`));
  assert.equal(tryIn('missing'), '3');
});

test('an addon for another system is an error that says so', () => {
  file(`foreign/pilaster.${platform}.node`, 'not a library');
  assert.match(tryIn('foreign'), new RegExp(`^UNSUPPORTED .*${platform}.*another system.*npm run build`, 's'));
});
