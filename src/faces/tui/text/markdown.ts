import {
  BLOCK_CHARS,
  dedent,
  FENCE,
  HEADING,
  HIGHLIGHT_CHARS,
  indentOf,
  isMarkerSoFar,
  LIST_ITEM,
  looksLikeClose,
  TABLE_HEAD,
  takeLines,
} from "../../../client/markdown-lines.ts";
import { highlight } from "./highlight.ts";
import { drawMarkdown } from "./markdown-block.ts";
import { fold, GAP, hang, type Part, part, safe } from "./rows.ts";
import { type Style, unstyled } from "./style.ts";

const MARGIN = 2;

interface Fence {
  marker: string;
  indent: number;
  language: string;
  /** The index of its first line among the parts. */
  first: number;
  /** Kept only while the fence is short enough to colour. */
  lines?: string[];
  chars: number;
}

/**
 * Cuts growing Markdown into parts: a paragraph, a list item, a table, one line of a fence. Each character is
 * scanned once and a finished part is drawn once, so a frame costs only the block that is still open.
 */
export class MarkdownStream {
  /** The unfinished line. */
  private rest = "";
  private closed: Part[] = [];
  /** The whole lines of the open block, each with its line feed. */
  private block = "";
  private fence: Fence | undefined;
  private gapDue = false;
  private inList = false;
  private open: Part[] = [];

  constructor(
    private readonly paint: Style = unstyled,
    private readonly margin = MARGIN,
  ) {}

  /** The parts of a text that is whole. */
  static of(text: string, paint?: Style, margin?: number): Part[] {
    const stream = new MarkdownStream(paint, margin);
    stream.append(`${text}\n`);
    stream.closeFence();
    stream.closeBlock();
    return stream.closed;
  }

  get parts(): Part[] {
    return this.closed.concat(this.open);
  }

  /** How many of the parts will never change. */
  get settled(): number {
    return this.fence?.lines ? this.fence.first : this.closed.length;
  }

  append(more: string): void {
    if (!more) return;
    this.rest = takeLines(this.rest + more, (line) => this.addLine(line));
    this.open = this.preview(this.rest.replace(/\r$/, ""));
  }

  private addLine(line: string): void {
    if (this.fence) {
      this.addCode(this.fence, line);
      return;
    }
    const opening = FENCE.exec(line);
    if (opening || this.endsBlock(line)) this.closeBlock();
    else if (this.block.length + line.length > BLOCK_CHARS) {
      const head = TABLE_HEAD.exec(this.block)?.[0] ?? "";
      this.closeBlock();
      if (head.length < BLOCK_CHARS / 4) this.block = head;
    }
    if (!line.trim()) {
      this.gapDue = this.closed.length > 0;
      return;
    }
    if (this.gapDue) this.closed.push(GAP);
    this.gapDue = false;
    if (!this.block) this.inList = LIST_ITEM.test(line) || (this.inList && indentOf(line) > 0);
    if (opening) {
      const [, indent = "", marker = "", name = ""] = opening;
      const first = this.closed.length;
      this.fence = { marker, indent: indent.length, language: name.toLowerCase(), first, lines: [], chars: 0 };
    } else this.block += `${line}\n`;
  }

  private endsBlock(line: string): boolean {
    return !line.trim() || LIST_ITEM.test(line) || HEADING.test(line);
  }

  private addCode(fence: Fence, line: string): void {
    if (looksLikeClose(fence, line) && line.trim().length >= fence.marker.length) {
      this.closeFence();
      return;
    }
    const code = safe(dedent(line, fence.indent));
    fence.chars += code.length + 1;
    if (fence.chars > HIGHLIGHT_CHARS) fence.lines = undefined;
    fence.lines?.push(code);
    this.closed.push(this.code(fence, code));
  }

  private closeFence(): void {
    const { fence } = this;
    this.fence = undefined;
    if (!fence?.lines) return;
    const { lines } = fence;
    let coloured: string[] | undefined;
    const colour = (): string[] => (coloured ??= highlight(lines.join("\n"), fence.language) ?? lines);
    for (const [index, line] of lines.entries()) {
      this.closed[fence.first + index] = this.code(fence, line, () => colour()[index] ?? line);
    }
  }

  private closeBlock(): void {
    if (this.block) this.closed.push(this.prose(this.block));
    this.block = "";
  }

  /** The open block, as it would be if the unfinished line ended here. */
  private preview(line: string): Part[] {
    if (this.fence) {
      const hidden = !line || looksLikeClose(this.fence, line);
      return hidden ? [] : [this.code(this.fence, safe(dedent(line, this.fence.indent)))];
    }
    const shown = isMarkerSoFar(line) ? "" : line;
    const sources = (this.endsBlock(shown) ? [this.block, shown] : [this.block + shown]).filter(Boolean);
    const parts = sources.map((source) => this.prose(source));
    return this.gapDue && parts.length ? [GAP, ...parts] : parts;
  }

  private prose(source: string): Part {
    // Outside a list, four spaces mean code; within one they show the depth.
    const nested = this.inList || LIST_ITEM.test(source);
    const indent = nested ? indentOf(source) : 0;
    return this.indented(source, indent, (width) => {
      const lines = source.trimEnd().split("\n");
      return drawMarkdown(lines.map((line) => dedent(line, indent)).join("\n"), width);
    });
  }

  private code(fence: Fence, line: string, coloured = (): string => line): Part {
    return this.indented(line, fence.indent + 2, (width) => fold(coloured(), width));
  }

  private indented(source: string, indent: number, draw: (width: number) => string[]): Part {
    return part((width) => {
      const margin = this.margin + Math.min(indent, width >> 1);
      return hang(" ".repeat(margin), draw(width - margin).map(this.paint));
    }, source);
  }
}
