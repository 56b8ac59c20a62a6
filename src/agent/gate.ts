import type { Verdict } from "../policy/effects.ts";
import type { Args, Call, CallRef, ResultStatus } from "../protocol/entries.ts";
import { HearthError, toFailure } from "../protocol/errors.ts";
import { cleanText, oneLine } from "../protocol/text.ts";
import { shortId } from "../store/ids.ts";
import { approve } from "./approval.ts";
import { bound } from "./bound.ts";
import { resultBudget } from "./budget.ts";
import { createLane, type Job } from "./lane.ts";
import type { CallResult, Tool, ToolContext, ToolOutput } from "./tool.ts";
import { type CallContext, compose, type Kit, type Turn, toolContext } from "./turn.ts";
import { verdictOn } from "./verdict.ts";

/** Where a call was made: by the model, or by the call `parent`. */
interface Origin {
  turn: Turn;
  signal: AbortSignal;
  budget: number;
  parent?: string;
  /** The user made the call, which is all the approval that it needs. */
  byUser?: boolean;
  /** It answers to the call's name, in place of the kit's tool. */
  tool?: Tool;
}

type Outcome = ToolOutput & { status: ResultStatus; ms?: number; lazy?: boolean };

const CANCELLED: Outcome = { status: "cancelled", text: "Not run: it was interrupted." };

/**
 * The one way that a repaired call is run: policy → record intent → run → bound the output → record the result.
 * Every call gets a result; only a failure of the store is thrown.
 */
export async function runCalls(turn: Turn, calls: readonly Call[], byUser?: boolean): Promise<CallResult[]> {
  const origin = {
    turn,
    byUser,
    signal: turn.signal,
    budget: resultBudget(turn.thread.entries, turn.model.info.window, calls.length),
  };
  const lane = createLane();
  const results = calls.map((call) => lane(() => prepare(call, origin)));
  await Promise.allSettled(results);
  return Promise.all(results);
}

/** The same way for a call of a tool that is not in the kit, such as one that another program has. */
export async function runWith(tool: Tool, turn: Turn, call: Call): Promise<CallResult> {
  const budget = resultBudget(turn.thread.entries, turn.model.info.window, 1);
  return (await prepare(call, { turn, signal: turn.signal, budget, tool })).run();
}

async function prepare(call: Call, origin: Origin): Promise<Job<CallResult>> {
  const { turn, parent, byUser } = origin;
  const ref: CallRef = { id: call.id, tool: call.name, title: "", parent, byUser };
  const settled = (outcome: Outcome): Job<CallResult> => ({ parallel: true, run: () => record(ref, outcome, origin) });
  if (origin.tool) ref.title = oneLine(origin.tool.title(call.args), 200);
  const tool = origin.tool ?? turn.kit.tools.get(call.name);
  if (!tool || call.problem)
    return settled({ status: "error", text: call.problem ?? `No tool is named ${call.name}.` });
  try {
    ref.title = oneLine(tool.title(call.args), 200);
    const context = await propose(ref, tool, call.args, origin);
    const verdict = await verdictOn(context);
    return {
      parallel:
        (verdict.readOnly || !!tool.overlaps?.(context.args, overlapsIn(turn.kit))) && verdict.decision === "allow",
      run: async () => record(ref, await pass(context, verdict, origin), origin),
    };
  } catch (error) {
    return settled(origin.signal.aborted ? CANCELLED : { status: "error", text: toFailure(error).message });
  }
}

/** Whether the policy would let the model make this call without a question. Nothing is run or stored. */
export async function allowedUnasked(turn: Turn, called: string, given: Args): Promise<boolean> {
  const tools = await turn.kit.findTools([called]);
  const { name, args, problem } = turn.kit.repair({ name: called, args: given }, tools);
  const tool = tools.get(name);
  if (!tool || problem) return false;
  const context = contextFor({ id: "", tool: name, title: "" }, tool, args, { turn, signal: turn.signal, budget: 0 });
  return (await verdictOn(context)).decision === "allow";
}

function overlapsIn(kit: Kit): (name: string, args: Args) => boolean {
  return (called, given) => {
    const { name, args, problem } = kit.repair({ name: called, args: given }, kit.tools);
    return !problem && !!kit.tools.get(name)?.overlaps?.(args, overlapsIn(kit));
  };
}

