import type { Dialog } from "../../agent/dialog.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { CommandOutcome, SubcommandOutcome } from "../../protocol/methods.ts";
import { localTime, oneLine } from "../../protocol/text.ts";
import type { Settings } from "../../store/settings-table.ts";
import type { Memory } from "./contract.ts";
import type { Library } from "./library.ts";
import { headingOf, search } from "./search.ts";
import type { Kind } from "./shelves.ts";

interface Context {
  settings: Settings;
  dialog: Dialog;
}

const reach = (general: boolean): string => (general ? "every project" : "this project");
const detailOf = ({ general, time }: Memory): string => `${localTime(time).slice(0, 10)}${general ? " general" : ""}`;

export function list(library: Library): SubcommandOutcome {
  const data = library.memories();
  if (data.length === 0) return { data, text: "No memories. Save one with: hearth memory add TEXT" };
  return { data, rows: data.map((memory) => [`${memory.id}`, detailOf(memory), oneLine(memory.text, 200)]) };
}

export function add(library: Library, text: string, general: boolean): SubcommandOutcome {
  const id = library.remember(text, general);
  return { data: { id, general }, text: `Saved as memory ${id}, for ${reach(general)}.` };
}

/** `general` left out keeps it as it is. */
export function edit(library: Library, id: string, text: string, general?: boolean): SubcommandOutcome {
  const data = library.edit(id, text, general);
  return { data, text: `Saved memory ${data.id}, for ${reach(data.general)}.` };
}

export function forget(library: Library, ids: string[]): SubcommandOutcome {
  const data = [...new Set(ids)].map((id) => library.memory(id));
  library.forget(data);
  return { data, text: data.map(({ id, text }) => `Forgot memory ${id}: ${oneLine(text, 200)}`).join("\n") };
}

export async function find(
  library: Library,
  kinds: Kind[],
  query: string,
  { settings, dialog }: Context,
): Promise<SubcommandOutcome> {
  const { hits, warning } = await search(library, kinds, query, { settings, signal: dialog.signal });
  if (warning) dialog.warn(warning);
  const shown = hits.map((hit) => `${headingOf(hit)}\n${hit.text.replace(/^(?=.)/gm, "  ")}`);
  return { data: hits, text: shown.join("\n\n") || "Nothing was found." };
}

function browse(library: Library): CommandOutcome {
  const choices = library.memories().map((memory) => ({
    label: `${memory.id}  ${oneLine(memory.text, 200)}`,
    detail: detailOf(memory),
    command: `/memory show ${memory.id}`,
  }));
  if (choices.length === 0)
    return { text: "No memories. Save one with /memory add TEXT, or ask the model to remember." };
  return { text: "Memories", choices };
}

function show(library: Library, typed: string): CommandOutcome {
  const { id, text, general } = library.memory(typed);
  const choices = [
    { label: "Edit", command: `/memory edit ${id}` },
    { label: `Keep it for ${general ? "this project alone" : "every project"}`, command: `/memory move ${id}` },
    { label: "Forget", command: `/memory forget ${id}` },
    { label: "Back", command: "/memory" },
  ];
  return { text: `Memory ${id}, saved for ${reach(general)}:\n\n${text}`, choices };
}

/** The first word, and the rest as it was typed. */
function firstWord(text: string): [string, string] {
  const [, word = "", rest = ""] = /^\s*(\S*)\s*(.*)$/s.exec(text) ?? [];
  return [word, rest];
}

type Verb = (library: Library, rest: string, context: Context) => CommandOutcome | Promise<CommandOutcome>;

const VERBS: Record<string, Verb> = {
  list: browse,
  show: (library, id) => show(library, id.trim()),
  add(library, text) {
    const [word, rest] = firstWord(text);
    return word === "--general" ? add(library, rest, true) : add(library, text, false);
  },
  edit(library, rest) {
    const [id, text] = firstWord(rest);
    return text ? edit(library, id, text) : { draft: `/memory edit ${id} ${library.memory(id).text}` };
  },
  move(library, id) {
    const { text, general } = library.memory(id.trim());
    return edit(library, id.trim(), text, !general);
  },
  forget: (library, ids) => forget(library, ids.trim().split(/[\s,]+/)),
  search: (library, query, context) => find(library, ["memory", "document"], query, context),
};

/** `/memory` */
export async function slash(library: Library, typed: string, context: Context): Promise<CommandOutcome> {
  const [word, rest] = firstWord(typed);
  const verb = word.toLowerCase() || "list";
  const run = Object.hasOwn(VERBS, verb) && VERBS[verb];
  if (!run) throw badUsage(`/memory takes one of: ${Object.keys(VERBS).join(", ")}.`);
  const { text, choices, draft } = await run(library, rest, context);
  return { text, choices, draft };
}
