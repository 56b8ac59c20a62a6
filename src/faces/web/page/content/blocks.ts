import {
  BLOCK_CHARS,
  dedent,
  FENCE,
  HEADING,
  indentOf,
  isMarkerSoFar,
  LIST_ITEM,
  looksLikeClose,
  TABLE_HEAD,
  takeLines,
} from "../../../../client/markdown-lines.ts";

/** `nested`: it goes on with an item of the list above. */
export type Block = Prose | Fence;

interface Prose {
  source: string;
  nested: boolean;
}

export interface Fence {
  /** Its text, of which only the last piece grows. */
  pieces: string[];
  language: string;
  nested: boolean;
  marker: string;
  indent: number;
}

/** A list or a table is parsed in parts of about this length, since its lines cost more than a paragraph's. */
const PART_CHARS = 2000;

/** Cuts growing Markdown into blocks of a bounded length. Each character is scanned once, however the text arrives. */
export class Blocks {
  /** These never change. */
  readonly closed: Block[] = [];
  private rest = "";
  /** The whole lines of the open block. */
  private prose: Prose = { source: "", nested: false };
  /** What its lines are indented by, when it is nested. */
  private indent = 0;
  private fence: Fence | undefined;
  /** A fence began on the line of an item's marker, and so is the parser's. */
  private itemFence = false;
  private inList = false;
  private afterBlank = false;

  append(more: string): void {
    this.rest = takeLines(this.rest + more, (line, ended) => this.addLine(line, ended));
  }

  end(): void {
    if (this.rest) this.append("\n");
    if (this.fence) this.closed.push(this.fence);
    this.fence = undefined;
    this.closeProse();
  }

  /** The open block, as it would be if the unfinished line ended here. */
  open(): Block | undefined {
    const { fence, prose, rest } = this;
    if (!fence) {
      const source = prose.source + (isMarkerSoFar(rest) ? "" : dedent(rest, this.indent));
      return source ? { ...prose, source } : undefined;
    }
    const line = looksLikeClose(fence, rest) ? "" : dedent(rest, fence.indent);
    return { ...fence, pieces: fence.pieces.with(-1, fence.pieces.at(-1) + line) };
  }

  private addLine(line: string, ended: boolean): void {
    if (this.fence) {
      this.addCode(this.fence, line, ended);
      return;
    }
    if (!line.trim()) {
      if (this.prose.source && !this.afterBlank) this.prose.source += "\n";
      this.afterBlank = true;
      return;
    }
    const [item, indent] = [LIST_ITEM.exec(line)?.[0], indentOf(line)];
    const opening = !this.itemFence && FENCE.exec(line);
    this.itemFence = this.itemFence ? !FENCE.test(line) : !!item && FENCE.test(line.slice(item.length));
    const goesOn = this.inList && (indent > 0 || !!item);
    const { source } = this.prose;
    const full = source.length + line.length > BLOCK_CHARS || (source.length > PART_CHARS && !!item && indent === 0);
    const head = source.length > PART_CHARS && !this.afterBlank ? TABLE_HEAD.exec(source)?.[0] : undefined;
    if (opening || HEADING.test(line) || indent < this.indent || (this.afterBlank && !goesOn) || full)
      this.closeProse();
    if (head && head.length < PART_CHARS / 2 && line.includes("|")) {
      this.closeProse();
      this.prose.source = head;
    }
    this.inList = !!item || goesOn || (this.inList && !!this.prose.source);
    this.afterBlank = false;
    const nested = goesOn && indent > 0;
    if (opening) {
      const [, , marker = "", name = ""] = opening;
      this.fence = { pieces: [""], language: name.toLowerCase(), nested, marker, indent };
      return;
    }
    if (!this.prose.source) [this.prose.nested, this.indent] = [nested, nested ? indent : 0];
    this.prose.source += `${dedent(line, this.indent)}\n`;
  }

  private addCode(fence: Fence, line: string, ended: boolean): void {
    if (looksLikeClose(fence, line) && line.trim().length >= fence.marker.length) {
      this.closed.push(fence);
      this.fence = undefined;
      return;
    }
    const piece = fence.pieces.pop() + dedent(line, fence.indent) + (ended ? "\n" : "");
    fence.pieces.push(piece);
    if (piece.length > PART_CHARS) fence.pieces.push("");
  }

  private closeProse(): void {
    if (this.prose.source) this.closed.push(this.prose);
    this.prose = { source: "", nested: false };
    this.indent = 0;
  }
}
