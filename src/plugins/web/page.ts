import type { Thread } from "../../agent/thread.ts";
import { charsWithin } from "../../agent/tokens.ts";
import type { ToolContext, ToolOutput } from "../../agent/tool.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import { count, oneLine, size } from "../../protocol/text.ts";
import { asOutsideData, MARKER_TOKENS } from "../../sdk/outside.ts";
import { Reader, type Source } from "../../sdk/readable/reader.ts";
import type { Address } from "./address.ts";
import { type Download, download, MOST_BYTES } from "./download.ts";

const ERROR_CHARS = 400;
const FORMATS: [type: RegExp, format: Source["format"]][] = [
  [/html/i, "html"],
  [/xml/i, "xml"],
  [/^text\/|json/i, "text"],
];

interface Page {
  href: string;
  text: string;
  cut: boolean;
}

/** Each thread's latest page, so that its later parts belong to the same text and cost no request. */
const latest = new WeakMap<Thread, Page>();

async function textOf({ url, type, bytes, cut }: Download, { thread, signal }: ToolContext): Promise<string> {
  using reader = new Reader(thread.settings.fetchTimeout);
  const format = FORMATS.find(([pattern]) => pattern.test(type))?.[1];
  const charset = /charset\s*=\s*["']?([\w:.-]+)/i.exec(type)?.[1];
  try {
    const read = await reader.read({ bytes, format, charset, url: url.href }, signal);
    const pages = read.format === "pdf" ? read.pages.map((page, index) => `[page ${index + 1}]\n${page}`) : read.pages;
    return pages.join("\n\n").trim();
  } catch (error) {
    const why = cut ? `it is larger than ${size(MOST_BYTES)}` : toFailure(error).message;
    throw new HearthError("unreadable", `The answer from ${url.host} cannot be shown: ${why}.`);
  }
}

async function load(address: Address, context: ToolContext): Promise<Page> {
  const answer = await download(address, context);
  const { url, status, cut } = answer;
  if (status >= 300) {
    const said = oneLine(await textOf(answer, context).catch(() => ""), ERROR_CHARS);
    throw new HearthError("http", `${url.host} answered HTTP ${status}.${said && `\n${asOutsideData(said)}`}`);
  }
  const text = await textOf(answer, context);
  const { href } = address.url;
  return { href, cut, text: text && url.href !== href ? `Redirected to ${oneLine(url.href, 300)}\n\n${text}` : text };
}

/** As much of a page as the budget allows, from the character `offset` on. */
export async function fetchPage(address: Address, offset: number, context: ToolContext): Promise<ToolOutput> {
  const earlier = latest.get(context.thread);
  const page = offset > 0 && earlier?.href === address.url.href ? earlier : await load(address, context);
  latest.set(context.thread, page);
  const { text, cut } = page;
  if (!text) return { text: "The page has no text. It may need JavaScript, which fetch does not run." };
  if (offset >= text.length)
    throw badUsage(`The page has ${count(text.length, "character")}, so offset ${offset} is past its end.`);
  const rest = text.slice(offset);
  let length = charsWithin(rest, Math.max(context.budget - MARKER_TOKENS, context.budget / 2));
  if (length < rest.length) {
    const lineEnd = rest.lastIndexOf("\n", length - 1) + 1;
    length = lineEnd > length / 2 ? lineEnd : length - Number(!rest.slice(0, length).isWellFormed());
  }
  const end = offset + length;
  const next = end < text.length ? end : undefined;
  const more = next && `[Cut at character ${end} of ${text.length}. For more, fetch the same url with offset ${end}.]`;
  const footer = more ?? (cut && `[Only the first ${size(MOST_BYTES)} were read.]`);
  return {
    text: [asOutsideData(rest.slice(0, length)), footer].filter(Boolean).join("\n"),
    data: { summary: `${length < text.length ? `${length} of ` : ""}${count(text.length, "character")}`, next },
  };
}
