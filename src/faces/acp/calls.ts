import { resolve } from "node:path";
import type * as acp from "@agentclientprotocol/sdk";
import { spelledOut } from "../../client/offer.ts";
import type { Args, CallRef, Entry, Todo } from "../../protocol/entries.ts";
import { fenced } from "../../protocol/export.ts";
import { imageBlock, textContent } from "./content.ts";
import { changesOf } from "./diffs.ts";

export type Send = (update: acp.SessionUpdate) => void;

const KINDS: Record<string, acp.ToolKind> = {
  read: "read",
  search: "search",
  edit: "edit",
  write: "edit",
  patch: "edit",
  bash: "execute",
  unsandboxed: "execute",
  code: "execute",
  fetch: "fetch",
  web_search: "fetch",
  todo: "think",
  task: "think",
  submit_plan: "switch_mode",
};

const STATES: Record<Todo["state"], acp.PlanEntryStatus> = { open: "pending", doing: "in_progress", done: "completed" };

/** Each update replaces the whole content, so live output is a tail that is sent at a steady pace. */
const LIVE = { chars: 4000, ms: 100 };

interface Card {
  /** Some engines give every step's first call the same id, so the editor is given that of the call's first entry. */
  id: string;
  output: string;
  timer?: Timer;
}

/** A thread's calls as the editor's tool calls, and its todo list as the plan. */
export class Calls {
  private readonly cards = new Map<string, Card>();
  /** The `use` calls that run, and whether each has made its call. Only that one is shown. */
  private readonly wrappers = new Map<string, boolean>();

  constructor(
    private readonly send: Send,
    private readonly cwd: string,
  ) {}

  describe({ tool, title }: CallRef, args?: Args): Omit<acp.ToolCall, "toolCallId"> {
    const kind = Object.hasOwn(KINDS, tool) ? KINDS[tool] : "other";
    const { path, offset } = args ?? {};
    const line = tool === "read" && Number.isInteger(offset) && Number(offset) > 0 ? Number(offset) : undefined;
    const isFile = typeof path === "string" && kind !== "other" && !/^(?:artifact:|~)/.test(path);
    const locations = isFile ? [{ path: resolve(this.cwd, path), line }] : undefined;
    return {
      title: spelledOut(tool === "bash" && title ? title : `${tool} ${title}`.trim()),
      name: tool,
      kind,
      locations,
      rawInput: args,
    };
  }

  /** Starts the call's card, or changes it. Returns its id. */
  show(entry: string, call: CallRef, fields: Partial<acp.ToolCall>, args?: Args): string {
    const known = this.cards.get(call.id)?.id;
    const toolCallId = known ?? entry;
    if (!known) this.cards.set(call.id, { id: entry, output: "" });
    const all = { toolCallId, ...this.describe(call, args), ...fields };
    this.send(known ? { sessionUpdate: "tool_call_update", ...all } : { sessionUpdate: "tool_call", ...all });
    return toolCallId;
  }

  started({ id, data: { call, args, changes } }: Entry<"intent">): void {
    if (call.tool === "use") this.wrappers.set(call.id, false);
    else if (this.isShown(call) || changes) this.show(id, call, { status: "in_progress" }, args);
  }

  printed(call: string, text: string): void {
    const card = this.cards.get(call);
    if (!card) return;
    card.output = (card.output + text).slice(-LIVE.chars).toWellFormed();
    card.timer ??= setTimeout(() => {
      card.timer = undefined;
      this.send({
        sessionUpdate: "tool_call_update",
        toolCallId: card.id,
        content: [textContent(fenced(card.output))],
      });
    }, LIVE.ms);
  }

  ended({ id, data: { call, status, text, data = {}, images = [] } }: Entry<"result">): void {
    if (call.parent && this.wrappers.has(call.parent)) this.wrappers.set(call.parent, true);
    if (this.isShown(call) && !this.wrappers.get(call.id)) {
      const pictures = images.map((image) => ({ type: "content" as const, content: imageBlock(image) }));
      const changes = data.diff && status === "ok" && changesOf(data.diff, this.cwd);
      const shown = changes || { content: [textContent(fenced(text)), ...pictures] };
      this.show(id, call, { status: status === "ok" ? "completed" : "failed", rawOutput: text, ...shown });
    }
    clearTimeout(this.cards.get(call.id)?.timer);
    this.cards.delete(call.id);
    this.wrappers.delete(call.id);
    if (data.todos) this.plan(data.todos);
  }

  plan(todos: readonly Todo[]): void {
    const entries = todos.map(({ text, state }) => ({
      content: text,
      priority: "medium" as const,
      status: STATES[state],
    }));
    this.send({ sessionUpdate: "plan", entries });
  }

  /** A program may make thousands of reads, which its own card stands for. */
  private isShown({ id, parent }: CallRef): boolean {
    return !parent || this.wrappers.has(parent) || this.cards.has(id);
  }
}
