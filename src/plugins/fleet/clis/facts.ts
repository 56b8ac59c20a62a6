import { parseJson } from "../../../models/loose-json.ts";
import { isRecord } from "../../../store/settings-file.ts";
import { HAPPENINGS, type Happening, type Rule } from "./row.ts";

/** What one line of a hook's or a transcript's says. */
export interface Fact {
  is?: Happening;
  text?: string;
  conversation?: string;
  transcript?: string;
  model?: string;
  time?: number;
  used?: number;
  window?: number;
}

/** For a row without rules: lines such as `{"event": "said", "text": "Done.", "used": 1200}`. */
export const PLAIN_EVENTS: Rule[] = HAPPENINGS.map((is) => ({
  when: { event: is },
  is,
  text: "text",
  conversation: "conversation",
  transcript: "transcript",
  model: "model",
  used: ["used"],
  window: "window",
}));

function at(record: unknown, path = ""): unknown[] {
  const step = (values: unknown[], key: string): unknown[] =>
    values.flatMap((value) => {
      if (key === "*") return Array.isArray(value) ? value : [];
      return isRecord(value) ? [value[key]] : [];
    });
  return path.split(".").reduce(step, [record]).filter(Boolean);
}

function fits(record: unknown, { when }: Rule): boolean {
  return Object.entries(when).every(([path, wanted]) => {
    const found = at(record, path);
    if (typeof wanted === "boolean") return found.length > 0 === wanted;
    return found.some((value) => [wanted].flat().includes(value as string));
  });
}

export function factOf(line: string, rules: Rule[]): Fact | undefined {
  const record = parseJson(line);
  const rule = isRecord(record) && rules.find((one) => fits(record, one));
  if (!rule) return undefined;
  const text = (path?: string): string | undefined =>
    at(record, path)
      .filter((value) => typeof value === "string")
      .join("\n\n") || undefined;
  const sum = (paths: (string | undefined)[] = []): number | undefined =>
    paths.flatMap((path) => at(record, path)).reduce<number>((total, one) => total + Number(one), 0) || undefined;
  return {
    is: rule.is,
    text: text(rule.text),
    conversation: text(rule.conversation),
    transcript: text(rule.transcript),
    model: text(rule.model),
    time: Date.parse(text(rule.time) ?? "") || undefined,
    used: sum(rule.used),
    window: sum([rule.window]),
  };
}
