// Packs the package as it is built, installs the tarball outside the checkout, and uses it there.
// `--runtime PATH` adds another Node, Bun or Deno to try. `--max-mb N` allows for a dev build.

import assert from 'node:assert/strict';
import { execFileSync, execSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { buildSync } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const { values: options } = parseArgs({
  options: { runtime: { type: 'string', multiple: true, default: [] }, 'max-mb': { type: 'string', default: '35' } },
});
const scratch = mkdtempSync(join(tmpdir(), 'pilaster-install-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
const [source, app] = [join(scratch, 'source'), join(scratch, 'app')];
const installed = join(app, 'node_modules/pilaster');
const npm = (command, cwd) => execSync(`npm --offline --ignore-scripts ${command}`, { cwd, encoding: 'utf8' });

// Some versions of npm run `prepare` whatever they are told, so a copy without it is packed.
function pack() {
  const isLeftOut = (path) => ['.git', 'node_modules', 'target', 'benches'].includes(basename(path));
  cpSync(root, source, { recursive: true, filter: (path) => path === root || !isLeftOut(path) });
  const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  for (const hook of ['preinstall', 'install', 'postinstall']) assert.equal(manifest.scripts[hook], undefined);
  delete manifest.scripts.prepare;
  writeFileSync(join(source, 'package.json'), JSON.stringify(manifest));
  return JSON.parse(npm('pack --json', source))[0];
}

function install({ filename, size }) {
  mkdirSync(app);
  writeFileSync(join(app, 'package.json'), '{}');
  npm(`install --no-audit --no-fund ../source/${filename}`, app);
  const files = readdirSync(join(app, 'node_modules'), { recursive: true });
  const bytes = files.reduce((sum, file) => sum + statSync(join(app, 'node_modules', file)).size, 0);
  console.log(`${(size / 1e6).toFixed(1)} MB packed, ${(bytes / 1e6).toFixed(1)} MB installed`);
  assert.equal(files.filter((file) => file.endsWith('.node')).length, 1);
  assert.ok(bytes <= Number(options['max-mb']) * 1e6, `more than ${options['max-mb']} MB installed`);
}

function addPrograms() {
  cpSync(join(root, 'examples'), app, { recursive: true });
  writeFileSync(
    join(app, 'required.cjs'),
    "console.log(new (require('pilaster').Context)().table({ n: [1, 2] }).sum('n'))",
  );
  const bundling = { bundle: true, platform: 'node', format: 'esm', external: ['pilaster'], absWorkingDir: app };
  for (const name of ['report', 'split']) {
    buildSync({ ...bundling, entryPoints: [`${name}.mjs`], outfile: `${name}.bundle.mjs` });
  }
}

const cli = [join(installed, 'dist/cli/main.js'), "SELECT count(*) AS n FROM 'orders.csv'", '--format', 'csv'];
const [report, split] = [/revenue.*EU/s, /EU\W+50,?000/];
const USES = [
  ['main job', ['report.mjs'], report],
  ['require', ['required.cjs'], /3/],
  ['SplitEngine', ['split.mjs'], split],
  ['command line', cli, /^n\r?\n1000\b/],
  ['main job, bundled', ['report.bundle.mjs'], report],
  ['SplitEngine, bundled', ['split.bundle.mjs'], split],
];

function tryOn(runtime) {
  const run = (args) => execFileSync(runtime, args, { cwd: app, encoding: 'utf8', stdio: 'pipe', timeout: 60_000 });
  const flags = basename(runtime).startsWith('deno') ? ['run', '--allow-all'] : [];
  console.log(`${basename(runtime)}: ${run(['--version']).split('\n')[0]}`);
  for (const [name, args, expected] of USES) {
    try {
      assert.match(run([...flags, ...args]), expected);
      console.log(`  ok      ${name}`);
    } catch (error) {
      console.log(`  FAILED  ${name}: ${error.message}`);
      process.exitCode = 1;
    }
  }
}

install(pack());
addPrograms();
assert.match(npm('exec -- pilaster "SELECT 6 * 7"', app), /42/);
[process.execPath, ...options.runtime].forEach(tryOn);
