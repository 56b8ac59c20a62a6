import type * as acp from "@agentclientprotocol/sdk/unstable";
import type { ToolOutput } from "../../agent/tool.ts";
import type { StepOutcome, Turn } from "../../agent/turn.ts";
import type { Usage } from "../../protocol/entries.ts";
import { Stop } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import { addUsage } from "../../protocol/usage.ts";
import { within } from "../../protocol/waiting.ts";
import { Course } from "./course.ts";
import { Exchange } from "./exchange.ts";
import type { Link } from "./link.ts";
import type { Mark } from "./marks.ts";

/** How long an agent may take to heed a cancellation before its program is ended. */
const CANCEL_MS = 3000;
/** Prompts of one turn that only say why a call was refused. */
const MOST_NUDGES = 10;

const UNFINISHED = {
  done: { text: "It had not ended when the agent ended its reply." },
  cut: { failed: true, verdict: "cancelled", text: "Interrupted while it ran." },
  died: {
    failed: true,
    verdict: "unknown",
    text: "The agent ended while this call ran, so it may or may not have taken effect.",
  },
} satisfies Record<string, ToolOutput>;

const STOPS: Partial<Record<acp.StopReason, [code: string, why: string]>> = {
  max_tokens: ["output_limit", "reached its output limit"],
  max_turn_requests: ["max_steps", "reached its own limit of steps"],
  refusal: ["declined", "declined to go on"],
  cancelled: ["cancelled", "stopped by itself"],
};

const nudges = new WeakMap<Turn, number>();

/** An agent counts cached tokens apart from the input, and states the cost of its whole session. */
function usageOf(reported: acp.Usage | null | undefined, total?: number, before = 0): Usage | undefined {
  const cost = total && (total < before ? total : total - before);
  if (!reported && !cost) return undefined;
  const [cached, cacheWritten] = [reported?.cachedReadTokens ?? 0, reported?.cachedWriteTokens ?? 0];
  return {
    input: (reported?.inputTokens ?? 0) + cached + cacheWritten,
    cached,
    output: reported?.outputTokens ?? 0,
    ...(cacheWritten > 0 && { cacheWritten }),
    ...(cost && { cost }),
  };
}

async function answerTo(prompt: acp.ContentBlock[], exchange: Exchange, host: Host): Promise<acp.PromptResponse> {
  const { course } = exchange;
  const { turn, link } = course;
  const { thread, signal } = turn;
  const { program, session: sessionId = "" } = link;
  signal.throwIfAborted();
  const unsubscribe = host.subscribe((event) => {
    if (
      event.type === "inbox" &&
      event.thread === thread.id &&
      event.inputs.some(({ delivery }) => delivery === "steer")
    )
      course.wantsCut = true;
  });
  const interrupt = (): void => course.cancel();
  signal.addEventListener("abort", interrupt);
  link.listener = exchange;
  try {
    const answer = program.agent.request("session/prompt", { sessionId, prompt });
    await Promise.race([answer, course.cancelled.promise]);
    if (!(await within(answer, CANCEL_MS))) await program.end("did not stop when it was told to");
    return await answer;
  } finally {
    link.listener = undefined;
    signal.removeEventListener("abort", interrupt);
    unsubscribe();
  }
}

/** One prompt to the agent, with all the calls that it makes for it. `before` is what its session had cost. */
export async function prompt(
  blocks: acp.ContentBlock[],
  turn: Turn,
  link: Link,
  host: Host,
  before?: number,
): Promise<StepOutcome> {
  const { thread, tally, signal } = turn;
  const mark: Mark = { backend: link.name, session: link.session ?? "", thread: thread.id, cost: before };
  await thread.append({ kind: "vendor", data: mark }, { sync: true });
  const from = thread.entries.length;
  const course = new Course(turn, link);
  const exchange = new Exchange(course);
  course.show({ phase: "waiting" });
  const response = await answerTo(blocks, exchange, host).catch((error: unknown) => {
    course.failure ??= link.explain(error);
  });
  await exchange.close(UNFINISHED[course.cut ? "cut" : response ? "done" : "died"]);

  const { reply, refusals, failure, cut } = course;
  const total = exchange.usage?.cost?.currency === "USD" ? exchange.usage.cost.amount : undefined;
  const usage = usageOf(response?.usage, total, before);
  const reason = response?.stopReason;
  const finish = reason === "end_turn" ? "stop" : reason === "max_tokens" ? "length" : "aborted";
  const stored =
    reply.isEmpty && !usage
      ? { text: "", calls: [], finish: "stop" as const }
      : await reply.store([], { finish, usage });
  tally.usage = addUsage(tally.usage, usage);
  tally.text = stored.text.trim();
  const settled: Mark = { ...mark, settled: true, used: exchange.usage?.used, cost: total ?? before };
  link.mark = (await thread.append({ kind: "vendor", data: settled })).id;
  signal.throwIfAborted();
  if (failure) throw failure;
  if (exchange.breakdown !== undefined) throw link.failed(exchange.breakdown);

  const outcome = { reply: stored, results: [], more: true };
  if (cut && reason === "cancelled") return outcome;
  // Some agents end their reply at a refusal, and none is told the reason.
  if (refusals.length > 0) await thread.append({ kind: "note", data: { text: `Not run: ${refusals.join("\n")}` } });
  const stop = refusals.length === 0 && reason && STOPS[reason];
  if (stop) throw new Stop(stop[0], `${link.row.title} ${stop[1]}.`);
  if (!thread.entries.slice(from).some(({ kind }) => kind === "note")) return { ...outcome, more: false };
  if (refusals.length === 0) return outcome;
  const nudged = nudges.get(turn) ?? 0;
  if (nudged >= MOST_NUDGES)
    throw new Stop(
      "loop",
      `Stopped: ${link.row.title} ended its reply at a refused call ${nudged + 1} times in one turn.`,
    );
  nudges.set(turn, nudged + 1);
  return outcome;
}
