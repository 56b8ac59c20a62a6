// biome-ignore-all lint/suspicious/noControlCharactersInRegex: these are the characters to find
// All text here has one character for each byte.

/** A sequence's start, as far as it goes, and then its end if that is there. */
const SEQUENCE = new RegExp(
  [
    /\x1b\[[^\x18\x1a\x1b@-~]*([@-~])?/,
    /\x1b\][^\x07\x18\x1a\x1b]*(\x07|\x1b\\|\x1b$)?/,
    /\x1bP(?:[^\x1b]+|\x1b[^\\])*(\x1b\\|\x1b$)?/,
    /\x1b[X^_k][^\x18\x1a\x1b]*(\x1b\\|\x1b$)?/,
    /\x1b[^\x18\x1a\x1b0-~]*([0-~])?/,
    /\x05|\xc2[\x80-\x9f]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);

/** What an emulator answers or would misread, since it is meant for tmux; and key encodings that tmux has not agreed to. */
const WITHHELD =
  /^\x1b(?:[PX^_kZ]|\[(?:.*[cntx]|>.*q|.*\$[pu|w]|[?<=>].*u|\?.*[Sm]|.*\*y)$|\](?:.*;)?\?(?:[;\x07\x1b]))/s;
const PARTIAL_CHARACTER = /(?:[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})$/;
const MOST_HELD_BYTES = 128 * 1024;
/** After this long, tmux stops waiting for the end of a string too. */
const HOLD_MS = 5000;

export const partialCharacter = (bytes: string): string => PARTIAL_CHARACTER.exec(bytes.slice(-3))?.[0] ?? "";

/** Passes on whole characters and whole sequences, but for the queries, which tmux has answered. */
export class Filter {
  private heldSince = performance.now();

  constructor(private held = "") {}

  push(bytes: string): string {
    if (/^\x1b[\]PX^_k]/.test(this.held) && performance.now() - this.heldSince > HOLD_MS) this.held = "";
    const all = this.held + bytes;
    const continued = this.held !== "";
    this.held = "";
    const passed = all.replace(SEQUENCE, (sequence: string, ...groups: unknown[]) => {
      const [csi, osc, dcs, string, plain, start] = groups as [...(string | undefined)[], number];
      const end = csi ?? osc ?? dcs ?? string ?? plain;
      if (end && end !== "\x1b") return WITHHELD.test(sequence) ? "" : sequence;
      if (sequence[0] !== "\x1b" || Number(start) + sequence.length < all.length) return "";
      if (!continued || start !== 0) this.heldSince = performance.now();
      // What is too long goes on as a query, so that its rest is dropped too.
      this.held = sequence.length > MOST_HELD_BYTES ? `${sequence.slice(0, 2)}?;${end ?? ""}` : sequence;
      return "";
    });
    if (this.held) return passed;
    this.held = partialCharacter(all);
    return passed.slice(0, passed.length - this.held.length);
  }
}
