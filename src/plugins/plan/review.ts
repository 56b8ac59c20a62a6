import { bound } from "../../agent/bound.ts";
import { messageBudget } from "../../agent/budget.ts";
import { notify } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import { type Answer, type EntryKinds, latest } from "../../protocol/entries.ts";
import type { Host } from "../../protocol/methods.ts";
import { cleanText } from "../../protocol/text.ts";
import { isPlan } from "./recognise.ts";

type Plan = EntryKinds["plan"];

const YES = "Yes, build it";
const NO = "No, stay in plan mode";

/** The plan that this step ends with, if it does: handed over by a call, however nested, or given as the answer. */
function planIn({ thread: { entries }, tally }: Turn, more: boolean): string | undefined {
  const since = (kind: string): typeof entries => entries.slice(entries.findLastIndex((at) => at.kind === kind) + 1);
  for (const { kind, data } of since("assistant").toReversed()) {
    if (kind === "result" && data.call.tool === "submit_plan" && data.data?.plan) return String(data.data.plan);
  }
  const turn = since("end");
  // What follows a rejection is about the plan, even when it is put as a question.
  const request = latest(turn, "plan") ? "" : (latest(turn, "user")?.text ?? "");
  return !more && isPlan(tally.text, request) ? tally.text : undefined;
}

/** Only a plain yes approves: any other words are a note on a rejection. */
function verdictOf(text: string, { decision, note = "", args }: Answer): Plan {
  if (decision === "cancelled") return { text, state: "proposed" };
  const said = note === YES || note === NO ? "" : note.trim();
  const version = args ? typeof args.text === "string" && cleanText(args.text).replace(/\r\n?/g, "\n").trim() : text;
  if (decision === "no" || note === NO || said || !version) return { text, state: "rejected", note: said || undefined };
  return { text: version, state: version === text ? "approved" : "edited" };
}

/** The model's own plan is in the conversation already, so only the user's version is written out. */
async function startBuilding({ thread, model }: Turn, { text, state }: Plan): Promise<void> {
  const edited = state === "edited";
  const order = edited
    ? `The user changed your plan. Carry out this version now:\n${bound(text, messageBudget(model.info.window), thread.artifacts).text}`
    : "The user approved your plan. Carry it out now.";
  if (thread.mode !== "build") await thread.append({ kind: "mode", data: { mode: "build" } });
  await thread.append({ kind: "note", data: { text: order } });
  const notice = `${edited ? "Your version of the plan is approved" : "Plan approved"}; now in build mode.`;
  await notify(thread, "info", notice);
}

/** Puts the plan of a step in plan mode to the user. Returns whether another step follows at once, as on approval. */
export async function reviewStep(turn: Turn, more: boolean, host: Host): Promise<boolean> {
  const { thread, dialog, tally } = turn;
  const text = planIn(turn, more);
  if (!text) return more;
  tally.text = text;
  const { info, inbox } = await host.call("thread.read", { thread: thread.id, last: 1 });
  // A message that is waiting to steer may change the plan.
  const isSteered = inbox.some(({ delivery }) => delivery === "steer");
  const asks = !info.parent && !isSteered;
  const answer = asks && (await dialog.review?.({ title: "Build this plan?", text, options: [YES, NO], plan: true }));
  const plan: Plan = answer ? verdictOf(text, answer) : { text, state: "proposed" };
  await thread.append({ kind: "plan", data: plan });
  if (plan.state === "approved" || plan.state === "edited") {
    await startBuilding(turn, plan);
    return true;
  }
  if (!plan.note && !isSteered) turn.makeLast?.("The plan is not approved.");
  if (plan.state === "rejected") {
    await thread.post(`The user did not approve that plan.${plan.note ? " Answer with a new one." : ""}`);
    // As a message of the user's, the note steers this turn, passes their hooks and outlasts a compaction.
    if (plan.note) await host.call("thread.send", { thread: thread.id, text: plan.note });
    else await notify(thread, "info", "Plan not approved.");
  }
  return false;
}

/** Has the plan put again once what was left of the last step is done. Not on a copy: plugins know a turn by its identity. */
export function reviewAgain(turn: Turn, host: Host): void {
  const { takeInput } = turn;
  turn.takeInput = async (more) => {
    turn.takeInput = takeInput;
    return takeInput(await reviewStep(turn, more, host));
  };
}
