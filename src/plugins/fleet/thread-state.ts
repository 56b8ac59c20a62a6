import type { Entry, TurnSummary } from "../../protocol/entries.ts";
import type { Event } from "../../protocol/events.ts";
import type { Condition } from "./contract.ts";
import type { Report } from "./driver.ts";
import { askOf, type Question } from "./thread-asks.ts";

/** A subscription's allowance, and an API's quota or a rate that outlasted the retries. */
const LIMIT_CODES = ["usage_limit", "rate_limited"];

const WORKER = "worker";

type Ending = Pick<TurnSummary, "status" | "text" | "error"> & { id: string };

/** The little of a thread that the fleet keeps, folded from its events. */
export class ThreadState {
  /** A turn has begun and not ended. */
  unfinished = false;
  questions: Question[] = [];
  /** The keys of the messages that wait in the thread. */
  waiting: string[] = [];
  ending?: Ending;
  /** Of the newest entry, and of the newest reply. */
  seq = 0;
  replied = 0;
  /** Of a remote thread: where it runs, or why it waits. */
  private whereabouts?: string;
  private model: Pick<Condition, "model" | "away" | "window" | "used" | "localOnly"> = {};

  /** Says whether the event starts work, only changes the report, or neither. */
  take(event: Event): "work" | "change" | undefined {
    switch (event.type) {
      case "entry":
        return this.add(event.entry);
      case "branch":
        this.unfinished = false;
        this.questions = [];
        for (const entry of event.entries) this.add(entry);
        return this.unfinished ? "work" : "change";
      case "inbox":
        this.waiting = event.inputs.map(({ key }) => key);
        return this.waiting.length > 0 ? "work" : "change";
      case "activity":
        return event.activity.phase === "compacting" ? "work" : undefined;
      case "window":
        Object.assign(this.model, { model: event.model, used: event.use.used, window: event.use.window });
        return "change";
      case "status":
        if (event.status.topic === WORKER) this.whereabouts = event.status.label;
        else if (event.status.place) this.model.localOnly = event.status.place.localOnly || undefined;
        else return undefined;
        return "change";
      case "failure":
        this.end({ id: `${this.seq}`, status: "failed", text: "", error: event.error });
        return "change";
      default:
        return undefined;
    }
  }

  add(entry: Entry): "work" | "change" | undefined {
    const { id, seq, kind, data } = entry;
    const isNew = seq > this.seq;
    this.seq = Math.max(seq, this.seq);
    switch (kind) {
      case "user":
        this.unfinished = true;
        return "work";
      case "intent":
        return "work";
      case "question":
      case "choice":
        this.questions.push(entry);
        return "change";
      case "answer":
        this.questions = this.questions.filter((question) => question.id !== data.question);
        return "change";
      case "model":
        Object.assign(this.model, { model: data.id, away: data.away, window: data.window });
        return "change";
      case "options":
        this.model.localOnly = data.values.localOnly === true || undefined;
        return "change";
      case "assistant":
        this.replied = seq;
        if (data.usage) this.model.used = data.usage.input + data.usage.output;
        return "change";
      case "compaction":
        this.model.used = data.tokensAfter;
        return "change";
      case "end":
        // A rewind brings back earlier ends, which are no news.
        this.end(isNew ? { id, status: data.status, text: data.text, error: data.error } : this.ending);
        return "change";
      default:
        return undefined;
    }
  }

  private end(ending?: Ending): void {
    this.unfinished = false;
    this.questions = [];
    this.ending = ending;
  }

  /** `busy`: its host still has work for it. */
  report(busy: boolean): Report {
    const asks = this.questions.map(askOf);
    const state = asks.length > 0 ? "blocked" : busy || this.unfinished ? "working" : "idle";
    const { id, status, text = "", error } = this.ending ?? {};
    const interrupted = error?.code === "interrupted";
    const stuck = error?.code === "goal_blocked";
    const last = id
      ? { id, text, failed: status !== "done" && !interrupted, interrupted, stuck, why: error?.message }
      : undefined;
    const limited =
      !this.unfinished && error && LIMIT_CODES.includes(error.code) ? { until: error.resetsAt } : undefined;
    const detail = asks[0]?.title ?? (state === "idle" || limited ? error?.message : this.whereabouts);
    return { ...this.model, state, detail, limited, asks, last };
  }
}
