// The parent's handle on a worker. A crash or a timeout fails one query; the next starts a new process.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { perfCommand } from './profiler.mjs';

const WORKER = fileURLToPath(new URL('worker.mjs', import.meta.url));

export class EngineProcess {
  #child;

  constructor(engine, suite, options) {
    Object.assign(this, { engine, suite, options });
  }

  #start() {
    const { engine, suite, options } = this;
    const perf = options.perf && engine === 'pilaster' ? perfCommand(options.perf, options.perfArguments) : undefined;
    const node = [
      process.execPath,
      '--expose-gc',
      '--max-old-space-size=8192',
      WORKER,
      engine,
      suite,
      JSON.stringify(options),
    ];
    const [command, ...args] = [...(perf?.command ?? []), ...node];
    return spawn(command, args, {
      stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      serialization: 'advanced',
      env: { ...process.env, ...perf?.env },
    });
  }

  /** Resolves to the worker's measurement, or to { error }. */
  measure(request) {
    const child = (this.#child ??= this.#start());
    const timer = setTimeout(() => child.kill(), this.options.timeout * 1000);
    return new Promise((resolve) => {
      const died = (code, signal) => {
        this.#child = undefined;
        resolve({
          error: child.killed ? `no answer in ${this.options.timeout} s` : `the process died (${signal ?? code})`,
        });
      };
      child.once('exit', died);
      child.once('message', (reply) => {
        child.off('exit', died);
        resolve(reply);
      });
      child.send(request);
    }).finally(() => clearTimeout(timer));
  }

  async close() {
    if (!this.#child) return;
    this.#child.disconnect();
    await once(this.#child, 'exit');
  }
}
