// The ways in which an agent's calls enter a thread.
import type { PlanEntry } from "@agentclientprotocol/sdk/unstable";
import * as z from "zod/mini";
import { bound } from "../../agent/bound.ts";
import { resultBudget } from "../../agent/budget.ts";
import type { Tool, ToolOutput } from "../../agent/tool.ts";
import type { Turn } from "../../agent/turn.ts";
import { judge } from "../../policy/judge.ts";
import type { Call, Todo } from "../../protocol/entries.ts";
import { Stop } from "../../protocol/errors.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";
import type { Deed } from "./deeds.ts";
import { diffOf } from "./tracked.ts";

const ANY_ARGUMENTS = z.looseObject({});

/** What the gate takes for the agent's tool. To run it is to let the agent go ahead, and to wait for what it reports. */
export function standIn(
  deed: Deed,
  title: string,
  goAhead: (output: (text: string) => void) => Promise<ToolOutput>,
): Tool {
  return {
    name: deed.name,
    description: "",
    foreign: true,
    input: ANY_ARGUMENTS,
    example: {},
    title: () => deed.title,
    effects: deed.effects,
    preview: async (_, { thread }) => ({
      diff: await diffOf(deed, thread.cwd),
      command: deed.name === "bash" ? deed.title : undefined,
    }),
    async run(args, { thread, output }) {
      if (!Bun.deepEquals(args, deed.args)) {
        const refusal = `${title} cannot be given changed arguments, so it is told to make the call again with them.`;
        const text = `Not run as you made it. Make the call again with: ${JSON.stringify(args)}`;
        return { failed: true, verdict: "refused", text, data: { refusal, amended: true } };
      }
      const diff = await diffOf(deed, thread.cwd);
      const done = await goAhead(output);
      return done.failed ? done : { ...done, data: { ...done.data, diff } };
    },
  };
}

/** Stores a call that is over, and has not passed the gate. */
export async function recordDone(
  { thread, model }: Turn,
  { id, name, args }: Call,
  title: string,
  changes: boolean,
  output: ToolOutput,
): Promise<void> {
  const call = { id, tool: name, title: oneLine(title, 200) };
  const { data, images, failed } = output;
  const budget = resultBudget(thread.entries, model.info.window, 1);
  const text = bound(cleanText(output.text) || "Done, with no output.", budget, thread.artifacts);
  await thread.append({ kind: "intent", data: { call, args, changes } });
  await thread.append({
    kind: "result",
    data: { call, status: failed ? "error" : "ok", ...text, data, images, ms: 0 },
  });
}

/** Stores a call that the agent made without asking. Gives the reason to stop it, if the policy would have denied it. */
export async function recordUnasked(
  turn: Turn,
  call: Call,
  deed: Deed,
  output: ToolOutput,
  title: string,
): Promise<Stop | undefined> {
  const { thread } = turn;
  const effects = deed.effects(deed.args);
  // An agent's own sandbox may hold a command to reading, so only rules speak against one.
  const writes = effects.some(({ kind }) => kind === "write");
  const situation = await turn.situation();
  const mode = situation.mode === "plan" && !writes ? "build" : situation.mode;
  const verdict = await judge(deed.name, effects, { ...situation, mode, sandboxed: false });
  const data = { ...output.data, diff: output.failed ? undefined : await diffOf(deed), summary: "not asked" };
  await recordDone(turn, call, deed.title, !verdict.readOnly, { ...output, data });
  const what = `${title} did not ask before ${deed.name} ${oneLine(deed.title)}.`;
  if (verdict.decision === "deny") return new Stop("unasked", `${what} ${verdict.reason} The turn was stopped.`);
  const warning = writes ? "/undo does not cover it." : verdict.guarded && verdict.reason;
  if (warning) await thread.append({ kind: "notice", data: { level: "warning", text: `${what} ${warning}` } });
  return undefined;
}

const STATES = { pending: ["open", " "], in_progress: ["doing", ">"], completed: ["done", "x"] } as const;

/** An agent's plan as a call of `todo`. */
export function planAsCall(id: string, entries: PlanEntry[]): { call: Call; output: ToolOutput } {
  const steps = entries.map(
    ({ content, status }) => [oneLine(String(content), 500), ...(STATES[status] ?? STATES.pending)] as const,
  );
  const todos = steps.map(([text, state]): Todo => ({ text, state }));
  const call = { id, name: "todo", args: { items: steps.map(([text, , mark]) => `[${mark}] ${text}`) } };
  const summary = `${todos.filter(({ state }) => state === "done").length} of ${todos.length} done`;
  return { call, output: { text: `${summary}.`, data: { todos, summary } } };
}
