import { charsWithin, estimateTokens, fits } from "../../agent/tokens.ts";
import type { ToolContext, ToolOutput } from "../../agent/tool.ts";
import { HearthError } from "../../protocol/errors.ts";
import { cleanText, count } from "../../protocol/text.ts";
import { byteEnd, decode, encode, encodingOf } from "../../workspace/encoding.ts";
import { WHOLE_FILE_BYTES } from "../../workspace/files.ts";
import { type Bytes, bytesInMemory, skipLines, skipLinesBack } from "../../workspace/files-lines.ts";
import { lineFeeds } from "../../workspace/spans.ts";

export interface Range {
  /** From 1; a negative one counts from the end. */
  offset: number;
  limit: number;
  /** Bytes of the first line to pass over. */
  column: number;
}

/** More than any text takes, so one view always holds a full page. */
const BYTES_PER_TOKEN = 24;

/** The start of the text that fits, ending with a line unless the first is already too long. */
function fitting(text: string, tokens: number): string {
  let shown = text.slice(0, Math.max(2, charsWithin(text, tokens)));
  // The gate turns control characters into costlier ones.
  if (!fits(cleanText(shown), tokens)) shown = text.slice(0, Math.max(2, charsWithin(text, tokens / 2)));
  if (shown.length === text.length) return text;
  return shown.slice(0, shown.lastIndexOf("\n") + 1) || shown.replace(/[\ud800-\udbff]$/, "");
}

/** As much of the range as the budget holds, and a last line that says where to go on. */
export async function page(bytes: Bytes, name: string, range: Range, context: ToolContext): Promise<ToolOutput> {
  const encoding = encodingOf(bytes.view(0, 3));
  const lineFeed = encode("\n", encoding);
  const top = encoding.bom.length;
  const skip = (from: number, most: number): ReturnType<typeof skipLines> =>
    skipLines(bytes, { from, most, lineFeed }, context.signal);
  if (bytes.size === top) return { text: `[${name} is empty.]`, data: { summary: "empty" } };

  const fromEnd = range.offset < 0;
  const passed = await (fromEnd
    ? skipLinesBack(bytes, { top, most: -range.offset, lineFeed }, context.signal)
    : skip(top, range.offset - 1));
  // From the end, it is counted only if it is shown. Until then it is as long as a line's number can be.
  let first = fromEnd ? bytes.size : range.offset;
  if (passed.position === bytes.size) {
    throw new HearthError("past_end", `offset=${first} is past the end: ${name} has ${count(passed.lines, "line")}.`);
  }
  const column = range.column - (range.column % lineFeed.length);
  const start = passed.position + column;
  if (column > 0 && start >= (await skip(passed.position, 1)).position) {
    throw new HearthError("past_end", `Line ${first} of ${name} ends before column ${column + 1}.`);
  }

  const view = bytes.view(start, Math.min(Math.ceil(context.budget) * BYTES_PER_TOKEN, WHOLE_FILE_BYTES));
  const lineLimit = { from: 0, most: range.limit, lineFeed };
  const wanted = view.subarray(0, (await skipLines(bytesInMemory(view), lineLimit, context.signal)).position);
  const more = (last: number, total: number | string): string =>
    `[Lines ${first}-${last} of ${total}. Go on with offset=${last + 1}.]`;
  const inLine = (at: number): string => `\n[Line ${first} is cut. Go on with path="${name}:${first}:${at}".]`;
  const room =
    context.budget - Math.max(estimateTokens(inLine(bytes.size)), estimateTokens(more(bytes.size, bytes.size)));
  const text = fitting(decode(wanted, encoding), room);
  const end = start + byteEnd(text, wanted, 0, encoding);
  if (fromEnd && end >= bytes.size && passed.position > WHOLE_FILE_BYTES)
    return { text, data: { summary: `the last ${count(passed.lines, "line")}` } };
  if (fromEnd) first = (await skip(top, Infinity)).lines - passed.lines + 1;
  const last = first + lineFeeds(text, 0, -1);
  const summary = start === top && end >= bytes.size ? count(last, "line") : `lines ${first}-${last}`;

  if (end >= bytes.size) return { text, data: { summary } };
  if (!text.endsWith("\n"))
    return { text: text + inLine(end - passed.position + 1), data: { summary, truncated: true } };
  const cheap = bytes.size - end <= WHOLE_FILE_BYTES;
  const total = cheap ? last + (await skip(end, Infinity)).lines : `${Math.round(bytes.size / 2 ** 20)} MiB`;
  return { text: text + more(last, total), data: { summary, next: last + 1 } };
}
