import type { Input } from "../terminal/input.ts";
import { keyLabel, onKey } from "../terminal/keys.ts";
import { runPager } from "../terminal/programs.ts";
import { fold, hang, type Part, part, safeOutput, splitLines } from "../text/rows.ts";
import { Scroller, type Sections } from "../text/scroller.ts";
import type { Ui } from "../ui.ts";
import { type Panel, type Sheet, scrollBy } from "./panel.ts";

export interface Page {
  title: string;
  content: Sections;
  /** What the pager and the clipboard are given. */
  text?: string;
}

export function partsPage(title: string, parts: Part[], text?: string): Page {
  return { title, text, content: { length: parts.length, at: (index) => parts.slice(index, index + 1) } };
}

/** Plain text of any size: a line is laid out only while it is in sight. */
export function textPage(title: string, output: string, layOut = fold): Page {
  const lines = splitLines(safeOutput(output));
  const at = (index: number): Part[] => [part((width) => layOut(lines[index] ?? "", width))];
  return { title, text: output, content: { length: lines.length, at } };
}

/** Pages that lie side by side. */
interface Series {
  /** What they are, as in "other calls". */
  name: string;
  step(by: 1 | -1): unknown;
}

/** Shows a page that scrolls. */
export class Viewer implements Panel {
  private scroller: Scroller;

  constructor(
    private readonly ui: Pick<Ui, "attempt" | "close" | "copy" | "display">,
    private page: Page,
    readonly place: Panel["place"] = "screen",
    private readonly series?: Series,
  ) {
    this.scroller = new Scroller(page.content, "start");
  }

  turnTo(page: Page): void {
    this.page = page;
    this.scroller = new Scroller(page.content, "start");
  }

  draw(width: number, height: number): Sheet {
    const { title, text, content } = this.page;
    const rows = hang("  ", this.scroller.rows(width - 2, height));
    const { more, position } = this.scroller;
    const hints = [
      `${keyLabel("cancel")} closes`,
      this.series && `←→ ${this.series.name}`,
      (more || position > 0) && `↑↓ line ${position + 1} of ${content.length}`,
      text && `${keyLabel("copy")} copies`,
      text && `${keyLabel("pager")} pager`,
    ];
    return { title, rows, hints };
  }

  input(input: Input): void {
    const { ui, scroller, series } = this;
    const { text } = this.page;
    if (input.pasted || scrollBy(scroller, input)) return;
    onKey(input, {
      up: () => scroller.scroll(-1),
      down: () => scroller.scroll(1),
      start: () => scroller.jump("start"),
      end: () => scroller.jump("end"),
      left: () => ui.attempt(series?.step(-1)),
      right: () => ui.attempt(series?.step(1)),
      copy: () => text && ui.copy(text),
      pager: () => text && ui.attempt(ui.display.lend(() => runPager(text))),
      close: () => this.cancel(),
      confirm: () => this.cancel(),
      output: () => this.cancel(),
      inspector: () => this.cancel(),
    });
  }

  cancel(): void {
    this.ui.close(this);
  }
}
