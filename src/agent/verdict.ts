import type { Situation, Verdict } from "../policy/effects.ts";
import { judge } from "../policy/judge.ts";
import { unresolved } from "../protocol/unresolved.ts";
import { type CallContext, compose } from "./turn.ts";

const IN_DOUBT = "The same call was running when Hearth ended, and may have taken effect already.";

/** The policy's verdict on a call as things are now, or as they would be with `suppose`. */
export async function verdictOn(context: CallContext, suppose?: Partial<Situation>): Promise<Verdict> {
  const { turn, tool, args, effects, advice } = context;
  const situation = {
    ...(await turn.situation()),
    ...(tool.foreign && { sandboxed: false }),
    ...(advice?.decision === "allow" && { yes: true }),
    ...suppose,
  };
  const policy = compose(turn.kit.wrappers.judge, (call) => judge(call.tool.name, call.effects, call.situation));
  const judged = await policy({ ...context, situation });
  const stricter = advice && advice.decision !== "allow" && judged.decision !== "deny";
  const verdict = stricter ? { ...judged, ...advice, grants: [] } : judged;
  if (verdict.readOnly || verdict.decision === "deny") return verdict;
  // Only a person may have an effect happen twice. A new timeout does not make a command another one.
  const repeats = unresolved(turn.thread.entries).some(
    (earlier) =>
      earlier.call.tool === tool.name &&
      Bun.deepEquals(tool.effects(earlier.args, turn.thread), effects) &&
      (effects.every(({ kind }) => kind === "command") || Bun.deepEquals(earlier.args, args)),
  );
  return repeats ? { ...verdict, decision: "ask", reason: IN_DOUBT, guarded: true, grants: [] } : verdict;
}
