import type { ThreadInfo } from "../protocol/entries.ts";
import { cleanText, oneLine } from "../protocol/text.ts";
import { shortId } from "./ids.ts";

export function newThread(cwd: string, title = ""): ThreadInfo {
  const now = Date.now();
  return { id: shortId(10), title: oneLine(cleanText(title), 200), cwd, created: now, updated: now };
}
