import { constants, readlinkSync } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { imageMime, MOST_IMAGE_BYTES } from "../../protocol/images.ts";
import { decode, encodingOf, isBinary, textOf } from "../../workspace/encoding.ts";
import { statsOf } from "../../workspace/look.ts";
import type { Root } from "./confinement.ts";
import type { Preview } from "./contract.ts";
import { versionOf, WHOLE_BYTES, withLineFeeds } from "./text.ts";

const PART_BYTES = 128 * 1024;
/** Whatever has taken the file's place since it was looked at, opening it neither waits nor follows a link. */
const CAREFULLY = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW;

async function bytesAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

/** One end of a large file, in whole lines where it has any. */
async function partOf(file: FileHandle, head: Buffer, size: number, tail: boolean): Promise<string> {
  if (!tail) {
    const text = withLineFeeds(textOf(head));
    return text.slice(0, text.lastIndexOf("\n") + 1) || text;
  }
  const text = withLineFeeds(decode(await bytesAt(file, size - PART_BYTES, PART_BYTES), encodingOf(head)));
  return text.slice(text.indexOf("\n") + 1) || text;
}

export async function readPreview(real: string, tail = false): Promise<Preview> {
  const found = statsOf(real);
  // The end of a loop of links is a link.
  if (!found || found.isSymbolicLink()) return { kind: "missing", size: 0 };
  if (!found.isFile()) return { kind: found.isDirectory() ? "folder" : "special", size: 0 };
  await using file = await open(real, CAREFULLY);
  const { size, mode } = await file.stat();
  const head = await bytesAt(file, 0, size > WHOLE_BYTES ? PART_BYTES : size);
  const mime = imageMime(head);
  if (mime && size <= MOST_IMAGE_BYTES)
    return { kind: "image", size, mime, base64: (await bytesAt(file, 0, size)).toBase64() };
  if (mime || isBinary(head)) return { kind: "binary", size };
  if (size > WHOLE_BYTES) {
    const text = await partOf(file, head, size, tail);
    return { kind: "text", size, text, part: tail ? "tail" : "head", fixed: "It is over 1 MiB" };
  }
  const version = versionOf(head);
  if (!version) return { kind: "text", size, text: withLineFeeds(textOf(head)), fixed: "It is not UTF-8" };
  return { kind: "text", size, ...(mode & 0o222 ? version : { text: version.text, fixed: "It is read-only" }) };
}

export async function preview(root: Root, path: string, tail?: boolean): Promise<Preview> {
  const { itself, real, isFolder } = await root.locate(path);
  const link = statsOf(itself)?.isSymbolicLink() ? readlinkSync(itself) : undefined;
  const bar = root.bar([real], isFolder);
  return { ...(bar ? { kind: bar, size: 0 } : await readPreview(real, tail)), link };
}
