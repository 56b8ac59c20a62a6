import * as z from "zod/mini";

function isPattern(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

const optional = z.optional;
const text = z.string().check(z.minLength(1));
const texts = z.array(z.string());
const pattern = text.check(z.refine(isPattern, "it is no regular expression"));
/** Keys joined by dots. `*` stands for each item of a list. */
const path = text;
/** Named as in tmux. */
const keys = z.array(text).check(z.minLength(1));

/** What a launch is made of. A file is text, or JSON; `{folder}` holds them. */
const part = {
  args: optional(texts),
  env: optional(z.record(z.string().check(z.regex(/^[A-Za-z_]\w*$/)), z.string())),
  files: optional(
    z.record(z.string().check(z.regex(/^(?!\.+$)[\w.-]+$/)), z.union([z.string(), z.record(z.string(), z.unknown())])),
  ),
};

export const HAPPENINGS = [
  "opened",
  "began",
  "heard",
  "said",
  "asked",
  "waiting",
  "ended",
  "failed",
  "interrupted",
  "compacted",
] as const;

/** How to read one kind of line of JSON. The first rule that fits a line is used. */
const rule = z.strictObject({
  /** What must be at each path: that text, one of a list, anything (true) or nothing (false). */
  when: z.record(path, z.union([z.string(), texts, z.boolean()])),
  is: optional(z.enum(HAPPENINGS)),
  text: optional(path),
  conversation: optional(path),
  transcript: optional(path),
  model: optional(path),
  time: optional(path),
  /** Added up. */
  used: optional(z.array(path)),
  window: optional(path),
});

export const rowSchema = z.strictObject({
  title: optional(text),
  /** The version of the real program that the row was tried with. */
  tried: optional(text),
  /** Names on the PATH, or absolute paths. The first that passes the probe is taken. */
  programs: z.array(text).check(z.minLength(1)),
  probe: optional(z.strictObject({ args: texts, prints: pattern })),
  /** It runs what it is sent as commands. */
  literal: optional(z.boolean()),
  ...part,
  fresh: optional(texts),
  resume: optional(texts),
  /** Added on this machine, to make the program append to the file that HEARTH_EVENTS names. */
  hooks: optional(z.strictObject(part)),
  /** Added when the spawn names a model. */
  local: optional(z.strictObject(part)),
  events: optional(z.array(rule)),
  /** Its file is the one that an event names, or that one of `globs` finds. */
  transcript: optional(z.strictObject({ globs: optional(texts), rules: z.array(rule) })),
  /** Each is matched against the foreground program, the title and the screen, joined by line feeds. */
  screen: z.strictObject({
    ready: pattern,
    draft: optional(pattern),
    working: optional(pattern),
    interrupted: optional(pattern),
    consent: optional(pattern),
    ask: optional(pattern),
    conversation: optional(pattern),
    /** That the program has no line editor, so the system cuts a long line short. */
    unedited: optional(pattern),
    /** That an adopted session runs this program. */
    recognise: optional(pattern),
  }),
  /** The options of an ask that does not number them. */
  options: optional(z.record(text, keys)),
  limit: optional(pattern),
  interrupt: optional(keys),
  erase: optional(keys),
  compact: optional(text),
  clear: optional(text),
});

export type Row = z.infer<typeof rowSchema>;
export type Part = NonNullable<Row["hooks"]>;
export type Rule = z.infer<typeof rule>;
export type Happening = (typeof HAPPENINGS)[number];
