import { type Draft, type Entry, type Image, latest } from "../protocol/entries.ts";
import type { WindowUse } from "../protocol/events.ts";
import type { WindowItem } from "../protocol/methods.ts";
import { oneLine } from "../protocol/text.ts";
import { visible } from "./conversation.ts";
import { estimateTokens } from "./tokens.ts";

type Part = [name: string, tokens: number];

/** What a template adds around a message, and a usual price of an image. */
const MESSAGE_TOKENS = 8;
const IMAGE_TOKENS = 1000;
/** What is left of a dropped item takes about this much. */
const WORTH_DROPPING = 20;

function messageTokens(text: string, images: readonly Image[] = []): number {
  return MESSAGE_TOKENS + estimateTokens(text) + images.length * IMAGE_TOKENS;
}

function countParts({ kind, data }: Draft): Part[] {
  switch (kind) {
    case "note":
      return [[data.pinned ? "instructions" : "notes", estimateTokens(data.text)]];
    case "compaction":
      return [["summary", messageTokens(data.summary)]];
    case "user":
      return [["messages", messageTokens(data.shown ?? data.text, data.images)]];
    case "assistant":
      return [
        ["messages", messageTokens(data.text)],
        ["reasoning", estimateTokens(data.reasoning ?? "")],
        ...data.calls.map(({ name, args }): Part => ["tool calls", messageTokens(name + JSON.stringify(args))]),
      ];
    case "result":
      return data.call.parent ? [] : [["tool results", messageTokens(data.text, data.images)]];
    default:
      return [];
  }
}

/** Entries never change, so each is counted once. */
const counted = new WeakMap<object, Part[]>();

function remembered(data: object, countNow: () => Part[]): Part[] {
  const parts = counted.get(data) ?? countNow();
  counted.set(data, parts);
  return parts;
}

function partsOf(entries: readonly Draft[]): Map<string, number> {
  const prompt = latest(entries, "prompt");
  const fixed = prompt
    ? remembered(prompt, () => [
        ["system", messageTokens(prompt.system)],
        ["tools", estimateTokens(JSON.stringify(prompt.tools))],
      ])
    : [];
  const totals = new Map(fixed);
  for (const entry of visible(entries)) {
    if (entry.kind === "prompt") continue;
    for (const [name, tokens] of remembered(entry.data, () => countParts(entry))) {
      if (tokens > 0) totals.set(name, (totals.get(name) ?? 0) + tokens);
    }
  }
  return totals;
}

const totalOf = (parts: Map<string, number>): number => parts.values().reduce((sum, tokens) => sum + tokens, 0);

/** The uncalibrated size of the request that the entries make. */
export const estimateRequest = (entries: readonly Draft[]): number => totalOf(partsOf(entries));

/** The newest request whose size the engine reported. Some servers count only part of the prompt, or all prompts so far. */
function lastReport(entries: readonly Draft[]): { input: number; estimate: number; current: boolean } | undefined {
  let current = true;
  for (let index = entries.length - 1; index >= 0; index--) {
    const entry = entries[index];
    if (entry?.kind === "compaction" || entry?.kind === "drop") current = false;
    if (entry?.kind !== "assistant") continue;
    const { usage, estimate } = entry.data;
    if (!usage || !estimate) continue;
    const impossible = usage.input > estimate * 4 && usage.input > (latest(entries, "model")?.window ?? 0);
    return usage.input < estimate * 0.3 || impossible ? undefined : { input: usage.input, estimate, current };
  }
  return undefined;
}

/** Real tokens for each estimated one, going by what the engine last reported. */
export function calibration(entries: readonly Draft[]): number {
  const report = lastReport(entries);
  return report ? Math.min(3, Math.max(0.6, report.input / report.estimate)) : 1;
}

/** What the next request would hold: the engine's own count of the last one, plus an estimate of what is new. */
export function windowUse(entries: readonly Draft[], window: number): WindowUse {
  const estimated = partsOf(entries);
  const estimate = totalOf(estimated);
  const report = lastReport(entries);
  const scale = calibration(entries);
  const used = Math.round(
    report?.current ? report.input + (estimate - report.estimate) * Math.max(1, scale) : estimate * scale,
  );
  const parts = [...estimated].map(([name, tokens]) => ({
    name,
    tokens: Math.round((tokens * used) / estimate),
  }));
  return { window, used, parts };
}

/** What the user could drop, largest first. */
export function droppable(entries: readonly Draft[]): WindowItem[] {
  const scale = windowUse(entries, 0).used / estimateRequest(entries);
  const items = visible(entries).flatMap((entry): WindowItem | [] => {
    const { id } = entry as Entry;
    const { kind, data } = entry;
    if (!id || !(kind === "user" || kind === "assistant" || kind === "result" || (kind === "note" && !data.pinned)))
      return [];
    // A reply's calls stay, since their results answer them.
    const tokens = countParts(entry).reduce((sum, [name, amount]) => (name === "tool calls" ? sum : sum + amount), 0);
    const label = kind === "result" ? `${data.call.tool} ${data.call.title}` : `${kind}: ${data.text || "(thinking)"}`;
    return tokens > WORTH_DROPPING ? { entry: id, label: oneLine(label), tokens: Math.round(tokens * scale) } : [];
  });
  return items.sort((a, b) => b.tokens - a.tokens);
}

/** The estimated tokens that one result may take: a fifth of the window, and less when a reply makes many calls. */
export function resultBudget(entries: readonly Draft[], realWindow: number, calls: number): number {
  const window = realWindow / Math.max(1, calibration(entries));
  return Math.max(60, Math.floor(Math.min(12_000, window / 5, (window * 0.35) / calls)));
}

/** The tokens that one user message may take. */
export function messageBudget(window: number): number {
  return Math.floor(window / 2);
}
