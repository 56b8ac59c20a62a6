import { join } from "node:path";
import * as z from "zod/mini";
import { jsonSchemaOf } from "../agent/tool-spec.ts";
import { badUsage, HearthError } from "../protocol/errors.ts";
import { isMessage } from "../protocol/events.ts";
import { coreMethods, type Host } from "../protocol/methods.ts";
import type { Guest } from "../sdk/placement.ts";
import type { Plugin, PluginMethod } from "../sdk/plugin.ts";
import { ArtifactFolder } from "../store/artifacts.ts";
import { type Env, findPaths } from "../store/paths.ts";
import { SettingsSources } from "../store/settings.ts";
import { SqliteStore } from "../store/sqlite-store.ts";
import { Census } from "./census.ts";
import { Custody } from "./custody.ts";
import { Feed } from "./feed.ts";
import { coreHandlers, type Handlers, type HostMethod } from "./handlers.ts";
import { namesFolder, withFolder } from "./named-folder.ts";
import { Peers } from "./peers/peers.ts";
import { register, settingsTable } from "./registry.ts";
import { Residents } from "./residents.ts";
import { Router } from "./router.ts";
import type { Services } from "./services.ts";
import { Sessions } from "./sessions.ts";

const FOLLOWING = z.object({
  thread: z.string(),
  after: z.optional(z.int().check(z.nonnegative())),
  entry: z.optional(z.string()),
});

interface HostOptions {
  /** Some plugins are missing. */
  partial?: boolean;
  guest?: Guest;
}

/** A host in this process. It touches no file until a method needs one. */
export function createHost(plugins: readonly Plugin[], env: Env, { partial, guest }: HostOptions = {}): Host {
  const paths = findPaths(env);
  const local = new SqliteStore(join(paths.data, "threads.db"));
  const store = guest?.storeOver(local) ?? local;
  const feed = new Feed(
    {
      entries: (thread, after) => sessions.peek(thread)?.thread.history(after) ?? store.entries(thread, after),
      newest: async (thread) => (await store.tail(thread, 1))[0],
      inbox: async (thread) => (await store.inputs(thread)).filter(isMessage),
    },
    (thread) => custody.relays.stop(thread),
  );
  const methods = new Map<string, PluginMethod>();

  const host: Host = {
    async call(name, params, gone) {
      const method = methods.get(name) ?? (await residents.method(name));
      if (!method) throw new HearthError("unknown_method", `There is no method ${name}.`);
      const parsed = method.params.safeParse(params);
      if (parsed.success) {
        const given = namesFolder(parsed.data) ? await withFolder(services.registry, parsed.data) : parsed.data;
        return (await (methods.has(name)
          ? router.call(name, given, (whole) => method.run(whole, gone), method.reach === "read", gone)
          : method.run(given, gone))) as never;
      }
      const wrong = parsed.error.issues.map((issue) => issue.path.join(".") || "parameters").join(", ");
      throw badUsage(`${name}: missing or invalid ${wrong}.`);
    },
    subscribe: (listener) => feed.subscribe(listener),
    async follow(thread, listener, from = {}) {
      const parsed = FOLLOWING.safeParse({ thread, ...from });
      if (!parsed.success) throw badUsage("follow: missing or invalid thread, after or entry.");
      return router.follow(thread, listener, from);
    },
    async close() {
      custody.closed = true;
      await residents.close();
      await sessions.closeAll();
      await peers.close();
      await Promise.allSettled(services.registry.contributions.map((contribution) => contribution.close?.()));
      await store.close();
    },
  };

  const services: Services = {
    env,
    paths,
    store,
    artifacts: new ArtifactFolder(join(paths.data, "artifacts")),
    settings: new SettingsSources(settingsTable(plugins), paths, env, {
      partial,
      projectFiles: plugins.flatMap((plugin) => plugin.projectFiles ?? []),
      layers: async (...given) =>
        (await Promise.all(services.registry.contributions.map((each) => each.findSettings?.(...given) ?? []))).flat(),
    }),
    registry: register(plugins, store, {
      paths,
      env,
      host,
      threads: async () => (await import("./unopened.ts")).unopened(services),
    }),
    feed,
    guestFolder: guest?.folder,
    role: { options: {} },
    taken: (thread) => custody.taken(thread).finally(() => census.changed()),
    released(thread) {
      if (custody.closed) return;
      peers.tell(thread);
      census.changed();
    },
  };
  const sessions = new Sessions(services);
  const peers = new Peers(services, host);
  const census = new Census(store, peers);
  const custody = new Custody(services, sessions, peers);
  const router = new Router(services, sessions, peers, custody);
  const residents = new Residents(services, peers);
  const own: Handlers<HostMethod> = {
    "thread.open": (params) => router.open(params),
    "thread.close": async ({ thread }) => {
      const { id } = await store.findThread(thread);
      custody.leave(id);
      await sessions.dismiss(id);
    },
    "thread.detach": ({ thread }) => custody.detach(thread),
    "host.moved": ({ thread }) => {
      census.changed();
      return custody.moved(thread);
    },
    "host.joined": async ({ thread }) => !custody.closed && custody.hasJoined(thread),
    "host.serve": async ({ flags }) => ({ started: await residents.serve(flags) }),
    "host.list": () => census.list(),
    "host.watch": ({ after }, gone) => census.watch(after, gone),
    "host.methods": async ({ schemas }) =>
      [...methods, ...(await residents.contracts())].map(([name, { summary, reach, params }]) => ({
        name,
        summary,
        reach,
        params: schemas ? jsonSchemaOf(params) : undefined,
      })),
    async "host.configure"({ options = {}, url }) {
      await services.settings.load(paths.home, options);
      services.role = { options, url };
      if (!url) return;
      peers.announce(url);
      await custody.recover();
      residents.startAll();
    },
  };
  for (const [name, method] of Object.entries(services.registry.methods)) methods.set(name, method);
  for (const [name, run] of Object.entries({ ...coreHandlers(services, sessions), ...own })) {
    methods.set(name, { ...coreMethods[name as keyof Handlers], run } as PluginMethod);
  }
  return host;
}
