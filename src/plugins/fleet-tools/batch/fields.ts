import { badUsage, toFailure } from "../../../protocol/errors.ts";
import { nearest, oneLine } from "../../../protocol/text.ts";
import { isRecord } from "../../../store/settings-file.ts";
import type { Line } from "./file.ts";

const TEXTS = ["prompt", "goal", "verify", "name", "cwd", "model"] as const;
const KEYS = [...TEXTS, "labels"] as const;
const FORM = 'A task is one object on one line, as in {"prompt": "Fix it"}';

export type Fields = { [Key in (typeof TEXTS)[number]]?: string } & { labels?: string[] };

const isText = (value: unknown): value is string => typeof value === "string";

function objectIn({ text, garbled }: Line): object {
  if (garbled) throw badUsage("It has bytes that are not UTF-8. Save the file as UTF-8.");
  let parsed: unknown;
  try {
    parsed = JSON.parse(text);
  } catch (error) {
    throw badUsage(`It is not JSON (${oneLine(toFailure(error).message.replace(/^JSON Parse error: /, ""))}). ${FORM}`);
  }
  if (!isRecord(parsed)) throw badUsage(`It is no object. ${FORM}`);
  return parsed;
}

/** What a line says. A null is as if the key were left out, since that is how tables are exported. */
export function fieldsOf(line: Line): Fields {
  const fields: Fields = {};
  for (const [typed, value] of Object.entries(objectIn(line))) {
    const key = KEYS.find((each) => each === typed.trim().toLowerCase());
    if (!key) throw badUsage(`Unknown key "${oneLine(typed, 40)}". Did you mean "${nearest(typed, KEYS)[0]}"?`);
    if (value === null) continue;
    if (key in fields) throw badUsage(`It has "${key}" twice.`);
    if (key === "labels") {
      const labels = Array.isArray(value) ? value : [value];
      if (!labels.every(isText)) throw badUsage('"labels" takes a list of texts, as in ["gpu"].');
      fields.labels = labels.toSorted();
    } else if (!isText(value)) throw badUsage(`"${key}" takes a text in quotes.`);
    else if (!value.trim()) throw badUsage(`"${key}" is empty.`);
    else fields[key] = value;
  }
  if (!fields.prompt && !fields.goal) throw badUsage('It needs a "prompt" or a "goal".');
  return fields;
}
