import { badUsage, toFailure } from "../../../protocol/errors.ts";
import type { PluginContext } from "../../../sdk/plugin.ts";
import { shortId } from "../../../store/ids.ts";
import type { Values } from "../../../store/settings-file.ts";
import type { News } from "../methods.ts";
import type { Queue, WorkflowState } from "../temporal/port.ts";
import { openQueue } from "../temporal/queue.ts";
import { ownSettings } from "./own-settings.ts";
import type { Need, RunRecord } from "./run.ts";

const NO_ADDRESS =
  "Remote runs need a Temporal server. On the machine of `hearth serve`, run: hearth config set temporal HOST:PORT";
const SETTINGS_MS = 1000;
/** Their queues are polled with no run waiting, so that the next one starts at once. */
const RECENT_NEEDS = 16;

export type Setup = Pick<News, "temporal" | "silenceSeconds">;

/** The server's dealings with Temporal. */
export class Dispatch {
  /** Why the last request failed. */
  trouble?: string;
  private setup?: { read: number; found: Promise<Setup> };
  private opened?: { temporal: Setup["temporal"]; queue: Promise<Queue> };
  private name = "";
  private readonly recent = new Map<string, Need>();

  constructor(
    private readonly context: PluginContext,
    private readonly serverOptions: Values,
  ) {}

  /** The settings as they are now. It throws while they name no Temporal. */
  settings(): Promise<Setup> {
    if (!this.setup || Date.now() - this.setup.read > SETTINGS_MS)
      this.setup = { read: Date.now(), found: this.read() };
    return this.setup.found.catch((error: unknown) => {
      this.setup = undefined;
      throw error;
    });
  }

  private async read(): Promise<Setup> {
    const { storage } = this.context;
    const values = await ownSettings(this.context, this.serverOptions);
    if (!values.temporal) throw badUsage(NO_ADDRESS);
    // Several servers may share one namespace.
    this.name ||= `hearth-${await storage.update<string>("server", (id) => id ?? shortId(10))}`;
    const temporal = { address: `${values.temporal}`, namespace: `${values.temporalNamespace}` };
    return { temporal, silenceSeconds: Number(values.workerSilence) };
  }

  /** It throws while Temporal is not set up. It need not answer. */
  async queue(): Promise<Queue> {
    const { temporal } = await this.settings();
    const { folder, env } = this.context;
    if (!this.opened || !Bun.deepEquals(this.opened.temporal, temporal)) {
      void this.close();
      this.opened = { temporal, queue: openQueue({ ...temporal, folder, env }) };
    }
    return this.opened.queue.catch((error: unknown) => {
      this.opened = undefined;
      throw error;
    });
  }

  homeOf(worker: string): string {
    return `${this.name}-worker-${worker}`;
  }

  queueOf({ model, labels }: Need): string {
    return `${this.name}-runs-${Bun.SHA256.hash(JSON.stringify([model, labels]), "hex").slice(0, 16)}`;
  }

  /** Whether workers may not know of this need yet. */
  remember(need: Need): boolean {
    const queue = this.queueOf(need);
    const known = this.recent.delete(queue);
    this.recent.set(queue, need);
    if (this.recent.size > RECENT_NEEDS) this.recent.delete(this.recent.keys().next().value as string);
    return !known;
  }

  get recentNeeds(): Need[] {
    return [...this.recent.values()];
  }

  private idOf({ thread, round }: RunRecord): string {
    return `${this.name}-${thread}-${round}`;
  }

  /** Undefined when it failed. */
  private async ask<Result>(request: (queue: Queue) => Promise<Result>): Promise<{ result: Result } | undefined> {
    try {
      const result = await request(await this.queue());
      this.trouble = undefined;
      return { result };
    } catch (error) {
      this.trouble = toFailure(error).message;
      return undefined;
    }
  }

  /** Whether Temporal has it now. */
  async submit(record: RunRecord, worker?: string): Promise<boolean> {
    const { thread, round, need } = record;
    const id = this.idOf(record);
    return !!(await this.ask(async (queue) => {
      const { silenceSeconds } = await this.settings();
      const home = worker && this.homeOf(worker);
      await queue.add(id, {
        thread,
        round,
        queue: this.queueOf(need),
        home,
        silenceSeconds,
      });
    }));
  }

  /** If this fails, the worker that gets the ticket is told that the run is over. */
  async cancel(record: RunRecord): Promise<void> {
    await this.ask((queue) => queue.cancel(this.idOf(record)));
  }

  async states(records: readonly RunRecord[]): Promise<(WorkflowState | undefined)[]> {
    const { result } = (await this.ask((queue) => queue.states(records.map((record) => this.idOf(record))))) ?? {};
    return records.map((record) => result?.get(this.idOf(record)));
  }

  async close(): Promise<void> {
    await this.opened?.queue.then((queue) => queue.close()).catch(() => {});
  }
}
