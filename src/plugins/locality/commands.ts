import type { Thread } from "../../agent/thread.ts";
import type { CallContext, Launch } from "../../agent/turn.ts";
import type { Verdict } from "../../policy/effects.ts";
import { latest } from "../../protocol/entries.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import { kinds } from "../../store/setting-kinds.ts";

const NO_SANDBOX = "This thread is local-only, and no sandbox keeps commands off the network here";

/** The policy judges connections. These are the calls that could make one unseen. */
export async function judgeLocally({ tool, effects, turn, ref }: CallContext, verdict: Verdict): Promise<Verdict> {
  if (verdict.decision === "deny") return verdict;
  const deny = (reason: string): Verdict => ({ ...verdict, decision: "deny", reason, grants: [] });
  const has = (wanted: string): boolean => effects.some(({ kind }) => kind === wanted);
  // A search engine on this machine asks others.
  if (tool.name === "web_search") return deny("This thread is local-only, so it cannot search the web.");
  if (ref.byUser) return verdict;
  if (tool.name.startsWith("fleet__") && effects.length > 0)
    return deny("This thread is local-only, and members of the fleet need not be, so it can only read of them.");
  if (has("unconfined"))
    return deny("This thread is local-only, so nothing runs outside the sandbox. Ask the user to run it.");
  if (!has("command") || verdict.readOnly || (await (await turn.situation()).confines?.())) return verdict;
  return deny(`${NO_SANDBOX}, so only read-only ones run. Ask the user to run it.`);
}

/** A check runs what the model has written, and passes no gate. */
export async function refuseUnconfined({ call, turn }: Launch): Promise<void> {
  if (call || (await (await turn.situation()).confines?.())) return;
  throw new HearthError("local_only", `${NO_SANDBOX}, so --check and --verify cannot run. See: hearth doctor`);
}

export async function setLocalOnly(host: Host, thread: Thread, text: string): Promise<string> {
  const localOnly = text.trim() ? kinds.switch().parse(text) : true;
  if (localOnly === undefined) throw badUsage("Usage: /local-only [on|off]");
  await host.call("thread.configure", { thread: thread.id, options: { localOnly } });
  await thread.append({
    kind: "options",
    data: { values: { ...latest(thread.entries, "options")?.values, localOnly } },
  });
  if (localOnly) return "This thread is local-only. A model on another machine is refused; /model chooses another.";
  return thread.settings.localOnly
    ? "It stays local-only: your settings, the project, the agent or the server say so. See: hearth config"
    : "This thread is no longer local-only.";
}
