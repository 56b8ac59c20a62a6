import { bound } from "../../agent/bound.ts";
import { notify, type Thread } from "../../agent/thread.ts";
import { clip, estimateTokens } from "../../agent/tokens.ts";
import type { Turn } from "../../agent/turn.ts";
import { toFailure } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Values } from "../../store/settings-file.ts";
import { commandLine, type EventName, type Hook, matches, nameOf, rowOf } from "./config.ts";
import { type Answer, runHook } from "./run.ts";
import { Transcript } from "./transcript.ts";

const SLOW_MS = 1000;
const MOST_REASON_TOKENS = 400;
const LEAST_TOKENS = 60;
const TOPIC = "hook";
const NO_ROOM = "[More from hooks was left out to save room.]";

export interface Firing {
  event: EventName;
  /** What matchers are tested on. Without them every hook of the event runs. */
  names?: readonly string[];
  fields: Values;
  /** The hooks that have had this already, by their identity. Those that get it now are added. */
  heard?: Set<string>;
  /** Tests a hook's `if`, which only tool events can. */
  covers?(condition: string): Promise<boolean>;
}

/** The tokens that hooks may add to one request. */
export const shareOf = ({ model }: Turn): number => Math.min(4000, model.info.window / 5);

/** One sentence on a hook that failed or said no. */
export function objection({ hook, failure, reason }: Answer): string {
  if (failure) return `${nameOf(hook)} failed: ${failure}`;
  if (!reason) return `${nameOf(hook)} objects.`;
  // A small model would take the hook's command for advice.
  return `A ${hook.event} hook (${hook.source}) objects: ${clip(reason, MOST_REASON_TOKENS)}`;
}

/** The same command runs once, however many sources name it; a plugin's is its own. */
export const identityOf = ({ command, args, bundle, broken }: Hook): string =>
  JSON.stringify([command, args, bundle?.name, broken]);

function permissionMode({ mode, settings }: Thread): string {
  if (mode !== "build") return "plan";
  return settings.yes || settings.approvals === "auto" ? "acceptEdits" : "default";
}

/** Runs one thread's hooks, and passes on what they have to say. */
export class Runner {
  hooks: readonly Hook[] = [];
  private readonly transcript: Transcript;
  /** For hooks that no turn waits for. */
  private readonly life = new AbortController();

  constructor(
    private readonly thread: Thread,
    folder: string,
  ) {
    this.transcript = new Transcript(thread, folder);
  }

  /** Runs the matching hooks side by side. A failed one denies where it guards, and is only reported elsewhere. */
  async fire(firing: Firing, signal: AbortSignal): Promise<Answer[]> {
    const { guards, blocks } = rowOf(firing.event);
    const hooks = await this.matching(firing);
    if (hooks.length === 0) return [];
    const input = this.inputFor(firing);
    const awaited = hooks.filter((hook) => !hook.async && !hook.asyncRewake);
    for (const hook of hooks) if (!awaited.includes(hook)) this.inBackground(hook, input);
    const answers = await this.waitFor(awaited, input, signal);
    for (const answer of answers) {
      if (answer.message) await notify(this.thread, "info", clip(answer.message, 2000));
      if (answer.failure && guards) answer.decision = "deny";
      else if (answer.failure || (answer.decision === "deny" && !blocks))
        await notify(this.thread, "warning", objection(answer));
    }
    return answers;
  }

  /** For events outside a turn, when nothing can be appended. Resolves when all have ended. */
  async announce(firing: Firing): Promise<void> {
    const hooks = await this.matching(firing);
    if (hooks.length === 0) return;
    const input = this.inputFor(firing);
    await Promise.all(hooks.map((hook) => this.inBackground(hook, input)));
  }

  /** Gives the model a text with its next request, within what is left of the hooks' share of that request. */
  async tell(turn: Turn, whole: string): Promise<void> {
    const { entries, artifacts } = this.thread;
    const since = entries.slice(entries.findLastIndex(({ kind }) => kind === "assistant" || kind === "end") + 1);
    const told = since.flatMap(({ kind, data }) => (kind === "note" && data.topic === TOPIC ? data.text : []));
    const room = shareOf(turn) - estimateTokens(told.join("\n"));
    const text = room < LEAST_TOKENS ? NO_ROOM : bound(whole, room, artifacts).text;
    if (!told.includes(whole) && !told.includes(text))
      await this.thread.append({ kind: "note", data: { topic: TOPIC, text } });
  }

  stop(): void {
    this.life.abort();
  }

  private async matching({ event, names, covers, heard = new Set() }: Firing): Promise<Hook[]> {
    const found: Hook[] = [];
    for (const hook of this.hooks) {
      if (hook.event !== event || hook.unsupported || (names && !matches(hook.matcher, names))) continue;
      if (heard.has(identityOf(hook)) || (hook.if && !(await covers?.(hook.if)))) continue;
      heard.add(identityOf(hook));
      found.push(hook);
    }
    return found;
  }

  private inputFor({ event, fields }: Firing): string {
    const { thread } = this;
    const common = {
      session_id: thread.id,
      transcript_path: this.transcript.update(),
      cwd: thread.cwd,
      permission_mode: permissionMode(thread),
      hook_event_name: event,
    };
    return `${JSON.stringify({ ...common, ...fields })}\n`;
  }

  private async waitFor(hooks: readonly Hook[], input: string, signal: AbortSignal): Promise<Answer[]> {
    const { thread } = this;
    const running = new Set(hooks);
    let shown = false;
    const slow = setTimeout(() => {
      const labels = [...running].map((hook) => hook.statusMessage ?? `Running the hook ${commandLine(hook)}`);
      thread.emit({ type: "activity", activity: { phase: "working", label: oneLine(labels.join("; ")) } });
      shown = true;
    }, SLOW_MS);
    try {
      return await Promise.all(
        hooks.map((hook) => runHook(hook, input, thread, signal).finally(() => running.delete(hook))),
      );
    } finally {
      clearTimeout(slow);
      if (shown) thread.emit({ type: "activity", activity: { phase: "waiting" } });
    }
  }

  private async inBackground(hook: Hook, input: string): Promise<void> {
    const { thread, life } = this;
    const warn = (text: string): void => thread.emit({ type: "toast", level: "warning", text });
    try {
      const answer = await runHook(hook, input, thread, life.signal);
      const objects = answer.decision === "deny";
      if (answer.failure || objects) warn(objection(answer));
      if (answer.message) warn(oneLine(answer.message, 500));
      const text = objects && hook.asyncRewake ? objection(answer) : answer.context;
      if (text) await thread.post(bound(text, MOST_REASON_TOKENS * 2, thread.artifacts).text);
    } catch (error) {
      if (!life.signal.aborted) warn(objection({ hook, failure: toFailure(error).message }));
    }
  }
}
