import { diffArrays } from "diff";
import { decodesFully, encodingOf, isBinary, textOf, usualLineEnd } from "../../workspace/encoding.ts";
import type { Version } from "./contract.ts";

/** The largest file that is shown whole, and so can be edited. */
export const WHOLE_BYTES = 1024 * 1024;
const PAIRING_MS = 100;
/** A browser's text field takes a lone carriage return for a line end too. */
const LINE_END = /\r\n?|\n/g;

export const withLineFeeds = (text: string): string => text.replace(LINE_END, "\n");

export const hashOf = (bytes: Buffer): string => Bun.SHA256.hash(bytes, "hex");

/** Undefined unless the text holds all that the bytes do. */
export function versionOf(bytes: Buffer): Version | undefined {
  const text = textOf(bytes);
  const faithful = encodingOf(bytes).name === "utf-8" && !isBinary(bytes) && decodesFully(bytes, text);
  return faithful ? { text: withLineFeeds(text), hash: hashOf(bytes) } : undefined;
}

/** For each new line, the index of the old line that it is or replaces. */
function origins(before: string[], after: string[]): (number | undefined)[] {
  const parts = diffArrays(before, after, { timeout: PAIRING_MS });
  if (!parts) {
    // Too much has changed to align them, so lines are told by their text.
    const places = Map.groupBy(before.keys(), (at) => before[at]);
    for (const indices of places.values()) indices.reverse();
    return after.map((line) => places.get(line)?.pop());
  }
  let next = 0;
  let replaced: number[] = [];
  return parts.flatMap(({ added, removed, value }) => {
    if (added) return value.map((_, at) => replaced[at]);
    const indices = value.map(() => next++);
    replaced = removed ? indices : [];
    return removed ? [] : indices;
  });
}

/** The edited text as the file's bytes: with its byte order mark, and each line with the end that it had. */
export function asSaved(edited: string, file: Buffer): Buffer {
  const before = textOf(file);
  const ends: string[] = before.match(LINE_END) ?? [];
  const mixed = new Set(ends).size > 1;
  const usual = mixed ? usualLineEnd(before) : (ends[0] ?? "\n");
  const lines = edited.split("\n");
  const from = mixed ? origins(before.split(LINE_END), lines) : [];
  let previous = "";
  const ended = lines.map((line, at) => {
    if (at === lines.length - 1) return line;
    const end = ends[from[at] ?? -1] ?? usual;
    // A line feed straight after a carriage return would make one line end of two.
    previous = previous === "\r" && line === "" && end === "\n" ? "\r" : end;
    return line + previous;
  });
  return Buffer.concat([encodingOf(file).bom, Buffer.from(ended.join(""))]);
}
