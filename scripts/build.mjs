// Builds the addon and the library. `--dev` compiles quickly rather than well; `--lib` leaves the addon as it is.

import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));

function buildAddon(profile) {
  execFileSync('cargo', ['build', '--profile', profile], { cwd: root, stdio: 'inherit' });
  const library = { darwin: 'libpilaster_node.dylib', win32: 'pilaster_node.dll' }[process.platform];
  const folder = join(resolve(root, process.env.CARGO_TARGET_DIR ?? 'target'), profile === 'dev' ? 'debug' : profile);
  const addon = join(root, `pilaster.${process.platform}-${process.arch}.node`);
  // Writing over a library that a process has loaded would crash that process.
  rmSync(addon, { force: true });
  copyFileSync(join(folder, library ?? 'libpilaster_node.so'), addon);
}

// Each entry point is one file, since resolving and opening modules is most of a cold start.
function bundle(entry, options) {
  const settings = { absWorkingDir: root, bundle: true, platform: 'node', target: 'node20', logLevel: 'warning' };
  buildSync({ ...settings, entryPoints: [`lib/${entry}.ts`], outfile: `dist/${entry}.js`, ...options });
}

// esbuild renames a class that mentions itself, which would show in stack traces. Its `keepNames` slows every closure.
function restoreClassNames(file) {
  const code = readFileSync(file, 'utf8');
  const names = Array.from(code.matchAll(/^var (\w+) = class _\1\b/gm), ([, name]) => name);
  writeFileSync(
    file,
    code.replace(/\b_(\w+)\b/g, (whole, name) => (names.includes(name) ? name : whole)),
  );
}

if (!process.argv.includes('--lib')) buildAddon(process.argv.includes('--dev') ? 'dev' : 'release');
bundle('index', { external: ['*.node'] });
restoreClassNames(join(root, 'dist/index.js'));
if (existsSync(join(root, 'lib/cli/main.ts'))) {
  bundle('cli/main', { external: ['../index.js'], banner: { js: '#!/usr/bin/env node' } });
  chmodSync(join(root, 'dist/cli/main.js'), 0o755);
}
