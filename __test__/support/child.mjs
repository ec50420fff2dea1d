import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const root = fileURLToPath(new URL('../..', import.meta.url));
const HANG_MS = 120_000;

/**
 * Runs a function in a process of its own, so that a crash or a hang fails one test only. The function closes over
 * nothing: it is given the package's exports and `assert`. Resolves to `{ stdout, stderr }`.
 */
export function inChild(body, flags = []) {
  const code = `import assert from 'node:assert/strict';
    import * as pilaster from 'pilaster';
    await (${body})({ ...pilaster, assert });`;
  const { RUST_BACKTRACE: _, NODE_TEST_CONTEXT: __, ...env } = process.env;
  const options = { cwd: root, env, timeout: HANG_MS };
  return promisify(execFile)(process.execPath, [...flags, '--input-type=module', '--eval', code], options);
}
