import { realpathSync } from "node:fs";
import { latest as newest, type ThreadInfo } from "../protocol/entries.ts";
import { HearthError } from "../protocol/errors.ts";
import type { Opened, ParamsOf } from "../protocol/methods.ts";
import { cleanText, oneLine } from "../protocol/text.ts";
import { unresolved } from "../protocol/unresolved.ts";
import { shortId } from "../store/ids.ts";
import { disk } from "../workspace/disk.ts";
import { OpenThread } from "./open-thread.ts";
import type { Services } from "./services.ts";
import { Session } from "./session.ts";

export function realFolder(path: string, advice = ""): string {
  if (disk.kind(path) === "folder") return realpathSync(path);
  throw new HearthError("usage", `There is no folder ${path}.${advice}`);
}

export function newThread(cwd: string): ThreadInfo {
  return { id: shortId(10), title: "", cwd, created: Date.now(), updated: Date.now() };
}

/** The threads that this host has open. */
export class Sessions {
  private readonly byId = new Map<string, Session>();

  constructor(private readonly services: Services) {}

  peek(id: string): Session | undefined {
    return this.byId.get(id);
  }

  async get(thread: string): Promise<Session> {
    const session = this.byId.get(thread) ?? this.byId.get((await this.services.store.findThread(thread)).id);
    if (!session) throw new HearthError("not_open", `Thread ${thread} is not open. Call thread.open first.`);
    await session.thread.load();
    return session;
  }

  async open(params: ParamsOf<"thread.open">): Promise<Opened> {
    const { cwd, thread, move, latest, title = "", options: given = {} } = params;
    const { services } = this;
    const { store } = services;
    const folder = realFolder(cwd);
    const found =
      thread === undefined ? (latest ? await this.latestIn(folder) : undefined) : await store.findThread(thread);
    if (found && params.parent) throw new HearthError("usage", "Only a new thread can be given a parent.");
    if (found && this.byId.get(found.id)?.parent)
      throw new HearthError("busy", `Thread ${found.id} is at work for thread ${found.parent}.`);
    const parent = params.parent ? await this.get(params.parent) : undefined;
    const attended = params.attended && (parent?.attended ?? true);
    const info: ThreadInfo = found
      ? { ...found, cwd: move ? folder : realFolder(found.cwd, " Name the thread's new folder with --cwd.") }
      : { ...newThread(folder), title: oneLine(cleanText(title), 200), ...(parent && { parent: parent.thread.id }) };
    const landmarks = found ? await store.landmarks(found.id) : [];
    // The parent's mode holds as it is now, not as it was at its start.
    const { mode: _, ...inherited } = parent?.thread.options ?? {};
    const options = { ...inherited, ...newest(landmarks, "options")?.values, ...given };
    const settingsFolder = parent?.thread.settingsFolder ?? (move ? info.cwd : await this.firstFolder(info));
    const { settings, trusted, untrusted } = await services.settings.load(settingsFolder, options);
    if (!found) await store.createThread(info);

    if (info.cwd !== found?.cwd) await this.close(info.id);
    const session =
      this.byId.get(info.id) ??
      new Session(
        new OpenThread(info, settings, options, services, settingsFolder, parent?.thread),
        attended,
        services,
        parent,
      );
    session.attended = attended;
    Object.assign(session.thread, { settings, trusted, options });
    try {
      for (const contribution of services.registry.contributions) await contribution.open?.(session.thread);
    } catch (error) {
      if (!found) await store.changeThread(info.id, { title: "" }).then(() => store.dropIfUnused(info.id));
      throw error;
    }
    await session.open(landmarks);
    if (found && info.cwd !== found.cwd) await store.changeThread(info.id, { cwd: info.cwd });
    this.byId.set(info.id, session);
    return {
      info,
      mode: session.thread.mode,
      settings: { ...settings },
      untrusted,
      unresolved: unresolved(session.thread.entries),
    };
  }

  private async firstFolder({ cwd, parent }: ThreadInfo): Promise<string> {
    return parent ? this.firstFolder(await this.services.store.findThread(parent)) : cwd;
  }

  private async latestIn(cwd: string): Promise<ThreadInfo> {
    const [info] = await this.services.store.listThreads({ cwd, limit: 1 });
    if (!info) throw new HearthError("unknown_thread", `There is no thread to continue in ${cwd}.`);
    return info;
  }

  async close(id: string): Promise<void> {
    const session = this.byId.get(id);
    if (!session) return;
    this.byId.delete(id);
    await session.close();
    const children = [...this.byId.values()].filter((other) => other.parent === session);
    await Promise.all(children.map((child) => this.close(child.thread.id)));
    // An unused thread is never listed, so one that cannot be dropped does no harm.
    await this.services.store.dropIfUnused(id).catch(() => {});
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.byId.keys()].map((id) => this.close(id)));
  }
}
