import { Field } from "../composer/field.ts";
import { type Input, mouseOf } from "../terminal/input.ts";
import { type Action, keyLabel, pressed } from "../terminal/keys.ts";
import { hang, type Part } from "../text/rows.ts";
import { Scroller } from "../text/scroller.ts";
import { style } from "../text/style.ts";
import type { Ui } from "../ui.ts";
import { Menu } from "./menu.ts";
import { type Panel, type Sheet, scrollBy } from "./panel.ts";

/** A question takes no answer until it has been on the screen, with the keyboard still, for this long. */
const GUARD_MS = 400;
/** An answer's key is the first letter of a word if another follows within this time. */
const HOLD_MS = 250;

export interface Option {
  label: string;
  key?: Action;
  /** The key of one of the model's own choices. */
  digit?: number;
  /** It outlasts this question, so it is offered only once all of the preview has been on the screen. */
  grants?: boolean;
  /** It takes a text first. What is typed at the question goes to the option that `takesTyping`. */
  field?: { placeholder: string; text?: string; takesTyping?: boolean };
  /** Unless it takes the question away, that can be answered again. */
  choose(text: string): unknown;
}

export interface Asking {
  title: string;
  preview: Part[];
  options: Option[];
  /** Starts in the first option's field. */
  typed?: boolean;
  /** What Esc does, and a word for that. */
  cancel: [verb: string, run: () => unknown];
}

/** What a question needs of the UI. Text that is typed at it goes to the `composer`. */
export interface Asker extends Pick<Ui, "attempt" | "display"> {
  composer: Pick<Ui["composer"], "text" | "edit" | "clear" | "drawAside">;
}

/** A question that typing cannot answer by accident. Its preview scrolls and is never cut. */
export class Question implements Panel {
  readonly place = "bottom";
  private readonly preview: Scroller;
  private menu = new Menu<Option>([]);
  private readonly fields = new Map<Option, Field>();
  private writing: Option | undefined;
  private guard: Timer | undefined;
  private state: "guarded" | "ready" | "answered" = "guarded";
  private held: { input: Input; option: Option; timer: Timer } | undefined;
  /** Text was typed and no arrow key since, so the answers' keys are text too. */
  private typing = false;
  /** The draft was begun at this question, so it is a reply to it. */
  private replying = false;

  constructor(
    private readonly ui: Asker,
    private readonly asking: Asking,
  ) {
    this.preview = new Scroller({ length: 1, at: () => asking.preview }, "start");
    this.writing = asking.typed ? asking.options[0] : undefined;
    if (ui.composer.text) this.selectHarmless();
  }

  /** Takes answers after a moment of quiet. */
  raised(): void {
    this.state = "guarded";
    clearTimeout(this.guard);
    this.guard = setTimeout(() => {
      this.state = "ready";
      this.ui.display.refresh();
    }, GUARD_MS).unref();
  }

  draw(width: number, height: number): Sheet {
    const { title, options, cancel } = this.asking;
    const { writing } = this;
    const { composer } = this.ui;
    const ready = this.state === "ready";
    const inField = this.target() !== undefined;
    const draft = composer.text && !inField ? composer.drawAside(width) : [];
    const left = height - draft.length;
    const room = Math.max(1, Math.min(options.length, (left - 1) >> 1));
    const field = writing && this.field(writing).draw(width, Math.max(1, left >> 1), writing.field?.placeholder);
    const preview = this.preview.rows(width - 2, Math.max(1, left - (field?.length ?? room) - 1));
    const choices = options.map((option) => ({
      value: option,
      label: this.withheld(option)
        ? style.faint(`-  ${option.label}`)
        : `${option.key ? keyLabel(option.key) : (option.digit ?? " ")}  ${option.label}`,
    }));
    this.menu = new Menu(choices, this.menu.index);
    const controls = field ?? this.menu.draw(width, room);
    const go =
      writing || this.menu.selected ? `${keyLabel("confirm")} confirms` : `${keyLabel("down")} picks an answer`;
    return {
      title: style.accent(style.strong(title)),
      rows: [
        ...hang("  ", preview),
        this.unseenRow(),
        ...(ready || inField ? controls : controls.map((row) => style.faint(Bun.stripANSI(row)))),
        ...draft,
      ],
      hints: ready ? [go, `${keyLabel("cancel")} ${writing ? "goes back" : cancel[0]}`] : [],
    };
  }

