import type { Level } from "../../client/items.ts";
import type { TuiStart } from "../../client/start.ts";
import type { TerminalSettings } from "../../plugins/composer/contract.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import type { Host, Opened } from "../../protocol/methods.ts";
import { count } from "../../protocol/text.ts";
import { Attention } from "./attention.ts";
import { allCommands, COMMANDS, runCommand, runOffered } from "./commands/commands.ts";
import { Composer, type Delivery } from "./composer/composer.ts";
import { Keyboard } from "./keyboard.ts";
import { drawFrame, headerParts, type Stage } from "./layout.ts";
import { openNext, prepare } from "./opening.ts";
import { Outbox } from "./outbox.ts";
import type { Panel } from "./panels/panel.ts";
import { PanelStack } from "./panels/stack.ts";
import type { Display, Scene } from "./terminal/display.ts";
import type { Input } from "./terminal/input.ts";
import type { Frame } from "./terminal/screen.ts";
import { GAP, type Part } from "./text/rows.ts";
import { Session } from "./thread/session.ts";
import { SPINNER_MS } from "./thread/status.ts";
import { flowingTranscript, type Transcript, windowedTranscript } from "./thread/transcript.ts";
import type { Command, Ui } from "./ui.ts";

/** Long enough to take the keys that were typed during the start, before reading a long thread holds them up. */
const GLIMPSE_MS = 30;
const MOST_TOASTS = 3;

/** Holds what is on the screen, and brings the thread's events to it. */
export class App implements Ui, Stage, Scene {
  session: Session;
  transcript: Transcript;
  readonly composer: Composer;
  readonly outbox: Outbox;
  commands: Command[] = COMMANDS;
  toasts: Stage["toasts"] = [];
  flash: string | undefined;
  footer: Stage["footer"];
  showThinking = false;
  readonly panels: PanelStack = new PanelStack(this);
  private readonly keyboard: Keyboard = new Keyboard(this, this.panels);
  private readonly attention: Attention;
  private spinner: Timer | undefined;

  constructor(
    private readonly host: Host,
    readonly start: TuiStart,
    readonly display: Display,
    readonly quit: (code: number) => void,
  ) {
    [this.session, this.transcript] = this.mount(start.opened, []);
    this.attention = new Attention(display);
    this.outbox = new Outbox(this, start.opened.info.cwd);
    this.composer = new Composer({
      commands: () => this.commands,
      findFiles: (text) =>
        host.call("files.find", { cwd: this.session.info.cwd, text }).catch((error) => this.report(error) ?? []),
      running: () => this.session.view.running,
      submit: (text, delivery) => this.submit(text, delivery),
      changed: () => {
        this.outbox.changed();
        display.refresh();
      },
    });
    this.apply(start.opened.settings);
    if (start.attachment)
      start.attachment.onChange = () => {
        this.panels.syncQuestion();
        display.refresh();
      };
  }

  get panel(): Panel | undefined {
    return this.panels.top;
  }

  /** All that can wait until the first frame is on the screen. */
  load(): void {
    this.outbox.ready = this.attach(this.start.opened).catch(this.report);
    if (this.start.prompt) this.attempt(this.outbox.submit(this.start.prompt, "steer"));
    this.attempt(this.outbox.load());
  }

  draw(width: number, height: number, streamed: boolean): Frame {
    if (!streamed) {
      this.footer = undefined;
      this.attention.update(this.session);
    }
    if (this.session.busy && !this.panel) {
      this.spinner ??= setTimeout(() => {
        this.spinner = undefined;
        this.display.refresh();
      }, SPINNER_MS).unref();
    }
    return drawFrame(this, width, height);
  }

  input(input: Input): void {
    this.keyboard.input(input);
  }

  toast(level: Level, text: string): void {
    this.toasts = [...this.toasts.filter((toast) => toast.text !== text), { level, text }].slice(-MOST_TOASTS);
    this.display.refresh();
  }

