import type { Level } from "../../client/items.ts";
import type { TuiStart } from "../../client/start.ts";
import type { TerminalSettings } from "../../plugins/composer/contract.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import type { Host, Opened } from "../../protocol/methods.ts";
import { count } from "../../protocol/text.ts";
import { Attention } from "./attention.ts";
import { actionKeys } from "./commands/actions.ts";
import { allCommands, COMMANDS, runCommand, runOffered } from "./commands/commands.ts";
import { Composer, type Delivery } from "./composer/composer.ts";
import { drawFrame, headerParts, type Stage } from "./layout.ts";
import { openNext, prepare } from "./opening.ts";
import { Outbox } from "./outbox.ts";
import { type Panel, scrollBy } from "./panels/panel.ts";
import type { Display, Scene } from "./terminal/display.ts";
import type { Input } from "./terminal/input.ts";
import { keyLabel, onKey, pressed, rebind } from "./terminal/keys.ts";
import type { Frame } from "./terminal/screen.ts";
import { GAP, type Part } from "./text/rows.ts";
import { Session } from "./thread/session.ts";
import { SPINNER_MS } from "./thread/status.ts";
import { flowingTranscript, type Transcript, windowedTranscript } from "./thread/transcript.ts";
import type { Command, Ui } from "./ui.ts";

/** Long enough to take the keys that were typed during the start, before reading a long thread holds them up. */
const GLIMPSE_MS = 30;
const MOST_TOASTS = 3;
/** How long a key that asks to be pressed again waits for that. */
const AGAIN_MS = 1500;
/** An Enter this soon after a question went was meant for the question, not for the draft. */
const LATE_ENTER_MS = 500;

/** Routes keys and events, and holds what is on the screen. */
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
  /** The last has the keyboard. */
  panels: Panel[] = [];
  private question: { id: string; panel?: Panel } | undefined;
  private readonly attention: Attention;
  private readonly keys = actionKeys(this);
  /** What the latest run of Ctrl+C took out of the composer. */
  private cleared = "";
  private questionWent = -Infinity;
  private expiry: Timer | undefined;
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
        this.syncQuestion();
        display.refresh();
      };
  }

  get panel(): Panel | undefined {
    return this.panels.at(-1);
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
    const { panel, composer, keys, flash } = this;
    const { scroller } = this.transcript;
    const late = !panel && performance.now() - this.questionWent < LATE_ENTER_MS;
    this.questionWent = -Infinity;
    if (late && pressed(input, "confirm")) return;
    this.flash = undefined;
    clearTimeout(this.expiry);
    const twice = (warning: string): boolean => {
      if (flash !== warning) this.warn(warning);
      return flash === warning;
    };
    const cancel = (): unknown => (panel ? panel.cancel() : composer.dismiss() || this.attempt(this.backOut()));
    if (!pressed(input, "clear")) this.cleared = "";
    if (pressed(input, "clear")) {
      // A running turn is interrupted before any press counts towards quitting. A server's goes on.
      const spares = !!this.start.attachment && panel === this.question?.panel;
      const early = this.session.busy && !spares && (panel || composer.text);
      if (!early && twice(`${keyLabel("clear")} again to quit`)) {
        // The earlier presses were part of quitting, so what they cleared is still the draft.
        composer.restore(this.cleared);
        this.quit(130);
      } else if (panel || !composer.text) spares || cancel();
      else {
        this.cleared = composer.text;
        composer.clear();
      }
    } else if (onKey(input, { cancel, suspend: keys.suspend })) return;
    else if (panel) {
      const looks = panel.place === "bottom" && onKey(input, { inspector: keys.inspector, output: keys.output });
      if (!looks) panel.input(input);
    } else if (pressed(input, "quit") && !composer.text) {
      if (!this.session.busy || this.session.elsewhere || twice(`${keyLabel("quit")} again to interrupt and quit`))
        this.quit(0);
    } else if (!(scroller && scrollBy(scroller, input)) && !onKey(input, keys)) composer.input(input);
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
    this.restack([...this.panels, panel]);
    this.display.typeAhead.release();
  }

  close(panel?: Panel): void {
    this.restack(this.panels.filter((other) => other !== panel));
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

  apply({ theme = "auto", mouse = true, notify = true, keys }: Partial<TerminalSettings>): void {
    this.display.configure({ theme, mouse });
    this.attention.notifies = notify;
    // Loaded by `require`, to be in time for the first key.
    const checker: typeof import("./terminal/bindings.ts") | undefined = keys && require("./terminal/bindings.ts");
    const { bindings = {}, problems = [] } = checker?.readBindings(keys) ?? {};
    rebind(bindings);
    if (problems.length) this.toast("warning", problems.join("\n"));
  }

  private warn(warning: string): void {
    this.flash = warning;
    this.expiry = setTimeout(() => {
      this.flash = undefined;
      this.display.refresh();
    }, AGAIN_MS).unref();
  }

  /** Gives up what a command began, else interrupts. */
  private async backOut(): Promise<void> {
    const { offer, busy } = this.session;
    if (!offer?.cancel || busy) return this.interrupt();
    this.toasts = [];
    if (this.composer.text) this.composer.clear();
    await this.runOffered(offer.cancel.command);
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
    this.syncQuestion();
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
    this.syncQuestion();
    this.display.refresh(event.type === "text" || event.type === "reasoning");
  }

  private submit(text: string, delivery: Delivery): void {
    this.toasts = [];
    this.transcript.scroller?.jump("end");
    this.attempt(this.outbox.submit(text, delivery));
  }

  private restack(panels: Panel[]): void {
    const before = this.panel;
    this.panels = panels;
    if (this.panel !== before) this.panel?.raised?.();
    this.display.refresh();
  }

  private syncQuestion(): void {
    const entry = this.session.question;
    if (entry?.id === this.question?.id) return;
    if (this.question) this.questionWent = performance.now();
    this.close(this.question?.panel);
    const question: App["question"] = entry && { id: entry.id };
    this.question = question;
    if (!entry || !question) return;
    const shown = import("./panels/approval.ts").then(({ questionPanel }) => {
      question.panel = questionPanel(this, entry);
      if (this.question === question) this.show(question.panel);
    });
    this.attempt(shown);
  }
}
