import { closeSync, openSync, readSync } from "node:fs";

/** Bytes that can be read from any position. A view is valid until the next one is taken. */
export interface Bytes {
  size: number;
  view(position: number, length: number): Buffer;
}

const CHUNK_BYTES = 1024 * 1024;

export function bytesInMemory(buffer: Buffer): Bytes {
  return { size: buffer.length, view: (position, length) => buffer.subarray(position, position + length) };
}

export function bytesOnDisk(path: string, size: number): Bytes & Disposable {
  const fd = openSync(path, "r");
  let buffer = Buffer.alloc(0);
  return {
    size,
    view(position, length) {
      if (buffer.length < length) buffer = Buffer.alloc(length);
      return buffer.subarray(0, readSync(fd, buffer, 0, length, position));
    },
    [Symbol.dispose]: () => closeSync(fd),
  };
}

/**
 * Passes up to `most` lines without decoding them, a chunk at a time. `lineFeed` is that character in the file's
 * encoding. A last line without one counts too.
 */
export async function skipLines(
  bytes: Bytes,
  { from, most, lineFeed }: { from: number; most: number; lineFeed: Buffer },
  signal: AbortSignal,
): Promise<{ lines: number; position: number }> {
  const width = lineFeed.length;
  const needle = width === 1 ? 0x0a : lineFeed;
  let lines = 0;
  let position = from;
  for (let start = from; lines < most && start < bytes.size; start += CHUNK_BYTES) {
    if (start > from) await new Promise(setImmediate);
    signal.throwIfAborted();
    const chunk = bytes.view(start, CHUNK_BYTES);
    for (let at = chunk.indexOf(needle); at >= 0 && lines < most; at = chunk.indexOf(needle, at + 1)) {
      if (at % width !== 0) continue;
      lines++;
      position = start + at + width;
    }
  }
  return lines < most && position < bytes.size ? { lines: lines + 1, position: bytes.size } : { lines, position };
}

/** Passes up to `most` lines backwards from the end, and not beyond `top`. `position` is the start of the earliest. */
export async function skipLinesBack(
  bytes: Bytes,
  { top, most, lineFeed }: { top: number; most: number; lineFeed: Buffer },
  signal: AbortSignal,
): Promise<{ lines: number; position: number }> {
  const width = lineFeed.length;
  const needle = width === 1 ? 0x0a : lineFeed;
  let lines = 0;
  for (let start = bytes.size - 1 - ((bytes.size - 1 - top) % CHUNK_BYTES); start >= top; start -= CHUNK_BYTES) {
    if (start + CHUNK_BYTES < bytes.size) await new Promise(setImmediate);
    signal.throwIfAborted();
    const chunk = bytes.view(start, CHUNK_BYTES);
    for (let at = chunk.lastIndexOf(needle); at >= 0; at = at > 0 ? chunk.lastIndexOf(needle, at - 1) : -1) {
      const position = start + at + width;
      if (at % width === 0 && position < bytes.size && ++lines === most) return { lines, position };
    }
  }
  return { lines: lines + 1, position: top };
}
