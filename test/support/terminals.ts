import { existsSync } from "node:fs";
import { join } from "node:path";
import { Terminal as Emulator } from "@xterm/headless";
import { createHost } from "../../src/host/host.ts";
import type { Terminal } from "../../src/plugins/terminals/contract.ts";
import { terminalsPlugin } from "../../src/plugins/terminals/index.ts";
import type { Host, ParamsOf } from "../../src/protocol/methods.ts";
import { isolatedEnv } from "./program.ts";
import { scratch } from "./scratch.ts";

/** Runs tmux on the server that holds the terminals of this data folder. */
export const privateTmux = (home: string, ...args: string[]) =>
  Bun.spawnSync(["tmux", "-N", "-S", "tmux.sock", ...args], { cwd: join(home, "terminals") }).stdout.toString();

/** Ends all terminals of a data folder, as a reboot would. They outlive a test otherwise. */
export function endTerminals(home: string): void {
  if (existsSync(join(home, "terminals", "tmux.sock"))) privateTmux(home, "kill-server");
}

/** Ways to use the terminals of any host. */
export function terminalsOf(call: Host["call"], cwd: string) {
  const screen = async (terminal: string, scrollback = 0) =>
    (await call("terminal.screen", { terminal, scrollback })).text;
  return {
    call,
    cwd,
    screen,
    list: async () => (await call("terminal.watch", {})).terminals,
    /** Runs a shell script. */
    start: async (script: string, more: Partial<ParamsOf<"terminal.start">> = {}) =>
      (await call("terminal.start", { argv: ["sh", "-c", script], cwd, ...more })).id,
    type: (terminal: string, bytes: string | Uint8Array, more = {}) =>
      call("terminal.type", { terminal, base64: Buffer.from(bytes).toString("base64"), ...more }),
    async shows(terminal: string, text: string) {
      for (let after: string | undefined; ; ) {
        after = (await call("terminal.activity", { terminal, after, seconds: 60 })).version;
        const shown = await screen(terminal);
        if (shown.includes(text)) return shown;
      }
    },
    async becomes(id: string, life: Terminal["life"]) {
      for (let after: string | undefined; ; ) {
        const { version, terminals } = await call("terminal.watch", { after, seconds: 60 });
        const found = terminals.find((terminal) => terminal.id === id && terminal.life === life);
        if (found) return found;
        after = version;
      }
    },
  };
}

/** A server in the test's own process. The user's tmux is one in a scratch folder. */
export async function keeper({ home = scratch(), cwd = scratch(), env: more = {} as Record<string, string> } = {}) {
  const env = { ...isolatedEnv(home), TMUX_TMPDIR: scratch(), ...more };
  const serve = async () => {
    const host = createHost([terminalsPlugin], env);
    await host.call("host.configure", { url: "http://127.0.0.1:1" });
    return host;
  };
  let host = await serve();
  return {
    ...terminalsOf((name, params) => host.call(name, params), cwd),
    home,
    env,
    async restart(meanwhile?: () => unknown) {
      await host.close();
      await meanwhile?.();
      host = await serve();
    },
    async [Symbol.asyncDispose]() {
      await host.close();
      endTerminals(home);
    },
  };
}

/** An emulator that follows a terminal's output, as a browser does. */
export function viewer(call: Host["call"], terminal: string) {
  const emulator = new Emulator({ scrollback: 100_000, allowProposedApi: true });
  const effects: string[] = [];
  emulator.onData((answer) => effects.push(`answer ${JSON.stringify(answer)}`));
  emulator.onBell(() => effects.push("bell"));
  emulator.parser.registerOscHandler(52, () => effects.push("clipboard") > 0);
  const lines = (buffer = emulator.buffer.active) =>
    Array.from({ length: buffer.length }, (_, row) => buffer.getLine(row)?.translateToString().trimEnd() ?? "");
  const view = {
    emulator,
    effects,
    lines,
    resets: 0,
    after: undefined as string | undefined,
    text: () => lines().join("\n").trimEnd(),
    async read(seconds = 60) {
      const output = await call("terminal.output", { terminal, after: view.after, seconds });
      if (output.reset) {
        view.resets++;
        emulator.resize(output.reset.columns, output.reset.rows);
      }
      await new Promise<void>((done) => emulator.write(Buffer.from(output.base64, "base64"), done));
      view.after = output.next;
      return output;
    },
    async shows(text: string) {
      while (!view.text().includes(text))
        if ((await view.read()).ended && !view.text().includes(text)) throw new Error(view.text());
    },
  };
  return view;
}
