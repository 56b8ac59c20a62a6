import type { ThreadInfo } from "../protocol/entries.ts";
import { cleanText, oneLine } from "../protocol/text.ts";
import { shortId } from "./ids.ts";

export const asTitle = (text: string): string => oneLine(cleanText(text), 200);

export function newThread(cwd: string, title = ""): ThreadInfo {
  const now = Date.now();
  return { id: shortId(10), title: asTitle(title), cwd, created: now, updated: now };
}
