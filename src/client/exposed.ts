import { count, spell } from "../protocol/text.ts";

/** Characters that draw nothing, or pass for a plain space. The selector that makes a symbol an emoji is spared. */
const INVISIBLE = /(?! |\ufe0f)[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Z}\u2800]/gu;

/** The text with its invisible characters spelled out. */
export function exposed(text: string): string {
  return text.replace(INVISIBLE, spell);
}

const SPACES_OR_TABS = /[ \t]{2,}/g;
const BLANK_LINES = /\n(?:[ \t]*\n){3,}/g;
/** More columns than code is indented by. */
const PADDING = 32;

/** What `unpadded` puts in place of that which cannot be seen. */
export const SPELLED = /(<(?:\d+ (?:spaces|blank lines)|U\+\w+)>)/g;

/** As `exposed`. Padding, which would push what follows out of sight, is counted instead of drawn. */
export function unpadded(text: string, columns: (run: string) => number): string {
  return exposed(text)
    .replace(SPACES_OR_TABS, (run) => (columns(run) > PADDING ? ` <${count(run.length, "space")}> ` : run))
    .replace(BLANK_LINES, (run) => `\n<${count(run.split("\n").length - 2, "blank line")}>\n`);
}
