import { type ConnectionState, type ConnectOptions, connect } from "../../src/client/http.ts";
import type { PageFiles } from "../../src/client/start.ts";
import { LIMITS, type Limits } from "../../src/faces/server/limits.ts";
import { startServer } from "../../src/faces/server/server.ts";
import { createHost } from "../../src/host/host.ts";
import { accessPlugin } from "../../src/plugins/access/index.ts";
import type { Event } from "../../src/protocol/events.ts";
import type { Host } from "../../src/protocol/methods.ts";
import { emptyView, reduce } from "../../src/protocol/view.ts";
import type { Plugin } from "../../src/sdk/plugin.ts";
import { isolatedEnv, type project, until } from "./program.ts";
import { scratch } from "./scratch.ts";

interface Options {
  plugins?: Plugin[];
  engine?: string;
  home?: string;
  cwd?: string;
  env?: Record<string, string>;
  options?: Record<string, unknown>;
  limits?: Partial<Limits>;
  page?: () => Promise<PageFiles>;
}

/** The HTTP face on a host in the test's own process. */
export async function served({ plugins = [], engine, home = scratch(), cwd = scratch(), ...more }: Options = {}) {
  const host = createHost([...plugins, accessPlugin], { ...isolatedEnv(home, engine ? [engine] : []), ...more.env });
  const open = { cwd, attended: true, options: { port: 0, ...more.options } };
  const serving = await startServer(
    host,
    { open, version: "1.2.3", page: more.page },
    { ...LIMITS, ...more.limits },
  ).catch((error) => host.close().then(() => Promise.reject(error)));
  const token = await host.call("access.token", {});
  const clients: Host[] = [];
  const tokens = (verb: string, words: string[], options = {}) =>
    host.call("subcommand.run", { id: "tokens", group: "tokens", verb, words, cwd, attended: false, options });
  return {
    ...{ ...serving, host, home, cwd, token, tokens },
    addToken: async (name: string, readOnly = false) => (await tokens("add", [name], { readOnly })).text as string,
    client(options: Partial<ConnectOptions> = {}) {
      const states: ConnectionState[] = [];
      const client = connect({ url: serving.url, token, onState: (state) => states.push(state), ...options });
      clients.push(client);
      return { ...client, states };
    },
    fetch: (path: string, init: RequestInit = {}) =>
      fetch(`${serving.url}${path}`, { ...init, headers: { authorization: `Bearer ${token}`, ...init.headers } }),
    async [Symbol.asyncDispose]() {
      for (const client of clients) await client.close();
      serving.close();
      await host.close();
    },
  };
}

/** Follows a thread through any host. */
export async function watch(host: Host, thread: string) {
  const view = emptyView("build");
  const events: Event[] = [];
  const stop = await host.follow(thread, (event) => {
    events.push(event);
    reduce(view, event);
  });
  const entries = () => events.flatMap((event) => (event.type === "entry" ? [event.entry] : []));
  const ends = () => entries().filter(({ kind }) => kind === "end");
  return { view, events, stop, entries, ends, ended: (turns = 1) => until(() => ends().length >= turns) };
}

export const portOf = (url: string) => Number(new URL(url).port);

/** The compiled program as a server, once it has printed its URL. */
export async function serveProgram(place: ReturnType<typeof project>, args: string[] = [], env = {}) {
  const child = place.start(["serve", "--port", "0", ...args], { env });
  const { value } = await child.stdout.getReader().read();
  if (!value) throw new Error(await child.stderr.text());
  const lines = new TextDecoder().decode(value).trim().split("\n");
  const end = (signal: NodeJS.Signals) => {
    child.kill(signal);
    return child.exited;
  };
  return {
    url: lines[0] ?? "",
    lines,
    pid: child.pid,
    end,
    [Symbol.asyncDispose]: async () => void (await end("SIGTERM")),
  };
}

/** The code of the error that it fails with. */
export const codeOf = (work: Promise<unknown>) =>
  work.then(
    () => "no error",
    (error) => error.code,
  );

/** The status, and the code of the error if there is one. */
export async function typed(answer: Promise<Response>) {
  const response = await answer;
  return [response.status, ((await response.json()) as { error?: { code: string } }).error?.code];
}
