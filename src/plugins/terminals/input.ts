// Input, with tmux as the witness: a pane's option is checked and set in the same breath as the input is given.
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";
import type { Command, Control } from "./control.ts";
import { EXIT_CODE } from "./launch.ts";

export interface Target {
  control: Control;
  pane: string;
}

const MOST_TYPED_BYTES = 64 * 1024;
const MOST_PASTED_BYTES = 2 ** 20;
/** tmux's parser takes only so many words, and is slow to find the end of a long line. */
const [KEYS_A_COMMAND, CHARACTERS_A_LINE] = [512, 16_384];
/** A program that reads a key together with a paste may take it for part of that. */
const KEY_PAUSE_MS = 100;
const KEY =
  /^([CMS]-)*(Enter|Escape|Tab|BTab|BSpace|Space|Up|Down|Left|Right|Home|End|PageUp|PageDown|PPage|NPage|IC|DC|F[1-9]|F1[0-2]|[!-~])$/;
/** A paste into a dead pane would crash tmux 3.3. */
const DEAF = `#{||:#{pane_dead},#{||:#{pane_input_off},#{!=:#{${EXIT_CODE}},}}}`;
/** A program that is killed leaves the mouse on for the shell that started it. */
const AT_SHELL = "#{m/r:^-?(ba|z|da|k|fi|a|c|tc)?sh$,#{pane_current_command}}";
const WANTS_MOUSE = `#{?#{||:${DEAF},${AT_SHELL}},0,#{mouse_any_flag}}`;

export const hasExited = (): HearthError =>
  new HearthError("exited", "The terminal's program has exited, so the input was not delivered.");

const tooLarge = (what: string, most: number): HearthError =>
  new HearthError("too_large", `${what} may have ${most / 1024} KiB, so none of it was delivered. Put it in a file.`);

const digest = (text: string): string => Bun.SHA256.hash(text, "hex").slice(0, 24);

/** Gives the input unless the option has reached `step`, and then says where the option stands. */
async function once({ control, pane }: Target, input: Command[], option?: string, step = 0): Promise<number> {
  const due = option ? `#{e|<:#{?#{${option}},#{${option}},0},${step}}` : "1";
  const noted: Command[] = option ? [["set-option", "-p", "-t", pane, option, step]] : [];
  // Someone who has scrolled back would otherwise get the keys.
  const given = [["copy-mode", "-q", "-t", pane], ...input, ...noted];
  const replies = await control
    .ask(
      ["if-shell", "-F", "-t", pane, `#{?${DEAF},0,${due}}`, given],
      ["display-message", "-p", "-t", pane, `#{pane_id} ${DEAF} ${option ? `#{${option}}` : ""}`],
    )
    .catch((error: Error) => Promise.reject(/can't find pane|has exited/.test(error.message) ? hasExited() : error));
  const [found, deaf, mark] = replies.at(-1)?.[0]?.split(" ") ?? [];
  if (found !== pane || (option ? Number(mark) < step : deaf !== "0")) throw hasExited();
  return Number(mark);
}

function keysOf(base64: string): (pane: string) => Command[] {
  const bytes = Buffer.from(base64, "base64");
  if (bytes.length > MOST_TYPED_BYTES) throw tooLarge("What is typed at once", MOST_TYPED_BYTES);
  if (!/^[\w+/-]*={0,2}$/.test(base64)) throw badUsage("What is typed must be in base64.");
  return (pane) => {
    const commands: Command[] = [];
    for (let start = 0; start < bytes.length; start += KEYS_A_COMMAND) {
      const keys = bytes.toString("hex", start, start + KEYS_A_COMMAND).match(/../g) ?? [];
      commands.push(["send-keys", "-H", "-t", pane, ...keys]);
    }
    return commands;
  };
}

export function typed(base64: string, client?: string, seq?: number): (target: Target) => Promise<number> {
  const keys = keysOf(base64);
  if (client !== undefined && !(Number(seq) > 0)) throw badUsage("A client needs a seq above 0.");
  const option = client === undefined ? undefined : `@hearth-client-${digest(client)}`;
  return (target) => once(target, keys(target.pane), option, seq);
}

/** Decided as they are given, since the program may have ended while they were on their way. */
export function pointed(base64: string): (target: Target) => Promise<boolean> {
  const keys = keysOf(base64);
  return async ({ control, pane }) => {
    const replies = await control.ask(
      ["if-shell", "-F", "-t", pane, WANTS_MOUSE, keys(pane)],
      ["display-message", "-p", "-t", pane, WANTS_MOUSE],
    );
    return replies.at(-1)?.[0] === "1";
  };
}

/** The text and each key are one step, so that a paste which was cut off goes on where it stopped. */
export function pasted(key: string, raw: string, press: string[]): (target: Target) => Promise<void> {
  if (Buffer.byteLength(raw) > MOST_PASTED_BYTES) throw tooLarge("A paste", MOST_PASTED_BYTES);
  const unknown = press.find((name) => !KEY.test(name));
  if (unknown !== undefined)
    throw badUsage(`There is no key "${oneLine(unknown)}". Keys have names such as Enter, Up and C-c.`);
  const pieces = cleanText(raw).match(new RegExp(`.{1,${CHARACTERS_A_LINE}}`, "gsu")) ?? [];
  return async (target) => {
    const { control, pane } = target;
    const buffer = `hearth-${digest(pane + key)}`;
    const steps: Command[][] = press.map((name) => [["send-keys", "-t", pane, "--", name]]);
    if (pieces.length > 0) steps.unshift([["paste-buffer", "-p", "-b", buffer, "-t", pane]]);
    try {
      for (const [index, piece] of pieces.entries())
        await control.ask(["set-buffer", index ? "-ab" : "-b", buffer, "--", piece]);
      for (const [index, step] of (steps.length > 0 ? steps : [[]]).entries()) {
        if (index > 0) await Bun.sleep(KEY_PAUSE_MS);
        await once(target, step, `@hearth-paste-${digest(key)}`, index + 1);
      }
    } finally {
      if (pieces.length > 0) await control.ask(["delete-buffer", "-b", buffer]).catch(() => {});
    }
  };
}
