import { exposed } from "../../../client/exposed.ts";
import { count } from "../../../protocol/text.ts";
import { fold, hang, type Part, part, safe, splitLines } from "./rows.ts";
import { style } from "./style.ts";

const SPACES_OR_TABS = /[ \t]{2,}/g;
const BLANK_LINES = /\n(?:[ \t]*\n){3,}/g;
/** More columns than code is indented by. */
const PADDING = 32;

/** Text that is up for approval. Padding, which would push what follows out of sight, is counted instead of drawn. */
export function exposedParts(text: string, mark = ""): Part[] {
  const counted = exposed(text)
    .replace(SPACES_OR_TABS, (run) => (safe(run).length > PADDING ? ` <${count(run.length, "space")}> ` : run))
    .replace(BLANK_LINES, (run) => `\n<${count(run.split("\n").length - 2, "blank line")}>\n`);
  const paint = (line: string): string =>
    style.code(line.replace(/<(?:\d+ (?:spaces|blank lines)|U\+\w+)>/g, style.warning));
  return splitLines(safe(counted)).map((line, index) =>
    part((width) => hang(index ? " ".repeat(mark.length) : style.faint(mark), fold(paint(line), width - mark.length))),
  );
}
