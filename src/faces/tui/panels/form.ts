import type { Level } from "../../../client/items.ts";
import { COMMAND_LINE } from "../../../client/typed.ts";
import { toFailure } from "../../../protocol/errors.ts";
import type { Form, FormRow } from "../../../protocol/form.ts";
import type { CommandOutcome } from "../../../protocol/methods.ts";
import { Field } from "../composer/field.ts";
import { type Input, inOneLine } from "../terminal/input.ts";
import { keyLabel, onKey, pressed } from "../terminal/keys.ts";
import { filled, firstAround, fit, hang, pad, safeLine, wrap } from "../text/rows.ts";
import { style } from "../text/style.ts";
import { drawNotice } from "../thread/items.ts";
import type { Ui } from "../ui.ts";
import { Menu } from "./menu.ts";
import type { Panel, Sheet } from "./panel.ts";

const MOST_ROWS = 14;
const FEWEST_ROWS = 3;
/** With less room than this beside a label, a reason is only said under the list. */
const REASON_COLUMNS = 40;

const menuOf = (rows: FormRow[], index = 0): Menu<FormRow> =>
  new Menu(
    rows.map((row) => ({ label: row.label, value: row })),
    Math.max(0, Math.min(index, rows.length - 1)),
  );

/** A row's choices as buttons, and a row to type in where other values are taken too. */
function choicesOf({ command, choices = [], expects, value, help }: FormRow): Menu<FormRow> {
  const rows: FormRow[] = choices.map((choice) => ({
    label: choice.label,
    placeholder: choice.detail,
    disabled: choice.disabled,
    help,
    command: `${command} ${choice.value}`,
  }));
  if (expects) rows.push({ label: "Another…", help, command, expects });
  return menuOf(
    rows,
    choices.findIndex((choice) => choice.value === value),
  );
}

/** Faint text alone does not show on every terminal, so a greyed row also has a mark and a word. */
function drawRow(row: FormRow, selected: boolean, left: number, width: number): string {
  const label = pad(fit(safeLine(row.label), left - 4), left - 2);
  const room = width - left;
  if (row.disabled) {
    const reason = room < REASON_COLUMNS ? "unavailable" : `unavailable · ${safeLine(row.disabled)}`;
    return (selected ? style.accent("› ") : style.faint("– ")) + style.faint(label + fit(reason, room));
  }
  const value = row.value ? fit(safeLine(row.value), room) : style.faint(fit(safeLine(row.placeholder ?? ""), room));
  return (selected ? style.accent(`› ${style.strong(label)}`) : `  ${label}`) + value;
}

/** Tabs of rows. Each change runs a command of the host, and the form is then read again. */
export class FormPanel implements Panel {
  readonly place = "float";
  private tab = 0;
  private menus: Menu<FormRow>[];
  private choosing?: { label: string; menu: Menu<FormRow> };
  private field?: Field;
  private message?: { level: Level; text: string };
  private closed = false;

  constructor(
    private readonly ui: Ui,
    private form: Form,
  ) {
    this.menus = form.tabs.map(({ rows }) => menuOf(rows));
  }

  private get menu(): Menu<FormRow> {
    return this.choosing?.menu ?? this.menus[this.tab] ?? menuOf([]);
  }

  draw(width: number, height: number): Sheet {
    const { menu, form, field } = this;
    const rows = menu.choices.map(({ value }) => value);
    const widest = Math.max(...rows.map(({ label }) => Bun.stringWidth(label)));
    const left = Math.min(widest + 4, Math.floor(width * 0.6));
    // The height stays from row to row and from tab to tab; only a long note borrows from the list.
    const usualNote = width < 60 ? 3 : 2;
    const longest = Math.min(MOST_ROWS, Math.max(...form.tabs.map((tab) => tab.rows.length)));
    const total = Math.min(height, longest + 3 + usualNote);
    const note = this.note(width, width - left).slice(0, Math.max(1, total - 3 - FEWEST_ROWS));
    const room = Math.max(1, total - 3 - Math.max(usualNote, note.length));
    const first = firstAround(menu.index, rows.length, room);
    const list = rows.slice(first, first + room).map((row, offset) => {
      const selected = first + offset === menu.index;
      if (!selected || !field) return drawRow(row, selected, left, width);
      const label = drawRow({ label: row.label }, true, left, width);
      return label + (field.draw(width - left + 1, 1, "", "")[0] ?? "").replace(style.accent(" "), "");
    });
    return {
      title: style.strong(safeLine(form.title)),
      rows: filled([fit(`  ${this.strip()}`, width), "", ...filled(list, room), "", ...note].slice(0, total), total),
      hints: this.hints(rows.length > room),
    };
  }