  input(input: Input): void {
    if (scrollBy(this.preview, input) || mouseOf(input)) return;
    const confirms = pressed(input, "confirm");
    const held = this.release();
    if (held && confirms) this.choose(held.option);
    else {
      if (held) this.type(held.input);
      const taken = this.state === "ready" && (confirms ? this.confirm(input) : this.navigate(input));
      if (taken) return;
      const replied = !confirms && this.type(input) && (this.replying || this.target());
      if (this.state === "guarded" && !replied) this.raised();
    }
  }

  cancel(): void {
    const held = this.release();
    if (held) this.type(held.input);
    if (this.writing && this.state === "ready") this.writing = undefined;
    else this.ui.attempt(this.asking.cancel[1]());
  }

  private unseenRow(): string {
    const { more, allSeen } = this.preview;
    if (!more && allSeen) return "";
    const locks = this.asking.options.some((option) => this.withheld(option));
    const what = locks ? "read it all for more answers" : more ? "more below" : "some was skipped";
    return style.warning(`  ${more ? "↓" : "↑"} ${what} (${keyLabel(more ? "pageDown" : "pageUp")})`);
  }

  private withheld({ grants }: Option): boolean {
    return !!grants && !this.preview.allSeen;
  }

  private field(option: Option): Field {
    const field = this.fields.get(option) ?? new Field(option.field?.text);
    this.fields.set(option, field);
    return field;
  }

  /** The field that typing goes to. A draft that was under way keeps the keyboard until there is a pause. */
  private target(): Field | undefined {
    return this.writing && (this.state === "ready" || !this.ui.composer.text) ? this.field(this.writing) : undefined;
  }

  /** False for a key that neither types nor edits. */
  private type(input: Input): boolean {
    const field = this.target();
    if (field) return field.input(input);
    const { composer } = this.ui;
    if (input.text) {
      this.replying ||= !composer.text;
      this.typing = true;
      this.selectHarmless();
    }
    return composer.edit(input);
  }

  /** With text in sight, Enter is meant for that text: it sends a reply, says no, or does nothing. */
  private selectHarmless(): void {
    const { options } = this.asking;
    const reply = this.replying ? options.findIndex(({ field }) => field?.takesTyping) : -1;
    this.menu.index = reply < 0 && options[0]?.key === "no" ? 0 : reply;
  }

  /** Moves the selection, or holds an answer's key. False for any other key. */
  private navigate(input: Input): boolean {
    if (this.writing || input.pasted) return false;
    if (this.menu.move(input)) {
      this.typing = false;
      return true;
    }
    const option = this.asking.options.find(({ key, digit }) =>
      key ? pressed(input, key) : digit && input.text === `${digit}`,
    );
    if (!option || (input.text && this.typing && this.ui.composer.text)) return false;
    const timer = setTimeout(() => {
      this.release();
      this.choose(option);
      this.ui.display.refresh();
    }, HOLD_MS).unref();
    this.held = { input, option, timer };
    return true;
  }

  private release(): Question["held"] {
    const { held } = this;
    clearTimeout(held?.timer);
    this.held = undefined;
    return held;
  }

  private confirm({ pasted }: Input): true {
    const { writing, menu } = this;
    if (writing) this.answer(() => writing.choose(this.field(writing).text));
    else if (menu.selected && !pasted) this.choose(menu.selected);
    return true;
  }

  private choose(option: Option): void {
    const { composer } = this.ui;
    const { text } = composer;
    if (option.field?.takesTyping && this.replying && text.trim()) {
      this.answer(async () => {
        await option.choose(text);
        if (composer.text === text) composer.clear();
      });
    } else if (option.field) this.writing = option;
    else if (!this.withheld(option)) this.answer(() => option.choose(""));
  }

  private answer(send: () => unknown): void {
    this.state = "answered";
    this.ui.attempt(Promise.try(send).finally(() => this.raised()));
  }
}
