import { ProcessTerminal } from "@earendil-works/pi-tui/dist/terminal.js";
import type { TerminalSettings } from "../../../plugins/composer/contract.ts";
import { setTheme, THEMES, type ThemeName } from "../text/style.ts";
import { type Input, inputReader, type Mouse, mouseOf } from "./input.ts";
import { rebind } from "./keys.ts";
import { Pictures } from "./pictures.ts";
import { type Frame, fullScreen, inlineScreen, type Screen } from "./screen.ts";
import { Selection } from "./selection.ts";
import { TypeAhead } from "./type-ahead.ts";

/** What a display shows and hands its input to. */
export interface Scene {
  /** `streamed`: since the last frame, nothing has changed but the reply in progress. */
  draw(width: number, height: number, streamed: boolean): Frame;
  input(input: Input): void;
  /** The user selected this with the mouse. */
  copy(text: string): void;
}

const FRAME_MS = 45;

/** No cursor, reports of focus, and the window's title put aside. */
const MODES_ON = "\x1b[?25l\x1b[?1004h\x1b[22;0t";
const MODES_OFF = "\x1b[23;0t\x1b[?1004l\x1b[?25h";
const MOUSE_ON = "\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF = "\x1b[?1006l\x1b[?1002l";
/** Asks for the background's colour, and which terminal this is. */
const QUERIES = "\x1b]11;?\x07\x1b[>c";
const XTERM_JS = "\x1b[>0;276;0c";

/** Owns the terminal: its modes, its input, and when a frame is painted. Nothing runs while nothing changes. */
export class Display {
  readonly pictures = new Pictures(() => this.refresh());
  readonly typeAhead = new TypeAhead((input) => {
    this.scene?.input(input);
    this.refresh();
  });
  /** True until the terminal reports otherwise; many never do. */
  private focused = true;
  private notifies = true;
  private readonly terminal = new ProcessTerminal();
  private readonly screen: Screen;
  private readonly read = inputReader();
  private sequences: string[] = [];
  private scene: Scene | undefined;
  private timer: Timer | undefined;
  private paintedAt = 0;
  private streamed = false;
  private size = { columns: 0, rows: 0 };
  private title = "";
  private shown: string[] = [];
  private selection: Selection | undefined;
  private look = { theme: "auto", mouse: false };
  private background: ThemeName = "terminal";
  private drifts = false;

  constructor(readonly inline: boolean) {
    this.screen = inline ? inlineScreen() : fullScreen();
  }

  /** False while another program has the terminal. */
  get active(): boolean {
    return this.scene !== undefined;
  }

  get theme(): string {
    return this.look.theme;
  }

  /** Takes on the user's settings. Returns what is wrong with their keys. */
  apply({ theme = "auto", mouse = true, notify = true, keys }: Partial<TerminalSettings>): string[] {
    this.configure({ theme, mouse });
    this.notifies = notify;
    // Loaded by `require`, to be in time for the first key.
    const checker: typeof import("./bindings.ts") | undefined = keys && require("./bindings.ts");
    const { bindings = {}, problems = [] } = checker?.readBindings(keys) ?? {};
    rebind(bindings);
    return problems;
  }

  /** A theme that is not known is `auto`, which follows the terminal's background. */
  configure(change: Partial<Display["look"]>): void {
    const { theme, mouse } = Object.assign(this.look, change);
    setTheme(Object.hasOwn(THEMES, theme) ? (theme as ThemeName) : this.background);
    if (!this.inline) this.write(mouse ? MOUSE_ON : MOUSE_OFF);
    this.refresh();
  }

  start(scene: Scene): void {
    this.scene = scene;
    this.title = "";
    // A terminal keeps keyboard modes for each of its two screens, so they are set and undone within this one.
    this.write(MODES_ON + this.screen.enter());
    this.terminal.start(
      (sequence) => this.receive(sequence),
      () => this.refresh(),
    );
    this.write(QUERIES);
    this.configure({});
    this.pictures.forgetSent();
    this.paint();
  }

  /** Gives the terminal back as it was found. */
  stop(): void {
    if (!this.scene) return;
    this.scene = undefined;
    this.terminal.stop();
    this.terminal.write(MOUSE_OFF + this.screen.leave() + MODES_OFF);
  }

  /** Lends the terminal to another program. */
  async lend<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const { scene } = this;
    this.stop();
    try {
      return await work();
    } finally {
      if (scene) this.start(scene);
    }
  }

  setTitle(title: string): void {
    if (title !== this.title) this.write(`\x1b]2;${title}\x07`);
    this.title = title;
  }

  /** For a user who looks elsewhere: on the desktop where the terminal can do that, and by its bell. */
  notify(text: string): void {
    if (this.notifies && !this.focused) this.write(`\x1b]9;${text}\x07\x07`);
  }

  /** Through the terminal, so that it works over ssh too. */
  setClipboard(text: string): void {
    this.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`);
  }

  /** Asks for a frame. Any number of requests make about 22 frames a second. */
  refresh(streamed = false): void {
    this.streamed &&= streamed;
    this.timer ??= setTimeout(
      () => this.paint(this.streamed),
      Math.max(0, this.paintedAt + FRAME_MS - performance.now()),
    );
  }

  paint(streamed = false): void {
    this.streamed = true;
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.scene) return;
    this.paintedAt = performance.now();
    const { columns, rows } = this.terminal;
    let out = "";
    if (columns !== this.size.columns || rows !== this.size.rows) {
      out = this.screen.resized({ columns, lostRows: Math.max(0, this.size.rows - rows), drifts: this.drifts });
      this.size = { columns, rows };
      this.selection = undefined;
    }
    const { finished, live, covers } = this.scene.draw(columns, this.screen.height(rows), streamed);
    this.shown = live;
    const { pictures } = this;
    out += this.screen.paint({
      finished: pictures.place(finished),
      live: pictures.place(this.selection?.draw() ?? live),
      covers,
    });
    // Shown as one update, and with wrapping off: a terminal that draws an emoji wider must not shift the rows.
    if (out) this.write(`\x1b[?2026h\x1b[?7l${out}\x1b[?7h\x1b[?2026l`);
  }

  private write(text: string): void {
    if (this.scene) this.terminal.write(text);
  }

  /** A key is painted at once, not at the next frame. */
  private receive(sequence: string): void {
    if (this.takeReport(sequence) || this.sequences.push(sequence) > 1) return;
    queueMicrotask(() => {
      for (const input of this.read(this.sequences.splice(0))) {
        if (!this.select(mouseOf(input))) this.typeAhead.input(input);
      }
      this.paint();
    });
  }

  /** False for what a person did, as against what the terminal says of itself. */
  private takeReport(sequence: string): boolean {
    if (sequence === "\x1b[I" || sequence === "\x1b[O") this.focused = sequence === "\x1b[I";
    else if (sequence.startsWith("\x1b[>")) this.drifts = sequence === XTERM_JS;
    else if (sequence.startsWith("\x1b]11;")) {
      const channels = sequence.match(/(?<=[:/])[\da-f]{2}/gi) ?? [];
      const [red = 0, green = 0, blue = 0] = channels.map((hex) => Number.parseInt(hex, 16));
      this.background = 0.3 * red + 0.6 * green + 0.1 * blue > 128 ? "light" : "dark";
      this.configure({});
    } else return false;
    return true;
  }

  /** False for keys and the wheel, which also end a selection. */
  private select(mouse: Mouse | undefined): boolean {
    const { selection } = this;
    if (mouse?.kind === "drag") selection?.extend(mouse);
    else this.selection = mouse?.kind === "press" ? new Selection(this.shown, mouse) : undefined;
    const text = mouse?.kind === "release" && selection?.text();
    if (text) this.scene?.copy(text);
    return !!mouse && mouse.kind !== "up" && mouse.kind !== "down";
  }
}
