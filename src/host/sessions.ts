import { latest as newest, type ThreadInfo } from "../protocol/entries.ts";
import { badUsage, HearthError } from "../protocol/errors.ts";
import { lanes } from "../protocol/lane.ts";
import type { Opened, ParamsOf } from "../protocol/methods.ts";
import { unresolved } from "../protocol/unresolved.ts";
import { newThread } from "../store/new-thread.ts";
import type { Values } from "../store/settings-file.ts";
import { realFolder } from "../workspace/real-folder.ts";
import { OpenThread } from "./open-thread.ts";
import { keepOpening, keepOrigin, type Origin, originOf, withinRights } from "./openings.ts";
import { flagsFor, type Services } from "./services.ts";
import { Session } from "./session.ts";

const MOST_OPEN = 1000;
/** How long a server that is ending waits for the calls that run. */
const SHUTDOWN_PATIENCE_MS = 3000;

function describe(services: Services, { thread }: Session, info: ThreadInfo, untrusted: Opened["untrusted"]): Opened {
  const { mode, settings, entries } = thread;
  const shown = Object.entries(settings).filter(([key]) => !services.settings.isSecret(key));
  return { info, mode, settings: Object.fromEntries(shown), untrusted, unresolved: unresolved(entries) };
}

/** The threads that this host has open. */
export class Sessions {
  private readonly byId = new Map<string, Session>();
  private readonly releases = new WeakMap<Session, () => void>();
  /** Two clients may open one thread at once, and must get one session. */
  private readonly opening = lanes();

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

  /** The stored thread that is meant, unless a new one is. */
  async find({ cwd, thread, latest }: ParamsOf<"thread.open">): Promise<ThreadInfo | undefined> {
    if (thread !== undefined) return this.services.store.findThread(thread);
    return latest ? this.latestIn(realFolder(cwd)) : undefined;
  }

  async open(params: ParamsOf<"thread.open">): Promise<Opened> {
    const found = await this.find(params);
    await this.makeRoom();
    if (!found) return this.start(params);
    return this.opening(found.id, () => {
      const session = this.byId.get(found.id);
      const joins = session && !session.parent && (session.working || params.join || !params.options);
      return joins ? this.join(session, found, params) : this.start(params, found);
    });
  }

  /** Nothing that a client asks for is silently left out, and nothing changes under a turn that runs. */
  private async join(session: Session, info: ThreadInfo, params: ParamsOf<"thread.open">): Promise<Opened> {
    const { thread } = session;
    const { settings: sources } = this.services;
    const options = sources.stacked(thread.options, params.options ?? {});
    const asked = await sources.load(thread.settingsFolder, options, thread.bounded);
    const present: Values = { ...thread.settings, mode: thread.mode };
    const differs = Object.entries(asked.settings).find(
      ([key, value]) => key in (params.options ?? {}) && !Bun.deepEquals(value, present[key]),
    );
    const other = params.move && realFolder(params.cwd) !== thread.cwd ? "folder" : differs?.[0];
    if (other) {
      const advice = `Leave that out to follow it, or: hearth threads fork ${info.id}`;
      throw new HearthError("busy", `Thread ${info.id} is at work with another ${other} setting. ${advice}`);
    }
    await thread.load();
    return describe(this.services, session, info, asked.untrusted);
  }

