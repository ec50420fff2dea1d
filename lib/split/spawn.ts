import { workerThread } from '../platform.js';

/** What `spawn` returns: the line to one worker. Messages must arrive in order, as structured clones. */
export interface SplitWorker {
  post(message: object, transfer: ArrayBuffer[]): void;
  onMessage(listener: (message: unknown) => void): void;
  terminate(): unknown;
  /** The listener is to be called if the worker fails to start, or stops. */
  onError?(listener: (error: unknown) => void): void;
  /** Called when the engine starts to wait for the worker, and when it stops, so that an idle process can exit. */
  ref?(): void;
  unref?(): void;
}

const SCRIPT = `
const { parentPort, workerData } = require('node:worker_threads');
require(workerData).serveSplitWorker({
  post: (message) => parentPort.postMessage(message),
  onMessage: (listener) => parentPort.on('message', listener),
});`;

/** Starts a worker thread. It is the default `spawn`. */
export function spawnSplitWorker(): SplitWorker {
  const thread = workerThread(SCRIPT);
  return {
    post: (message, transfer) => thread.postMessage(message, transfer),
    onMessage: (listener) => void thread.on('message', listener),
    onError(listener) {
      thread.on('error', listener);
      thread.on('exit', (code) => listener(new Error(`it exited with code ${code}`)));
    },
    terminate: () => thread.terminate(),
    ref: () => thread.ref(),
    unref: () => thread.unref(),
  };
}
