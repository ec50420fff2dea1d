// The way of pushed bytes: into pieces, which the local engine cuts at record ends and the workers take in turn.

import { misuse } from '../arguments.js';
import { bytesOf } from '../contents.js';
import { addon, encodeText, type Handle, nextTurn } from '../platform.js';
import { discard } from '../split/pool.js';
import type { Ledger } from './ledger.js';
import { type Arrival, cut, type Decoded, PIECE_BYTES, step } from './protocol.js';

/** Pieces on their way, for each worker. */
const DEPTH = 6;
/** Smaller chunks are copied together, so that many make one piece. */
const SMALL_BYTES = 64 << 10;

export class Inlet {
  readonly #ledger: Ledger;
  readonly #feed: Handle;
  readonly #isText: boolean;
  #gathered: Uint8Array | undefined;
  #gatheredBytes = 0;
  /** The first half of a surrogate pair that ended the last text. */
  #half = '';
  #turn = 0;
  /** Each resolves when its piece is published. */
  readonly #underway: Promise<void>[] = [];
  /** The sending of all pieces so far, and their admission. Once either has failed, it stays so. */
  #sent: Promise<void> = Promise.resolve();
  #admitted: Promise<unknown> = Promise.resolve();

  constructor(ledger: Ledger, feed: Handle, isText: boolean) {
    this.#ledger = ledger;
    this.#feed = feed;
    this.#isText = isText;
  }

  push(chunk: unknown): Promise<void> {
    const bytes = this.#bytesOf(chunk);
    if (bytes.length >= SMALL_BYTES) {
      this.#sendGathered();
      for (let at = 0; at < bytes.length; at += PIECE_BYTES) this.#send(bytes.subarray(at, at + PIECE_BYTES), false);
    } else if (bytes.length > 0) {
      if (this.#gatheredBytes + bytes.length > PIECE_BYTES) this.#sendGathered();
      if (this.#gatheredBytes === 0) void nextTurn().then(() => this.#sendGathered());
      (this.#gathered ??= new Uint8Array(PIECE_BYTES)).set(bytes, this.#gatheredBytes);
      this.#gatheredBytes += bytes.length;
    }
    return this.#sent;
  }

  #bytesOf(chunk: unknown): Uint8Array {
    if (typeof chunk !== 'string') return bytesOf(chunk, this.#isText ? 'csv' : 'arrow');
    if (!this.#isText) throw misuse('a chunk of a binary format', 'bytes', chunk);
    const text = this.#half + chunk;
    this.#half = (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800 ? text.slice(-1) : '';
    return encodeText(this.#half ? text.slice(0, -1) : text);
  }

  /** Takes a last line that has no line break. What is pushed afterwards starts with its own header or schema. */
  end(): void {
    this.#sendGathered();
    this.#send(encodeText(this.#half), true);
    this.#half = '';
  }

  /** As `end`, for a sender that has failed: its unfinished record is dropped. */
  abandon(): void {
    this.#sendGathered();
    this.#half = '';
    this.#enqueue(async () => void (await step(this.#ledger.shards.pool.local, 'restart', { handle: this.#feed })));
  }

  async flush(): Promise<void> {
    this.#sendGathered();
    await this.#sent;
    await this.#admitted;
    await this.#ledger.settled;
  }

  dispose(): void {
    addon().release(this.#feed.id);
  }

  #sendGathered(): void {
    if (this.#gatheredBytes > 0) this.#send(this.#gathered!.slice(0, this.#gatheredBytes), false);
    this.#gatheredBytes = 0;
  }

  #enqueue(work: () => Promise<void>): void {
    this.#sent = this.#sent.then(work);
    // The next push or flush reports it.
    this.#sent.catch(() => {});
  }

  #send(bytes: Uint8Array, last: boolean): void {
    this.#enqueue(async () => {
      const { shards } = this.#ledger;
      if (this.#underway.length >= DEPTH * shards.pool.size) await this.#underway.shift();
      shards.check();
      const worker = this.#turn++ % shards.pool.size;
      const admitted = Promise.all([this.#deliver(worker, bytes, last), this.#admitted]).then(([arrival]) => ({
        published: this.#ledger.admit(worker, arrival, 'push'),
      }));
      const published = admitted.then((outcome) => outcome.published);
      published.catch(() => {});
      this.#admitted = admitted;
      this.#underway.push(published);
    });
  }

  async #deliver(worker: number, bytes: Uint8Array, last: boolean): Promise<Arrival> {
    const { pool, id: stream } = this.#ledger.shards;
    const { length } = bytes;
    const receiver = pool.isInProcess ? addon().processKey() : 0;
    const { parcel, fields, rejects } = await cut(pool.local, this.#feed, [bytes], last, receiver);
    try {
      const decoded = parcel && (await pool.call<Decoded>(worker, 'decode', { stream, parcel, fields }));
      return { bytes: length, rejects, decoded };
    } finally {
      discard([parcel]);
    }
  }
}
