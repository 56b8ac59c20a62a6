import { badUsage } from "../protocol/errors.ts";
import { isMessage } from "../protocol/events.ts";
import type { coreMethods, ParamsOf, ResultOf } from "../protocol/methods.ts";
import { cleanText, nearest } from "../protocol/text.ts";
import { shortId } from "../store/ids.ts";
import { asTitle, newThread } from "../store/new-thread.ts";
import { describe } from "../store/setting-rows.ts";
import { realFolder } from "../workspace/real-folder.ts";
import { choiceOf, findModel } from "./model-link.ts";
import { forgetOpening } from "./openings.ts";
import type { Services } from "./services.ts";
import type { Session } from "./session.ts";
import type { Sessions } from "./sessions.ts";
import { Subcommands } from "./subcommands.ts";

export type Handlers<Names extends keyof typeof coreMethods = keyof typeof coreMethods> = {
  [Name in Names]: (params: ParamsOf<Name>, gone?: AbortSignal) => Promise<ResultOf<Name>>;
};

/** These are about the host among its peers, and the host adds them itself. */
export type HostMethod =
  | "thread.open"
  | "thread.close"
  | "thread.detach"
  | `host.${"methods" | "list" | "watch" | "configure" | "moved" | "joined" | "serve"}`;

const USUAL_HITS = 100;
const PAGE_BYTES = 1024 * 1024;

async function readPage(path: string, offset: number): Promise<ResultOf<"artifact.read">> {
  const bytes = await Bun.file(path)
    .slice(offset, offset + PAGE_BYTES + 1)
    .bytes();
  if (bytes.length <= PAGE_BYTES) return { text: new TextDecoder().decode(bytes) };
  // End the page before the first byte of a character.
  const end = bytes.findLastIndex((byte, index) => byte >> 6 !== 0b10 || index === PAGE_BYTES - 3);
  return { text: new TextDecoder().decode(bytes.subarray(0, end)), next: offset + end };
}

function named<Item>(items: ReadonlyMap<string, Item>, name: string, what: string): Item {
  const item = items.get(name);
  if (item) return item;
  const [likely] = nearest(name, [...items.keys()]);
  throw badUsage(`There is no ${what}${name}.${likely ? ` Did you mean ${likely}?` : ""}`);
}

