import type { Input } from "../terminal/input.ts";
import { type Handlers, onKey } from "../terminal/keys.ts";
import { CURSOR } from "../terminal/screen.ts";
import { firstAround, fit, hang, safe } from "../text/rows.ts";
import { style } from "../text/style.ts";
import { Editor, graphemes } from "./editor.ts";

/** A character as it is drawn; `at` is its place in the text. */
interface Cell {
  at: number;
  text: string;
  width: number;
}

const widthOf = (cells: Cell[]): number => cells.reduce((sum, { width }) => sum + width, 0);

/** An editor with its keys and its look. */
export class Field extends Editor {
  private laidOut = { shown: "", width: 80, rows: [[{ at: 0, text: "", width: 0 }]] };

  private readonly keys: Handlers = {
    newline: () => this.insert("\n"),
    up: () => this.climb(-1),
    down: () => this.climb(1),
    left: () => this.move(this.step(-1)),
    right: () => this.move(this.step(1)),
    wordLeft: () => this.move(this.word(-1)),
    wordRight: () => this.move(this.word(1)),
    start: () => this.move(this.edge(-1)),
    end: () => this.move(this.edge(1)),
    backspace: () => this.delete(this.step(-1)),
    delete: () => this.delete(this.step(1)),
    killWordLeft: () => this.kill(this.word(-1)),
    killWordRight: () => this.kill(this.word(1)),
    killToStart: () => this.kill(Math.min(this.edge(-1), this.step(-1))),
    killToEnd: () => this.kill(Math.max(this.edge(1), this.step(1))),
    yank: () => this.yank(),
    undo: () => this.undo(),
  };

  constructor(text = "") {
    super();
    if (text) this.text = text;
  }

  /** False for a key that does nothing here, such as Up on the first row. */
  input(input: Input): boolean {
    if (input.text === undefined) return onKey(input, this.keys);
    this.insert(input.text);
    return true;
  }

  /** At most `height` rows around the cursor. An arrow in the margin shows that there are more. */
  draw(width: number, height: number, placeholder = "", mark = "›"): string[] {
    const prompt = style.accent(`${mark} `);
    if (!this.shown) {
      return [
        prompt +
          CURSOR +
          style.inverse(placeholder.charAt(0) || " ") +
          style.faint(fit(placeholder.slice(1), width - 3)),
      ];
    }
    const rows = this.layout(Math.max(2, width - 3));
    const current = this.rowOfCursor(rows);
    const first = firstAround(current, rows.length, height);
    const under = rows[current]?.findLast(({ at }) => at <= this.cursor);
    const draw = (cell: Cell): string => (cell === under ? CURSOR + style.inverse(cell.text || " ") : cell.text);
    const shown = rows.slice(first, first + height).map((cells) => fit(cells.map(draw).join(""), width - 2));
    return hang(first ? style.faint("↑ ") : prompt, shown).map((row, index) =>
      index && index === height - 1 && first + height < rows.length ? style.faint("↓") + row.slice(1) : row,
    );
  }

  private rowOfCursor(rows: Cell[][]): number {
    return rows.findLastIndex(([first]) => first && first.at <= this.cursor);
  }

  private climb(by: 1 | -1): boolean {
    const rows = this.layout(this.laidOut.width);
    const current = this.rowOfCursor(rows);
    const target = rows[current + by];
    const column = widthOf(rows[current]?.filter(({ at }) => at < this.cursor) ?? []);
    const cell = target?.findLast((_, index) => widthOf(target.slice(0, index)) <= column);
    if (cell) this.move(cell.at);
    return cell !== undefined;
  }

  /** Rows are broken after a space where there is one. Each line ends in a cell for the cursor. */
  private layout(width: number): Cell[][] {
    if (this.laidOut.shown === this.shown && this.laidOut.width === width) return this.laidOut.rows;
    const rows: Cell[][] = [];
    let row: Cell[] = [];
    let [at, used] = [0, 0];
    for (const char of [...graphemes(this.shown), "\n"]) {
      const label = this.label(char);
      const text = label ? style.code(label) : char === "\n" ? "" : safe(char);
      const cell = { at, text, width: Bun.stringWidth(text) };
      while (row.length && used + cell.width > width + Number(char === " ") && text) {
        rows.push(row.splice(0, row.findLastIndex((each) => each.text === " ") + 1 || row.length));
        used = widthOf(row);
      }
      row.push(cell);
      [at, used] = [at + char.length, used + cell.width];
      if (char !== "\n") continue;
      rows.push(row);
      [row, used] = [[], 0];
    }
    this.laidOut = { shown: this.shown, width, rows };
    return rows;
  }
}
