// The interfaces, each driven as its users drive it. Every step waits for, or checks, what it should show.
import type { Page } from "playwright-core";
import { interpret } from "../../src/client/converse.ts";
import { connect } from "../../src/client/http.ts";
import type { Host } from "../../src/protocol/methods.ts";
import { browser } from "../../test/support/browser.ts";
import { field } from "../../test/support/page-thread.ts";
import { hostOf } from "../../test/support/rpc.ts";
import type { Workplace } from "../peers.ts";
import { within } from "../scenario.ts";
import { serve, TOKEN } from "../server.ts";
import { openTerminal, type Terminal } from "../terminal.ts";
import { LIMIT_MS, type Stopwatch } from "./timings.ts";

/** The thread to work in, and words of its last message. */
export interface Opening {
  thread: string;
  last: string;
}

export interface Face extends AsyncDisposable {
  /** From nothing to a thread that takes a message. */
  open?(): Promise<unknown>;
  /** Sends a message or a slash command, and returns once it is over. */
  say(text: string, shown: string): Promise<unknown>;
  /** Closes what the last operation left open. */
  tidy?(): Promise<unknown>;
}

/** Throws unless the answer holds the text. */
export function holds(answer: unknown, text: string): void {
  const whole = typeof answer === "string" ? answer : (JSON.stringify(answer) ?? "");
  if (!whole.includes(text)) throw new Error(`"${text}" is not in: ${whole.slice(0, 400)}`);
}

/** A text that shows before an operation would prove nothing after it. */
function isNew(before: string, text: string): void {
  if (before.includes(text)) throw new Error(`"${text}" was shown already`);
}

export class CommandLine implements Face {
  private begun = false;

  constructor(
    private readonly place: Workplace,
    private readonly watch: Stopwatch,
    private readonly thread?: string,
  ) {}

  /** Gives its standard output. */
  async run(args: string[], shown: string, { stdin = "", exitCode = 0 } = {}): Promise<string> {
    const { harness, cwd, env } = this.place;
    const stdio = [stdin ? Bun.file(stdin) : "ignore", "pipe", "pipe"] as ["ignore", "pipe", "pipe"];
    const child = Bun.spawn([...harness.command, ...args], { cwd, env, stdio, timeout: LIMIT_MS });
    this.watch.hearth = child.pid;
    const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    this.watch.hearth = undefined;
    this.watch.endedCpuMs += Number(child.resourceUsage()?.cpuTime.total) / 1000;
    if (child.exitCode !== exitCode) throw new Error(`it ended with ${child.exitCode}: ${stderr.slice(-400)}`);
    holds(exitCode ? stderr : stdout, shown);
    return stdout;
  }

  say(text: string, shown: string): Promise<unknown> {
    const which = this.thread ? ["--resume", this.thread] : this.begun ? ["-c"] : [];
    this.begun = true;
    return this.run([...which, "--yes", "-p", text], shown);
  }

  async [Symbol.asyncDispose](): Promise<void> {}
}

export class TerminalUi implements Face {
  protected terminal!: Terminal;

  constructor(
    private readonly place: Workplace,
    protected readonly watch: Stopwatch,
    private readonly opening?: Opening,
    private readonly flags: string[] = [],
  ) {}

  async open(args = this.opening ? ["--resume", this.opening.thread] : [], shown = this.opening?.last): Promise<void> {
    await this.launch([...this.flags, ...args]);
    await this.sees(shown ?? "build");
  }

  protected async launch(args: string[]): Promise<void> {
    this.terminal?.[Symbol.dispose]();
    this.terminal = await openTerminal(this.place, ["--yes", ...args], (pid) => {
      this.watch.hearth = pid;
      this.watch.restart();
    });
  }

  sees(text: string): Promise<unknown> {
    return this.terminal.waitFor(text, (screen) => screen.includes(text) && !screen.includes("Esc interrupts"));
  }

  /** Presses a key, as tmux names it. */
  async press(key: string, shown: string): Promise<void> {
    isNew(await this.terminal.screen(), shown);
    await this.terminal.press(key);
    await this.sees(shown);
  }

  async type(text: string, shown: string): Promise<void> {
    isNew(await this.terminal.screen(), shown);
    await this.terminal.type(text);
    await this.sees(shown);
  }

  async say(text: string, shown: string): Promise<void> {
    await this.terminal.type(text);
    await this.sees(`─\n› ${text.trim()}`);
    this.watch.restart();
    await this.press("Enter", shown);
  }

  async tidy(): Promise<void> {
    await this.terminal.press("Escape");
    // A key right behind Esc would be read as one with Alt.
    await Bun.sleep(80);
    await this.terminal.press("C-u");
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.terminal?.[Symbol.dispose]();
  }
}

export class Client implements Face {
  host!: Host;
  url = "";
  thread = "";
  private child?: Bun.Subprocess;

  constructor(
    private readonly transport: "rpc" | "http",
    private readonly place: Workplace,
    private readonly watch: Stopwatch,
    private readonly opening?: Opening,
  ) {}

