import { outcomeOf } from "../../client/subcommand.ts";
import { latest, type ThreadInfo } from "../../protocol/entries.ts";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import { toMarkdown } from "../../protocol/export.ts";
import { lane } from "../../protocol/lane.ts";
import type { Host, Opened } from "../../protocol/methods.ts";
import { count, oneLine } from "../../protocol/text.ts";
import { emptyView, reduce, type View } from "../../protocol/view.ts";
import type { Bounds } from "./bounds.ts";
import { HEARTBEAT_MS, isUnfinished, progressOf, type Report, reportOf } from "./report.ts";

const MOST_LISTED = 50;
/** More threads than this that are at rest are closed, the oldest first, which ends their background jobs. */
const MOST_RESTING = 32;
const MOST_QUEUED = 20;

export interface Waiting {
  seconds: number;
  signal: AbortSignal;
  progress(message: string): void;
  /** Whether the wait ends at a question, to have it put to the user. */
  asks: boolean;
  /** A question that has its answer, which may not be stored yet. */
  answered?: string;
}

const passOver = (code: string) => (error: unknown) =>
  toFailure(error).code === code ? undefined : Promise.reject(error);

/** The threads that callers have handed work to. They belong to the server's folder, and so outlive the process. */
export class Tasks {
  /** Each settles when its thread has come to rest. */
  private readonly working = new Map<string, Promise<unknown>>();
  private readonly resting = new Set<string>();
  /** Messages go in one at a time, so that no two take the last place. */
  private readonly admit = lane();

  constructor(
    readonly host: Host,
    private readonly bounds: Bounds,
  ) {}

  async agents(folder?: string): Promise<{ name: string; description?: string; unavailable?: string }[]> {
    const cwd = this.bounds.folder(folder);
    const { data } = await outcomeOf(this.host, { group: "agents", verb: "list", words: [], cwd });
    const rows = (data as { name: string; description?: string; problem?: string }[]).map(async (agent) => {
      const { name, description, problem } = agent;
      const refusal = await this.bounds.optionsFor(cwd, name).then(
        () => undefined,
        (error: unknown) => toFailure(error).message,
      );
      return { name, description, unavailable: problem ?? refusal };
    });
    return Promise.all(rows);
  }

  start(
    task: { text: string; folder?: string; agent?: string },
    attended: boolean,
    signal: AbortSignal,
  ): Promise<Report> {
    const { host, bounds } = this;
    return this.admit(async () => {
      this.requireRoom();
      const cwd = bounds.folder(task.folder);
      const opened = await host.call("thread.open", {
        cwd,
        attended,
        options: await bounds.optionsFor(cwd, task.agent),
      });
      const thread = opened.info.id;
      await host.call("mcp.tasks", { folder: bounds.root, add: thread });
      const report = await this.deliver(opened, task.text, signal);
      // The caller will never learn of the thread, so it could not stop it.
      if (signal.aborted) await this.stop(thread);
      return report;
    });
  }

  send(thread: string, text: string, attended: boolean, signal: AbortSignal): Promise<Report> {
    const { host, bounds } = this;
    return this.admit(async () => {
      const { id, cwd } = await this.find(thread, "change");
      const { entries, inbox } = await host.call("thread.read", { thread: id });
      if (inbox.length >= MOST_QUEUED)
        throw new HearthError("too_many", `${MOST_QUEUED} messages are waiting. Call wait.`);
      const kept = latest(entries, "options")?.values ?? {};
      await bounds.requireOwn(kept);
      const options = await bounds.optionsFor(cwd, kept.agent as string | undefined);
      if (this.working.has(id)) delete options.mode;
      else this.requireRoom();
      // Whoever runs it now may have more rights than this server.
      const elsewhere = new HearthError(
        "busy",
        `Thread ${id} is at work in another Hearth. Call wait, then send again.`,
      );
      if (!this.working.has(id) && (await this.atWork()).has(id)) throw elsewhere;
      const opened = await host.call("thread.open", { cwd, thread: id, attended, options });
      if (!opened.joined) return this.deliver(opened, text, signal);
      await host.call("thread.close", { thread: id });
      throw elsewhere;
    });
  }

