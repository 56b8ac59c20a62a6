import { createHost } from "../../src/host/host.ts";
import { compactionPlugin } from "../../src/plugins/compaction/index.ts";
import { fleetPlugin } from "../../src/plugins/fleet/index.ts";
import { localityPlugin } from "../../src/plugins/locality/index.ts";
import { terminalsPlugin } from "../../src/plugins/terminals/index.ts";
import type { Host, ParamsOf } from "../../src/protocol/methods.ts";
import type { Plugin } from "../../src/sdk/plugin.ts";
import { type Body, modelServer, type Reply } from "./model-server.ts";
import { isolatedEnv } from "./program.ts";
import { scratch } from "./scratch.ts";
import { PLUGINS } from "./subagents.ts";
import { endTerminals } from "./terminals.ts";

/**
 * A model that does what the last line of a message says: `call TOOL JSON`, `hang`, or `hold` until it is let go.
 * It answers any other with the line in capitals, and a result with "Called."
 */
export function obedient(special: (line: string, body: Body) => Reply | Promise<Reply> | undefined = () => undefined) {
  const gate = Promise.withResolvers<void>();
  const server = modelServer(
    async (body) => {
      const { role, content } = body.messages.at(-1);
      if (role === "tool") return "Called.";
      const line = content.split("\n").at(-1);
      const [, tool, args] = /^call (\S+) (.*)/.exec(line) ?? [];
      if (line === "hold") await gate.promise;
      return (
        special(line, body) ?? (tool ? { calls: [[tool, args]] } : { text: line.toUpperCase(), hang: line === "hang" })
      );
    },
    { slots: 16 },
  );
  return { ...server, letGo: gate.resolve };
}

export const calling = (tool: string, args: object) => `call ${tool} ${JSON.stringify(args)}`;

/** Ways to use the fleet through any host. */
export function verbsOf(call: Host["call"], cwd: string) {
  const member = async (name: string) => (await call("fleet.list", {})).find((each) => each.name === name);
  const entries = async (name: string) => (await call("thread.read", { thread: (await member(name)).thread })).entries;
  return {
    call,
    cwd,
    member,
    entries,
    names: async () => (await call("fleet.list", {})).map(({ name }) => name).sort(),
    spawn: (name: string, more: Partial<ParamsOf<"fleet.spawn">> = {}) => call("fleet.spawn", { name, cwd, ...more }),
    send: (member: string, text: string, more = {}) => call("fleet.send", { member, text, ...more }),
    wait: async (name: string, more: Partial<ParamsOf<"fleet.wait">> = {}) =>
      (await call("fleet.wait", { members: [name], ...more }))[0],
    read: async (member: string) => (await call("fleet.read", { member })).text,
    passOf: async (name: string) => call("fleet.pass", { thread: (await member(name)).thread }),
    kinds: async (name: string) =>
      (await call("fleet.signals", {})).flatMap((signal) => (signal.name === name ? signal.kind : [])),
    /** The messages in a thread's conversation. */
    heard: async (name: string) =>
      (await entries(name)).flatMap(({ kind, data }) => (kind === "user" ? data.text : [])),
    /** Resolves with what `look` first finds, at a change of the fleet. */
    async seen<Found>(look: (fleet: Awaited<ReturnType<typeof watch>>) => Found): Promise<NonNullable<Found>> {
      for (let now = await watch(); ; now = await watch(now.version)) {
        const found = look(now);
        if (found) return found;
      }
    },
  };
  function watch(after?: string) {
    return call("fleet.watch", { after });
  }
}

interface Options {
  model?: ReturnType<typeof obedient>;
  cwd?: string;
  home?: string;
  plugins?: Plugin[];
  /** The server's flags and variables. */
  options?: Record<string, unknown>;
  env?: Record<string, string>;
}

/** A server in the test's own process. */
export async function fleet({
  model = obedient(),
  cwd = scratch(),
  home = scratch(),
  plugins = [],
  ...first
}: Options = {}) {
  const env = isolatedEnv(home, [model.url]);
  const hosts: Host[] = [];
  const hearth = (more = {}) => {
    const all = [localityPlugin, ...PLUGINS, compactionPlugin, ...plugins, terminalsPlugin, fleetPlugin];
    hosts.push(createHost(all, { ...env, ...more }));
    return hosts.at(-1);
  };
  const serve = async ({ options, env }: Options) => {
    const host = hearth(env);
    await host.call("host.configure", { url: "http://127.0.0.1:1", options });
    return host;
  };
  let server = await serve(first);
  return {
    ...verbsOf((...given) => server.call(...given), cwd),
    model,
    home,
    /** Another Hearth on the same machine. */
    hearth,
    async restart(options: Options = {}, meanwhile = async (): Promise<unknown> => undefined) {
      await server.close();
      await meanwhile();
      server = await serve(options);
    },
    async [Symbol.asyncDispose]() {
      for (const host of hosts.reverse()) await host.close();
      model[Symbol.dispose]();
      endTerminals(home);
    },
  };
}
