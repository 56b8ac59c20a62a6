import * as z from "zod/mini";
import { bound } from "../../agent/bound.ts";
import { ofThisWork } from "../../agent/conversation.ts";
import type { Thread } from "../../agent/thread.ts";
import { defineTool } from "../../agent/tool.ts";
import type { Turn } from "../../agent/turn.ts";
import type { Args, Note, Todo } from "../../protocol/entries.ts";
import type { Table } from "../../protocol/methods.ts";
import { localTime, oneLine } from "../../protocol/text.ts";
import type { Plugin } from "../../sdk/plugin.ts";

const MARKED = /^\s*(?:[-*]\s+)?(?:\[(.?)\]\s*)?(.*)$/s;
const STATES: Record<string, Todo["state"]> = { x: "done", X: "done", "✓": "done", ">": "doing", "~": "doing" };
const MARKS: Record<Todo["state"], string> = { open: " ", doing: ">", done: "x" };
const WINDOW_SHARE = 1 / 16;

function parse(item: string): Todo {
  const [, mark = "", text = ""] = MARKED.exec(item) ?? [];
  return { text: oneLine(text, 200), state: STATES[mark] ?? "open" };
}

/** An item such as `{content, status}` as a marked line. */
function asLine(item: unknown): unknown {
  if (!item || typeof item !== "object") return item;
  const fields = item as Args;
  const text = fields.content ?? fields.text ?? fields.step ?? fields.title ?? fields.task ?? fields.description;
  if (typeof text !== "string") return item;
  const status = fields.done === true || fields.completed === true ? "done" : (fields.status ?? fields.state);
  if (typeof status !== "string") return text;
  if (/^(?:done|completed?|finished)$/i.test(status)) return `[x] ${text}`;
  return `[${/^(?:doing|in.?progress|active)$/i.test(status) ? ">" : " "}] ${text}`;
}

const progress = (todos: readonly Todo[]): string =>
  `${todos.filter(({ state }) => state === "done").length} of ${todos.length} done`;

// Marked lines rather than objects, which small models often get wrong.
const todo = defineTool({
  name: "todo",
  description: "Replace your list of steps. Mark each: [ ] open, [>] doing, [x] done.",
  input: z.object({ items: z.array(z.string()).check(z.maxLength(50)) }),
  example: { items: ["[x] find the bug", "[>] fix it", "[ ] run the tests"] },
  aliases: {
    tool: ["todo_write", "update_plan", "write_todos", "update_todo_list"],
    args: { items: ["todos", "plan", "steps", "list"] },
    reshape: (args) => ({ ...args, items: Array.isArray(args.items) ? args.items.map(asLine) : asLine(args.items) }),
  },
  title: () => "",
  effects: () => [],
  async run({ items }) {
    const todos = items
      .flatMap((item) => item.split("\n"))
      .map(parse)
      .filter(({ text }) => text);
    return { text: `${progress(todos)}.`, data: { todos, summary: progress(todos) } };
  },
});

/** The plans of plan mode, and each turn's list as it last stood, newest first. */
async function plans({ entries }: Thread): Promise<Table> {
  const blocks = new Map<string, string[][]>();
  let turn = 0;
  for (const { id, kind, data, time } of entries) {
    if (kind === "end") turn++;
    if (kind === "plan") {
      const lines = data.text.split("\n").filter((line) => line.trim());
      const head = [localTime(time), data.state, data.note ? `Your note: ${data.note}` : "Plan"];
      blocks.set(id, [head, ...lines.map((line) => ["", "", line])]);
    }
    const todos = kind === "result" && data.data?.todos;
    if (todos) {
      const head = [localTime(time), "", progress(todos)];
      blocks.set(`turn ${turn}`, [head, ...todos.map(({ state, text }) => ["", state, text])]);
    }
  }
  return {
    columns: ["when", "state", "step"],
    rows: [...blocks.values()].reverse().flat(),
    empty: "The model has made no plan.",
  };
}

/** A summary may lose the list, so one with steps left is given again as it stood. */
function listNote({ thread, model }: Turn): Note[] {
  const last = ofThisWork(thread.entries).findLast(({ kind, data }) => kind === "result" && data.data?.todos);
  const todos = (last?.kind === "result" && last.data.data?.todos) || [];
  if (todos.every(({ state }) => state === "done")) return [];
  const lines = todos.map(({ state, text }) => `[${MARKS[state]}] ${text}`).join("\n");
  return [{ text: `Your todo list:\n${bound(lines, model.info.window * WINDOW_SHARE, thread.artifacts).text}` }];
}

export const todoPlugin: Plugin = {
  name: "todo",
  setup: () => ({
    tools: [todo],
    tabs: [{ name: "Plans", read: plans }],
    compact: (compaction, next) => next({ ...compaction, notes: [...compaction.notes, ...listNote(compaction.turn)] }),
  }),
};
