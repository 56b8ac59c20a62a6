import type { ResultOf } from "../../../protocol/methods.ts";
import type { Patterns } from "./patterns.ts";
import type { Row } from "./row.ts";

type Screen = ResultOf<"terminal.screen">;

export interface Dialog {
  title: string;
  text: string;
  /** The keys of each option. With none, only a person at the terminal can answer. */
  options: Record<string, string[]>;
}

/** What a row makes of a screen. */
export interface Sight {
  text: string;
  /** What stands in the input box, if the box is there. */
  input?: string;
  working?: boolean;
  interrupted?: boolean;
  dialog?: Dialog;
  conversation?: string;
}

export const subjectOf = ({ command, title, text }: Screen): string => `${command}\n${title}\n${text}`;

/** What wrapping and frames add. */
const FILLER = "[\\s\\u200b\\u2500-\\u259f]";
const FILLERS = new RegExp(FILLER, "g");

export const squash = (text: string): string => text.replace(FILLERS, "");

/** Without frames, and without the pointer and the spinner, which move while it stays the same dialog. */
const plainLines = (text: string): string[] =>
  text
    .split("\n")
    .map((line) => line.replace(/^[\s\u2500-\u259f\u2800-\u28ff❯›●]+|(?<![\s\u2500-\u259f])[\s\u2500-\u259f]+$/g, ""))
    .filter(Boolean);

/** The last list that counts from 1: an earlier one is part of what is asked about. */
function numbered(lines: string[]): Dialog["options"] {
  const items = lines.slice(
    Math.max(
      0,
      lines.findLastIndex((line) => line.startsWith("1. ")),
    ),
  );
  const options = items.flatMap((line) => /^([1-9])\. (.+)/.exec(line)?.slice(1, 3).join("\n") ?? []);
  return Object.fromEntries(options.map((option) => [option.slice(2), [option.slice(0, 1)]]));
}

export function alertOnly(title: string, screen: string): Dialog {
  return { title, text: plainLines(screen).slice(-20).join("\n"), options: {} };
}

/** A dialog counts only where the input box is gone, so nothing in an answer can pass for one. */
export async function sightOf(screen: Screen, row: Row, patterns: Patterns, up?: boolean): Promise<Sight> {
  const [subject, text] = [subjectOf(screen), screen.text];
  const find = (name: keyof Row["screen"]): Promise<string | undefined> => patterns.find(row.screen[name], subject);
  const shows = async (name: keyof Row["screen"]): Promise<boolean> => (await find(name)) !== undefined;
  const sight = { text, working: await shows("working"), conversation: await find("conversation") };
  const draft = (await shows("ready")) ? "" : await find("draft").then((typed) => (typed === "" ? "…" : typed));
  if (draft !== undefined) return { ...sight, input: draft, interrupted: await shows("interrupted") };
  const asked = await find("ask");
  // Once the program is up, an answer above the dialog may well speak of signing in.
  if (await patterns.fits(row.screen.consent, (up && asked) || subject))
    return { ...sight, dialog: alertOnly("Trust, sign-in or set-up", text) };
  if (!asked) return sight;
  const lines = plainLines(asked);
  return {
    ...sight,
    dialog: { title: lines[0] ?? "", text: lines.join("\n"), options: row.options ?? numbered(lines) },
  };
}

/**
 * What a screen has gained since a message was sent, without its echo. `before` is the screen as it was then.
 * Where the echo cannot be found, nothing can be told apart, and the result is undefined.
 */
export function sinceEcho(before: string, now: string, message: string): string | undefined {
  const ending = squash(message.trim().split("\n").at(-1) ?? "").slice(-40);
  const [old, lines] = [before.split("\n"), now.split("\n")];
  // What a program paints again stands above its newest echo.
  const echo = lines.findLastIndex((line) => squash(line).endsWith(ending));
  if (echo < 0) return undefined;
  const gained = lines.slice(echo + 1);
  // The input box and the status line are no news.
  while (gained.length > 0 && gained.at(-1) === old.pop()) gained.pop();
  return gained.join("\n");
}

/** Where in the screen each of these ends, however it is wrapped. */
function endsOf(screen: string, squashed: string): number[] {
  const pattern = [...squashed].map((char) => RegExp.escape(char)).join(`${FILLER}*`);
  return [...screen.matchAll(new RegExp(pattern, "gu"))].map(({ index, 0: found }) => index + found.length);
}

/** The same for a shell, whose screen only grows, loses its oldest lines, or is cleared. */
export function sinceCommand(before: string, now: string, command: string): string {
  const [old, lines] = [before.split("\n"), now.split("\n")];
  const prompt = old.pop() ?? "";
  const isCommand = (line = ""): boolean => line.startsWith(prompt) && line !== prompt;
  // A few lines may be the same by chance, but are not then followed by the command.
  const stays = (from: number): boolean =>
    old.every((line, at) => at < from || line === lines[at - from]) &&
    (from === 0 || isCommand(lines[old.length - from]));
  const from = old.findIndex((_, at) => stays(at));
  const fresh = lines.slice(from < 0 ? 0 : old.length - from).join("\n");
  const ending = [...squash(command)].slice(-200).join("");
  const ends = endsOf(fresh, ending);
  // Old lines may have changed and still be there, with their echoes.
  const echo = ends[from < 0 ? endsOf(before, ending).length : 0] ?? ends.at(-1);
  // With no echo, either the output has pushed it out, or it was drawn otherwise, and then its line has the prompt.
  const output = echo === undefined ? fresh : fresh.slice(echo);
  const gained = output.split("\n").slice(echo !== undefined || (prompt && fresh.startsWith(prompt)) ? 1 : 0);
  if (gained.at(-1) === prompt) gained.pop();
  return gained.join("\n");
}
