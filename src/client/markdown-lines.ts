// How growing Markdown is read line by line, so that what is finished is never parsed again.

/** A longer line or block is cut, so that the work of one frame is bounded whatever a model writes. */
export const BLOCK_CHARS = 6000;
/** Colouring a longer fence would hold up the keyboard. */
export const HIGHLIGHT_CHARS = 20_000;

export const FENCE = /^(\s*)(`{3,}(?=[^`]*$)|~{3,})\s*([\w+#-]*)/;
export const LIST_ITEM = /^\s*(?:[-*+]|\d{1,9}[.)])\s/;
export const HEADING = /^#{1,6}\s/;
export const TABLE_HEAD = /^(?=.*\|).*\n(?=.*-)[ |:-]+\n/;

export const indentOf = (line: string): number => line.length - line.trimStart().length;
export const dedent = (line: string, indent: number): string => line.slice(Math.min(indent, indentOf(line)));

export function looksLikeClose(fence: { marker: string; indent: number }, line: string): boolean {
  const text = line.trim();
  return text !== "" && text === fence.marker.charAt(0).repeat(text.length) && indentOf(line) < fence.indent + 4;
}

/** Gives `take` each whole line, or each piece of a line that is too long, and returns what is left. */
export function takeLines(text: string, take: (line: string, ended: boolean) => void): string {
  for (let scanned = 0; ; ) {
    const ahead = text.slice(scanned, scanned + BLOCK_CHARS);
    const end = ahead.indexOf("\n");
    if (end < 0 && ahead.length < BLOCK_CHARS) return ahead;
    const cut = end >= 0 ? end + 1 : ahead.lastIndexOf(" ") + 1 || ahead.replace(/[\ud800-\udbff]$/, "").length;
    scanned += cut;
    take(ahead.slice(0, cut).replace(/\r?\n$/, ""), end >= 0);
  }
}

/** A line that is only a marker so far would flash as something else, such as a heading's underline. */
export const isMarkerSoFar = (line: string): boolean => FENCE.test(line) || /^[\s`~=*#-]*$/.test(line);