  async open(): Promise<void> {
    const { harness, cwd, env } = this.place;
    if (this.transport === "rpc") {
      const child = Bun.spawn([...harness.command, "rpc"], { cwd, env, stdin: "pipe" });
      [this.child, this.watch.hearth, this.host] = [child, child.pid, hostOf(child)];
    } else {
      const { child, announced } = serve(this.place);
      [this.child, this.watch.hearth] = [child, child.pid];
      this.url = await announced();
      this.host = connect({ url: this.url, token: TOKEN });
    }
    const params = { cwd, thread: this.opening?.thread, attended: false, options: { yes: true } };
    this.thread = (await this.host.call("thread.open", params)).info.id;
  }

  async say(text: string, shown: string): Promise<void> {
    const { host, thread } = this;
    const { info, entries } = await host.call("thread.read", { thread, last: 1 });
    const outcome = await interpret(host, info, text);
    if (!outcome.send) return holds(outcome, shown);
    let ended: unknown;
    const stop = await host.follow(
      thread,
      (event) => {
        if (event.type === "entry" && event.entry.kind === "end") ended = event.entry.data;
      },
      { after: entries[0]?.seq },
    );
    await host.call("thread.send", { thread, text: outcome.send });
    await within(LIMIT_MS, "end of the turn", () => ended).finally(stop);
    holds(ended, shown);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.host?.close();
    this.child?.kill();
    await this.child?.exited;
  }
}

/** The terminal UI on a thread that a server holds. */
export class Attached extends TerminalUi {
  private readonly server: Client;

  constructor(place: Workplace, watch: Stopwatch, opening?: Opening) {
    super({ ...place, env: { ...place.env, HEARTH_TOKEN: TOKEN } }, watch, opening, ["attach"]);
    this.server = new Client("http", place, watch, opening);
  }

  override async open(): Promise<void> {
    await this.server.open();
    this.watch.beside = this.watch.hearth;
    await super.open();
  }

  /** Has the server begin a turn, and once its first words have come, starts another UI that must show them. */
  async join(args: string[], words: string): Promise<void> {
    const { host, thread } = this.server;
    const shown = (): Promise<unknown> => this.terminal.waitFor(words, (screen) => screen.includes(words));
    await host.call("thread.send", { thread, text: "Go on" });
    await shown();
    await this.launch([...args, "--resume", thread]);
    await shown();
  }

  override async tidy(): Promise<void> {
    const { host, thread } = this.server;
    await host.call("thread.interrupt", { thread });
    await host.call("thread.wait", { thread });
  }

  override async [Symbol.asyncDispose](): Promise<void> {
    await super[Symbol.asyncDispose]();
    await this.server[Symbol.asyncDispose]();
  }
}

export class WebPage implements Face {
  page!: Page;
  readonly server: Client;

  constructor(
    place: Workplace,
    private readonly watch: Stopwatch,
    private readonly opening?: Opening,
  ) {
    this.server = new Client("http", place, watch, opening);
  }

  async open(): Promise<void> {
    const { server, watch } = this;
    await server.open();
    const chromium = await browser();
    const { processInfo } = await (await chromium.newBrowserCDPSession()).send("SystemInfo.getProcessInfo");
    watch.beside = processInfo.find(({ type }) => type === "browser")?.id;
    this.page = await (await chromium.newContext({ serviceWorkers: "block" })).newPage();
    await this.page.goto(`${server.url}/#/?code=${await server.host.call("access.invite", {})}`);
    await this.sees("Home", "h1");
    watch.restart();
    await this.go(`thread/${server.thread}`, this.opening?.last ?? "New thread");
  }

  /** Waits for the frame after the one that has the text. It looks in the page, since a locator costs more than most operations. */
  async sees(text: string, selector = "body"): Promise<void> {
    const found = await this.page.evaluate<string>(`(async () => {
      const now = () => [...document.querySelectorAll(${JSON.stringify(selector)})].map((each) => each.textContent).join();
      const deadline = performance.now() + ${LIMIT_MS / 2};
      while (!now().includes(${JSON.stringify(text)})) {
        if (performance.now() > deadline) return now().slice(-400);
        await new Promise(requestAnimationFrame);
      }
      await new Promise(requestAnimationFrame);
      return ${JSON.stringify(text)};
    })()`);
    holds(found, text);
  }

  async go(route: string, shown: string): Promise<void> {
    await this.page.evaluate(`location.hash = ${JSON.stringify(`#/${route}`)}`);
    await this.sees(shown, "main");
  }

  async click(selector: string, shown: string, where = "body"): Promise<void> {
    const target = this.page.locator(selector);
    await target.waitFor();
    this.watch.restart();
    await target.dispatchEvent("click");
    await this.sees(shown, where);
  }

  /** Puts text in the field that the selector finds. */
  async fill(selector: string, text: string, shown: string, where = "body"): Promise<void> {
    await this.page.locator(selector).focus();
    this.watch.restart();
    await this.page.keyboard.insertText(text);
    await this.sees(shown, where);
  }

  async say(text: string, shown: string): Promise<void> {
    await field(this.page).fill(text);
    isNew(await this.page.evaluate<string>("document.body.textContent"), shown);
    this.watch.restart();
    await this.page.keyboard.press("Enter");
    await this.sees(shown);
    await this.server.host.call("thread.wait", { thread: this.server.thread });
  }

  async tidy(): Promise<void> {
    await this.page.keyboard.press("Escape");
    await this.page.evaluate(`location.hash = "#/thread/${this.server.thread}"`);
    await field(this.page).fill("", { timeout: LIMIT_MS });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.page?.context().close();
    await this.server[Symbol.asyncDispose]();
  }
}
