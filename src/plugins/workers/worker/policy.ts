// A remote run has the rights that both its user and its worker give it.
import type { Wrappers } from "../../../agent/turn.ts";
import type { Verdict } from "../../../policy/effects.ts";
import { MODES, type Mode } from "../../../protocol/entries.ts";
import type { Values } from "../../../store/settings-file.ts";
import type { Settings } from "../../../store/settings-table.ts";
import { TRAVELLING } from "../desk/travelling.ts";

const STRICTNESS: Verdict["decision"][] = ["allow", "ask", "deny"];
/** These count only in the second verdict, so the sandbox too is laid out by the worker's own. */
const RIGHTS = ["yes", "approvals", "allow", "trust", "sandbox"];

/** Those of a run's settings that its thread is opened with, over the worker's flags. */
export function threadOptions(run: Values): Values {
  const harmless = Object.entries(run).filter(([key]) => TRAVELLING.includes(key) && !RIGHTS.includes(key));
  return { ...Object.fromEntries(harmless), ...(run.sandbox === "on" && { sandbox: "on" }) };
}

/** Whether `thread.configure` may set this on a worker. */
export const mayConfigure = (key: string): boolean =>
  key === "model" || (TRAVELLING.includes(key) && ![...RIGHTS, "ask", "deny"].includes(key));

export function byBoth(worker: string, own: Settings, run: Values): Wrappers["judge"] {
  const stricter = (mode: Mode): Mode =>
    MODES.indexOf(own.mode ?? mode) > MODES.indexOf(mode) ? (own.mode ?? mode) : mode;
  return async (call, next) => {
    const { situation } = call;
    const { rules } = situation;
    const allow = [...rules.allow, ...((run.allow as string[] | undefined) ?? [])];
    const asUser = { ...situation, yes: !!run.yes, auto: run.approvals === "auto", rules: { ...rules, allow } };
    const user = await next({ ...call, situation: asUser });
    const workers = await next({ ...call, situation: { ...situation, mode: stricter(situation.mode) } });
    if (STRICTNESS.indexOf(workers.decision) <= STRICTNESS.indexOf(user.decision)) return user;
    return { ...workers, reason: `${workers.reason} That is the policy of the worker ${worker}.` };
  };
}
