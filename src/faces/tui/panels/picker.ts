import { hasWords } from "../../../protocol/text.ts";
import { Field } from "../composer/field.ts";
import { type Input, inOneLine } from "../terminal/input.ts";
import { keyLabel, pressed } from "../terminal/keys.ts";
import { filled, hang, type Part } from "../text/rows.ts";
import { style } from "../text/style.ts";
import type { Ui } from "../ui.ts";
import { type Choice, Menu } from "./menu.ts";
import type { Panel, Sheet } from "./panel.ts";

interface List<Value> {
  title: string;
  choices: Choice<Value>[];
  /** Above the list. */
  intro?: Part;
  /** What Enter does, as in "opens". */
  verb?: string;
  /** The row to start on. */
  index?: number;
  /** The selection has moved. */
  preview?(value: Value): void;
}

const MOST_ROWS = 12;
const FEWEST_ROWS = 3;

/** A list that typing narrows. */
class Picker<Value> implements Panel {
  readonly place = "float";
  private readonly filter = new Field();
  private menu: Menu<Value>;

  constructor(
    private readonly list: List<Value>,
    private readonly done: (value?: Value) => void,
  ) {
    this.menu = new Menu(list.choices, list.index);
  }

  draw(width: number, height: number): Sheet {
    const { title, choices, intro, verb = "chooses" } = this.list;
    const above = intro
      ? [...hang("  ", intro.rows(width - 2)), ""].slice(0, Math.max(0, height - 2 - FEWEST_ROWS))
      : [];
    const room = Math.max(1, Math.min(MOST_ROWS, choices.length, height - 2 - above.length));
    const rows = this.menu.draw(width, room);
    if (!rows.length) rows.push(style.faint("  Nothing matches"));
    const { index, choices: left } = this.menu;
    return {
      title: style.strong(title),
      // The height stays as the list narrows.
      rows: [...above, ...this.filter.draw(width, 1, "Type to filter", " "), "", ...filled(rows, room)],
      hints: [
        `${keyLabel("confirm")} ${verb}`,
        `${keyLabel("cancel")} closes`,
        left.length > room && `${index + 1} of ${left.length}`,
      ],
    };
  }

  input(input: Input): void {
    const { shown } = this.filter;
    const chosen = pressed(input, "confirm");
    if (!chosen && !this.menu.move(input)) this.filter.input(inOneLine(input));
    if (this.filter.shown !== shown) this.menu = new Menu(matching(this.list.choices, this.filter.text));
    const { selected } = this.menu;
    if (selected === undefined) return;
    if (chosen) this.done(selected);
    else this.list.preview?.(selected);
  }

  cancel(): void {
    this.done();
  }
}

/** The choices that hold all the words, those with all of them in the label first. */
function matching<Value>(choices: Choice<Value>[], filter: string): Choice<Value>[] {
  const holds = (text: string): boolean => hasWords(text, filter);
  return choices
    .filter(({ label, detail = "" }) => holds(`${label} ${detail}`))
    .sort((a, b) => Number(holds(b.label)) - Number(holds(a.label)));
}

/** Undefined when the user backs out. */
export function pick<Value>(ui: Ui, list: List<Value>): Promise<Value | undefined> {
  return new Promise((resolve) => {
    const picker: Panel = new Picker(list, (value) => {
      ui.close(picker);
      resolve(value);
    });
    ui.show(picker);
  });
}
