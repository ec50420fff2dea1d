// Text, bytes and streams, as the bytes that a reader takes.

import { misuse, tagOf } from './arguments.js';
import { encodeText } from './platform.js';
import type { Outbox } from './values/outbox.js';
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

/**
 * Hands all of the stream to the outbox, as one buffer.
 * @internal
 */
export async function gather(
  stream: ContentStream,
  format: Format,
  outbox: Outbox,
  signal: AbortSignal | undefined,
): Promise<void> {
  const buffer = outbox.open();
  const iterator = stream[Symbol.asyncIterator]();
  let abort: (() => void) | undefined;
  const onAbort = () => abort?.();
  signal?.addEventListener('abort', onAbort);
  // Text may be cut between the halves of a surrogate pair.
  let held = '';
  try {
    for (;;) {
      const { done, value } = await new Promise<IteratorResult<string | Uint8Array>>((resolve, reject) => {
        abort = () => reject(signal?.reason);
        if (signal?.aborted) abort();
        iterator.next().then(resolve, reject);
      });
      if (done) break;
      if (typeof value === 'string') {
        const text = held + value;
        held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
        outbox.append(buffer, bytesOf(text.slice(0, text.length - held.length), format));
      } else {
        outbox.append(buffer, bytesOf(value, format));
      }
    }
  } catch (error) {
    // A stalled stream answers only after its pending read, so this is not waited for.
    iterator.return?.().catch(() => {});
    throw error;
  } finally {
    signal?.removeEventListener('abort', onAbort);
  }
  outbox.end(encodeText(held), buffer);
}
