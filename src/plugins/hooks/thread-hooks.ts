import { bound } from "../../agent/bound.ts";
import { appendNewNotes } from "../../agent/prompt.ts";
import { notify, type Thread } from "../../agent/thread.ts";
import type { ToolOutput } from "../../agent/tool.ts";
import type { Advice, CallContext, Proposal, Turn, Wrappers } from "../../agent/turn.ts";
import { type Entry, latest, type Note } from "../../protocol/entries.ts";
import { HearthError, Stop, toFailure } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import { asOutsideData, isMarked } from "../../sdk/outside.ts";
import type { Values } from "../../store/settings-file.ts";
import { type EventName, type Hook, nameOf } from "./config.ts";
import type { Answer } from "./run.ts";
import { identityOf, objection, Runner, shareOf } from "./runner.ts";
import { covers, responseOf, textOf, type Use, usesOfCall } from "./uses.ts";

const MOST_CONTINUATIONS = 8;
const GRAVEST_FIRST = ["deny", "ask", undefined, "allow"] as const;

const denials = (answers: readonly Answer[]): Answer[] => answers.filter(({ decision }) => decision === "deny");
const objections = (answers: readonly Answer[]): string => denials(answers).map(objection).join("\n");

function stopAmong(answers: readonly Answer[]): Stop | undefined {
  const answer = answers.find(({ stop }) => stop !== undefined);
  return answer && new Stop("hook", `${nameOf(answer.hook)} ended the turn${answer.stop ? `: ${answer.stop}` : "."}`);
}

/** Saying nothing outranks `allow`. */
function gravest(all: readonly (Advice | undefined)[]): Advice | undefined {
  const decision = GRAVEST_FIRST.find((each) => all.some((advice) => advice?.decision === each));
  return all.find((advice) => advice?.decision === decision);
}

function adviceOf(answers: readonly Answer[]): Advice | undefined {
  if (objections(answers)) return { decision: "deny", reason: objections(answers) };
  const asks = answers.find(({ decision }) => decision === "ask");
  if (asks) return { decision: "ask", reason: `${nameOf(asks.hook)} asks${asks.reason ? `: ${asks.reason}` : "."}` };
  return answers.some(({ decision }) => decision === "allow") ? { decision: "allow", reason: "" } : undefined;
}

/** A program that made the call is given its data too, so the forms of the old result that are in there go with it. */
function replaced({ text: old, failed, data }: ToolOutput, given: string): ToolOutput {
  const text = isMarked(old) ? asOutsideData(given) : given;
  return { text, failed, data: data && { ...data, structured: undefined, hits: undefined } };
}

/** What each event means for one thread. */
export class ThreadHooks {
  private readonly runner: Runner;
  private readonly named = new Set<string>();
  private readonly unsubscribe: () => void;
  private started = false;
  /** A hook of a tool has asked for the turn's end. */
  private stopping?: Stop;

  constructor(
    readonly thread: Thread,
    folder: string,
    host: Host,
  ) {
    this.runner = new Runner(thread, folder);
    this.unsubscribe = host.subscribe((event) => {
      if (event.thread === thread.id && event.type === "entry" && event.entry.kind === "question")
        this.announceQuestion(event.entry).catch(() => {});
    });
  }

  /** Takes the hooks for a turn, and names once each that will never run. */
  async use(hooks: readonly Hook[]): Promise<void> {
    this.runner.hooks = hooks;
    this.stopping = undefined;
    for (const hook of hooks) {
      const text = `${nameOf(hook)} does not run: ${hook.unsupported}.`;
      if (!hook.unsupported || this.named.has(text)) continue;
      this.named.add(text);
      await notify(this.thread, "warning", text);
    }
  }

  readonly message: Wrappers["message"] = async (delivery, next) => {
    const { turn, input } = delivery;
    const { entries } = this.thread;
    const fresh = !entries.some(({ kind }) => kind === "user" || kind === "end");
    if (fresh || !this.started) {
      const notes = await this.start(turn, fresh ? "startup" : "resume");
      await appendNewNotes(this.thread, notes);
      this.started = true;
    }
    const answers = await this.runner.fire({ event: "UserPromptSubmit", fields: { prompt: input.text } }, turn.signal);
    const refusal = stopAmong(answers)?.message ?? objections(answers);
    if (refusal) throw new HearthError("hook", refusal);
    await next(delivery);
    for (const { context } of answers) if (context) await this.runner.tell(turn, context);
  };

  readonly turn: Wrappers["turn"] = async (turn, next) => {
    for (let round = 0; ; round++) {
      await next(turn);
      const fields = { stop_hook_active: round > 0, last_assistant_message: turn.tally.text };
      const event = this.thread.parent ? "SubagentStop" : "Stop";
      const answers = await this.runner.fire({ event, fields }, turn.signal);
      const stop = stopAmong(answers);
      if (stop) {
        turn.makeLast?.(stop.message);
        return notify(this.thread, "info", stop.message);
      }
      const [objector] = answers.filter(({ decision, context }) => decision === "deny" || context);
      if (!objector) return;
      if (round === MOST_CONTINUATIONS)
        throw new Stop("hook", `Stopped: ${nameOf(objector.hook)} sent the model back to work ${round} times.`);
      await this.feedBack(turn, answers);
    }
  };

  readonly step: Wrappers["step"] = async (turn, next) => {
    const outcome = await next(turn);
    if (this.stopping) throw this.stopping;
    return outcome;
  };

