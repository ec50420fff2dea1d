// Text, bytes and streams, as the bytes that a reader takes.

import { misuse, tagOf } from './arguments.js';
import { encodeText } from './platform.js';
import type { Format } from './wire.js';

export type Contents = string | ArrayBuffer | ArrayBufferView;

/** A Node or web stream, or any other async iterable. */
export type ContentStream = AsyncIterable<string | Uint8Array>;

/** @internal */
export function bytesOf(contents: unknown, format: Format): Uint8Array {
  if (typeof contents === 'string' && format !== 'arrow') return encodeText(contents);
  if (ArrayBuffer.isView(contents)) return new Uint8Array(contents.buffer, contents.byteOffset, contents.byteLength);
  if (tagOf(contents) === 'ArrayBuffer') return new Uint8Array(contents as ArrayBuffer);
  throw misuse('the contents', format === 'arrow' ? 'bytes' : 'text or bytes', contents);
}

/** @internal */
export async function gathered(
  stream: ContentStream,
  format: Format,
  signal: AbortSignal | undefined,
): Promise<Uint8Array[]> {
  const pieces: Uint8Array[] = [];
  const iterator = stream[Symbol.asyncIterator]();
  let abort: (() => void) | undefined;
  signal?.addEventListener('abort', () => abort?.(), { once: true });
  // Text may be cut between the halves of a surrogate pair.
  let held = '';
  try {
    for (;;) {
      const { done, value } = await new Promise<IteratorResult<string | Uint8Array>>((resolve, reject) => {
        abort = () => reject(signal?.reason);
        if (signal?.aborted) abort();
        iterator.next().then(resolve, reject);
      });
      if (done) return [...pieces, encodeText(held)];
      if (typeof value === 'string') {
        const text = held + value;
        held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
        pieces.push(bytesOf(text.slice(0, text.length - held.length), format));
      } else {
        // A stream may reuse its chunk's memory.
        pieces.push(bytesOf(value, format).slice());
      }
    }
  } catch (error) {
    // A stalled stream answers only after its pending read, so this is not waited for.
    iterator.return?.().catch(() => {});
    throw error;
  }
}