  /** How the task stands, and a question that is for the user now. */
  async wait(thread: string, waiting?: Waiting): Promise<{ report: Report; question?: View["questions"][number] }> {
    const { id } = await this.find(thread, "read");
    const view = emptyView();
    const woken = Promise.withResolvers<unknown>();
    let doing = "Working";
    let live = false;
    const open = (): View["questions"] => view.questions.filter((question) => question.id !== waiting?.answered);
    // A turn that another Hearth runs has its own person to ask.
    const asked = (): View["questions"][number] | undefined =>
      waiting?.asks && this.working.has(id) ? open()[0] : undefined;
    const listener = (event: Event): void => {
      reduce(view, event);
      const message = progressOf(event);
      doing = message ?? doing;
      if (live && message) waiting?.progress(message);
      if (live && asked()) woken.resolve(undefined);
    };
    using cleanUp = new DisposableStack();
    cleanUp.defer(await this.host.follow(id, listener));
    live = true;
    const isWorking = async (): Promise<boolean> =>
      this.working.has(id) || (isUnfinished(view) && (await this.atWork()).has(id));
    if (waiting && !waiting.signal.aborted && (await isWorking()) && !asked()) {
      cleanUp.adopt(setTimeout(woken.resolve, waiting.seconds * 1000), clearTimeout);
      cleanUp.adopt(
        setInterval(() => waiting.progress(doing), HEARTBEAT_MS),
        clearInterval,
      );
      waiting.signal.addEventListener("abort", woken.resolve);
      waiting.progress(doing);
      await Promise.race([woken.promise, this.working.get(id) ?? this.host.call("thread.wait", { thread: id })]);
    }
    const working = await isWorking();
    return { report: reportOf(id, { ...view, questions: open() }, working), question: asked() };
  }

  async read(thread: string): Promise<string> {
    return toMarkdown(await this.host.call("thread.read", { thread: (await this.find(thread, "read")).id }));
  }

  async list(): Promise<{ thread: string; title: string; folder: string; working: boolean }[]> {
    const { host, bounds } = this;
    const own = async (): Promise<ThreadInfo[]> => {
      const ids = (await host.call("mcp.tasks", { folder: bounds.root })).slice(-MOST_LISTED).reverse();
      const reads = ids.map((thread) =>
        host.call("thread.read", { thread, last: 1 }).catch(passOver("unknown_thread")),
      );
      return (await Promise.all(reads)).flatMap((read) => read?.info ?? []);
    };
    const threads = await (bounds.settings.mcpServeReadAll ? host.call("thread.list", {}) : own());
    const atWork = await this.atWork();
    return threads
      .filter(({ cwd }) => bounds.holds(cwd))
      .slice(0, MOST_LISTED)
      .map(({ id, title, cwd }) => ({
        thread: id,
        title,
        folder: cwd,
        working: this.working.has(id) || atWork.has(id),
      }));
  }

  async stop(thread: string): Promise<Report> {
    const { id } = await this.find(thread, "change");
    await this.host.call("thread.withdraw", { thread: id }).catch(passOver("not_open"));
    await this.host.call("thread.interrupt", { thread: id }).catch(passOver("not_open"));
    await this.working.get(id);
    return (await this.wait(id)).report;
  }

  /** A thread that is out of reach looks like one that does not exist. */
  private async find(thread: string, purpose: "read" | "change"): Promise<ThreadInfo> {
    const { host, bounds } = this;
    const own = (await host.call("mcp.tasks", { folder: bounds.root })).includes(thread);
    const visible = own || bounds.settings.mcpServeReadAll;
    const read = visible ? await host.call("thread.read", { thread, last: 1 }).catch(() => undefined) : undefined;
    if (read?.info.id !== thread || !bounds.holds(read.info.cwd))
      throw new HearthError("unknown_thread", `This server has no task "${oneLine(thread, 40)}". Call list_tasks.`);
    if (own || purpose === "read") return read.info;
    throw new HearthError("refused", `This server did not start thread ${thread}, so it can only be read.`);
  }

  private async atWork(): Promise<Set<string>> {
    const held = (await this.host.call("host.list", {})).flatMap(({ threads }) => threads);
    return new Set(held.flatMap(({ thread, working }) => (working ? thread : [])));
  }

  private requireRoom(): void {
    const { size } = this.working;
    if (size < this.bounds.settings.mcpServeTasks) return;
    const advice = `Call wait or stop for one of: ${[...this.working.keys()].join(", ")}`;
    throw new HearthError(
      "too_many",
      `With ${count(size, "task")} at work, the limit is reached (--mcp-serve-tasks). ${advice}`,
    );
  }

  private async deliver({ info, untrusted }: Opened, text: string, signal: AbortSignal): Promise<Report> {
    const { host, working, resting } = this;
    const thread = info.id;
    if (!working.has(thread)) resting.add(thread);
    signal.throwIfAborted();
    await host.call("thread.send", { thread, text, here: true });
    resting.delete(thread);
    const rested: Promise<unknown> = host
      .call("thread.wait", { thread })
      .catch(() => {})
      .then(() => working.get(thread) === rested && working.delete(thread) && resting.add(thread));
    working.set(thread, rested);
    for (const oldest of [...resting].slice(0, -MOST_RESTING)) {
      resting.delete(oldest);
      await host.call("thread.close", { thread: oldest }).catch(passOver("unknown_thread"));
    }
    const notices = untrusted.map(
      ({ file }) => `${file} is not trusted and was not used. The user can run: hearth config trust`,
    );
    return { ...reportOf(thread, emptyView(), true), ...(notices.length > 0 && { notices }) };
  }
}