  readonly report = (error: unknown): undefined => {
    const { code, message } = toFailure(error);
    this.toast(code === "interrupted" ? "info" : "warning", message);
  };

  attempt(work: unknown): void {
    Promise.resolve(work).then(() => this.display.refresh(), this.report);
  }

  show(panel: Panel): void {
    this.panels.show(panel);
  }

  close(panel: Panel): void {
    this.panels.close(panel);
  }

  copy(text: string): void {
    this.display.setClipboard(text);
    this.flash = `Copied ${count(text.length, "character")}`;
  }

  run(line: string): Promise<void> {
    return this.display.typeAhead.during(runCommand(this, line));
  }

  runOffered(line: string): Promise<void> {
    return runOffered(this, line);
  }

  send(text: string): Promise<void> {
    // A server's text must not pick the files that it is sent.
    return this.outbox.send(text, "queue", !this.start.attachment);
  }

  async takeBack(): Promise<void> {
    const last = this.session.view.inbox.at(-1);
    if (!last || !(await this.outbox.withdraw(last.key))) this.flash = "No message is waiting";
  }

  /** Takes the waiting messages back first, so that the end of the turn does not start them. */
  async interrupt(): Promise<void> {
    const { session } = this;
    this.toasts = [];
    session.attachment?.stopTools();
    if ((await this.outbox.withdraw()) || session.busy)
      await this.host.call("thread.interrupt", { thread: session.thread });
  }

  async open(thread?: string): Promise<void> {
    this.session.mustBeIdle();
    const switching = openNext(this.session, this.start, thread).then((opened) => {
      this.session.leave();
      [this.session, this.transcript] = this.mount(opened, this.start.inline ? [GAP] : []);
      this.apply(opened.settings);
      return this.attach(opened);
    });
    this.outbox.ready = switching.catch(() => {});
    await switching;
  }

  apply(settings: Partial<TerminalSettings>): void {
    const problems = this.display.apply(settings);
    if (problems.length) this.toast("warning", problems.join("\n"));
  }

  private mount(opened: Opened, above: Part[]): [Session, Transcript] {
    const { display } = this;
    const { attachment, banner } = this.start;
    const header = above.concat(headerParts(attachment?.lends ? attachment.options.cwd : opened.info.cwd, banner));
    const session = new Session(this.host, opened, header, display.pictures, () => display.refresh(), attachment);
    return [session, (display.inline ? flowingTranscript : windowedTranscript)(session)];
  }

  private async attach(opened: Opened): Promise<void> {
    const { session } = this;
    // Inline, what is printed stays, so there is no showing the end first.
    if (!this.start.inline && (await session.glimpse())) {
      this.display.paint();
      await Bun.sleep(GLIMPSE_MS);
    }
    await session.follow((event) => this.receive(event));
    this.panels.syncQuestion();
    this.display.paint();
    await prepare(this, opened, this.start);
  }

  async loadCommands(): Promise<void> {
    this.commands = await allCommands(this.session);
  }

  private receive(event: Event): void {
    if (event.type === "toast") this.toast(event.level, event.text);
    // A turn that fails for the reason that a toast gave says so itself.
    if (event.type === "entry" && event.entry.kind === "end") {
      const reason = event.entry.data.error?.message;
      this.toasts = this.toasts.filter(({ text }) => text !== reason);
    }
    if (event.type === "branch" || (event.type === "entry" && event.entry.kind === "user")) {
      // After /redo, the message that /undo gave back is in the thread again.
      if (event.type === "branch" && this.composer.text === this.session.offer?.draft) this.composer.clear();
      this.session.offer = undefined;
    }
    this.panels.syncQuestion();
    this.display.refresh(event.type === "text" || event.type === "reasoning");
  }

  private submit(text: string, delivery: Delivery): void {
    this.toasts = [];
    this.transcript.scroller?.jump("end");
    this.attempt(this.outbox.submit(text, delivery));
  }
}
