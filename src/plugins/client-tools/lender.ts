import * as z from "zod/mini";
import { appendNewNotes } from "../../agent/prompt.ts";
import type { Thread } from "../../agent/thread.ts";
import { defineTool, type Tool } from "../../agent/tool.ts";
import type { CallContext, Turn } from "../../agent/turn.ts";
import { latest } from "../../protocol/entries.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { Opened, ParamsOf } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import { NO_USAGE } from "../../protocol/usage.ts";
import { foldersTo, instructionsIn } from "../../sdk/instructions.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { shortId } from "../../store/ids.ts";
import { type Briefing, LENT_TOOLS, type Reply, type Request } from "./contract.ts";

/** The server cuts instructions to its model's window. */
const MOST_INSTRUCTION_TOKENS = 50_000;
const MOST_OUTPUT_BYTES = 4 * 1024 * 1024;
const NOTHING_ASKED = { status: "done", text: "", steps: 0, refused: 0, usage: NO_USAGE } as const;

async function wholeOutput(path: string): Promise<string> {
  const file = Bun.file(path);
  if (file.size <= MOST_OUTPUT_BYTES) return file.text();
  const half = MOST_OUTPUT_BYTES / 2;
  return `${await file.slice(0, half).text()}\n[… cut …]\n${await file.slice(file.size - half).text()}`;
}

/**
 * The client's side: a thread of its own host, with no model and no title, whose gate each request passes.
 * A request is a nested call of `door`, and a nested call is always the model's, whoever opened the door.
 */
export class Lender {
  readonly door: Tool;
  /** Each with how many of its entries the server has been told of. */
  private readonly threads = new Map<string, number>();
  private readonly jobs = new Map<string, (call: CallContext) => Promise<void>>();
  private readonly requests = new WeakMap<Turn, Request>();

  constructor(private readonly context: PluginContext) {
    this.door = defineTool({
      name: "lent",
      description: "Serve a request of the server's.",
      input: z.object({ job: z.string() }),
      example: { job: "" },
      title: () => "",
      effects: () => [{ kind: "delegate" }],
      run: async ({ job }, call) => {
        // The gate hands a tool its whole call.
        await this.jobs.get(job)?.(call as never);
        return { text: "" };
      },
    });
  }

  has({ id }: Thread): boolean {
    return this.threads.has(id);
  }

  /** A server's thread gets the same one again, so that its changes can be undone later. Its grants do not last. */
  async open({ key, fresh, ...opening }: ParamsOf<"lender.open">): Promise<Opened> {
    const { host, storage } = this.context;
    const kept = fresh ? undefined : await storage.get<string>(`thread:${key}`);
    const found = kept && (await host.call("thread.read", { thread: kept, last: 1 }).catch(() => undefined));
    const opened = await host.call("thread.open", { ...opening, thread: found ? kept : undefined });
    const { id } = opened.info;
    if (this.threads.has(id)) return opened;
    await storage.update(`thread:${key}`, () => id);
    this.threads.set(id, 0);
    if (!found) return opened;
    await host.call("thread.mode", { thread: id, mode: (opened.settings.mode as Opened["mode"]) ?? "build" });
    await this.inside(id, async ({ thread }) => {
      if (latest(thread.entries, "grants")) await thread.append({ kind: "grants", data: { rules: [] } });
      this.threads.set(id, thread.entries.length);
    });
    return opened;
  }

  brief(thread: string): Promise<Briefing> {
    return this.inside(thread, async ({ turn }) => ({
      instructions: instructionsIn(turn.thread, turn.thread.cwd, MOST_INSTRUCTION_TOKENS)?.text,
      notes: await this.news(turn),
    }));
  }

  async run(thread: string, request: Request): Promise<Reply> {
    const refused = (refusal: string): Reply => ({ status: "refused", text: `Refused: ${refusal}`, data: { refusal } });
    if (!LENT_TOOLS.includes(request.tool)) return refused(`The client does not lend ${oneLine(request.tool)}.`);
    return this.inside(thread, async ({ turn, call }) => {
      if (!(await turn.kit.limit())(request.tool)) return refused(`The client's agent may not use ${request.tool}.`);
      this.requests.set(turn, request);
      const { status, text, exact, images, artifact, data } = await call(request.tool, request.args, {
        budget: request.budget,
      });
      const { entries, artifacts } = turn.thread;
      if (entries.findLast(({ kind }) => kind === "user" || kind === "end")?.kind === "user")
        await turn.thread.append({ kind: "end", data: NOTHING_ASKED });
      const file = artifact && artifacts.locate(artifact);
      const { seen: _, ...shown } = data ?? {};
      return {
        status: status === "unknown" ? "error" : status,
        text: file ? await wholeOutput(file) : text,
        exact,
        images,
        data: shown,
        unasked: turn.tally.refused > 0,
        notes: await this.news(turn),
      };
    });
  }

  /** Before an allowed call runs: the message that `/undo` goes back to, and the instructions of its folders. */
  async prepare({ turn, thread, effects, changes }: CallContext): Promise<void> {
    const request = this.requests.get(turn);
    if (!request) return;
    const { id: key, text } = request.turn;
    if (changes && latest(thread.entries, "user")?.key !== key)
      await thread.append({ kind: "user", data: { key, text } });
    const folders = new Set(effects.flatMap((effect) => ("path" in effect ? foldersTo(thread.cwd, effect.path) : [])));
    const notes = [...folders].flatMap((folder) => instructionsIn(thread, folder, request.window / 10) ?? []);
    await appendNewNotes(thread, notes);
  }

  /** What has been noted for the model since the server was last told. */
  private async news(turn: Turn): Promise<string[]> {
    await turn.takeInput(true);
    const { id, entries } = turn.thread;
    const added = entries.slice(this.threads.get(id));
    this.threads.set(id, entries.length);
    return added.flatMap(({ kind, data }) => (kind === "note" && data.topic !== "mode" ? data.text : []));
  }

  private async inside<Result>(thread: string, work: (call: CallContext) => Promise<Result>): Promise<Result> {
    if (!this.threads.has(thread)) throw badUsage(`Thread ${thread} lends no tools.`);
    const job = shortId(12);
    let done: { result: Result } | undefined;
    this.jobs.set(job, async (call) => {
      done = { result: await work(call) };
    });
    try {
      const { text } = await this.context.host.call("thread.call", { thread, tool: this.door.name, args: { job } });
      if (!done) throw new HearthError("refused", text);
      return done.result;
    } finally {
      this.jobs.delete(job);
    }
  }
}
