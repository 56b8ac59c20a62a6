import type { Thread } from "../../agent/thread.ts";
import type { ToolContext, ToolOutput } from "../../agent/tool.ts";
import type { CallContext, Proposal } from "../../agent/turn.ts";
import type { Args } from "../../protocol/entries.ts";
import type { Host } from "../../protocol/methods.ts";
import { unresolved } from "../../protocol/unresolved.ts";
import { asOutsideData } from "../../sdk/outside.ts";
import { answerTo, findAsk } from "./answer.ts";
import { Fleet } from "./fleet.ts";
import { targets } from "./targets.ts";
import { askText, inboxText, memberRows, waitedLine } from "./words.ts";

/** The gate hands a tool its whole call. */
type Caller = ToolContext & Partial<Pick<CallContext, "byPerson">>;
type Named = { name: string };

const WAIT_SECONDS = { usual: 120, most: 600 };

/** Another agent's words, and what to do next. */
const marked = (said: string, next?: string): ToolOutput => ({
  text: [asOutsideData(said), next].filter(Boolean).join("\n"),
});

async function fleetOf(host: Host, thread: Thread, signal: AbortSignal): Promise<Fleet> {
  return new Fleet(host, signal, await new Fleet(host, signal).persist("fleet.pass", { thread: thread.id }));
}

/** Finds out, before the call is judged, whether it reaches a terminal. */
export async function lookUp(host: Host, { tool, args, turn, signal }: Proposal): Promise<void> {
  if (turn.thread.mode !== "build" || (tool.name === "fleet__post" && !args.wake)) return;
  const fleet = await fleetOf(host, turn.thread, signal);
  targets.set(args, await fleet.find(String(args.name)));
}

/** The id of the call's intent. One that repeats a call which a crash left in doubt has that call's key. */
function keyOf({ id, entries }: Thread, tool: string, args: Args): string {
  const inDoubt = new Set(unresolved(entries).map(({ call }) => call.id));
  const alike = entries.flatMap((entry) =>
    entry.kind === "intent" && entry.data.call.tool === tool && Bun.deepEquals(entry.data.args, args) ? entry : [],
  );
  let first = alike.length - 1;
  while (inDoubt.has(alike[first - 1]?.data.call.id ?? "")) first--;
  return `${id}:${alike[first]?.id ?? crypto.randomUUID()}`;
}

/** What the tools do, as the thread that calls them. */
export class Calls {
  private constructor(
    private readonly fleet: Fleet,
    private readonly context: Caller,
  ) {}

  static async of(host: Host, context: Caller): Promise<Calls> {
    return new Calls(await fleetOf(host, context.thread, context.signal), context);
  }

  async spawn(args: Named & { prompt?: string; cli?: string; worktree?: boolean }): Promise<ToolOutput> {
    const { thread } = this.context;
    const { name, prompt, cli, worktree } = args;
    const member = await this.fleet.persist("fleet.spawn", {
      name,
      prompt,
      cli: cli?.trim().toLowerCase(),
      worktree,
      cwd: thread.cwd,
      key: keyOf(thread, "fleet__spawn", args),
      byPerson: this.context.byPerson,
    });
    const next = prompt ? "Call fleet__wait for its answer." : "Give it work with fleet__send.";
    return { text: `Spawned ${member.name} in ${member.cwd}. ${next}` };
  }

  async send(args: Named & { text: string }): Promise<ToolOutput> {
    const key = keyOf(this.context.thread, "fleet__send", args);
    await this.fleet.persist("fleet.send", {
      member: targets.get(args)?.id ?? args.name,
      text: args.text,
      key,
      byPerson: this.context.byPerson,
    });
    return { text: "Sent. Call fleet__wait for its answer." };
  }

  async wait({ name, seconds = WAIT_SECONDS.usual }: Named & { seconds?: number }): Promise<ToolOutput> {
    const [waited] = await this.fleet.wait({ members: [name], seconds: Math.min(seconds, WAIT_SECONDS.most) });
    if (!waited || waited.state === "working") {
      // With the time in it, waiting again is not taken for a loop.
      const lasted = Math.round((Date.now() - (await this.fleet.find(name)).since) / 1000);
      return { text: `${name} is still working, for ${lasted} s now. Call fleet__wait again; do not send again.` };
    }
    if (waited.state === "blocked")
      return marked(waitedLine(waited), "It waits for an answer. Tell the user, or see fleet__inbox.");
    const { text } = await this.fleet.persist("fleet.read", { member: name });
    return marked(`${waitedLine(waited)}\n${text}`.trim());
  }

  async read({ name }: Named): Promise<ToolOutput> {
    const { text } = await this.fleet.persist("fleet.read", { member: name });
    return text ? marked(text) : { text: "It has not answered yet. Call fleet__wait." };
  }

  async interrupt({ name }: Named): Promise<ToolOutput> {
    await this.fleet.call("fleet.interrupt", { member: name });
    return { text: "Interrupted." };
  }

  async stop({ name }: Named): Promise<ToolOutput> {
    await this.fleet.call("fleet.stop", { member: name });
    return { text: "Stopped." };
  }

  async list(_: object): Promise<ToolOutput> {
    const { id } = this.context.thread;
    const others = (await this.fleet.persist("fleet.list", {})).filter(({ thread }) => thread !== id);
    const lines = memberRows(others).map((cells) => cells.filter(Boolean).join(" · "));
    return lines.length > 0 ? marked(lines.join("\n")) : { text: "There is no member. Call fleet__spawn." };
  }

  async post(args: Named & { text: string; wake?: boolean }): Promise<ToolOutput> {
    const key = keyOf(this.context.thread, "fleet__post", args);
    const to = [targets.get(args)?.id ?? args.name];
    await this.fleet.persist("fleet.post", {
      to,
      text: args.text,
      wake: args.wake,
      key,
      byPerson: this.context.byPerson,
    });
    return { text: "Posted." };
  }

  async inbox({ done }: { done?: string }): Promise<ToolOutput> {
    const { fleet } = this;
    if (done) await fleet.call("fleet.acknowledge", { letters: done.split(/[\s,]+/).filter(Boolean) });
    const inbox = await fleet.persist("fleet.inbox", {});
    const text = inboxText(inbox, await fleet.persist("fleet.list", {}));
    const next = inbox.letters.length > 0 ? "To remove a letter, call again with its id as done." : undefined;
    return text ? marked(text, next) : { text: "Your inbox is empty." };
  }

  /** What an answer would be to, for the person who approves it. */
  async asked({ ask }: { ask: string }): Promise<ToolOutput> {
    const found = await findAsk(this.fleet, ask);
    return { text: `${found.title}\n${askText(found)}` };
  }

  async answer({ ask, answer }: { ask: string; answer: string }): Promise<ToolOutput> {
    await this.fleet.call("fleet.answer", answerTo(await findAsk(this.fleet, ask), answer));
    return { text: "Answered. Call fleet__wait." };
  }
}
