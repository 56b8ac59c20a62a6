import {
  COMMAND_START,
  type CommandRow,
  type Completion,
  commandCompletions,
  MENTION,
  pathCompletion,
} from "../../../client/typed.ts";
import { Menu } from "../panels/menu.ts";
import type { Input } from "../terminal/input.ts";
import { onKey } from "../terminal/keys.ts";
import { safeLine } from "../text/rows.ts";
import { Field } from "./field.ts";

export type Delivery = "steer" | "queue";

interface Owner {
  commands(): CommandRow[];
  findFiles(text: string): Promise<string[]>;
  running(): boolean;
  submit(text: string, delivery: Delivery): void;
  /** The text or the popup is different. */
  changed(): void;
}

const POPUP_ROWS = 8;
const ASIDE_ROWS = 2;

/** Where messages are written: a field with a history, and a popup that completes commands and paths. */
export class Composer {
  private readonly field = new Field();
  private popup: { menu: Menu<Completion>; from: number } | undefined;
  /** Newest first. */
  private history: string[] = [];
  /** While the history is browsed: what was being written, then the history, each with any changes made to it. */
  private browsing: { texts: string[]; index: number } | undefined;
  /** Tells the answer to the latest search for paths from those that it overtook. */
  private searches = 0;
  /** A text that was put back and has not been touched since. */
  private restored: string | undefined;

  constructor(private readonly owner: Owner) {}

  get text(): string {
    return this.field.text;
  }

  set text(text: string) {
    this.field.text = text;
    this.dismiss();
    this.owner.changed();
  }

  /** All that would be lost with the process: the text, and what was being written before the history was browsed. */
  get unsent(): string[] {
    return [this.browsing?.index ? (this.browsing.texts[0] ?? "") : "", this.text];
  }

  /** Puts a message back, ahead of anything typed since. */
  restore(text: string): void {
    if (!text) return;
    const untouched = !this.text || this.text === this.restored;
    this.text = [text, this.text].filter(Boolean).join("\n\n");
    if (untouched) this.restored = this.text;
  }

  /** Starts another text. The one that was being written is back once that is sent or cleared. */
  borrow(text: string): void {
    this.browsing = { texts: [this.unsent.filter(Boolean).join("\n\n"), text], index: 1 };
    this.text = text;
  }

  insert(text: string): void {
    const joined = /\S$/.test(this.field.shown.slice(0, this.field.cursor));
    this.field.insert(`${joined ? " " : ""}${text} `);
    this.owner.changed();
  }

  /** Empties the field into the history. A draft that was put aside to browse comes back. */
  clear(): void {
    const [aside = "", text = ""] = this.unsent;
    this.history = [...new Set([text, ...this.history])];
    this.browsing = undefined;
    this.text = aside;
  }

  /** Adds messages from before this run, newest first. */
  recall(earlier: string[]): void {
    this.history = [...new Set([...this.history, ...earlier])];
  }

  /** False when there was no popup to close. */
  dismiss(): boolean {
    const open = this.popup !== undefined;
    this.popup = undefined;
    this.searches++;
    return open;
  }

  input(input: Input): void {
    if (this.text === this.restored) {
      if (input.text === "/" || input.text === "!") this.borrow("");
      else this.restored = undefined;
    }
    const { field, popup } = this;
    const { shown, cursor } = field;
    const completing =
      popup &&
      (popup.menu.move(input) || onKey(input, { complete: () => this.complete(), send: () => this.complete(true) }));
    const sending = { send: () => this.submit("steer"), queue: () => this.owner.running() && this.submit("queue") };
    if (completing || onKey(input, sending)) return;
    if (!field.input(input)) onKey(input, { up: () => this.browse(1), down: () => this.browse(-1) });
    else if (field.shown !== shown) this.suggest();
    else if (field.cursor !== cursor) this.dismiss();
  }

  /** Types or edits while a question has the keyboard: nothing is completed or sent. False for any other key. */
  edit(input: Input): boolean {
    if (!this.field.input(input)) return false;
    this.dismiss();
    this.owner.changed();
    return true;
  }

  /** The text alone, for under a question. */
  drawAside(width: number): string[] {
    return this.field.draw(width, ASIDE_ROWS, "", "✎");
  }

  draw(width: number, height: number, placeholder: string): { rows: string[]; popup: string[] } {
    return {
      rows: this.field.draw(width, Math.max(3, Math.floor(height / 3)), placeholder),
      popup: this.popup?.menu.draw(width, Math.max(1, Math.min(POPUP_ROWS, height - 8))) ?? [],
    };
  }

  private submit(delivery: Delivery): void {
    const { text } = this;
    if (!text.trim()) return;
    this.owner.submit(text, delivery);
    this.clear();
  }

  private browse(by: 1 | -1): void {
    const { texts, index } = this.browsing ?? { texts: ["", ...this.history], index: 0 };
    const text = texts[index + by];
    if (text === undefined) return;
    texts[index] = this.text;
    this.browsing = index + by ? { texts, index: index + by } : undefined;
    this.text = text;
  }

  private complete(byEnter = false): void {
    const { popup, field } = this;
    const chosen = popup?.menu.selected;
    if (!popup || !chosen) return;
    const sends = byEnter && chosen.sends;
    field.replace(popup.from, field.cursor, sends ? chosen.text.trimEnd() : chosen.text);
    if (sends) this.submit("steer");
    else this.suggest();
  }

  private suggest(): void {
    const { shown, cursor } = this.field;
    const command = cursor === shown.length ? COMMAND_START.exec(shown)?.[1]?.toLowerCase() : undefined;
    const mention = MENTION.exec(shown.slice(0, cursor));
    const search = ++this.searches;
    const offer = (completions: Completion[]): void => {
      if (search !== this.searches) return;
      const choices = completions.map((value) => ({
        label: safeLine(value.label),
        detail: value.detail && safeLine(value.detail),
        value,
      }));
      this.popup = choices.length ? { menu: new Menu(choices), from: mention?.index ?? 0 } : undefined;
      this.owner.changed();
    };
    if (!mention) {
      offer(command === undefined ? [] : commandCompletions(this.owner.commands(), command));
      return;
    }
    const typed = mention[1]?.replace('"', "") ?? "";
    // The rows of the last search stay until this one is answered.
    if (this.popup?.from !== mention.index) this.popup = undefined;
    this.owner.changed();
    this.owner.findFiles(typed).then((paths) => offer(paths.map((path) => pathCompletion(path, typed))));
  }
}
