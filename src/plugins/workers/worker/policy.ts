// A remote run has the rights that both its user and its worker give it.
import type { Wrappers } from "../../../agent/turn.ts";
import type { Verdict } from "../../../policy/effects.ts";
import { MODES, type Mode } from "../../../protocol/entries.ts";
import type { Values } from "../../../store/settings-file.ts";
import type { Settings } from "../../../store/settings-table.ts";
import { only, TRAVELLING } from "../travelling.ts";

const STRICTNESS: Verdict["decision"][] = ["allow", "ask", "deny"];
/** The sandbox is laid out by the worker's own. */
const WORKERS_OWN = ["allow", "trust", "sandbox"];

/** What a run's thread is opened with, over the worker's flags. Its `approvals` are the user's, who may change them. */
export const threadOptions = (own: Settings, run: Values): Values => ({
  ...only(run, (key) => TRAVELLING.includes(key) && !WORKERS_OWN.includes(key)),
  ...(run.sandbox === "on" && { sandbox: "on" }),
  yes: !!(own.yes && run.yes),
  approvals: run.approvals ?? "strict",
});

export function byBoth(worker: string, own: Settings, run: Values): Wrappers["judge"] {
  const stricter = (mode: Mode): Mode =>
    MODES.indexOf(own.mode ?? mode) > MODES.indexOf(mode) ? (own.mode ?? mode) : mode;
  return async (call, next) => {
    const { situation, advice } = call;
    const { rules, yes, mode } = situation;
    const alone = (mine: unknown, theirs: unknown): boolean => !!mine && !theirs;
    // A hook is the worker's, and cannot say yes for the user.
    const usersYes = alone(run.yes, own.yes) || (yes && (!!run.yes || advice?.decision !== "allow"));
    const allow = [...rules.allow, ...((run.allow as string[] | undefined) ?? [])];
    const user = await next({ ...call, situation: { ...situation, yes: usersYes, rules: { ...rules, allow } } });
    const asWorker = { yes: yes || alone(own.yes, run.yes), auto: own.approvals === "auto", mode: stricter(mode) };
    const workers = await next({ ...call, situation: { ...situation, ...asWorker } });
    if (STRICTNESS.indexOf(workers.decision) <= STRICTNESS.indexOf(user.decision)) return user;
    return { ...workers, reason: `${workers.reason} That is the policy of the worker ${worker}.` };
  };
}
