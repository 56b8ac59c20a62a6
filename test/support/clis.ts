import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createHost } from "../../src/host/host.ts";
import { terminalDriver } from "../../src/plugins/fleet/clis/index.ts";
import { cliSettings } from "../../src/plugins/fleet/clis/settings.ts";
import { TIMES } from "../../src/plugins/fleet/clis/times.ts";
import type { Handle, Launch, Link, Report } from "../../src/plugins/fleet/driver.ts";
import { localityPlugin } from "../../src/plugins/locality/index.ts";
import { terminalsPlugin } from "../../src/plugins/terminals/index.ts";
import type { PluginContext } from "../../src/sdk/plugin.ts";
import { isolatedEnv, until } from "./program.ts";
import { scratch } from "./scratch.ts";
import { endTerminals } from "./terminals.ts";

const SCRIPT = join(import.meta.dir, "stand-in-cli.ts");

/** The row of `stand-in-cli.ts`, as a user would write it. */
export const standInRow = (...flags: string[]) => ({
  programs: [process.execPath],
  probe: { args: [SCRIPT, "--version"], prints: "^stand-in" },
  args: [SCRIPT, ...flags],
  fresh: ["--new", "{conversation}"],
  resume: ["--resume", "{conversation}"],
  hooks: { args: ["--hooks"] },
  screen: {
    ready: "\\[\\[\\]\\]$",
    draft: "\\[\\[(.+)\\]\\]$",
    working: "\\(busy\\)\\n.*$",
    consent: "Is this folder yours",
    ask: "\\n(May I\\?\\n[^]*)$",
    recognise: "\\[\\[.*\\]\\]$",
  },
  limit: "Allowance spent",
  interrupt: ["Escape"],
  erase: ["C-u"],
  clear: "/clear",
});

export const QUICK = { ...TIMES, told: 20, seen: 20, eager: 5, calm: 80, doubt: 20_000 };

interface Options {
  clis?: object;
  env?: Record<string, string>;
  times?: typeof TIMES;
  cwd?: string;
}

/** The driver for terminals on a real tmux, in a server of the test's own process. */
export async function driven({ clis = {}, times = TIMES, cwd = scratch(), ...more }: Options = {}) {
  const home = scratch();
  const env = { ...isolatedEnv(home), LANG: "C.UTF-8", ...more.env };
  const links: Link[] = [];
  const open = async () => {
    let context!: PluginContext;
    const setup = (given: PluginContext) => {
      context = given;
      return {};
    };
    const host = createHost([localityPlugin, terminalsPlugin, { name: "fleet", settings: cliSettings, setup }], env);
    await host.call("host.configure", { options: {}, url: "http://127.0.0.1:1" });
    return { host, context, driver: terminalDriver(context, times) };
  };
  const close = async () => {
    for (const link of links.splice(0)) link.release();
    await it.host.close();
  };
  let serial = 0;

  async function member(id: string, cli: string, handle: Handle) {
    const reports: Report[] = [];
    const connect = async () => {
      const link = await it.driver.link({ id, name: "member", cli, ...handle }, (report) => reports.push(report));
      links.push(link);
      return link;
    };
    const self = {
      id,
      reports,
      terminal: handle.terminal as string,
      link: await connect(),
      now: () => reports.at(-1) as Report,
      async relink() {
        self.link = await connect();
      },
      async becomes(state: Report["state"]) {
        await until(() => self.now().state === state);
        return self.now();
      },
      send: (text: string, key: string = crypto.randomUUID()) =>
        self.link.send(key, text, new AbortController().signal),
      read: async (screen = false) => (await self.link.read(screen)).text,
      async exchange(text: string) {
        await self.send(text);
        await self.becomes("idle");
        return self.read();
      },
      /** As a person at the terminal. */
      type: (text: string) => it.host.call("terminal.type", { terminal: self.terminal, base64: btoa(text) }),
    };
    return self;
  }

  const it = {
    ...(await open()),
    home,
    cwd,
    env,
    member,
    close,
    reopen: async () => void Object.assign(it, await open()),
    file: (name: string) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), "utf8") : ""),
    go: () => writeFileSync(join(cwd, "go"), ""),
    async spawn(cli: string, launch: Partial<Launch> = {}) {
      const id = `member${++serial}`;
      const handle = await it.driver.start({ id, name: id, cli, cwd, options: {}, pass: `pass-${id}`, ...launch });
      return member(id, cli, handle);
    },
    async [Symbol.asyncDispose]() {
      await close();
      await endTerminals(home);
    },
  };
  await it.host.call("settings.set", { cwd, key: "clis", value: clis });
  return it;
}