  private strip(): string {
    const names = this.form.tabs.map(({ name }) => safeLine(name));
    if (this.choosing) return `${style.faint(`${names[this.tab]} ›`)} ${style.strong(safeLine(this.choosing.label))}`;
    return names
      .map((name, at) => (at === this.tab ? style.accent(style.strong(`[${name}]`)) : style.faint(name)))
      .join("  ");
  }

  /** What has just happened, else what there is to say about the selected row. */
  private note(width: number, valueRoom: number): string[] {
    if (this.message) return drawNotice(this.message.level, this.message.text, width);
    const { value = "", disabled, help, expects }: Partial<FormRow> = this.menu.selected ?? {};
    const cut = Bun.stringWidth(value) > valueRoom;
    const lines = this.field
      ? [`Type ${expects}.`]
      : [cut && value, disabled ?? help, disabled && value && `The saved value, ${value}, is not sent.`];
    const rows = lines.flatMap((line) => (line ? wrap(safeLine(line), width - 2) : []));
    return hang("  ", disabled ? rows : rows.map(style.faint));
  }

  private hints(scrolls: boolean): Sheet["hints"] {
    const [enter, escapeKey] = [keyLabel("confirm"), keyLabel("cancel")];
    if (this.field) return [`${enter} saves`, `${escapeKey} goes back`, "empty is the default"];
    const { selected: row, index, choices } = this.menu;
    const position = scrolls && `${index + 1} of ${choices.length}`;
    if (this.choosing) return [`${enter} chooses`, `${escapeKey} goes back`, position];
    const action = row?.command && !row.disabled && `${enter} ${row.choices || row.expects ? "changes" : "does it"}`;
    return ["←→ tabs", action, `${escapeKey} closes`, position];
  }

  input(input: Input): void {
    const { field, menu } = this;
    const row = menu.selected;
    this.message = undefined;
    if (field && pressed(input, "confirm")) this.run(`${row?.command} ${field.text.trim()}`);
    else if (field) field.input(inOneLine(input));
    else if (!input.pasted && !menu.move(input)) {
      onKey(input, {
        confirm: () => row && this.open(row),
        left: () => this.turn(-1),
        right: () => this.turn(1),
        complete: () => this.turn(1),
      });
    }
  }

  cancel(): void {
    this.message = undefined;
    if (this.field) this.field = undefined;
    else if (this.choosing) this.choosing = undefined;
    else {
      this.closed = true;
      this.ui.close(this);
    }
  }

  private turn(by: 1 | -1): void {
    const { length } = this.menus;
    if (!this.choosing) this.tab = (this.tab + by + length) % length;
  }

  private open(row: FormRow): void {
    if (!row.command || row.disabled) return;
    if (row.choices) this.choosing = { label: row.label, menu: choicesOf(row) };
    else if (row.expects) this.field = new Field(row.value);
    else this.run(row.command);
  }

  private call(line: string): Promise<CommandOutcome> {
    const [, name = "", text = ""] = COMMAND_LINE.exec(line) ?? [];
    return this.ui.session.command(name, text);
  }

  /** A value that is refused comes back to be corrected, unless the user has gone on. */
  private run(line: string): void {
    const { field, choosing } = this;
    const waiting = { level: "info" as const, text: "Working…" };
    Object.assign(this, { field: undefined, choosing: undefined, message: waiting });
    const change = async (): Promise<void> => {
      const { text } = await this.call(line);
      this.form = (await this.call(this.form.reload)).form ?? this.form;
      this.menus = this.form.tabs.map(({ rows }, at) => menuOf(rows, this.menus[at]?.index));
      this.say("info", text ?? "Done.");
    };
    const refused = (error: unknown): void => {
      if (this.message === waiting) Object.assign(this, { field, choosing });
      this.say("warning", toFailure(error).message);
    };
    this.ui.attempt(change().catch(refused));
  }

  private say(level: Level, text: string): void {
    if (this.closed) this.ui.toast(level, text);
    else this.message = { level, text };
  }
}
