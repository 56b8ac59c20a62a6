import type { Output, Screen, Terminal } from "./contract.ts";
import { type Command, utf8 } from "./control.ts";
import { Feed } from "./feed.ts";
import { hasExited, type Target } from "./input.ts";
import { MODES_OPTION } from "./modes.ts";
import type { Stored } from "./records.ts";
import { SCROLLBACK_LINES } from "./redraw.ts";
import type { Pane, Site, Tenant } from "./site.ts";

/** One terminal, while the server runs. It outlasts the programs that are started in it. */
export class Kept implements Tenant {
  readonly feed = new Feed();
  pane?: Pane;
  /** Why its site does not answer. */
  problem?: string;
  private pasting: Promise<unknown> = Promise.resolve();
  private savingModes = false;

  constructor(
    public stored: Stored,
    public site: Site,
    /** `lasting`: what is stored has changed. */
    private readonly changed: (kept: Kept, lasting: boolean) => void,
  ) {}

  get id(): string {
    return this.stored.id;
  }

  get terminal(): Terminal {
    const { own, bridge, closed, ...terminal } = this.stored;
    const { problem } = this;
    return problem && terminal.life === "alive" ? { ...terminal, life: "unreachable", problem } : terminal;
  }

  found(pane: Pane | undefined): void {
    const { stored, pane: before, problem } = this;
    const gone = stored.life !== "alive" ? stored.life : stored.own && before ? "exited" : "lost";
    const { columns, rows, exitCode } = pane ?? stored;
    this.stored = { ...stored, columns, rows, exitCode, life: pane ? (pane.exited ? "exited" : "alive") : gone };
    this.pane = pane;
    this.problem = undefined;
    if (pane && (pane.id !== before?.id || problem)) this.feed.modes = pane.modes;
    // tmux drops the output that it had yet to send of a pane that dies or goes.
    const redrawn = pane?.id !== before?.id || pane?.pid !== before?.pid;
    if (redrawn || columns !== stored.columns || rows !== stored.rows) this.feed.break();
    const lasting = !Bun.deepEquals(stored, this.stored);
    if (lasting || problem) this.feed.changes.advance();
    if (lasting || problem || stored.closed) this.changed(this, lasting);
  }

  unreachable(why: string): void {
    if (why === this.problem) return;
    this.problem = why;
    this.changed(this, false);
  }

  output(escaped: string): void {
    const { modes } = this.feed;
    this.feed.take(escaped);
    if (modes !== this.feed.modes && !this.savingModes) void this.saveModes();
  }

  missed(): void {
    this.feed.break();
  }

  private async saveModes(): Promise<void> {
    this.savingModes = true;
    for (let saved: string | undefined; saved !== this.feed.modes; ) {
      const modes = this.feed.modes;
      await this.ask((pane) => [["set-option", "-p", "-t", pane, MODES_OPTION, modes]]).catch(() => {});
      saved = modes;
    }
    this.savingModes = false;
  }

  /** Nothing if tmux does not have it. */
  async target(): Promise<Target | undefined> {
    if (!this.pane && !this.problem) return undefined;
    const control = await this.site.open();
    return control && this.pane && { control, pane: this.pane.id };
  }

  /** The replies, or nothing if tmux does not have the terminal. */
  ask(commands: (pane: string) => Command[]): Promise<string[][] | undefined> {
    return this.unlessGone(({ control, pane }) => control.ask(...commands(pane)));
  }

  private async unlessGone<Result>(work: (target: Target) => Promise<Result>): Promise<Result | undefined> {
    const target = await this.target();
    return (
      target &&
      work(target).catch(async (error: unknown) => {
        await this.site.open().then((control) => control && this.site.list(control));
        if (this.pane?.id === target.pane) throw error;
        return this.unlessGone(work);
      })
    );
  }

  /** Input keeps its order, and nothing comes between a paste and its keys. */
  give<Result>(input: (target: Target) => Promise<Result>, alone: boolean): Promise<Result> {
    const given = this.pasting.then(async () => input((await this.target()) ?? (await Promise.reject(hasExited()))));
    if (alone) this.pasting = given.catch(() => {});
    return given;
  }

  async read(after: string | undefined, seconds: number, ending: AbortSignal): Promise<Output> {
    const { feed } = this;
    const deadline = performance.now() + seconds * 1000;
    for (;;) {
      const { version } = feed.changes;
      const output = feed.read(after) ?? (await this.unlessGone(({ control, pane }) => feed.reset(control, pane)));
      if (!output) return { base64: "", next: after ?? "", ended: true };
      if (output.reset) return output;
      if (this.stored.life !== "alive") return { ...output, ended: true };
      const left = deadline - performance.now();
      if (output.base64 || left <= 0 || ending.aborted) return output;
      await feed.changes.since(version, ending, left / 1000);
    }
  }

  async screen(scrollback: number): Promise<Screen> {
    const [[command = "", ...title] = [], lines = []] =
      (await this.ask((pane) => [
        [
          "display-message",
          "-p",
          "-t",
          pane,
          "#{pane_current_command}\n#{?#{==:#{pane_title},#{host}},,#{pane_title}}",
        ],
        ["capture-pane", "-pJ", "-t", pane, "-S", -Math.min(scrollback, SCROLLBACK_LINES)],
      ])) ?? [];
    // Only plain spaces go: a prompt may end in a no-break one.
    const shown = lines.map((line) => utf8(line).replace(/(?<! ) +$/, ""));
    const text = shown.slice(0, shown.findLastIndex(Boolean) + 1).join("\n");
    return { text, title: utf8(title.join(" ")), command: this.pane?.exited ? "" : utf8(command) };
  }

  async resize(columns: number, rows: number): Promise<void> {
    if (this.stored.own) return;
    await this.unlessGone(({ control, pane }) =>
      this.site.list(control, [["resize-window", "-t", pane, "-x", columns, "-y", rows]]),
    );
  }
}
