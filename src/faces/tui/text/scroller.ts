import type { Part } from "./rows.ts";

/** Anything that scrolls: sections, whose parts are asked for only when they come into sight. */
export interface Sections {
  readonly length: number;
  at(index: number): Part[] | undefined;
}

/** A row, named so that it keeps its place while the content grows below it. */
export interface Place {
  section: number;
  part: number;
  row: number;
}

interface Row extends Place {
  text: string;
}

const START: Place = { section: 0, part: 0, row: 0 };

const isAfter = (a: Place, b: Place): boolean => (a.section - b.section || a.part - b.part || a.row - b.row) > 0;

function* rowsFrom(content: Sections, from: Place, width: number): Generator<Row> {
  for (let { section, part, row } = from; section < content.length; section++, part = 0, row = 0) {
    const parts = content.at(section) ?? [];
    for (; part < parts.length; part++, row = 0) {
      const rows = parts[part]?.rows(width) ?? [];
      for (; row < rows.length; row++) yield { section, part, row, text: rows[row] ?? "" };
    }
  }
}

/** Nearest first. Not a generator, since every frame of a stream comes through here. */
function rowsBefore(content: Sections, from: Place, width: number, most: number): Row[] {
  const found: Row[] = [];
  for (let { section, part, row } = from; section >= 0 && found.length < most; section--, part = Infinity) {
    const parts = content.at(section) ?? [];
    if (part >= parts.length) [part, row] = [parts.length - 1, Infinity];
    for (; part >= 0 && found.length < most; part--, row = Infinity) {
      const rows = parts[part]?.rows(width) ?? [];
      for (row = Math.min(row, rows.length) - 1; row >= 0 && found.length < most; row--)
        found.push({ section, part, row, text: rows[row] ?? "" });
    }
  }
  return found;
}

/** A window on content of any length. Only the rows in the window are laid out. */
export class Scroller {
  /** Undefined while the window follows the end. */
  private top: Place | undefined;
  private shown = { top: START, width: 80, height: 1 };
  /** The first row that has never been in the window. */
  private unseen: Place | undefined = START;

  constructor(
    private readonly content: Sections,
    from: "start" | "end",
  ) {
    this.jump(from);
  }

  /** Whether there were rows below the window when it was last drawn. */
  get more(): boolean {
    return this.top !== undefined;
  }

  /** Whether every row has been in the window. A jump over some does not count them. */
  get allSeen(): boolean {
    return this.unseen === undefined;
  }

  /** The section at the top of the window. */
  get position(): number {
    return this.shown.top.section;
  }

  rows(width: number, height: number): string[] {
    let rows = this.top ? [...rowsFrom(this.content, this.top, width).take(height + 1)] : [];
    const below = rows.length > height ? rows.pop() : undefined;
    if (!below) {
      this.top = undefined;
      const end = { section: this.content.length - 1, part: Infinity, row: 0 };
      rows = rowsBefore(this.content, end, width, height).reverse();
    }
    if (this.unseen && width !== this.shown.width) this.unseen = { ...this.unseen, row: 0 };
    this.shown = { top: rows[0] ?? START, width, height };
    const reached = this.unseen && (rows.length < height || !isAfter(this.shown.top, this.unseen));
    if (this.unseen && reached && (!below || isAfter(below, this.unseen))) this.unseen = below;
    return rows.map((row) => row.text);
  }

  /** Where the window starts; its end while it follows that. */
  get place(): Place | "end" {
    return this.top ?? "end";
  }

  /** Which row of the window the place was last drawn in; -1 when it was out of sight. */
  rowOf(place: Place): number {
    const { top, width, height } = this.shown;
    return [...rowsFrom(this.content, top, width).take(height)].findIndex(
      (row) => !isAfter(row, place) && !isAfter(place, row),
    );
  }

  jump(to: "start" | "end" | Place): void {
    this.top = to === "start" ? START : to === "end" ? undefined : to;
  }

  /** Down by so many rows; up when negative. */
  scroll(by: number): void {
    const { width } = this.shown;
    const top = this.top ?? this.shown.top;
    const passed = by < 0 ? rowsBefore(this.content, top, width, -by) : rowsFrom(this.content, top, width).take(by + 1);
    this.top = [...passed].at(-1) ?? top;
  }

  /** One row of the old page stays in sight. */
  page(direction: 1 | -1): void {
    this.scroll(direction * Math.max(1, this.shown.height - 1));
  }
}
