import type { CallRef, Entry, EntryKinds, Mode, Timings, Usage } from "./entries.ts";
import {
  type Activity,
  afterReply,
  type Event,
  type Input,
  type Place,
  type Status,
  type WindowUse,
} from "./events.ts";
import { addUsage, NO_USAGE } from "./usage.ts";

/** A call, from its question or start to its result. */
export interface Card {
  kind: "card";
  id: string;
  call: CallRef;
  /** It has asked for approval, and has not started. */
  waits?: true;
  /** The tail of what a running call has printed. */
  output: string;
  result?: EntryKinds["result"];
  /** The id of the result's entry. */
  resultEntry?: string;
  /** What the user found out about an `unknown` result. */
  resolution?: EntryKinds["resolution"];
}

/** One block of a transcript. An item that changes is replaced, so a face can cache its drawing by identity. */
export type Item = Card | Entry<"user" | "assistant" | "compaction" | "notice" | "end">;

/** A thread as a face shows it. */
export interface View {
  items: Item[];
  /** The reply that is streaming. */
  draft: { text: string; reasoning: string };
  /** Open questions, oldest first. */
  questions: Entry<"question" | "choice">[];
  inbox: Input[];
  /** Whether a turn is under way. */
  running: boolean;
  activity: Activity;
  mode: Mode;
  model?: string;
  /** The settings that belong to the thread, once it has stored any. */
  options?: EntryKinds["options"]["values"];
  statuses: Map<string, Status>;
  window?: WindowUse;
  lastStep?: { usage: Usage; timings?: Timings };
  /** Of the entries that are shown. */
  usage: Usage;
  /** What the thread has used in all, which is what it has cost. */
  spent?: Usage;
  /** Where its text goes. */
  place?: Place;
  /** Of the newest entry folded in. */
  seq: number;
  /** Counts the times that `items` was replaced by another branch. */
  branch: number;
}

const LIVE_OUTPUT_CHARS = 4000;

export function emptyView(mode: Mode = "build"): View {
  return {
    items: [],
    draft: { text: "", reasoning: "" },
    questions: [],
    inbox: [],
    running: false,
    activity: { phase: "idle" },
    mode,
    statuses: new Map(),
    usage: NO_USAGE,
    seq: 0,
    branch: 0,
  };
}

/** Where the call's unfinished card is, or the end when it has none. Such a card is never older than its reply. */
function cardIndex({ items }: View, callId: string): number {
  for (let index = items.length - 1; index >= 0; index--) {
    const item = items[index];
    if (item?.kind === "assistant" && !item.data.alongside) break;
    if (item?.kind === "card" && item.call.id === callId) return index;
  }
  return items.length;
}

function show(view: View, entry: Entry): void {
  switch (entry.kind) {
    case "mode":
      view.mode = entry.data.mode;
      return;
    case "model":
      view.model = entry.data.id;
      return;
    case "options":
      view.options = entry.data.values;
      return;
    case "question":
    case "intent":
    case "result": {
      if (entry.kind === "question") view.questions = [...view.questions, entry];
      // A child's call has its card in the child.
      if (entry.kind === "question" && entry.data.from) return;
      const { call } = entry.data;
      const index = cardIndex(view, call.id);
      const { id } = view.items[index] ?? entry;
      if (entry.kind === "result") {
        view.items[index] = { kind: "card", id, call, output: "", result: entry.data, resultEntry: entry.id };
        if (entry.data.data?.childUsage) view.usage = addUsage(view.usage, entry.data.data.childUsage);
      } else if (entry.kind === "intent" || index === view.items.length) {
        // A running call may ask too, and keeps its output then.
        view.items[index] = { kind: "card", id, call, output: "", ...(entry.kind === "question" && { waits: true }) };
      }
      return;
    }
    case "choice":
      view.questions = [...view.questions, entry];
      return;
    case "resolution": {
      const index = view.items.findLastIndex((item) => item.kind === "card" && item.resultEntry === entry.data.result);
      const card = view.items[index];
      if (card?.kind === "card") view.items[index] = { ...card, resolution: entry.data };
      return;
    }
    case "answer":
      view.questions = view.questions.filter((question) => question.id !== entry.data.question);
      return;
    case "user":
      view.running = true;
      break;
    case "assistant":
      view.activity = afterReply(view.activity);
      view.draft = { text: "", reasoning: "" };
      view.usage = addUsage(view.usage, entry.data.usage);
      if (entry.data.usage) view.lastStep = { usage: entry.data.usage, timings: entry.data.timings };
      break;
    case "compaction":
      view.usage = addUsage(view.usage, entry.data.usage);
      break;
    case "route":
      view.usage = addUsage(view.usage, entry.data.usage);
      return;
    case "end":
      Object.assign(view, { running: false, questions: [], draft: { text: "", reasoning: "" } });
      break;
    case "notice":
      break;
    default:
      return;
  }
  view.items.push(entry);
}

/** Folds one event into the view, in place: copying a long transcript for every token would be quadratic. */
export function reduce(view: View, event: Event): void {
  switch (event.type) {
    case "entry":
      if (event.entry.seq > view.seq) show(view, event.entry);
      view.seq = Math.max(view.seq, event.entry.seq);
      break;
    case "text":
    case "reasoning":
      view.draft[event.type] += event.text;
      break;
    case "draft":
      view.draft = { text: event.text, reasoning: event.reasoning };
      break;
    case "output": {
      const index = cardIndex(view, event.call);
      const card = view.items[index];
      if (card?.kind === "card")
        view.items[index] = { ...card, output: (card.output + event.text).slice(-LIVE_OUTPUT_CHARS) };
      break;
    }
    case "activity":
      view.activity = event.activity;
      break;
    case "branch": {
      const { inbox, model, window, statuses, branch } = view;
      Object.assign(view, emptyView(view.mode), {
        inbox,
        model,
        window,
        statuses,
        lastStep: undefined,
        branch: branch + 1,
      });
      for (const entry of event.entries) reduce(view, { type: "entry", thread: event.thread, entry });
      break;
    }
    case "failure": {
      const data = { status: "failed", error: event.error, text: "", steps: 0, refused: 0, usage: NO_USAGE } as const;
      show(view, {
        kind: "end",
        data,
        id: `failure-${view.items.length}`,
        parent: null,
        seq: view.seq,
        time: Date.now(),
      });
      break;
    }
    case "inbox":
      view.inbox = event.inputs;
      break;
    case "status":
      view.statuses.set(event.status.topic, event.status);
      view.place = event.status.place ?? view.place;
      view.spent = event.status.spent ?? view.spent;
      break;
    case "window":
      view.model = event.model;
      view.window = event.use;
      break;
  }
}