export function coreHandlers(services: Services, sessions: Sessions): Omit<Handlers, HostMethod> {
  const { store, artifacts, settings, registry } = services;
  const subcommands = new Subcommands(services);
  const behindCommands = async (thread: string): Promise<Session> => {
    const session = await sessions.get(thread);
    return session.inOrder(async () => session);
  };
  const remove = async (id: string, withParent = false): Promise<void> => {
    await sessions.close(id);
    // The thread goes last, so that a delete that was cut short can be repeated.
    await store.lease(id);
    for (const child of await store.listThreads({ parent: id })) await remove(child.id, true);
    await Promise.all(registry.contributions.map((contribution) => contribution.forget?.(id)));
    artifacts.remove(id);
    await forgetOpening(store, id);
    await store.deleteThread(id, withParent);
    services.feed.deleted(id);
  };
  return {
    "thread.connect": async ({ thread }) => (await sessions.get(thread)).connect(),
    "thread.send": async ({ thread, key = shortId(12), text, images, delivery = "steer" }) => {
      await (await behindCommands(thread)).send({ key, text, images, delivery });
      return { key };
    },
    "thread.post": async ({ thread, key, text }) =>
      store.addInput((await store.findThread(thread)).id, { key, text: cleanText(text), delivery: "note" }),
    "thread.rights": async ({ thread }) => (await import("./rights.ts")).rightsOf(await sessions.get(thread), services),
    "thread.may": async (params) => (await import("./rights.ts")).mayCall(await sessions.get(params.thread), params),
    "thread.withdraw": async ({ thread, key }) => (await sessions.get(thread)).inbox.withdraw(key),
    "thread.call": async ({ thread, tool, args }) => (await behindCommands(thread)).call(tool, args),
    "thread.configure": async ({ thread, options }) => (await sessions.get(thread)).configure(options),
    "thread.rename": async (params) => {
      const [{ id: thread }, title] = [await store.findThread(params.thread), asTitle(params.title)];
      // A thread with no title counts as unused, and is removed as it is closed.
      if (!title) throw badUsage("The title is empty.");
      await store.changeThread(thread, { title });
      services.feed.publish({ type: "title", thread, title });
    },
    "thread.drop": async ({ thread, entry }) => (await sessions.get(thread)).drop(entry),
    "thread.recall": ({ cwd, limit = 100 }) => store.recentMessages(realFolder(cwd), limit),
    "thread.interrupt": async ({ thread }) => (await sessions.get(thread)).interrupt(),
    "thread.wait": async ({ thread }) => sessions.peek(thread)?.wait(),
    "thread.answer": async ({ thread, question, ...answer }) =>
      (await sessions.get(thread)).questions.answer(question, answer),
    "thread.mode": async ({ thread, mode }) => (await sessions.get(thread)).setMode(mode),
    "thread.window": async ({ thread }) => (await sessions.get(thread)).window(),
    "thread.read": async ({ thread, after, limit, last, kinds, branch, before }) => {
      const info = await store.findThread(thread);
      const inbox = (await store.inputs(info.id)).filter(isMessage);
      if (branch) return { info, inbox, entries: await store.branchEnd(info.id, last ?? Infinity, before) };
      const open = limit ? undefined : sessions.peek(info.id)?.thread;
      const entries = await (last
        ? store.tail(info.id, last, kinds)
        : (open?.history(after) ?? store.entries(info.id, after, limit)));
      return { info, inbox, entries };
    },
    "thread.list": async ({ cwd, parent, limit }) =>
      store.listThreads({ cwd: cwd && realFolder(cwd), parent: parent && (await store.findThread(parent)).id, limit }),
    "thread.search": ({ text, limit = USUAL_HITS }) => store.searchThreads(text, limit),
    "thread.audit": (filter) => store.audit(filter),
    "thread.fork": async ({ thread }) => {
      const { id, cwd, title } = await store.findThread(thread);
      const fork = { ...newThread(cwd), title, forkedFrom: id };
      await store.forkThread(id, fork);
      artifacts.copy(id, fork.id);
      return fork;
    },
    "thread.delete": async ({ thread }) => {
      const info = await store.findThread(thread);
      await remove(info.id);
      return info;
    },
    "artifact.read": async ({ thread, name, offset = 0 }) => {
      const path = artifacts.of((await store.findThread(thread)).id).locate(name);
      if (!path) throw badUsage(`"${name}" is not the name of an output, such as artifact:3f9c2a.`);
      return readPage(path, offset);
    },
    "command.list": async ({ cwd }) =>
      [...(await registry.commands(cwd && realFolder(cwd))).values()].map(({ name, hint, summary }) => ({
        name,
        hint,
        summary,
      })),
    "command.run": async ({ thread, name, text }) => {
      const session = await sessions.get(thread);
      const commands = await session.inOrder(() => registry.commands(session.thread.cwd));
      const outcome = await session.command(named(commands, name, "command /"), text);
      return session.thread.redacted(typeof outcome === "string" ? { text: outcome } : (outcome ?? {}));
    },
    "subcommand.list": async () => subcommands.list(),
    "subcommand.run": (params) => subcommands.run(params),
    "subcommand.answer": async ({ id, option }) => subcommands.answer(id, option),
    "subcommand.watch": ({ after }, gone) => subcommands.watched.since(after, gone),
    "subcommand.interrupt": async ({ id }) => subcommands.interrupt(id),
    "inspector.tabs": async () => [...registry.tabs.keys()],
    "inspector.read": async ({ thread, tab }) =>
      named(registry.tabs, tab, "tab ").read((await sessions.get(thread)).thread),
    "permissions.list": async ({ thread }) => (await sessions.get(thread)).permissions.list(),
    "permissions.revoke": async ({ thread, rule }) => (await sessions.get(thread)).permissions.revoke(rule),
    "settings.describe": async () => describe(settings.table),
    "model.find": async ({ cwd, options }) => {
      const model = await findModel(services, realFolder(cwd), options);
      return { ...choiceOf(model), agent: model.info.agent };
    },
    "settings.list": async ({ cwd, options, bounded, reveal = true }) =>
      (await settings.load(realFolder(cwd), options, bounded)).values.map((each) =>
        settings.isSecret(each.key) && reveal !== true && reveal !== each.key
          ? { ...each, value: null, withheld: true }
          : each,
      ),
    "settings.files": async ({ cwd }) => settings.files(realFolder(cwd)),
    "settings.set": ({ cwd, key, value, project }) => settings.set(realFolder(cwd), key, value, project),
    "project.trust": async ({ cwd, shown }) => ({ files: await settings.trust(realFolder(cwd), shown) }),
    "host.doctor": async ({ cwd, options }) =>
      (await import("./doctor.ts")).examine(services, realFolder(cwd), options),
  };
}