  private async start(params: ParamsOf<"thread.open">, found?: ThreadInfo): Promise<Opened> {
    const { cwd, move, title = "", options: given = {} } = params;
    const { services } = this;
    const { store } = services;
    const folder = found && !move ? found.cwd : realFolder(cwd);
    if (found && params.parent) throw badUsage("Only a new thread can be given a parent.");
    if (found && this.byId.get(found.id)?.parent)
      throw new HearthError("busy", `Thread ${found.id} is at work for thread ${found.parent}.`);
    const parent = params.parent ? await this.get(params.parent) : undefined;
    const attended = params.attended && (parent?.attended ?? true);
    const info: ThreadInfo = found
      ? { ...found, cwd: move ? folder : realFolder(found.cwd, " Name the thread's new folder with --cwd.") }
      : { ...newThread(folder, title), ...(parent && { parent: parent.thread.id }) };
    const landmarks = found ? await store.landmarks(found.id) : [];
    // The parent's mode holds as it is now, not as it was at its start.
    const { mode: _, ...inherited } = parent?.thread.options ?? {};
    const origin = found ? await originOf(store, found.id) : this.originFor(params, folder);
    const bounded = parent?.thread.bounded ?? !!origin?.bounds;
    const chosen = { ...inherited, ...newest(landmarks, "options")?.values, ...given };
    const own = services.settings.stacked(origin?.bounds ?? {}, chosen);
    const flags = Object.entries(flagsFor(services, !found));
    const defaults = Object.fromEntries(flags.filter((flag) => !bounded || services.settings.givesNoRight(...flag)));
    const wanted = parent
      ? services.settings.within({ ...parent.thread.settings }, own)
      : services.settings.stacked(defaults, own);
    const options = found && params.resume ? await withinRights(services, found.id, wanted) : wanted;
    const settingsFolder =
      parent?.thread.settingsFolder ?? (move ? info.cwd : (origin?.settingsFolder ?? (await this.firstFolder(info))));
    const { settings, trusted, untrusted } = await services.settings.load(settingsFolder, options, bounded);
    if (!found) await store.createThread(info);
    if (origin && (!found || move)) await keepOrigin(store, info.id, { ...origin, settingsFolder });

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
    Object.assign(session.thread, { settings, trusted, options, spawners: origin?.spawners ?? [], asked: own });
    const release = this.releases.get(session) ?? (await services.feed.use(info.id));
    try {
      for (const contribution of services.registry.contributions) await contribution.open?.(session.thread);
      await keepOpening(services, session.thread, session.opening);
      await session.open(landmarks, params.resume);
    } catch (error) {
      if (!this.releases.has(session)) release();
      if (!found) await store.changeThread(info.id, { title: "" }).then(() => store.dropIfUnused(info.id));
      throw error;
    }
    if (found && info.cwd !== found.cwd) await store.changeThread(info.id, { cwd: info.cwd });
    this.byId.set(info.id, session);
    this.releases.set(session, release);
    return describe(this.services, session, info, untrusted);
  }

  private originFor(
    { settingsFrom, spawners = [], options = {} }: ParamsOf<"thread.open">,
    cwd: string,
  ): Origin | undefined {
    const bounded = spawners.length > 0;
    if (!settingsFrom && !bounded) return undefined;
    const bounds = bounded ? this.services.settings.lasting(options) : undefined;
    return { settingsFolder: realFolder(settingsFrom ?? cwd), spawners, bounds };
  }

  /** A server lets go of the threads that have rested longest. A call opens one again. */
  private async makeRoom(): Promise<void> {
    if (!this.services.role.url || this.byId.size < MOST_OPEN) return;
    const resting = [...this.byId.values()].filter((session) => !session.working && !session.parent);
    const since = ({ thread }: Session): number => thread.entries.at(-1)?.time ?? 0;
    const oldest = resting.sort((a, b) => since(a) - since(b)).slice(0, MOST_OPEN / 10);
    if (oldest.length === 0) throw new HearthError("too_many", `${MOST_OPEN} threads are at work.`);
    for (const session of oldest) if (!session.working) await this.dismiss(session.thread.id);
  }

  private async firstFolder({ cwd, parent }: ThreadInfo): Promise<string> {
    return parent ? this.firstFolder(await this.services.store.findThread(parent)) : cwd;
  }

  private async latestIn(cwd: string): Promise<ThreadInfo> {
    const [info] = await this.services.store.listThreads({ cwd, limit: 1 });
    if (!info) throw new HearthError("unknown_thread", `There is no thread to continue in ${cwd}.`);
    return info;
  }

  /** With `keepsLease`, the lease stays on record, for the next server to find. */
  async close(id: string, keepsLease = false): Promise<void> {
    const session = this.byId.get(id);
    if (!session) return;
    const { store } = this.services;
    this.byId.delete(id);
    await session.close();
    const children = [...this.byId.values()].filter((other) => other.parent === session);
    await Promise.all(children.map((child) => this.close(child.thread.id)));
    this.releases.get(session)?.();
    if (keepsLease) return;
    // An unused thread is never listed, and a lease lapses, so neither does harm if it stays.
    await store.release(id, true).catch(() => {});
    if (!this.services.role.url) await store.dropIfUnused(id).catch(() => {});
    if (!session.thread.fenced) this.services.released(id);
  }

  /** Closes a thread while the host goes on, so the plugins end what they run for it. */
  async dismiss(id: string): Promise<void> {
    const session = this.byId.get(id);
    if (!session) return;
    await this.close(id);
    // In order, as jobs must have ended before their sandbox does. One that fails keeps no other from it.
    for (const contribution of this.services.registry.contributions)
      await contribution.closed?.(session.thread).catch(() => {});
  }

  async closeAll(): Promise<void> {
    const end = async (session: Session): Promise<void> => {
      const left = !!this.services.role.url && session.working && !session.parent;
      if (left) await session.fence(SHUTDOWN_PATIENCE_MS).catch(() => {});
      await this.close(session.thread.id, left);
    };
    await Promise.all([...this.byId.values()].map(end));
  }
}
