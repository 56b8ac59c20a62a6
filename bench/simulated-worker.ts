// What a worker says to its server during a run, with no model, checkout or Temporal behind it.
import { version } from "../package.json";
import { connect } from "../src/client/http.ts";
import { EVENTS_MS } from "../src/plugins/workers/sharing.ts";
import { Line, Pass } from "../src/plugins/workers/worker/line.ts";
import { shortId } from "../src/store/ids.ts";
import type { Cluster } from "./cluster.ts";
import { zipfText } from "./content.ts";

export const TOKENS_A_SECOND = 50;
/** One step in so many changes a file. */
const STEPS_A_CHANGE = 3;

const DAY = new Date().toISOString().slice(0, 10);

type Delta = { type: string } & Record<string, unknown>;

const text = zipfText(1);
const pool = (words: number): string[] => Array.from({ length: 1000 }, () => text(words));
let texts: Record<"delta" | "reply" | "result" | "edit", string[]> | undefined;

/** Made beforehand, which leaves the cores to the server. */
function some(kind: keyof NonNullable<typeof texts>): string {
  texts ??= { delta: pool((TOKENS_A_SECOND * EVENTS_MS) / 1000), reply: pool(100), result: pool(400), edit: pool(100) };
  return texts[kind][Math.floor(Math.random() * texts[kind].length)] ?? "";
}

export class SimulatedWorker {
  private readonly ended = new AbortController();
  private pass?: Pass;
  private newest: { id: string | null; seq: number } = { id: null, seq: 0 };
  private steps = 0;
  /** It travels with the next call. */
  private spent = {};

  private constructor(private readonly line: Line) {}

  /** It polls until it is disposed of. */
  static async start(cluster: Cluster, name: string): Promise<SimulatedWorker> {
    const worker = new SimulatedWorker(
      new Line(connect({ url: cluster.url, token: await cluster.tokenFor(name) }), name),
    );
    const offer = { name, models: ["local"], labels: [], slots: 1 };
    const poll = async (after?: string): Promise<string> =>
      (
        await worker.line.call(
          "worker.poll",
          () => ({ offer, hearth: version, after, passes: [] }),
          worker.ended.signal,
        )
      ).version;
    const keepPolling = async (after: string): Promise<never> => {
      for (;;) after = await poll(after);
    };
    keepPolling(await poll()).catch(() => {});
    return worker;
  }

  async claim(run: string): Promise<void> {
    this.pass = new Pass(this.line, run);
    const { is } = await this.pass.call("worker.claim", { round: 1 });
    if (is !== "yours") throw new Error(`the claim was answered with ${is}`);
    const [message] = (await this.ask([], "inputs")) as { key: string; text: string }[];
    await this.append([], "user", { ...message }, false, message?.key);
  }

  /** One batch of streamed text. */
  async stream(): Promise<void> {
    await this.ask([{ type: "text", text: some("delta") }]);
  }

  /** The calls of a step, as a real worker makes them. */
  async step(): Promise<void> {
    const changes = ++this.steps % STEPS_A_CHANGE === 0;
    const [id, tool, path] = [shortId(9), changes ? "write" : "read", `src/part${this.steps}.ts`];
    const args = changes ? { path, content: some("edit") } : { path };
    const call = { id, tool, title: path };
    const usage = { input: 8000, output: 150, cached: 7500 };
    const activities = ["reading", "writing"].map((phase) => ({ type: "activity", activity: { phase } }));
    const reply = { text: some("reply"), calls: [{ id, name: tool, args }], finish: "stop", usage };
    await this.append(activities, "assistant", reply);
    const window = { type: "window", model: "local", use: { used: 8000 + this.steps, window: 131_072 } };
    await this.append([window], "intent", { call, args, changes }, changes);
    if (changes) await this.append([], "checkpoint", { turn: id }, true);
    await this.append([], "result", { call, status: "ok", text: some(changes ? "edit" : "result"), ms: 1 });
    const [thread, total] = [this.pass?.run, { requests: this.steps, usage }];
    this.spent = {
      [`spending:thread:${thread}`]: { ...total, days: [DAY] },
      [`spending:day:${DAY}:${thread}`]: [{ ...total, day: DAY, thread, model: "local" }],
    };
    await this.ask([], "inputs");
  }

  get entries(): number {
    return this.newest.seq;
  }

  private async append(events: Delta[], kind: string, data: object, sync = false, delivers?: string): Promise<void> {
    const { id: parent, seq } = this.newest;
    const entry = { id: shortId(10), parent, seq: seq + 1, time: Date.now(), kind, data };
    await this.ask(events, "append", [entry], sync, delivers);
    this.newest = entry;
  }

  private ask(deltas: Delta[], operation?: string, ...args: unknown[]): Promise<unknown> {
    const pass = this.pass as Pass;
    const events = deltas.map((delta) => ({ ...delta, thread: pass.run }));
    const { spent } = this;
    this.spent = {};
    return pass.call("worker.store", { events, spent, operation, args: [pass.run, ...args] });
  }

  [Symbol.dispose](): void {
    this.ended.abort();
    this.pass?.over.abort();
  }
}
