/** Bracketed paste and focus reports, of which tmux 3.3 does not say whether a pane has them on. */
const FOLLOWED = ["1004", "2004"];
/** In output as control mode escapes it: a change of private modes, or a full reset. */
const CHANGE = /\\033(?:\[\?([\d;]*[12]004[\d;]*)([hl])|c)/g;

/** The pane's option that keeps them for the next server. */
export const MODES_OPTION = "@hearth-modes";

/** Modes are written as their numbers, in order and with commas. */
export function modesAfter(modes: string, escaped: string): string {
  if (!escaped.includes("004") && !escaped.includes("\\033c")) return modes;
  const on = new Set(modes.split(","));
  for (const [, numbers, how] of escaped.matchAll(CHANGE))
    for (const number of numbers?.split(";") ?? FOLLOWED) how === "h" ? on.add(number) : on.delete(number);
  return FOLLOWED.filter((number) => on.has(number)).join();
}

export const turningOn = (modes: string): string =>
  FOLLOWED.map((number) => (modes.includes(number) ? `\x1b[?${number}h` : "")).join("");
