// A temporary folder for one test file.

import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after } from 'node:test';

/** Gives `file(name, contents?)`: a path in the folder, written if there are contents. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'pilaster-')));
  after(() => rmSync(folder, { recursive: true }));
  return (name, contents) => {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    if (contents !== undefined) writeFileSync(path, contents);
    return path;
  };
}
