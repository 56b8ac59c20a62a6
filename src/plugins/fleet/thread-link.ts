import { HearthError, toFailure } from "../../protocol/errors.ts";
import type { Event } from "../../protocol/events.ts";
import type { Host } from "../../protocol/methods.ts";
import { Changes } from "../../sdk/changes.ts";
import type { Link, Report } from "./driver.ts";
import { answerFrom } from "./thread-asks.ts";
import { ThreadState } from "./thread-state.ts";

/** The newest of each is all that is read of a thread's past. */
const LANDMARKS = [["model"], ["options"], ["assistant", "compaction"], ["end"]];

/** The answer of the last turn that has ended, or else why it has none. */
export async function lastAnswer(host: Host, thread: string): Promise<string> {
  const [end] = (await host.call("thread.read", { thread, last: 1, kinds: ["end"] })).entries;
  return end?.kind === "end" ? end.data.text || (end.data.error ? `(${end.data.error.message})` : "") : "";
}

/** A thread as a member, whichever Hearth runs it. */
export class ThreadLink implements Link {
  private readonly state = new ThreadState();
  private readonly changes = new Changes();
  private unfollow?: () => void;
  /** A `thread.wait` is under way, and whether more work has come since it began. */
  private watching = false;
  private stirred = false;
  /** Why it is not known to run. */
  private trouble?: { message: string; exited: boolean };

  private constructor(
    private readonly host: Host,
    private readonly thread: string,
    /** It is there only while some Hearth has it open. */
    private readonly isGuest: boolean,
    private readonly tell: (report: Report) => void,
  ) {}

  static async to(host: Host, thread: string, isGuest: boolean, tell: (report: Report) => void): Promise<Link> {
    const link = new ThreadLink(host, thread, isGuest, tell);
    const found = await Promise.all(LANDMARKS.map((kinds) => host.call("thread.read", { thread, last: 1, kinds })));
    const entries = found.flatMap((read) => read.entries).sort((a, b) => a.seq - b.seq);
    const after = entries.find(({ kind }) => kind === "end")?.seq ?? 0;
    for (const entry of entries) if (entry.seq <= after) link.state.add(entry);
    link.unfollow = await host.follow(thread, (event) => link.take(event), { after });
    if (link.stirred) void link.watch();
    link.report();
    return link;
  }

  private get now(): Report {
    const report = this.state.report(this.watching);
    const { message: detail, exited } = this.trouble ?? {};
    if (exited) return { ...report, state: "exited", detail, asks: [] };
    return detail ? { ...report, detail } : report;
  }

  private report(): void {
    if (!this.unfollow) return;
    this.tell(this.now);
    this.changes.tell();
  }

  private take(event: Event): void {
    const effect = this.state.take(event);
    if (!effect) return;
    this.stirred ||= effect === "work" || !!this.trouble;
    if (this.stirred && this.unfollow) void this.watch();
    this.report();
  }

  /** Only its host knows when a thread has nothing left to do. That wait also ends a turn whose host was killed. */
  private async watch(): Promise<void> {
    if (this.watching) return;
    const { host, thread } = this;
    this.watching = true;
    while (this.stirred && this.unfollow) {
      this.stirred = false;
      this.trouble = undefined;
      try {
        await host.call("thread.wait", { thread });
        if (await this.isOrphan()) this.trouble = { message: "Its Hearth has ended.", exited: true };
      } catch (error) {
        const { code, message } = toFailure(error);
        this.trouble = { message, exited: code !== "busy" && code !== "disconnected" };
      }
    }
    this.watching = false;
    this.report();
  }

  private async isOrphan(): Promise<boolean> {
    const { ending, waiting, unfinished } = this.state;
    if (!this.isGuest || (ending?.error?.code !== "crashed" && waiting.length === 0 && !unfinished)) return false;
    return !(await this.holder());
  }

  /** The process that has it. */
  private async holder(): Promise<number | undefined> {
    const hosts = await this.host.call("host.list", {});
    return hosts.find(({ threads }) => threads.some(({ thread }) => thread === this.thread))?.pid;
  }

  /** A message waits in the fleet until the thread is idle, since an interrupt would strand it in the thread. */
  async send(id: string, text: string, signal: AbortSignal): Promise<void> {
    const { host, thread, state, changes } = this;
    const key = `fleet:${id}`;
    do {
      await changes.until(() => this.now.state === "idle" || this.trouble?.exited, signal);
      if (this.trouble?.exited) throw new HearthError("exited", this.trouble.message);
      const before = state.ending;
      await host.call("thread.send", { thread, text, key, delivery: "queue" });
      this.stirred = true;
      void this.watch();
      await changes.until(() => !state.waiting.includes(key) || !this.watching, signal);
      const failure = state.waiting.includes(key) && state.ending !== before && state.ending?.error;
      if (failure) {
        await host.call("thread.withdraw", { thread, key }).catch(() => {});
        throw new HearthError(failure.code, failure.message);
      }
    } while (state.waiting.includes(key));
    this.report();
  }

  note(key: string, text: string): Promise<void> {
    return this.host.call("thread.post", { thread: this.thread, key: `fleet:${key}`, text });
  }

  async read(): ReturnType<Link["read"]> {
    return { text: await lastAnswer(this.host, this.thread), from: "answer" };
  }

  async says(text: string, signal: AbortSignal): Promise<void> {
    const { host, thread, state } = this;
    const [message] = (await host.call("thread.read", { thread, last: 1, kinds: ["user"] })).entries;
    for (let after = message?.seq ?? 0; ; ) {
      await this.changes.until(() => state.replied > after, signal);
      const { replied } = state;
      const { entries } = await host.call("thread.read", { thread, after, limit: replied - after });
      if (entries.some(({ kind, data }) => kind === "assistant" && data.text.includes(text))) return;
      after = replied;
    }
  }

  async answer(answer: Parameters<Link["answer"]>[0]): Promise<void> {
    const question = this.state.questions.find(({ id }) => id === answer.ask);
    if (!question) throw new HearthError("not_open", "That question is not open.");
    const params = { thread: this.thread, question: question.id, by: answer.by, ...answerFrom(question, answer) };
    await this.host.call("thread.answer", params);
    // So that a wait which follows does not find it still blocked.
    this.state.questions = this.state.questions.filter((other) => other !== question);
    this.report();
  }

  async interrupt(): Promise<void> {
    if (this.now.state !== "idle") await this.host.call("thread.interrupt", { thread: this.thread });
  }

  async trim(how: "compact" | "clear"): Promise<void> {
    await this.host.call("command.run", { thread: this.thread, name: how === "clear" ? "afresh" : how, text: "" });
    await this.changes.until(() => !this.watching || this.state.unfinished);
  }

  async stop(): Promise<void> {
    const { host, thread } = this;
    const pid = this.isGuest && (await this.holder());
    if (pid && pid !== process.pid)
      throw new HearthError("forbidden", `That thread is open in another Hearth (process ${pid}). Close it there.`);
    const { state } = this.now;
    // A message that waits for the thread to be idle must not start it again.
    this.release();
    if (state !== "idle" || this.state.waiting.length > 0) {
      // One that cannot be opened runs nothing.
      await host.call("thread.withdraw", { thread }).catch(() => {});
      await host.call("thread.interrupt", { thread }).catch(() => {});
    }
    await host.call("thread.close", { thread }).catch(() => {});
  }

  release(): void {
    this.unfollow?.();
    this.unfollow = undefined;
  }
}