  readonly compact: Wrappers["compact"] = async (compaction, next) => {
    const { turn, cause, hint = "" } = compaction;
    const trigger = cause === "user" ? "manual" : "auto";
    const fire = (event: EventName, fields: Values): Promise<Answer[]> =>
      this.runner.fire({ event, names: [trigger], fields: { trigger, ...fields } }, turn.signal);
    const refusal = objections(await fire("PreCompact", { custom_instructions: hint }));
    // Only a compaction ahead of need can be done without.
    if (refusal && cause === "full") return notify(this.thread, "warning", `Not compacted. ${refusal}`);
    if (refusal) throw new Stop("hook", `Not compacted. ${refusal}`);
    const notes = [...compaction.notes, ...(await this.start(turn, "compact"))];
    await next({ ...compaction, notes: [...new Map(notes.map((note) => [note.topic, note])).values()] });
    await fire("PostCompact", { compact_summary: latest(this.thread.entries, "compaction")?.summary });
  };

  readonly propose: Wrappers["propose"] = async (proposal, next) => {
    const inner = await next(proposal);
    const call = { ...proposal, ...inner };
    let { args } = inner;
    const advice: (Advice | undefined)[] = [];
    const fire = this.firingFor(call);
    for (const use of usesOfCall(call)) {
      if (this.stopping || advice.at(-1)?.decision === "deny") break;
      const answers = await fire("PreToolUse", use, {});
      const said = adviceOf(answers);
      // The real tool's name is a guess, which is enough to stop a call and not to approve one.
      if (!use.passedOn || (said && said.decision !== "allow")) advice.push(said);
      for (const { input, context } of answers) {
        if (input) args = use.amend(args, input);
        if (context) await this.runner.tell(call.turn, context);
      }
    }
    if (this.stopping) return { args: inner.args, advice: { decision: "deny", reason: this.stopping.message } };
    // A patch is allowed only when each of its changes is.
    const ours = gravest(advice);
    return { args, advice: gravest([ours ?? inner.advice, inner.advice ?? ours]) };
  };

  readonly call: Wrappers["call"] = async (call, next) => {
    const started = performance.now();
    const output = await next(call).catch(async (error: unknown) => {
      await this.after(call, { text: toFailure(error).message, failed: true }, started);
      throw error;
    });
    return this.after(call, output, started);
  };

  async end(): Promise<void> {
    const fields = { reason: "other" };
    if (this.started) await this.runner.announce({ event: "SessionEnd", names: [fields.reason], fields });
    this.leave();
  }

  leave(): void {
    this.unsubscribe();
    this.runner.stop();
  }

  private async after(call: CallContext, given: ToolOutput, started: number): Promise<ToolOutput> {
    const { turn, signal } = call;
    const fire = this.firingFor(call);
    const duration_ms = Math.round(performance.now() - started);
    let output = given;
    for (const use of signal.aborted ? [] : usesOfCall(call)) {
      if (use.removes) continue;
      const exit = given.data?.exitCode ? `Exit code ${given.data.exitCode}\n` : "";
      const answers = await (given.failed
        ? fire("PostToolUseFailure", use, { error: exit + given.text, is_interrupt: false, duration_ms })
        : fire("PostToolUse", use, { tool_response: responseOf(use, given.text), duration_ms })
      ).catch(async (error: unknown) => {
        // The call has run, and its result must say so.
        if (!signal.aborted) await notify(this.thread, "warning", `Hooks did not run: ${toFailure(error).message}`);
        return [];
      });
      await this.feedBack(turn, answers);
      const replacement = answers.findLast((answer) => answer.output !== undefined);
      if (replacement) output = replaced(given, textOf(replacement.output));
    }
    return output;
  }

  /** Fires an event for each use of one call. A hook gets a gateway's call once, by the first name that it matches. */
  private firingFor(call: Proposal): (event: EventName, use: Use, fields: Values) => Promise<Answer[]> {
    const heard = new Set<string>();
    return async (event, use, fields) => {
      if (!use.passedOn) heard.clear();
      const answers = await this.runner.fire(
        {
          event,
          heard,
          names: [use.name, call.tool.name],
          fields: { tool_name: use.name, tool_input: use.input, tool_use_id: call.ref.id, ...fields },
          covers: (condition) => covers(condition, use, call),
        },
        call.signal,
      );
      this.stopping ??= stopAmong(answers);
      return answers;
    };
  }

  /** As notes, and not in the result, which a program may be reading as data. */
  private async feedBack(turn: Turn, answers: readonly Answer[]): Promise<void> {
    for (const answer of denials(answers)) {
      await this.runner.tell(turn, `${answer.hook.event} hook feedback:\n${answer.reason || "It objects."}`);
      await notify(this.thread, "info", objection(answer));
    }
    for (const { context } of answers) if (context) await this.runner.tell(turn, context);
  }

  /** What the SessionStart hooks tell the model, as pinned notes. */
  private async start(turn: Turn, source: "startup" | "resume" | "compact"): Promise<Note[]> {
    const fields = { source, model: turn.model.info.id };
    const answers = await this.runner.fire({ event: "SessionStart", names: [source], fields }, turn.signal);
    const telling = answers.filter(({ context }) => context);
    const notes: Note[] = [];
    for (const { hook, context = "" } of telling) {
      const { text } = bound(context, shareOf(turn) / telling.length, this.thread.artifacts);
      const cut = `${nameOf(hook)} says too much for this window, so the model is given only its start and end.`;
      if (text !== context) await notify(this.thread, "warning", cut);
      notes.push({ topic: `hook:${Bun.hash(identityOf(hook)).toString(36)}`, pinned: true, text });
    }
    return notes;
  }

  private announceQuestion({ data: { form, call, reason } }: Entry<"question">): Promise<void> {
    const type = form ? "elicitation_dialog" : "permission_prompt";
    const message = form ? reason : `Hearth needs your permission to use ${call.tool}`;
    const fields = { notification_type: type, title: "Hearth", message };
    return this.runner.announce({ event: "Notification", names: [type], fields });
  }
}
