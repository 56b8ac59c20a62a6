import type { Chunk, ModelRequest } from "../../agent/model.ts";
import { lastTurn } from "../../agent/recovery.ts";
import type { Thread } from "../../agent/thread.ts";
import type { RequestContext } from "../../agent/turn.ts";
import { type EntryKinds, latest } from "../../protocol/entries.ts";
import { toFailure } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { addUsage, NO_USAGE } from "../../protocol/usage.ts";
import { type Next, type Step, withNote } from "./ask.ts";
import { decide } from "./decide.ts";
import { planAhead } from "./planner.ts";
import { FINISH, type Options, optionsOf } from "./question.ts";

type Route = EntryKinds["route"];

/** After this many failures in a row, the rest of the turn does not wait for more. */
const MOST_FAILURES = 2;
/** A decision model that never says finish must not keep the main model from it. */
const MOST_STEERED = 8;

const UNSURE = "Routing: the decision was unsure, so the main model chose. The inspector's Routing tab lists them all.";
const FAILED = "Routing failed, so the main model chooses.";
const EVICTED =
  "Routing: the engine read the conversation again, so deciding may be pushing it out of the cache. Set routerUrl to another engine.";

/** Engine errors give advice for the main model's flags. */
const SETTING_FOR: Record<string, string> = {
  "--base-url": "routerUrl",
  "--model": "routerModel",
  "--api-key-env": "routerKeyEnv",
};

/** Once in a thread for each `lead`. */
async function tellOnce(thread: Thread, lead: string, more = ""): Promise<void> {
  if (thread.entries.some(({ kind, data }) => kind === "notice" && data.text.startsWith(lead))) return;
  const level = lead === UNSURE ? "info" : "warning";
  await thread.append({ kind: "notice", data: { level, text: `${lead} ${more}`.trim() } });
}

async function consult(context: RequestContext, next: Next, options: Options): Promise<Route> {
  const { tally, thread, dialog } = context.turn;
  const started = performance.now();
  let usage = NO_USAGE;
  const spend: Step["spend"] = (more) => {
    usage = addUsage(usage, more);
    tally.usage = addUsage(tally.usage, more);
  };
  const cost = (): Pick<Route, "ms" | "usage"> => ({ ms: Math.round(performance.now() - started), usage });
  dialog.progress({ label: "Choosing the next step" });
  try {
    const variant = thread.settings.routing === "search" ? planAhead : decide;
    const { choice, confidence, detail } = await variant({ ...context, next, spend }, options);
    const outcome = confidence >= thread.settings.routerConfidence ? "steered" : "unsure";
    return { outcome, choice, confidence, detail, ...cost() };
  } catch (error) {
    context.signal.throwIfAborted();
    const reason = toFailure(error).message.replace(/--[a-z-]+/g, (flag) => SETTING_FOR[flag] ?? flag);
    return { outcome: "failed", detail: oneLine(reason, 300), ...cost() };
  }
}

/** The note is stored, so that the next request extends this one. Of a decision, only a known name gets into it. */
async function steer({ turn: { thread, model }, request }: RequestContext, name: string): Promise<ModelRequest> {
  const text = name === FINISH ? "Next step: answer the user, without a tool call." : `Next step: call ${name}.`;
  await thread.append({ kind: "note", data: { topic: "route", text } });
  const forces = name !== FINISH && model.info.forcesTool;
  return { ...request, messages: withNote(request.messages, text), ...(forces && { toolChoice: { name } }) };
}

/** The tokens that the engine read for the turn's last step, and should still hold. */
function cachedBefore({ entries }: Thread): number {
  const turn = lastTurn(entries);
  const since = turn.slice(turn.findLastIndex(({ kind }) => kind === "compaction" || kind === "user") + 1);
  return latest(since, "assistant")?.usage?.input ?? 0;
}

/** A step's request, steered by a decision where there is a sure one. */
export async function* routed(context: RequestContext, next: Next): AsyncIterable<Chunk> {
  const { thread, model } = context.turn;
  const options = optionsOf(context);
  const earlier = lastTurn(thread.entries).flatMap(({ kind, data }) => (kind === "route" ? data.outcome : []));
  const lastAll = (many: number, outcome: Route["outcome"]): boolean =>
    earlier.length >= many && earlier.slice(-many).every((each) => each === outcome);
  if (options.size < 2 || context.request.toolChoice || lastAll(MOST_FAILURES, "failed")) return yield* next(context);

  const route: Route = lastAll(MOST_STEERED, "steered")
    ? { outcome: "free", detail: `after ${MOST_STEERED} steered steps`, ms: 0, usage: NO_USAGE }
    : await consult(context, next, options);
  await thread.append({ kind: "route", data: route });
  if (route.outcome === "failed") await tellOnce(thread, FAILED, route.detail);
  if (route.outcome === "unsure") await tellOnce(thread, UNSURE);
  const request = route.outcome === "steered" && route.choice ? await steer(context, route.choice) : context.request;

  // Only llama-server says what it had cached. It may be the decision model too, under another address.
  const expected = model.info.backend === "llamacpp" ? cachedBefore(thread) : 0;
  for await (const chunk of next({ ...context, request })) {
    if (chunk.type === "end" && chunk.timings && chunk.usage && chunk.usage.cached < expected / 2)
      await tellOnce(thread, EVICTED);
    yield chunk;
  }
}
