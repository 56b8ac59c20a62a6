import { noteOn } from "../../agent/prompt.ts";
import type { Thread } from "../../agent/thread.ts";
import { charsWithin, estimateTokens } from "../../agent/tokens.ts";
import { latest, type Note } from "../../protocol/entries.ts";
import { oneLine } from "../../protocol/text.ts";
import { fillIn } from "../../sdk/template.ts";
import { attempt } from "../../workspace/look.ts";
import type { Library, Skill } from "./library.ts";

declare module "../../protocol/entries.ts" {
  interface EntryKinds {
    /** All the skills that are pinned from here on. */
    skills: { pinned: string[] };
  }
}

const INDEX_TOPIC = "skills";
const PIN_TOPIC = "skill:";
const WITHDRAWN = "no longer applies.";
const MOST_INDEX_TOKENS = 1500;
/** The most of the index that is given over to bare names. */
const NAMES_SHARE = 3 / 4;
const DESCRIPTION_CHARS = { least: 60, most: 400 };
const CHARS_PER_TOKEN = 4;

const HEADING =
  'Skills are instructions for kinds of task. If one fits, load it first: use {"tool":"skill","args":{"name":"NAME"}}';
const OTHERS = "Others: ";
const MORE = "More skills are not listed. ";
const SEARCH = 'To search them all: use {"tool":"skill","args":{"query":"WORDS"}}';

type Warn = (text: string) => void;

export const pinnedIn = ({ entries }: Thread): string[] => latest(entries, "skills")?.pinned ?? [];

export const isWithdrawal = ({ topic, text }: Note): boolean =>
  (topic === INDEX_TOPIC || !!topic?.startsWith(PIN_TOPIC)) && text.endsWith(WITHDRAWN) && !text.includes("\n");

/** A skill as the model is given it. */
export function instructionsOf(skill: Skill, thread: Thread, typed = ""): string {
  const folder = skill.source === "project" ? skill.folder.slice(thread.cwd.length + 1) : skill.folder;
  return `Follow the skill ${skill.name}. Its files are in ${folder}\n\n${fillIn(skill, thread, typed)}`;
}

function byNameAlone(names: string[], tokens: number): string[] {
  const all = `${names.join(", ")},`;
  const end = all.lastIndexOf(",", charsWithin(all, tokens));
  return [OTHERS + all.slice(0, Math.max(0, end)), end < all.length - 1 ? MORE + SEARCH : SEARCH];
}

/** Describes skills while that leaves room to name the rest. Those are not read, so many cost no more than a few. */
function indexOf(library: Library, window: number, warn: Warn): string | undefined {
  const names = library.names();
  const whole = Math.min(MOST_INDEX_TOKENS, window / 16) - estimateTokens(HEADING + OTHERS + MORE + SEARCH);
  const share = (whole / names.length) * CHARS_PER_TOKEN;
  const lines: string[] = [];
  let room = whole;
  const costs = names.map((name) => estimateTokens(`${name}, `));
  let forNames = costs.reduce((sum, cost) => sum + cost, 0);
  for (const [at, name] of names.entries()) {
    const skill = library.read(name);
    forNames -= costs[at] ?? 0;
    if (skill?.error) warn(skill.error);
    if (!skill?.forModel) continue;
    const chars = Math.min(DESCRIPTION_CHARS.most, Math.max(DESCRIPTION_CHARS.least, share - name.length - 12));
    const line = `- ${skill.name}: ${oneLine(skill.description, Math.floor(chars))}`;
    const left = room - estimateTokens(`${line}\n`);
    if (left < Math.min(forNames, whole * NAMES_SHARE))
      return [HEADING, ...lines, ...byNameAlone(names.slice(at), room)].join("\n");
    lines.push(line);
    room = left;
  }
  return lines.length > 0 ? [HEADING, ...lines].join("\n") : undefined;
}

function pinText(library: Library, name: string, thread: Thread, tokens: number, warn: Warn): string | undefined {
  const skill = attempt(() => library.get(name));
  if (!skill) return void warn(`The pinned skill ${name} is gone or cannot be read. Unpin it with /skill ${name} off`);
  const whole = instructionsOf(skill, thread);
  const text = whole.slice(0, charsWithin(whole, tokens)).toWellFormed();
  if (text.length === whole.length) return text;
  warn(`The skill ${name} is too long to pin in this window, so the model is given only its start.`);
  return `${text}\n[cut; the rest is in its SKILL.md]`;
}

/** The index and the pinned skills, and word of those that the model was given and that are gone. */
export function skillNotes(library: Library, thread: Thread, window: number, mayLoad: boolean, warn: Warn): Note[] {
  const pinned = pinnedIn(thread);
  const ever = new Set(thread.entries.flatMap((entry) => (entry.kind === "skills" ? entry.data.pinned : [])));
  const note = (topic: string, subject: string, text: string | undefined): Note[] =>
    text || noteOn(thread.entries, topic) ? [{ topic, pinned: true, text: text ?? `${subject} ${WITHDRAWN}` }] : [];
  const pins = [...ever].flatMap((name) => {
    const text = pinned.includes(name) ? pinText(library, name, thread, window / 4 / pinned.length, warn) : undefined;
    return note(PIN_TOPIC + name, `The skill ${name}`, text);
  });
  return [
    ...note(INDEX_TOPIC, "The earlier list of skills", mayLoad ? indexOf(library, window, warn) : undefined),
    ...pins,
  ];
}
