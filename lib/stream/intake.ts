// The feeds of a stream that come through this thread: that of `push`, and one for each pipeline.

import type { Writable } from 'node:stream';
import { misuse } from '../arguments.js';
import type { Contents } from '../contents.js';
import { PilasterError } from '../errors.js';
import { writableStream } from '../platform.js';
import { Inlet } from './inlet.js';
import type { Ledger } from './ledger.js';
import type { Definition } from './protocol.js';

export class Intake {
  readonly #ledger: Ledger;
  readonly #definition: Definition;
  readonly #pushed: Inlet;
  readonly #piped = new Set<Inlet>();
  #latest: { writable: Writable; isTaken(): boolean } | undefined;

  constructor(ledger: Ledger, definition: Definition) {
    this.#ledger = ledger;
    this.#definition = definition;
    this.#pushed = new Inlet(ledger, definition);
  }

  async push(chunk: Contents, inlet = this.#pushed): Promise<void> {
    this.#ledger.shards.check();
    await inlet.push(chunk);
  }

  /** The same stream until it is over, or something is piped into it. */
  get writable(): Writable {
    if (!this.#latest || this.#latest.writable.destroyed || this.#latest.isTaken()) this.#latest = this.#openWritable();
    return this.#latest.writable;
  }

  #openWritable(): { writable: Writable; isTaken(): boolean } {
    let [isPiped, isEnded] = [false, false];
    let chosen: Inlet | undefined;
    // A pipeline from an iterator sends no 'pipe' event, but nothing else waits for both of these.
    const isTaken = () => (isPiped ||= writable.listenerCount('drain') > 0 && writable.listenerCount('end') > 0);
    const inlet = () => {
      if (!chosen && isTaken()) this.#piped.add((chosen = new Inlet(this.#ledger, this.#definition, this.#pushed)));
      return (chosen ??= this.#pushed);
    };
    const refusal = () => {
      const breakage = chosen === this.#pushed ? undefined : chosen?.breakage;
      return breakage && new PilasterError('BAD_INPUT', breakage.message);
    };
    const writable: Writable = writableStream({
      decodeStrings: false,
      write: (chunk: Contents, encoding, done) => {
        const isPlain = typeof chunk !== 'string' || /^utf-?8$/i.test(encoding);
        if (isPlain) this.push(chunk, inlet()).then(() => done(refusal()), done);
        else done(misuse('the encoding of text', 'utf8', encoding));
      },
      final(done) {
        isEnded = true;
        const ending = inlet();
        ending.end();
        ending.flush().then(() => done(refusal()), done);
      },
      destroy: (error, done) => {
        if (chosen === this.#pushed && !isEnded) chosen.abandon();
        else if (chosen && chosen !== this.#pushed) void this.#retire(chosen);
        done(error);
      },
    });
    writable.once('pipe', () => (isPiped = true));
    return { writable, isTaken };
  }

  async #retire(inlet: Inlet): Promise<void> {
    // A failure has been given to the pipeline, unless that had failed already.
    await inlet.flush().catch(() => {});
    this.#piped.delete(inlet);
    inlet.dispose();
  }

  async flush(): Promise<void> {
    await Promise.all([this.#pushed, ...this.#piped].map((inlet) => inlet.flush()));
  }

  dispose(): void {
    for (const inlet of [this.#pushed, ...this.#piped]) inlet.dispose();
  }
}
