// `perf record` on the timed runs alone: perf starts switched off, and the worker switches it through a named pipe.

import { execFileSync } from 'node:child_process';
import { mkdtempSync, openSync, readSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** The command that wraps a worker, and the environment that tells the worker where the pipes are. */
export function perfCommand(output, extraArguments) {
  const folder = mkdtempSync(join(tmpdir(), 'pilaster-perf-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  const pipes = [join(folder, 'control'), join(folder, 'ack')];
  execFileSync('mkfifo', pipes);
  return {
    command: [
      'perf',
      'record',
      '--quiet',
      '--delay=-1',
      `--control=fifo:${pipes}`,
      '-o',
      output,
      ...extraArguments,
      '--',
    ],
    env: { PILASTER_PERF_PIPES: JSON.stringify(pipes) },
  };
}

const [control, ack] = JSON.parse(process.env.PILASTER_PERF_PIPES ?? '[]').map((path) => openSync(path, 'r+'));

function tell(command) {
  if (control === undefined) return;
  writeSync(control, `${command}\n`);
  readSync(ack, Buffer.alloc(16));
}

export async function profiled(run) {
  tell('enable');
  try {
    return await run();
  } finally {
    tell('disable');
  }
}
