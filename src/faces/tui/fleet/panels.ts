import type { Ask, CliRow } from "../../../plugins/fleet/contract.ts";
import type { Host } from "../../../protocol/methods.ts";
import { Field } from "../composer/field.ts";
import { type Content, contentOf } from "../panels/approval.ts";
import type { Panel, Sheet } from "../panels/panel.ts";
import type { Asker } from "../panels/question.ts";
import { type Input, inOneLine } from "../terminal/input.ts";
import { keyLabel, onKey, pressed } from "../terminal/keys.ts";
import { exposedParts } from "../text/expose.ts";
import { fit, hang, pad, safeLine } from "../text/rows.ts";
import { style } from "../text/style.ts";

/** What is typed at a question, and so does not answer it. */
export class Aside extends Field {
  edit(input: Input): boolean {
    return this.input(input);
  }

  clear(): void {
    this.text = "";
  }

  drawAside(width: number): string[] {
    return this.draw(width, 3, "", "✎");
  }
}

/** What an ask shows and offers. Every answer names this ask, whatever the list has done since. */
export function askContent(ui: Pick<Asker, "display">, host: Host, ask: Ask, answered: () => void): Content {
  const answer = (how: object): Promise<void> => host.call("fleet.answer", { ...how, ask: ask.id }).then(answered);
  if (ask.question) return contentOf(ui, ask.question, (decision, more) => answer({ decision, ...more }));
  return {
    title: safeLine(ask.title),
    preview: exposedParts(ask.text),
    options: ask.options.map((option, at) => ({
      label: safeLine(option),
      digit: at < 9 ? at + 1 : undefined,
      choose: () => answer({ option }),
    })),
  };
}

interface Owner {
  attempt(work: unknown): void;
  close(panel: Panel): void;
}

/** A panel that is sent once, and stays as it is if that fails. */
abstract class Sendable implements Panel {
  readonly place = "bottom";
  /** A second try after a lost server has the same key, so that it cannot double the first. */
  private tried: { what: string; key: string } | undefined;
  protected busy = false;

  constructor(private readonly owner: Owner) {}

  abstract draw(width: number, height: number): Sheet;
  abstract input(input: Input): void;

  cancel(): void {
    this.owner.close(this);
  }

  protected submit(values: unknown, work: (key: string) => Promise<unknown>): void {
    const what = JSON.stringify(values);
    if (this.busy) return;
    if (this.tried?.what !== what) this.tried = { what, key: crypto.randomUUID() };
    this.busy = true;
    const done = work(this.tried.key).then(() => this.cancel());
    this.owner.attempt(
      done.finally(() => {
        this.busy = false;
      }),
    );
  }
}

export class SendPanel extends Sendable {
  private readonly field = new Field();

  constructor(
    owner: Owner,
    private readonly name: string,
    private readonly send: (text: string, key: string) => Promise<unknown>,
  ) {
    super(owner);
  }

  draw(width: number, height: number): Sheet {
    return {
      title: style.strong(`Send to ${safeLine(this.name)}`),
      rows: this.field.draw(width, Math.min(height, 6), "Your message"),
      hints: [`${keyLabel("send")} sends`, `${keyLabel("cancel")} closes`, `${keyLabel("newline")} new line`],
    };
  }

  input(input: Input): void {
    const { text } = this.field;
    if (!pressed(input, "send")) this.field.input(input);
    else if (text.trim()) this.submit(text, (key) => this.send(text, key));
  }
}

export interface Spawning {
  flags: Record<string, string | true>;
  folder: string;
  prompt: string;
}

type Row = { label: string } & ({ field: Field; placeholder: string } | { choices: string[]; at: number });

const LABEL_WIDTH = 12;

export class SpawnPanel extends Sendable {
  private readonly rows: Row[];
  private readonly clis = ["hearth"];
  private index = 0;

  constructor(
    owner: Owner,
    cwd: string,
    private readonly spawn: (spawning: Spawning) => Promise<unknown>,
  ) {
    super(owner);
    this.rows = [
      { label: "Prompt", field: new Field(), placeholder: "What it should do, if anything yet" },
      { label: "Name", field: new Field(), placeholder: "Chosen for you" },
      { label: "CLI", choices: this.clis, at: 0 },
      { label: "Folder", field: new Field(cwd), placeholder: "This one" },
      { label: "Worktree", choices: ["no", "yes"], at: 0 },
    ];
  }

  offer(clis: readonly CliRow[]): void {
    for (const { name, path } of clis) if (path && !this.clis.includes(name)) this.clis.push(name);
  }

  draw(width: number): Sheet {
    const room = width - LABEL_WIDTH;
    const rows = this.rows.flatMap((row, at) => {
      const current = at === this.index;
      const label = pad(current ? style.accent(`› ${style.strong(row.label)}`) : `  ${row.label}`, LABEL_WIDTH - 2);
      if (!("field" in row)) {
        const chosen = safeLine(row.choices[row.at] ?? "");
        return `${label}  ${current ? `${style.faint("‹")} ${chosen} ${style.faint("›")}` : chosen}`;
      }
      if (current) return hang(label, row.field.draw(room + 2, 3, row.placeholder, " "));
      return `${label}  ${fit(safeLine(row.field.text) || style.faint(row.placeholder), room)}`;
    });
    const picks = "choices" in (this.rows[this.index] ?? {});
    const hints = [`${keyLabel("confirm")} spawns`, `${keyLabel("cancel")} closes`, "↑↓ move", picks && "←→ choose"];
    return { title: style.strong("A new member"), rows, hints: this.busy ? ["Starting…"] : hints };
  }

  input(input: Input): void {
    const row = this.rows[this.index];
    if (!row) return;
    const move = (by: number) => (): void => {
      this.index = (this.index + by + this.rows.length) % this.rows.length;
    };
    if ("field" in row && row.field.input(this.index ? inOneLine(input) : input)) return;
    const turn = (by: number) => (): void => {
      if ("choices" in row) row.at = (row.at + by + row.choices.length) % row.choices.length;
    };
    if (input.text === " ") turn(1)();
    const confirm = (): void => this.confirm();
    onKey(input, {
      up: move(-1),
      mode: move(-1),
      down: move(1),
      complete: move(1),
      left: turn(-1),
      right: turn(1),
      confirm,
    });
  }

  private confirm(): void {
    const values = this.rows.map((row) => ("field" in row ? row.field.text : (row.choices[row.at] ?? "")).trim());
    const [prompt = "", name, cli = "hearth", folder = "", worktree] = values;
    const flags = { cli, ...(name && { name }), ...(worktree === "yes" && { worktree: true as const }) };
    this.submit(values, (key) => this.spawn({ flags: { ...flags, key }, folder, prompt }));
  }
}
