import { lastTurn } from "../../agent/recovery.ts";
import type { Thread } from "../../agent/thread.ts";
import type { StepOutcome, Turn } from "../../agent/turn.ts";
import { type Entry, latest } from "../../protocol/entries.ts";
import { HearthError, Stop } from "../../protocol/errors.ts";
import { PASS_VARIABLE } from "../../protocol/pass.ts";
import { oneLine } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { asBlocks, briefing } from "./briefing.ts";
import { reportUse } from "./exchange.ts";
import { Link } from "./link.ts";
import { findStart } from "./locate.ts";
import { lastMark, usableMark } from "./marks.ts";
import { type Row, rowNamed } from "./rows.ts";
import { prompt } from "./step.ts";

const rowOf = ({ model, thread }: Turn): Row => rowNamed(model.info.backend, thread.settings);

const notify = (thread: Thread, level: "info" | "warning", text: string): Promise<Entry> =>
  thread.append({ kind: "notice", data: { level, text } });

function inDoubt({ entries }: Thread, mark: Entry<"vendor">, { title }: Row): string {
  const message = latest(entries.slice(0, entries.lastIndexOf(mark)), "user")?.text ?? "";
  return `${title} may or may not have got and acted on "${oneLine(message, 200)}" before Hearth ended. It is not sent again.`;
}

/** What the settings ask for and the agent cannot give. */
function caveats({ thread: { settings } }: Turn, { row, lends }: Link): string[] {
  const { maxTokens, context, routing, deny, ask } = settings;
  const set = Object.entries({ maxTokens, context, routing: routing !== "off" && routing });
  const idle = set.flatMap(([key, value]) => (value ? key : [])).join(", ");
  const ruled = deny.length + ask.length > 0 && !row.asksToRead;
  return [
    idle && `${row.title} runs its own loop, so these settings do not apply to it: ${idle}.`,
    ruled &&
      `${row.title} may read files, and run commands that change nothing, without asking. No rule can prevent that.`,
    !lends && `${row.title} takes no MCP server over HTTP, so it has none of Hearth's tools, such as task.`,
    !row.tried &&
      `Hearth has not been tested with ${row.title}. It can judge only the calls that the agent asks about.`,
  ].filter((text) => typeof text === "string" && text !== "") as string[];
}

/** The running agents, one for each thread that uses one. */
export class Vendors {
  private readonly links = new Map<Thread, Link>();

  constructor(private readonly context: PluginContext) {}

  /** A turn that another process began is not taken up, since nobody knows how far the agent got. */
  turn(turn: Turn, next: (turn: Turn) => Promise<void>): Promise<void> {
    const { thread, model } = turn;
    const mark = lastMark(lastTurn(thread.entries), model.info.backend);
    if (!mark || mark.data.settled) return next(turn);
    throw new Stop("uncertain_delivery", `${inDoubt(thread, mark, rowOf(turn))} Say "continue" to go on.`);
  }

  async step(turn: Turn): Promise<StepOutcome> {
    const { thread, model } = turn;
    const row = rowOf(turn);
    if (thread.mode === "chat" && row.asksToRead === false)
      throw new HearthError(
        "unsupported",
        `${row.title} reads files without asking, so it has no chat mode. Use plan mode.`,
      );
    const { link, mark } = await this.ready(turn, row);
    const told = briefing(thread.entries, mark, model.info.window);
    if (told.images.length > 0 && !link.capabilities.promptCapabilities?.image)
      throw new HearthError("unsupported", `${row.title} takes no images. Send the message without them.`);
    if (told.handed) {
      const part = mark ? "what it missed" : "the conversation so far";
      await notify(thread, "info", `${row.title} is given ${part} as a transcript. ${told.handed}`);
    }
    const system = !mark && !link.takesSystemPrompt && thread.settings.systemPrompt;
    const blocks = asBlocks(system ? { ...told, text: `${system}\n\n${told.text}` } : told);
    try {
      return await prompt(blocks, turn, link, this.context.host, mark?.data.cost);
    } catch (error) {
      // A new login or other settings reach only a new process.
      if (error instanceof HearthError && error.code === "unauthorized") await this.end(thread);
      throw error;
    }
  }

  /** The agent, running and in the session that fits the thread. With no `mark` that session has heard nothing. */
  private async ready(turn: Turn, row: Row): Promise<{ link: Link; mark?: Entry<"vendor"> }> {
    const { thread, model, dialog } = turn;
    const name = model.info.backend;
    let mark = await usableMark(thread, name);
    let link = this.links.get(thread);
    // Another process may have gone on with the session since this one last held the thread.
    const current = link?.name === name && !link.program.gone && !!mark && link.mark === mark.id;
    try {
      if (!link || !current) {
        await this.end(thread);
        const start = await findStart(name, row, this.context, dialog);
        dialog.progress({ label: `Starting ${row.title}` });
        // So that a `hearth fleet` which the agent runs is this thread, and not the user.
        const pass = await this.context.host.call("fleet.pass", { thread: thread.id }).catch(() => "none");
        link = new Link(name, row, thread, start, { ...this.context.env, [PASS_VARIABLE]: pass });
        this.links.set(thread, link);
        await link.greet(turn);
        mark = await this.enter(turn, link, mark);
      }
      await link.configure(turn);
      return { link, mark };
    } catch (error) {
      const explained = link?.explain(error) ?? error;
      await this.end(thread);
      throw explained;
    }
  }

  private async enter(turn: Turn, link: Link, mark?: Entry<"vendor">): Promise<Entry<"vendor"> | undefined> {
    const { thread } = turn;
    if (mark && !mark.data.settled) await notify(thread, "warning", inDoubt(thread, mark, link.row));
    const obstacle = mark && (await link.resume(mark.data.session, turn));
    if (obstacle) await notify(thread, "warning", `${link.row.title} begins a new session: ${obstacle}.`);
    if (!mark || obstacle) await link.begin(turn);
    for (const text of caveats(turn, link))
      if (!thread.entries.some(({ kind, data }) => kind === "notice" && data.text === text))
        await notify(thread, "warning", text);
    return obstacle ? undefined : mark;
  }

  refuseCompaction(turn: Turn): never {
    throw new HearthError("unsupported", `${rowOf(turn).title} compacts its own conversation when its window is full.`);
  }

  report(turn: Turn): void {
    reportUse(turn, lastMark(turn.thread.entries, turn.model.info.backend)?.data.used ?? 0);
  }

  modelsOf(thread: Thread): Link["models"] | undefined {
    return this.links.get(thread)?.models;
  }

  async end(thread: Thread): Promise<void> {
    const link = this.links.get(thread);
    this.links.delete(thread);
    await link?.end();
  }

  async close(): Promise<void> {
    await Promise.all([...this.links.keys()].map((thread) => this.end(thread)));
  }
}
