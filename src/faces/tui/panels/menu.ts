import { type Input, mouseOf } from "../terminal/input.ts";
import { onKey } from "../terminal/keys.ts";
import { firstAround, fit, pad } from "../text/rows.ts";
import { style } from "../text/style.ts";

export interface Choice<Value> {
  label: string;
  detail?: string;
  value: Value;
}

const PAGE_ROWS = 10;

/** A list with one row selected. */
export class Menu<Value> {
  constructor(
    readonly choices: Choice<Value>[],
    public index = 0,
  ) {}

  get selected(): Value | undefined {
    return this.choices[this.index]?.value;
  }

  /** False when the input does not move the selection. */
  move(input: Input): boolean {
    const { length } = this.choices;
    const go = (to: number): void => {
      this.index = Math.max(0, Math.min(length - 1, to));
    };
    const wheel = mouseOf(input)?.kind;
    if (wheel) go(this.index + (wheel === "up" ? -1 : 1));
    return (
      !!wheel ||
      onKey(input, {
        up: () => go(this.index ? this.index - 1 : length),
        down: () => go(this.index < length - 1 ? this.index + 1 : 0),
        pageUp: () => go(this.index - PAGE_ROWS),
        pageDown: () => go(this.index + PAGE_ROWS),
      })
    );
  }

  /** Labels and details share the width, and whichever needs less than half gets all that it needs. */
  draw(width: number, height: number): string[] {
    const first = firstAround(this.index, this.choices.length, height);
    const widest = (of: "label" | "detail"): number =>
      this.choices.reduce((most, choice) => Math.max(most, Bun.stringWidth(choice[of] ?? "")), 0);
    const details = widest("detail");
    const room = Math.min(widest("label"), details ? Math.max(width >> 1, width - 4 - details) : width - 2);
    return this.choices.slice(first, first + height).map(({ label, detail }, offset) => {
      const name = fit(label, detail ? room : width - 2);
      const row = first + offset === this.index ? style.accent(`› ${style.strong(name)}`) : `  ${name}`;
      return detail ? fit(`${pad(row, room + 4)}${style.faint(detail)}`, width) : row;
    });
  }
}
