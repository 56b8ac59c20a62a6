// biome-ignore-all lint/suspicious/noControlCharactersInRegex: this file reads escape sequences

const STRING = /\x1b[\]PX^_k][^\x07\x1b]*/;
const SEQUENCE = new RegExp(
  `${STRING.source}(?:\\x07|\\x1b\\\\)?|\\x1b\\[[0-?]*[ -/]*[@-~]|\\x1b[ -/]*[0-~]?|[\\x00-\\x06\\x10-\\x1f\\x7f-\\x9f]`,
  "g",
);
const UNFINISHED = new RegExp(`(?:${STRING.source}\\x1b?|\\x1b\\[[0-?]*[ -/]*|\\x1b[ -/]*)$`);
/** Moving, erasing and colouring, but not wiping the scrollback. */
const DRAWS = /^\x1b(?:\[(?!0*3[\d;:]*J)[\d;:]*[@A-MPSTXZ`abdefgmrsu]|\[4[hl]|\[\d? q|[78DEHM=>]|[()][0B])$/;
const MODE = /^\x1b\[\?([\d;]+)([hl])$/;
/** Cursor keys, wrapping, the cursor, the mouse, pasting, whole frames and the other screen. */
const MODES = new Set(["1", "6", "7", "25", "47", "1000", "1002", "1003", "1006", "1047", "1049", "2004", "2026"]);
/** Of a string that is dropped anyway, such as an image, only the start is kept while its end is awaited. */
const MOST_HELD = 256;

/** Undoes all that a filter lets through. The cursor stays where it is. */
export const PLAIN =
  "\x1b7\x1b[r\x1b[?6l\x1b8\x1b[?1;1000;1002;1003;1006;2004;2026l\x1b[?7;25h\x1b[4l\x1b[0 q\x1b>\x1b(B\x0f\x1b[0m";

/**
 * Lets through what draws a screen. tmux has answered a program's queries already, and a second answer would be typed
 * into it. The clipboard, the title and notifications are not the program's to set.
 */
export class DrawingFilter {
  /** The program has left the terminal on its other screen. */
  alternate = false;
  private readonly decoder = new TextDecoder();
  private held = "";

  pass(bytes: Uint8Array): string {
    const text = this.held + this.decoder.decode(bytes, { stream: true });
    const open = UNFINISHED.exec(text)?.[0] ?? "";
    this.held = open.length > MOST_HELD ? open.slice(0, 2) + open.slice(-1) : open;
    return text.slice(0, text.length - open.length).replace(SEQUENCE, (sequence) => this.kept(sequence));
  }

  private kept(sequence: string): string {
    if (sequence === "\x1bc") return `${PLAIN}\x1b[H\x1b[2J`;
    const [, numbers, how] = MODE.exec(sequence) ?? [];
    if (!numbers) return DRAWS.test(sequence) ? sequence : "";
    const known = numbers.split(";").filter((mode) => MODES.has(mode));
    if (known.some((mode) => /^(?:47|104[79])$/.test(mode))) this.alternate = how === "h";
    return known.length > 0 ? `\x1b[?${known.join(";")}${how}` : "";
  }
}
