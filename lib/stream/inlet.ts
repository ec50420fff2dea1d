// The way of pushed bytes: into pieces, which the local engine cuts at record ends and the workers take in turn.

import { misuse } from '../arguments.js';
import { bytesOf } from '../contents.js';
import { releaseWhenCollected } from '../engine.js';
import { addon, encodeText, type Handle, nextTurn } from '../platform.js';
import { discard } from '../split/pool.js';
import { Outbox } from '../values/outbox.js';
import type { Ledger } from './ledger.js';
import { type Arrival, type Bytes, cut, type Decoded, type Definition, type Problem, step } from './protocol.js';

/** Pieces on their way, for each worker. */
const DEPTH = 2;
/** Every piece costs several messages, so while the workers are busy, chunks are put together up to this size. */
const TEXT_PIECE_BYTES = 8 << 20;
/** Frames are decoded several times as fast, so a larger piece holds up queries no longer. */
const BINARY_PIECE_BYTES = 16 << 20;
/** The most of a worker's `memoryLimit` that one piece takes. */
const PIECE_SHARE = 1 / 32;
/** A lone chunk under this size is unlikely to be followed by a whole piece. */
const SMALL_BYTES = 16 << 10;

export class Inlet {
  /** The first bad header or frame. */
  breakage: Problem | undefined;
  readonly #ledger: Ledger;
  #feed: Handle | undefined;
  readonly #isText: boolean;
  readonly #pieceBytes: number;
  #gathered: Outbox | undefined;
  #gatheredBytes = 0;
  #starts: number[] = [];
  /** Pieces that are not published yet. */
  #unfinished = 0;
  /** The first half of a surrogate pair that ended the last text. */
  #half = '';
  #turn = 0;
  /** Each resolves when its piece is published. */
  readonly #underway: Promise<void>[] = [];
  /** The sending of all pieces so far, and their admission. Once either has failed, it stays so. */
  #sent: Promise<void> = Promise.resolve();
  #admitted: Promise<unknown> = Promise.resolve();

  /** Its rows come after those that `earlier` has been given so far. */
  constructor(ledger: Ledger, definition: Definition, earlier?: Inlet) {
    this.#ledger = ledger;
    this.#isText = definition.format === 'csv' || definition.format === 'ndjson';
    this.#enqueue(async () => {
      await earlier?.flush();
      this.#feed = releaseWhenCollected((await step(ledger.shards.pool.local, { openFeed: definition })).handle!);
    });
    const share = Math.floor(ledger.shards.pool.memoryLimit * PIECE_SHARE);
    this.#pieceBytes = Math.min(Math.max(share, SMALL_BYTES), this.#isText ? TEXT_PIECE_BYTES : BINARY_PIECE_BYTES);
  }

  push(chunk: unknown): Promise<void> {
    const [bytes, size] = [this.#bytesOf(chunk), this.#pieceBytes];
    if (bytes.length >= size) {
      this.#sendGathered();
      for (let at = 0; at < bytes.length; at += size) this.#sendBytes(bytes.subarray(at, at + size), false);
    } else {
      const room = size - this.#gatheredBytes;
      if (!this.#isText && this.#gatheredBytes > 0) this.#starts.push(this.#gatheredBytes);
      this.#gather(bytes.subarray(0, room));
      if (bytes.length > room) this.#gather(bytes.subarray(room));
    }
    return this.#sent;
  }

  #gather(bytes: Uint8Array): void {
    if (bytes.length === 0) return;
    if (!this.#gathered) {
      (this.#gathered = new Outbox(this.#ledger.shards.pool.local)).open();
      void nextTurn().then(() => this.#sendIfIdle());
    }
    try {
      this.#gathered.append(0, bytes, bytes.length < SMALL_BYTES ? 0 : this.#pieceBytes);
    } catch (error) {
      // What follows a lost chunk would be joined to the wrong record.
      return this.#enqueue(() => Promise.reject(error));
    }
    this.#gatheredBytes += bytes.length;
    if (this.#gatheredBytes === this.#pieceBytes) this.#sendGathered();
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
    this.#sendBytes(encodeText(this.#half), true);
    this.#half = '';
  }

  /** As `end`, for a sender that has failed: its unfinished record is dropped. */
  abandon(): void {
    this.#sendGathered();
    this.#half = '';
    this.#enqueue(async () => void (await step(this.#ledger.shards.pool.local, 'restart', { handle: this.#feed! })));
  }

  async flush(): Promise<void> {
    this.#sendGathered();
    await this.#sent;
    await this.#admitted;
    await this.#ledger.settled;
  }

  dispose(): void {
    if (this.#feed) addon().release(this.#feed.id);
    this.#gathered?.close();
  }

  #sendIfIdle(): void {
    if (this.#unfinished < this.#ledger.shards.pool.size) this.#sendGathered();
  }

  #sendGathered(): void {
    const [outbox, length] = [this.#gathered, this.#gatheredBytes];
    if (!outbox) return;
    [this.#gathered, this.#gatheredBytes] = [undefined, 0];
    const { buffers, handle: staged } = outbox.contents;
    this.#send({ buffers, staged, starts: this.#starts.splice(0) }, length, false);
  }

  #sendBytes(bytes: Uint8Array, last: boolean): void {
    this.#send({ buffers: [bytes] }, bytes.length, last);
  }

  #enqueue(work: () => Promise<void>): void {
    this.#sent = this.#sent.then(work);
    // The next push or flush reports it.
    this.#sent.catch(() => {});
  }

  #send(bytes: Bytes, length: number, last: boolean): void {
    this.#unfinished++;
    this.#enqueue(async () => {
      const { shards } = this.#ledger;
      if (this.#underway.length >= DEPTH * shards.pool.size) await this.#underway.shift();
      shards.check();
      const worker = this.#turn++ % shards.pool.size;
      const admitted = Promise.all([this.#deliver(worker, bytes, last), this.#admitted]).then(([arrival]) => ({
        published: this.#ledger.admit(worker, { ...arrival, bytes: length }, 'push'),
      }));
      const published = admitted.then(async (outcome) => {
        await outcome.published;
        this.#unfinished--;
        this.#sendIfIdle();
      });
      published.catch(() => {});
      this.#admitted = admitted;
      this.#underway.push(published);
    });
  }

  async #deliver(worker: number, bytes: Bytes, last: boolean): Promise<Omit<Arrival, 'bytes'>> {
    const { pool, id: stream } = this.#ledger.shards;
    const receiver = pool.isInProcess ? addon().processKey() : 0;
    const cutting = cut(pool.local, this.#feed!, bytes, last, receiver);
    if (bytes.staged) addon().release(bytes.staged.id);
    const { parcel, fields, rejects } = await cutting;
    this.breakage ??= rejects.problems.find(({ code }) => code !== 'BAD_LINE');
    try {
      const decoded = parcel && (await pool.call<Decoded>(worker, 'decode', { stream, parcel, fields }));
      return { rejects, decoded };
    } finally {
      discard([parcel]);
    }
  }
}
