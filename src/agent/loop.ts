import type { Call, Draft, EntryKinds } from "../protocol/entries.ts";
import { Stop } from "../protocol/errors.ts";
import { cleanText, count } from "../protocol/text.ts";
import { shortId } from "../store/ids.ts";
import { estimateRequest, windowUse } from "./budget.ts";
import { buildRequest, visible } from "./conversation.ts";
import { runCalls } from "./gate.ts";
import { generate, type Written } from "./generate.ts";
import type { RawCall } from "./model.ts";
import type { Resumption } from "./recovery.ts";
import { compose, type StepOutcome, type Turn } from "./turn.ts";

/** Steps until the model answers without a call and no message is waiting to steer it. */
export function runTurn(turn: Turn, left?: Resumption["left"]): Promise<void> {
  const nextStep = compose(turn.kit.wrappers.step, step);
  const leftOver = left ? [left] : [];
  return compose(turn.kit.wrappers.turn, async (current) => {
    const { thread, tally, signal } = current;
    while (tally.steps < thread.settings.maxSteps) {
      const rest = leftOver.pop();
      const { more } = await (rest ? finishStep(current, rest) : nextStep(current));
      signal.throwIfAborted();
      if (!(await current.takeInput(more))) return;
    }
    throw new Stop("max_steps", `Stopped after ${count(tally.steps, "step")}; --max-steps sets the limit.`);
  })(turn);
}

/** Does what is left of a step that another process began. */
async function finishStep(turn: Turn, left: NonNullable<Resumption["left"]>): Promise<{ more: boolean }> {
  turn.tally.text = left.text;
  await runCalls(turn, left.calls);
  return left;
}

/** One model request, and the calls that its reply makes. */
async function step(turn: Turn): Promise<StepOutcome> {
  const { thread, tally, signal } = turn;
  const estimate = estimateRequest(thread.entries);
  const request = buildRequest(thread.entries, thread.settings);
  const written: Written = { text: "", reasoning: "" };
  const generated = await generate({ turn, request, signal, purpose: "step" }, written).catch(async (error) => {
    // What the user saw stream by stays in the thread.
    if (written.text || written.reasoning) {
      await thread.append({ kind: "assistant", data: { ...stored(written), calls: [], finish: "aborted" } });
    }
    throw error;
  });
  const { finish, usage, timings, sealed } = generated;
  // The reply is stored whatever happens here; a tool that could not be fetched is then an unknown one.
  await turn.kit.findTools(generated.calls.map(({ name }) => name)).catch(() => {});
  const calls = repairAll(turn, generated.calls);
  const reply: EntryKinds["assistant"] = { ...stored(generated), calls, sealed, finish, usage, timings, estimate };
  await thread.append({ kind: "assistant", data: reply });
  tally.steps++;
  tally.text = calls.length > 0 ? "" : reply.text.trim();
  reportWindow(turn);
  return { reply, results: await runCalls(turn, calls), more: calls.length > 0 };
}

/** `ahead` are entries that the next request will hold but that are not stored yet. */
export function reportWindow({ thread, model }: Turn, ahead?: readonly Draft[]): void {
  const use = windowUse(ahead ? [...thread.entries, ...ahead] : thread.entries, model.info.window);
  thread.emit({ type: "window", model: model.info.id, use });
}

/** Cleaned as it enters the history, since one stray NUL there would fail every later request. */
function stored({ text, reasoning, reasoningField }: Written): Omit<EntryKinds["assistant"], "calls" | "finish"> {
  return { text: cleanText(text), ...(reasoning && { reasoning: cleanText(reasoning), reasoningField }) };
}

/** Engines leave ids out or use them twice. Nine letters and digits is the one form that every template accepts. */
function repairAll({ thread, kit }: Turn, calls: readonly RawCall[]): Call[] {
  const earlier = visible(thread.entries).flatMap(({ kind, data }) => (kind === "assistant" ? data.calls : []));
  const taken = new Set(earlier.map((call) => call.id));
  return calls.map((call) => {
    const id = call.id && /^[\w.:-]{1,64}$/.test(call.id) && !taken.has(call.id) ? call.id : shortId(9);
    taken.add(id);
    const { name, args, problem } = kit.repair(call, kit.tools);
    return { id, name, args: (!problem && kit.tools.get(name)?.anchor?.(args, thread)) || args, problem };
  });
}
