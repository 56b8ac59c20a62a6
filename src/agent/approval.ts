import type { Verdict } from "../policy/effects.ts";
import type { Args, Preview, ResultData, ResultStatus } from "../protocol/entries.ts";
import { toFailure } from "../protocol/errors.ts";
import { isWithin } from "../workspace/within.ts";
import { notify } from "./thread.ts";
import { type CallContext, toolContext } from "./turn.ts";
import { verdictOn } from "./verdict.ts";

/** The call may run, as `context` now describes it. `remark` is put before its result. */
interface Approved {
  context: CallContext;
  remark?: string;
}

interface Declined {
  status: ResultStatus;
  text: string;
  data?: ResultData;
}

const refused = (text: string, refusal?: string): Declined => ({ status: "refused", text, data: { refusal } });
const denied = ({ reason }: Verdict): Declined => refused(`Refused: ${reason}`, reason);

/** Turns a verdict into a yes or a no, by asking a person where it must. `edit` rebuilds the call from new arguments. */
export async function approve(
  proposed: CallContext,
  verdict: Verdict,
  edit: (args: Args) => Promise<CallContext>,
): Promise<Approved | Declined> {
  const { turn, ref, tool, args, signal } = proposed;
  if (verdict.decision === "deny") return denied(verdict);
  if (verdict.decision === "allow" || ref.byUser)
    return { context: { ...proposed, changes: !verdict.readOnly, targets: verdict.targets, byPerson: !!ref.byUser } };
  if (!turn.ask) return refuseUnasked(proposed, verdict);

  // What --yes would not approve is private, and an error that quotes it must wait for the answer.
  const ordinary = (await verdictOn(proposed, { yes: true })).decision === "allow";
  let preview: Preview = {};
  try {
    preview = (await tool.preview?.(args, toolContext(proposed))) ?? {};
  } catch (error) {
    if (ordinary) return { status: "error", text: toFailure(error).message };
  }
  const { reason, grants } = verdict;
  const offersAuto = ordinary && !verdict.destructive && turn.thread.settings.approvals !== "auto";
  // One command opens many connections, so a yes to a host cannot be for one alone.
  const lasting = grants.length > 0 && proposed.effects.every((effect) => effect.kind === "network" && !effect.request);
  const reach = { lasting, ...(turn.thread.guestFolder && { threadOnly: true }) };
  const answer = await turn.ask({ call: ref, args, reason, preview, grants, offersAuto, ...reach }, signal);
  const who = answer.by ? `The agent ${answer.by}` : "The user";
  const said = answer.note ? ` ${who} says: ${answer.note}` : "";
  if (answer.decision === "expired") {
    turn.tally.refused++;
    return refused("Refused: nobody approved this call in time. Do not work around it.", "Nobody answered in time.");
  }
  if (answer.decision === "no" || answer.decision === "cancelled") {
    return refused(
      `${who} refused this call.${said || " Do not try it another way."}`,
      answer.note && `${answer.by ? `Note of ${answer.by}` : "Your note"}: ${answer.note}`,
    );
  }

  let context = proposed;
  if (answer.args) {
    const edited = turn.kit.repair({ name: tool.name, args: answer.args }, turn.kit.tools);
    if (edited.problem) return { status: "error", text: `Not run: the user's edit is invalid. ${edited.problem}` };
    try {
      context = await edit(edited.args);
    } catch (error) {
      return { status: "error", text: toFailure(error).message };
    }
  }
  // The arguments, the mode or the files may have changed while the question was open.
  const now = await verdictOn(context);
  if (now.decision === "deny") return denied(now);
  if (now.guarded && !verdict.guarded && !answer.args) return approve(context, now, edit);
  // Whoever turns auto on expects this call to run as the later ones will.
  const byPerson = !answer.by && (answer.decision !== "auto" || now.decision !== "allow");
  const changed = answer.args ? `The user changed the arguments to ${JSON.stringify(context.args)}.` : "";
  return {
    context: { ...context, byPerson, changes: !now.readOnly, targets: now.targets },
    remark: (changed + said).trim(),
  };
}

/** Tells the model that nobody can approve, and the user which flag would have. */
async function refuseUnasked(context: CallContext, { reason, grants }: Verdict): Promise<Declined> {
  const { turn, ref } = context;
  turn.tally.refused++;
  const withYes = await verdictOn(context, { yes: true });
  const rules = grants.map((rule) => `--allow '${rule.replaceAll("'", "'\\''")}'`).join(" ");
  const flags = [withYes.decision === "allow" ? "--yes" : "", rules].filter(Boolean).join(" or ");
  const fix = flags ? `Allow it with ${flags}.` : "--yes does not cover this; the terminal UI can ask you.";
  const text = `Refused ${ref.tool} ${ref.title}: ${reason} ${fix}`;
  // Most outside paths from a small model are guesses at where the project is.
  const strays = context.effects.some((effect) => "path" in effect && !isWithin(effect.path, turn.thread.cwd));
  const advice = strays ? 'The project\'s files have relative paths; read "." lists them.' : "Do not work around it.";
  await notify(turn.thread, "warning", text);
  return refused(`Refused: this needs approval and nobody can be asked. ${reason} ${advice}`, "Nobody could be asked.");
}
