import { HearthError } from "../protocol/errors.ts";
import { sharedEnds } from "./spans.ts";

export interface Encoding {
  name: "utf-8" | "utf-16le" | "utf-16be";
  bom: Buffer;
}

/** A stretch of a text, by character offsets. */
export interface Span {
  start: number;
  end: number;
}

export interface Splice extends Span {
  text: string;
}

const PLAIN: Encoding = { name: "utf-8", bom: Buffer.of() };
const MARKED: Encoding[] = [
  { name: "utf-8", bom: Buffer.of(0xef, 0xbb, 0xbf) },
  { name: "utf-16le", bom: Buffer.of(0xff, 0xfe) },
  { name: "utf-16be", bom: Buffer.of(0xfe, 0xff) },
];
/** What decoding leaves in place of bytes that mean nothing in the encoding. */
export const UNDECODED = "\ufffd";

/** What the byte order mark says, else UTF-8. Nothing is guessed. */
export function encodingOf(file: Buffer): Encoding {
  return MARKED.find(({ bom }) => bom.equals(file.subarray(0, bom.length))) ?? PLAIN;
}

export function decode(bytes: Buffer, { name }: Encoding): string {
  if (name === "utf-8") return bytes.toString();
  return new TextDecoder(name as Bun.Encoding, { ignoreBOM: true }).decode(bytes);
}

export function encode(text: string, { name }: Encoding): Buffer {
  const bytes = Buffer.from(text, name === "utf-8" ? "utf8" : "utf16le");
  return name === "utf-16be" ? bytes.swap16() : bytes;
}

/** As git judges it: by a NUL near the start. */
export function isBinary(file: Buffer): boolean {
  return encodingOf(file).name === "utf-8" && file.subarray(0, 8192).includes(0);
}

/** A whole file's text, without its byte order mark. */
export function textOf(file: Buffer): string {
  const encoding = encodingOf(file);
  return decode(file.subarray(encoding.bom.length), encoding);
}

/** Whether the file's text holds all that its bytes do. */
export function decodesFully(file: Buffer, text: string): boolean {
  const encoding = encodingOf(file);
  return !text.includes(UNDECODED) || encode(text, encoding).equals(file.subarray(encoding.bom.length));
}

/** Where `text`, which was decoded from the bytes at `from`, ends in them. */
export function byteEnd(text: string, bytes: Buffer, from: number, encoding: Encoding): number {
  if (encoding.name !== "utf-8") return from + text.length * 2;
  let end = from;
  for (const [index, run] of text.split(UNDECODED).entries()) {
    // One replacement character stands for up to three bytes.
    if (index > 0) end += [3, 2].find((length) => bytes.toString("utf8", end, end + length) === UNDECODED) ?? 1;
    end += Buffer.byteLength(run);
  }
  return end;
}

/** In a file of unknown encoding only what really changes is written, and only ASCII is sure to be right. */
function asciiPart({ start, end, text }: Splice, whole: string): Splice {
  const { head, tail } = sharedEnds(whole.slice(start, end), text);
  const added = text.slice(head, text.length - tail);
  if (Buffer.byteLength(added) === added.length) return { start: start + head, end: end - tail, text: added };
  const fix = `Edit on each side of a ${UNDECODED} separately, or convert the file with iconv.`;
  throw new HearthError("encoding", `The file is not valid UTF-8, so only ASCII can be written into it. ${fix}`);
}

/** Applies splices of the file's text, given in order. Every byte outside them is copied, never decoded and encoded. */
export function spliceFile(file: Buffer, text: string, splices: readonly Splice[]): Buffer {
  const encoding = encodingOf(file);
  const known = encoding.name !== "utf-8" || decodesFully(file, text);
  const pieces = [encoding.bom];
  let char = 0;
  let byte = encoding.bom.length;
  for (const wanted of splices) {
    const splice = known ? wanted : asciiPart(wanted, text);
    const start = byteEnd(text.slice(char, splice.start), file, byte, encoding);
    pieces.push(file.subarray(byte, start), encode(splice.text, encoding));
    byte = byteEnd(text.slice(splice.start, splice.end), file, start, encoding);
    char = splice.end;
  }
  pieces.push(file.subarray(byte));
  return Buffer.concat(pieces);
}

/** The line end that most lines have. */
export function usualLineEnd(text: string): "\n" | "\r\n" {
  let lead = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lead += text[at - 1] === "\r" ? 1 : -1;
  return lead > 0 ? "\r\n" : "\n";
}
