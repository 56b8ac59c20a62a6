// Judges an agent's own calls: before they run where it asks, and else afterwards.
import type * as acp from "@agentclientprotocol/sdk/unstable";
import { runWith } from "../../agent/gate.ts";
import type { CallResult, ToolOutput } from "../../agent/tool.ts";
import { oneLine } from "../../protocol/text.ts";
import { shortId } from "../../store/ids.ts";
import { planAsCall, recordDone, recordUnasked, standIn } from "./calls.ts";
import type { Course } from "./course.ts";
import { type Deed, deedsOf, isLent, nameOf } from "./deeds.ts";
import type { Tracked } from "./tracked.ts";

const NOT_RUN: ToolOutput = {
  failed: true,
  verdict: "cancelled",
  text: "Not run: another part of the call was refused.",
};

export async function recordPlan(course: Course, entries: acp.PlanEntry[]): Promise<void> {
  const { call, output } = planAsCall(shortId(9), entries);
  await recordDone(course.turn, await course.announce(call), "", false, output);
}

/** A lent tool passes the gate when it is called, and a harmless one has nothing to be judged. */
function isQuiet(course: Course, { call }: Tracked): boolean {
  const name = nameOf(call);
  const [deed] = deedsOf(call, course.turn.thread.cwd);
  return deed?.name === name && (!!course.link.row.harmless?.includes(name) || (course.link.lends && isLent(name)));
}

/** For a call that has ended. It is stored now if the agent did not ask for it. */
export async function judgeAfter(course: Course, tracked: Tracked, output = tracked.output): Promise<void> {
  const quiet = tracked.taken ? tracked.quiet : isQuiet(course, tracked);
  // Some agents show their plan only as the arguments of such a tool.
  const { todos } = (tracked.call.rawInput ?? {}) as { todos?: acp.PlanEntry[] };
  if (quiet && Array.isArray(todos)) return recordPlan(course, todos);
  if (tracked.taken || quiet) return;
  tracked.taken = true;
  const { title, asksToRead } = course.link.row;
  // An agent that asks for everything checks a call first, and turns down an edit that does not fit, for one.
  const turnedDown = asksToRead && tracked.call.status === "failed";
  for (const deed of deedsOf(tracked.call, course.turn.thread.cwd)) {
    const call = await course.announce({ id: shortId(9), name: deed.name, args: deed.args });
    const stop = turnedDown
      ? await recordDone(course.turn, call, deed.title, false, output)
      : await recordUnasked(course.turn, call, deed, output, title);
    if (stop) course.fail(stop);
  }
  course.cutIfDue();
}

/** Puts each deed of a call to the gate. The agent may go ahead once all of them wait for it. */
export async function judgeBefore(course: Course, tracked: Tracked, mayAllowOnce: boolean): Promise<boolean> {
  tracked.running?.end({ text: "It asked again before it went on." });
  tracked.taken = true;
  course.cutIfDue();
  if (course.hasStopped) return false;
  tracked.quiet = isQuiet(course, tracked);
  if (tracked.quiet) return true;
  const { promise: ended, resolve } = Promise.withResolvers<ToolOutput>();
  const outputs: ((text: string) => void)[] = [];
  const results: Promise<CallResult>[] = [];
  for (const deed of deedsOf(tracked.call, course.turn.thread.cwd)) {
    const problem = await problemWith(course, tracked, deed, mayAllowOnce);
    const call = await course.announce({ id: shortId(9), name: deed.name, args: deed.args, problem });
    const started = Promise.withResolvers<undefined>();
    const tool = standIn(deed, course.link.row.title, (output) => {
      outputs.push(output);
      started.resolve(undefined);
      return ended;
    });
    const result = course.keepOpen(runWith(tool, course.turn, call).then((done) => passOn(course, done)));
    results.push(result);
    const refused = await Promise.race([started.promise, result]);
    if (!refused) continue;
    course.refusals.push(`${deed.name} ${oneLine(deed.title)}: ${refused.text}`);
    resolve(NOT_RUN);
    await Promise.allSettled(results);
    return false;
  }
  if (course.hasStopped) {
    resolve({ ...NOT_RUN, text: "Not run: the agent had stopped." });
    return false;
  }
  course.refusals = [];
  const end = (output = tracked.output): void => {
    tracked.running = undefined;
    resolve(output);
    // What the agent does next comes after this call's checkpoint, hooks and result.
    void course.inOrder(() => Promise.allSettled(results));
  };
  tracked.running = { end, output: (text) => outputs[0]?.(text) };
  return true;
}

async function problemWith(
  course: Course,
  { call }: Tracked,
  { name }: Deed,
  mayAllowOnce: boolean,
): Promise<string | undefined> {
  if (call.kind === "switch_mode") return "Not run: the user sets the mode, in Hearth.";
  if (!mayAllowOnce) return "Not run: the agent offered no way to allow this call only once.";
  return (await course.turn.kit.limit())(name) ? undefined : `Not run: ${name} is not among your tools here.`;
}

/** An answer to a request for permission is a bare yes or no, so what the user said with it goes as a note. */
async function passOn(course: Course, result: CallResult): Promise<CallResult> {
  const { thread } = course.turn;
  const { call, data, text } = result;
  const asked = thread.entries.findLast((entry) => entry.kind === "question" && entry.data.call.id === call.id);
  const answer =
    asked && thread.entries.findLast((entry) => entry.kind === "answer" && entry.data.question === asked.id);
  const note = answer?.kind === "answer" && answer.data.note;
  if (!note && !data?.amended) return result;
  const said = result.status === "refused" ? text : `The user says: ${note}`;
  await thread.append({ kind: "note", data: { text: `About ${call.tool} ${call.title}: ${said}` } });
  course.wantsCut = true;
  return result;
}
