// Conversions are generators that pause between chunks, so one piece of code serves blocking and async callers.

import { nextTurn } from '../platform.js';

export type Work<T> = Generator<void, T, void>;

const TURN_MS = 3;

export function finish<T>(work: Work<T>): T {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}

/** Runs the work, handing the thread back to the event loop every few milliseconds. */
export async function finishAsync<T>(work: Work<T>, signal: AbortSignal | undefined): Promise<T> {
  let turnStart = Date.now();
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
    if (Math.abs(Date.now() - turnStart) < TURN_MS) continue;
    await nextTurn();
    if (signal?.aborted) work.throw(signal.reason);
    turnStart = Date.now();
  }
}
