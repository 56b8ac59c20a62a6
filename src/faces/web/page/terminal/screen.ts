// One terminal in xterm.js, with its keyboard, mouse and clipboard. Loaded on use.
import { effect, signal } from "@preact/signals";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { Terminal as Emulator } from "@xterm/xterm";
import { copyText } from "../content/copy.tsx";
import { dark } from "../shell/theme.ts";
import { LEAST_CONTRAST, paletteOf, themeOf } from "./colours.ts";
import { Echo } from "./echo.ts";
import { overlay } from "./echo-overlay.ts";
import { bytesOf, type Input, inputOf } from "./input.ts";
import { offerLink, openLink } from "./links.tsx";
import { follow } from "./output.ts";
import { fontSize, localEcho, screenReader } from "./preferences.ts";
import { Size } from "./size.ts";
import { scrollByTouch } from "./touch.ts";
import { widenEmoji } from "./widths.ts";

const CSI = "\x1b[";
/** As much as a reload brings back. */
const SCROLLBACK_LINES = 2000;
const MOUSE_OFF = `${CSI}?1000l`;
/** No one view can speak for the terminal's focus, and a replay would send one. */
const FOCUS_REPORTS = [`${CSI}I`, `${CSI}O`];
const ON_MAC = /Mac|iPhone|iPad/.test(navigator.platform);

/** What a key gives with Ctrl, as in a terminal. */
const withControl = (key: string): string =>
  /^[ ?-_a-z]$/.test(key) ? String.fromCharCode(key === "?" ? 127 : key.charCodeAt(0) & 31) : key;

export interface Rights {
  typing: boolean;
  resizing: boolean;
}

export class Screen {
  /** The key bar's Ctrl, which holds for the next key. */
  readonly control = signal(false);
  private readonly emulator: Emulator;
  private readonly input: Input;
  private readonly echo: Echo;
  private readonly drawEcho: () => void;
  private readonly size: Size;
  private readonly closed = new AbortController();
  private rights: Rights = { typing: false, resizing: false };

  constructor(
    private readonly terminal: string,
    box: HTMLElement,
    private readonly leave: () => void,
  ) {
    const { signal: stop } = this.closed;
    const emulator = new Emulator({
      fontFamily: getComputedStyle(box).getPropertyValue("--mono"),
      // With no more than the font asks for, some fonts lose their underscores.
      lineHeight: 1.1,
      scrollback: SCROLLBACK_LINES,
      minimumContrastRatio: LEAST_CONTRAST,
      macOptionClickForcesSelection: true,
      altClickMovesCursor: false,
      allowProposedApi: true,
      linkHandler: { activate: (_, address) => offerLink(address) },
    });
    widenEmoji(emulator.unicode);
    this.emulator = emulator;
    this.input = inputOf(terminal);
    this.echo = new Echo(emulator, this.input);
    emulator.loadAddon(new WebLinksAddon((_, address) => openLink(address)));
    emulator.open(box);
    const screen = box.querySelector(".xterm-screen") as HTMLElement;
    this.size = new Size(terminal, emulator, box, { font: fontSize, mayResize: () => this.rights.resizing }, stop);
    this.drawEcho = overlay(emulator, screen, this.echo, () => localEcho.peek());
    scrollByTouch(emulator, screen, stop);

    emulator.attachCustomKeyEventHandler((event) => this.isForProgram(event));
    emulator.onData((data) => this.take(data));
    emulator.onBinary((bytes) => this.point(bytes));
    const pasted = (event: ClipboardEvent): void => {
      event.preventDefault();
      event.stopPropagation();
      this.paste(event.clipboardData?.getData("text/plain") ?? "");
    };
    box.addEventListener("paste", pasted, { capture: true, signal: stop });
    box.addEventListener("click", () => this.size.claim(), { signal: stop });
    const effects = [
      effect(() => {
        emulator.options.theme = themeOf(paletteOf(dark.value));
        emulator.options.screenReaderMode = screenReader.value;
      }),
      effect(() => this.size.claimSoon()),
    ];
    stop.addEventListener("abort", () => effects.map((end) => end()));
  }

  allow(rights: Rights): void {
    this.rights = rights;
    this.emulator.options.disableStdin = !rights.typing;
  }

  /** Until the program has ended, or `stop`. */
  follow(stop: AbortSignal): Promise<void> {
    let first = true;
    const shown = (): void => {
      if (first) this.size.claimSoon();
      first = false;
      this.echo.drawn(performance.now());
    };
    return follow(this.terminal, this.emulator, shown, AbortSignal.any([stop, this.closed.signal]));
  }

  /** `key` is a cursor key's last letter if `cursor`, since what comes before it depends on the program. */
  press(key: string, cursor = false): void {
    const lead = this.control.peek() ? `${CSI}1;5` : this.emulator.modes.applicationCursorKeysMode ? "\x1bO" : CSI;
    this.emulator.input(cursor ? lead + key : key);
  }

  paste(text: string): void {
    if (!this.rights.typing) return;
    this.echo.end();
    this.emulator.scrollToBottom();
    this.input.paste(text);
  }

  /** Without a selection, all that it holds. The selection ends, so that the next Ctrl+C interrupts. */
  copy(): Promise<boolean> {
    const { emulator } = this;
    if (!emulator.hasSelection()) emulator.selectAll();
    const text = emulator.getSelection().replace(/\n+$/, "");
    emulator.clearSelection();
    return copyText(text);
  }

  focus(): void {
    this.emulator.focus();
  }

  close(): void {
    this.closed.abort();
    this.emulator.dispose();
  }

  private take(data: string): void {
    if (FOCUS_REPORTS.includes(data)) return;
    if (data.startsWith(`${CSI}<`)) return void this.point(data);
    const key = this.control.peek() ? withControl(data) : data;
    this.control.value = false;
    this.echo.typed(key, performance.now());
    this.input.type(bytesOf(key));
    this.drawEcho();
    this.size.claim();
  }

  /** Where nothing wants the mouse, it goes back to selecting and scrolling. */
  private async point(report: string): Promise<void> {
    if (!(await this.input.point(report)) && !this.closed.signal.aborted) this.emulator.write(MOUSE_OFF);
  }

  /** The others are the browser's, which makes one paste event of its keys for pasting. */
  private isForProgram(event: KeyboardEvent): boolean {
    const { ctrlKey, altKey, shiftKey, type, keyCode } = event;
    // The code is that of the Latin letter in any layout.
    const letter = ctrlKey && !altKey && !ON_MAC ? String.fromCharCode(keyCode) : "";
    // With Alt it is AltGr, with which some layouts type a backslash.
    const leaves = ctrlKey && !altKey && (event.key === "\\" || event.code === "Backslash");
    const copies = letter === "C" && (shiftKey || this.emulator.hasSelection());
    if (type === "keydown" && (leaves || copies)) {
      event.preventDefault();
      if (leaves) this.leave();
      else if (this.emulator.hasSelection()) void this.copy();
    }
    const scrolls = shiftKey && event.key.startsWith("Page");
    return !leaves && !copies && letter !== "V" && (this.rights.typing || scrolls);
  }
}