/** Lets plugins amend the call, or advise the policy. */
async function propose(ref: CallRef, tool: Tool, given: Args, origin: Origin): Promise<CallContext> {
  const { turn, signal } = origin;
  const screen = compose(turn.kit.wrappers.propose, async (proposal) => proposal);
  const { args, advice } = await screen({ turn, ref, tool, args: given, signal });
  const amended = args === given ? undefined : turn.kit.repair({ name: tool.name, args }, turn.kit.tools);
  if (amended?.problem)
    throw new HearthError("bad_amendment", `The call was amended and is no longer valid. ${amended.problem}`);
  if (amended) ref.title = oneLine(tool.title(amended.args), 200);
  return { ...contextFor(ref, tool, amended?.args ?? given, origin), advice };
}

function contextFor(ref: CallRef, tool: Tool, args: Args, { turn, signal, budget }: Origin): CallContext {
  const { thread, kit } = turn;
  const lane = createLane();
  const call: ToolContext["call"] = (name, raw, options = {}) => {
    const both = options.signal ? AbortSignal.any([signal, options.signal]) : signal;
    return lane(async () => {
      const tools = kit.tools.has(name) ? kit.tools : await kit.findTools([name]);
      const nested = { id: shortId(9), ...kit.repair({ name, args: raw }, tools) };
      return prepare(nested, { turn, signal: both, budget: options.budget ?? budget, parent: ref.id });
    });
  };
  const output = (text: string): void => thread.emit({ type: "output", call: ref.id, text });
  const effects = tool.effects(args, thread);
  return {
    thread,
    model: turn.model.info,
    tools: kit.tools,
    findTools: kit.findTools,
    signal,
    budget,
    output,
    call,
    turn,
    ref,
    tool,
    args,
    effects,
    changes: true,
    byPerson: false,
  };
}

async function pass(proposed: CallContext, verdict: Verdict, origin: Origin): Promise<Outcome> {
  const { ref } = proposed;
  if (origin.signal.aborted) return CANCELLED;
  const approval = await approve(proposed, verdict, (args) => propose(ref, proposed.tool, args, origin));
  if (origin.signal.aborted) return CANCELLED;
  if ("status" in approval) return approval;
  const { context, remark } = approval;
  const { changes } = context;
  ref.title = oneLine(context.tool.title(context.args), 200);
  // A program may make thousands of reads. Its own result follows them, and a crash before that loses nothing by them.
  const lazy =
    !!ref.parent && !changes && context.effects.length > 0 && context.effects.every(({ kind }) => kind === "read");
  const delegates = changes && context.effects.length > 0 && context.effects.every(({ kind }) => kind === "delegate");
  await context.thread.append(
    { kind: "intent", data: { call: ref, args: context.args, changes, ...(delegates && { delegates }) } },
    { sync: changes, lazy },
  );
  const started = performance.now();
  const outcome = await execute(context);
  const text = remark ? `${remark}\n${outcome.text}` : outcome.text;
  return { ...outcome, text, lazy, ms: Math.round(performance.now() - started) };
}

async function execute(context: CallContext): Promise<Outcome> {
  let ownText: string | undefined;
  const run = compose(context.turn.kit.wrappers.call, async (current) => {
    const output = await current.tool.run(current.args, toolContext(current));
    ownText = output.text;
    return output;
  });
  try {
    const output = await run(context);
    // What a plugin took out of the text must not reach a program either.
    const exact = output.text === ownText ? output.exact : undefined;
    const failure = output.verdict ?? (context.signal.aborted ? "cancelled" : "error");
    return { ...output, exact, status: output.failed ? failure : "ok" };
  } catch (error) {
    if (context.signal.aborted) return { status: "cancelled", text: "Interrupted while it ran." };
    return { status: "error", text: toFailure(error).message };
  }
}

async function record(call: CallRef, outcome: Outcome, { turn: { thread }, budget }: Origin): Promise<CallResult> {
  const { status, data, images, artifact, lazy, ms = 0 } = outcome;
  const text = cleanText(outcome.text) || (status === "ok" ? "Done, with no output." : "(no output)");
  const result = {
    call,
    status,
    data,
    images,
    ms,
    ...(artifact ? { text, artifact } : bound(text, budget, thread.artifacts)),
  };
  // The entry, not `result`: the thread may have taken a key out of it.
  const stored = (await thread.append({ kind: "result", data: result }, { lazy })).data as CallResult;
  return call.parent && outcome.exact && !stored.artifact
    ? { ...stored, exact: thread.redacted(outcome.exact) }
    : stored;
}
