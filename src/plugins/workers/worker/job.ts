import { isUnfinished } from "../../../agent/recovery.ts";
import type { Thread } from "../../../agent/thread.ts";
import { HearthError, toFailure } from "../../../protocol/errors.ts";
import type { Host } from "../../../protocol/methods.ts";
import { unlessAborted } from "../../../protocol/waiting.ts";
import type { ArtifactFolder } from "../../../store/artifacts.ts";
import type { Values } from "../../../store/settings-file.ts";
import type { Settings } from "../../../store/settings-table.ts";
import type { Assignment } from "../methods.ts";
import { requireRelayable } from "../relayed.ts";
import type { Ticket, Verdict } from "../temporal/port.ts";
import { CHANGEABLE } from "../travelling.ts";
import type { Benches } from "./benches.ts";
import { Outputs } from "./files.ts";
import { type Line, Pass } from "./line.ts";
import { byBoth, threadOptions } from "./policy.ts";
import { RemoteThreads } from "./remote-store.ts";
import { deliver, runPlugin } from "./run-plugin.ts";
import { Saver } from "./saver.ts";
import type { Wiring } from "./wiring.ts";

/** What all of a worker's jobs share. */
export interface Shop {
  name: string;
  line: Line;
  benches: Benches;
  artifacts: ArtifactFolder;
  wiring: Wiring;
  /** The worker's own, and those of them that are flags. */
  settings: Settings;
  options: Values;
  /** Those that it offers now. */
  models(): string[];
  say(text: string): void;
}

interface Opened {
  host: Host;
  threads: RemoteThreads;
  saver: Saver;
  thread: Thread;
}

/** One attempt at a run on this worker. */
export class Job {
  readonly pass: Pass;
  readonly verdict: Promise<Verdict>;
  /** The server has given it the run. */
  claimed = false;
  private readonly opened = Promise.withResolvers<Opened>();
  private host?: Host;

  constructor(
    readonly ticket: Ticket,
    private readonly shop: Shop,
  ) {
    this.pass = new Pass(shop.line, ticket.thread);
    this.opened.promise.catch(() => {});
    this.verdict = this.attempt().finally(() => this.close());
  }

  async relay(method: string, params: unknown): Promise<unknown> {
    requireRelayable(method, params);
    const { host, threads, thread } = await this.opened.promise;
    const before: Values = { ...thread.settings };
    const result = await host.call(method as never, params as never);
    const now: Values = { ...thread.settings };
    const changed = [...CHANGEABLE, "approvals"].filter((key) => !Bun.deepEquals(before[key], now[key]));
    if (changed.length > 0)
      await threads.keepOptions(Object.fromEntries(changed.map((key) => [key, now[key] ?? null])));
    return result;
  }

  /** Gives the run back once no call of it runs, with all its files. */
  async handBack(): Promise<void> {
    const { pass } = this;
    const { threads, saver, thread } = await this.opened.promise;
    await threads.stopWriting();
    await saver.save(thread.entries.at(-1)?.seq ?? 0);
    await pass.call("worker.release", {});
    this.abandon();
  }

  /** Ends what runs, and writes nothing more. */
  abandon(): void {
    this.pass.over.abort(new HearthError("lease_lost", "This worker no longer has the run."));
  }

  private async attempt(): Promise<Verdict> {
    const { pass, shop, ticket } = this;
    const { signal } = pass.over;
    try {
      const kept = shop.benches.kept(ticket.thread);
      const answer = await pass.call("worker.claim", { round: ticket.round, kept });
      if (answer.is !== "yours") return answer;
      this.claimed = true;
      shop.say(`${ticket.thread} started.`);
      const opened = await this.open(answer.assignment);
      this.opened.resolve(opened);
      await unlessAborted(signal, () => this.work(opened));
      shop.say(`${ticket.thread} ended.`);
      return { is: "over" };
    } catch (error) {
      if (signal.aborted) {
        if (this.claimed) shop.say(`${ticket.thread} is no longer this worker's.`);
        return { is: "declined" };
      }
      const cause = toFailure(error).message;
      shop.say(`${ticket.thread} failed: ${cause}`);
      if (this.claimed) await pass.call("worker.release", { cause }).catch(() => {});
      return { is: "failed" };
    }
  }

  private async open(assignment: Assignment): Promise<Opened> {
    const { pass, shop } = this;
    const { info, attended, options, model } = assignment;
    const { checkout, cwd } = await shop.benches.prepare(pass, assignment).catch((error: unknown) => {
      throw new HearthError("not_cloned", `The repository could not be cloned. ${toFailure(error).message}`);
    });
    const outputs = new Outputs(pass, shop.artifacts);
    await outputs.fetch(assignment.artifacts);
    const threads = new RemoteThreads(pass, { ...info, cwd }, async (thread, { kind }) => {
      if (kind === "result" || kind === "user" || kind === "note") await outputs.send(thread);
    });
    const saver = new Saver(pass, checkout, assignment.delivered);
    const own = Promise.withResolvers<Thread>();
    const plugin = runPlugin(saver, byBoth(shop.name, shop.settings, options), own.resolve, () => [
      model,
      ...shop.models(),
    ]);
    const folder = shop.benches.beside(info.id);
    const host = await shop.wiring.host(plugin, { folder, storeOver: (local) => threads.storeOver(local) });
    this.host = host;
    host.subscribe((event) => threads.publish(event));
    await host.call("host.configure", { options: { ...shop.options, trust: shop.settings.trust && !!options.trust } });
    await host.call("thread.open", {
      thread: info.id,
      cwd,
      attended,
      options: { ...threadOptions(shop.settings, options), model },
      resume: true,
    });
    return { host, threads, saver, thread: await own.promise };
  }

  private async work({ host, threads, saver, thread }: Opened): Promise<void> {
    let failure: string | undefined;
    host.subscribe((event) => {
      if (event.type === "failure" && event.thread === thread.id) failure = event.error.message;
    });
    for (let first = true; ; first = false) {
      await host.call("thread.wait", { thread: thread.id });
      if (failure || isUnfinished(thread.entries)) throw new Error(failure ?? "The turn's end could not be stored.");
      // A command such as /undo changes files outside any turn.
      if (!first) await deliver(saver, thread);
      await threads.flush();
      const { done, next } = await this.pass.call("worker.finish", {});
      if (done) return;
      if (next) await host.call("thread.send", { ...next, thread: thread.id } as never);
    }
  }

  private async close(): Promise<void> {
    this.abandon();
    this.opened.reject(new HearthError("worker_lost", `The worker ${this.shop.name} no longer has the thread.`));
    await this.host?.close().catch(() => {});
  }
}
