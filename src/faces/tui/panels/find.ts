import type { Item } from "../../../protocol/view.ts";
import { Field } from "../composer/field.ts";
import { type Input, inOneLine } from "../terminal/input.ts";
import { keyLabel, onKey } from "../terminal/keys.ts";
import { filled, restyle, rule } from "../text/rows.ts";
import type { Place } from "../text/scroller.ts";
import { style } from "../text/style.ts";
import { type Window, windowedTranscript } from "../thread/transcript.ts";
import type { Ui } from "../ui.ts";
import { type Panel, type Sheet, scrollBy } from "./panel.ts";

/** Matches are looked for this far ahead of the current one, so a common word in a long thread costs little. */
const AHEAD = 100;

/** The columns of a row that a match covers. */
interface Span {
  row: number;
  from: number;
  to: number;
}

/** Each match in the rows, as a span for each row that it runs through. */
function spansIn(rows: string[], pattern: RegExp): Span[][] {
  const lines = rows.map(Bun.stripANSI);
  let [row, start] = [0, 0];
  return Array.from(lines.join("\n").matchAll(pattern), ({ 0: found, index }) => {
    while (index > start + (lines[row]?.length ?? 0)) start += (lines[row++]?.length ?? 0) + 1;
    return found.split("\n").map((piece, down) => {
      const from = down
        ? piece.length - piece.trimStart().length
        : Bun.stringWidth(lines[row]?.slice(0, index - start) ?? "");
      return { row: row + down, from, to: from + Bun.stringWidth(piece.trimStart()) };
    });
  });
}

/** All that an item could show, so that only the likely ones are laid out. */
function textOf(item: Item): string {
  if (item.kind !== "card") return JSON.stringify(item.data, (key, value) => (key === "images" ? undefined : value));
  return `${item.call.tool} ${item.call.title} ${item.result?.text ?? item.output} ${JSON.stringify(item.result?.data)}`;
}

/** Finds text in the thread as it is shown, from the end backwards. It has its own window, so it works inline too. */
export class Find implements Panel {
  readonly place = "screen";
  private readonly field: Field;
  private readonly window: Window;
  private search:
    | {
        pattern: RegExp;
        width: number;
        found: { place: Place; nth: number }[];
        rest: Iterator<{ place: Place; nth: number }>;
      }
    | undefined;
  private index = 0;
  private moved = true;

  constructor(
    private readonly ui: Ui,
    text = "",
  ) {
    this.field = new Field(text);
    this.window = windowedTranscript(ui.session);
    this.window.scroller.jump(ui.transcript.scroller?.place ?? "end");
  }

  draw(width: number, height: number): Sheet {
    const room = Math.max(1, height - 2);
    let rows = this.window.draw(width, room, this.ui.showThinking).live;
    const { found = [], pattern } = this.matches(width) ?? {};
    const current = found[this.index];
    if (current && this.moved) {
      this.window.scroller.jump(current.place);
      this.window.scroller.scroll(-(room >> 1));
      rows = this.window.draw(width, room, this.ui.showThinking).live;
    }
    this.moved = false;
    const currentRow = current && this.window.scroller.rowOf(current.place);
    let nth = 0;
    for (const spans of pattern ? spansIn(rows, pattern) : []) {
      const chosen = spans[0]?.row === currentRow && nth++ === current?.nth;
      const paint = (text: string): string => style.inverse(chosen ? style.accent(style.strong(text)) : text);
      for (const { row, from, to } of spans) rows[row] = restyle(rows[row] ?? "", from, to, paint);
    }
    const total = `${found.length}${found.length >= this.index + AHEAD ? "+" : ""}`;
    const tally = !pattern ? "" : current ? `${this.index + 1} of ${total}` : style.warning("No match");
    return {
      title: style.strong("Find"),
      rows: [...filled(rows, room), rule(width, tally), ...this.field.draw(width, 1, "Text in this thread")],
      hints: [`${keyLabel("cancel")} closes`, `${keyLabel("confirm")} or ↑ earlier`, "↓ later"],
    };
  }

  input(input: Input): void {
    const earlier = (): void => this.step(1);
    if (scrollBy(this.window.scroller, input)) return;
    if (!onKey(input, { confirm: earlier, find: earlier, up: earlier, down: () => this.step(-1) }))
      this.field.input(inOneLine(input));
  }

  /** The thread stays where the match is. */
  cancel(): void {
    this.ui.transcript.scroller?.jump(this.window.scroller.place);
    this.ui.close(this);
  }

  private step(by: 1 | -1): void {
    const { length } = this.search?.found ?? [];
    this.index = length ? (this.index + by + length) % length : 0;
    this.moved = true;
  }

  private matches(width: number): Find["search"] {
    const text = this.field.text.trim();
    if (!text) return undefined;
    const pattern = new RegExp(text.split(/\s+/).map(RegExp.escape).join("\\s+"), "gi");
    if (this.search?.pattern.source !== pattern.source || this.search.width !== width) {
      this.search = {
        pattern,
        width,
        found: [],
        rest: this.scan(pattern, text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [], width),
      };
      [this.index, this.moved] = [0, true];
    }
    const { found, rest } = this.search;
    while (found.length < this.index + AHEAD) {
      const next = rest.next();
      if (next.done) break;
      found.push(next.value);
    }
    return this.search;
  }

  /** `nth` counts the matches that start earlier in the same row. */
  private *scan(pattern: RegExp, words: string[], width: number): Generator<{ place: Place; nth: number }> {
    const { sections } = this.window;
    for (let section = sections.length - 1; section > 0; section--) {
      const item = this.ui.session.view.items[section - 1];
      const text = item && item.kind !== "end" && textOf(item).toLowerCase();
      if (text && !words.every((word) => text.includes(word))) continue;
      for (const [part, each] of [...(sections.at(section) ?? []).entries()].reverse()) {
        const rows = spansIn(each.rows(width), pattern).map(([first]) => first?.row ?? 0);
        yield* rows.map((row, at) => ({ place: { section, part, row }, nth: at - rows.indexOf(row) })).reverse();
      }
    }
  }
}
