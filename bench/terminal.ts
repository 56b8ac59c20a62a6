// A harness's terminal UI in a tmux of its own. One control-mode client drives it, so that no timing includes
// the start of a process.
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { scratch } from "../test/support/scratch.ts";
import type { Workplace } from "./peers.ts";
import { processTree } from "./process-tree.ts";
import { within } from "./scenario.ts";

/** The key that is typed to see an echo. No other text on a screen has two in a row. */
export const PROBE = "z";
const PROBE_EVERY_MS = 5;
const WAIT_MS = 30_000;

export const needsTmux = (): string | undefined => (Bun.which("tmux") ? undefined : "it needs tmux");

export interface Terminal extends Disposable {
  pid: number;
  /** When the harness was started. */
  started: number;
  screen(): Promise<string>;
  type(text: string): Promise<unknown>;
  /** A key as tmux names it, such as `C-f`. */
  press(key: string): Promise<unknown>;
  /** Gives the time at which the screen was first seen to pass the test. */
  waitFor(what: string, test: (screen: string) => boolean): Promise<number>;
  /** Types until the composer echoes, gives that time, and empties the composer. */
  ready(): Promise<number>;
  /** Types a message and, not before a given time, presses Enter. Gives the time of that key. */
  submit(text: string, notBefore?: number): Promise<number>;
}

/** Sends commands to a control-mode client, which answers each in order between `%begin` and `%end` lines. */
function controller(client: Bun.Subprocess<"pipe", "pipe">): (command: string) => Promise<string> {
  const waiting: PromiseWithResolvers<string>[] = [];
  let reply: string[] | undefined;
  const lines = createInterface({ input: Readable.from(client.stdout) });
  lines.on("line", (line) => {
    // The flag 1 marks the reply to a command that this client sent.
    const guard = /^%(begin|end|error) \d+ \d+ 1$/.exec(line)?.[1];
    if (!guard) return void reply?.push(line);
    if (guard === "end") waiting.shift()?.resolve(reply?.join("\n") ?? "");
    if (guard === "error") waiting.shift()?.reject(new Error(`tmux: ${reply?.join(" ")}`));
    reply = guard === "begin" ? [] : undefined;
  });
  return (command) => {
    const answer = Promise.withResolvers<string>();
    const timer = setTimeout(() => answer.reject(new Error(`tmux did not answer ${command}`)), WAIT_MS);
    waiting.push(answer);
    client.stdin.write(`${command}\n`);
    client.stdin.flush();
    return answer.promise.finally(() => clearTimeout(timer));
  };
}

/** `starting` is called just before the harness is started. */
export async function openTerminal(
  { harness, cwd, env }: Workplace,
  args: string[] = [],
  starting?: (pid: number) => void,
): Promise<Terminal> {
  const tmux = ["tmux", "-u", "-f", "/dev/null", "-S", join(scratch(), "socket")];
  // The shell waits for Enter, with the kernel's own echo off.
  const launcher = ["sh", "-c", 'stty -echo; echo waiting; read go; exec "$@"', "sh", ...harness.command, ...args];
  const session = ["new-session", "-f", "no-output", "-x", "120", "-y", "40", ...launcher];
  const client = Bun.spawn([...tmux, "-C", ...session], { cwd, env, stdin: "pipe", stdout: "pipe" });
  const send = controller(client);
  await send("refresh-client -C 120x40");
  await send("set-option -g remain-on-exit on");
  const pid = Number(await send("display-message -p '#{pane_pid}'"));
  const serverPid = Number(await send("display-message -p '#{pid}'"));

  const close = (): void => {
    process.off("exit", close);
    // Asked to end, a server waits for ever on a control client that nobody reads.
    for (const id of [client.pid, ...processTree(serverPid)]) {
      try {
        process.kill(id, "SIGKILL");
      } catch {
        // It has ended already.
      }
    }
  };
  process.on("exit", close);
  const screen = (): Promise<string> => send("capture-pane -p");
  const type = (text: string): Promise<string> => send(`send-keys -l '${text}'`);
  const waitFor: Terminal["waitFor"] = async (what, test) => {
    await within(WAIT_MS, what, async () => test(await screen())).catch(async (error: Error) => {
      throw new Error(`${error.message}; the screen was:\n${(await screen()).trimEnd()}`);
    });
    return performance.now();
  };
  const pressEnter = async (): Promise<number> => {
    const time = performance.now();
    await send("send-keys Enter");
    return time;
  };

  await waitFor("shell", (text) => text.includes("waiting"));
  starting?.(pid);
  return {
    pid,
    started: await pressEnter(),
    screen,
    type,
    press: (key) => send(`send-keys ${key}`),
    waitFor,
    async ready() {
      const echoes = (text: string): boolean => text.includes(PROBE.repeat(2));
      let typed = 0;
      const typist = setInterval(() => {
        typed++;
        type(PROBE);
      }, PROBE_EVERY_MS);
      const time = await waitFor("echo", echoes).finally(() => clearInterval(typist));
      for (; typed > 0; typed--) await send("send-keys BSpace");
      await waitFor("empty composer", (text) => !echoes(text));
      return time;
    },
    async submit(text, notBefore = 0) {
      await type(text);
      await waitFor("typed message", (shown) => shown.includes(text.trim()));
      // An Enter right behind a burst of keys is taken for part of a paste.
      await Bun.sleep(Math.max(200, notBefore - performance.now()));
      return pressEnter();
    },
    [Symbol.dispose]: close,
  };
}
