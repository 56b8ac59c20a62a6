// How a thread stands, in the words that every face uses.
import { percent, seconds, tokens } from "../protocol/amounts.ts";
import type { Activity, Place } from "../protocol/events.ts";
import { size } from "../protocol/text.ts";
import { costText, knownCost } from "../protocol/usage.ts";
import type { View } from "../protocol/view.ts";

/** The share of the window from which its use is shown as a warning. */
export const NEARLY_FULL = 0.85;

const PHASES: Partial<Record<Activity["phase"], string>> = {
  connecting: "Connecting",
  queued: "Queued for the engine",
  warming: "Warming the engine's cache",
  compacting: "Compacting",
  checking: "Checking",
};

export interface Doing {
  what: string;
  progress?: { done: number; total: number };
  details?: string[];
}

/** What the thread is waiting for; undefined when it is idle. */
export function doingOf({ activity, draft, items, running, questions }: View): Doing | undefined {
  if (activity.phase === "retrying")
    return {
      what: `Retrying in ${seconds(activity.delayMs)} (attempt ${activity.attempt})`,
      details: [activity.reason],
    };
  if (activity.phase === "working") {
    const { label: what, done = 0, total } = activity;
    return total ? { what, progress: { done, total }, details: [size(total)] } : { what };
  }
  const phase = PHASES[activity.phase];
  if (phase) return { what: phase };
  if (activity.phase === "calling") return { what: "Writing a tool call" };
  if (draft.text || draft.reasoning) return { what: draft.text ? "Writing" : "Thinking" };
  if (activity.phase === "prefill" && activity.done < activity.total) {
    const { done, total, ms } = activity;
    const left = done > 0 && ms > 0 ? [`${seconds((ms * (total - done)) / done)} left`] : [];
    return { what: "Reading", progress: { done, total }, details: [...left, `${tokens(total)} tokens`] };
  }
  const last = items.at(-1);
  if (!running) return undefined;
  if (questions.length > 0) return { what: "Waiting for an answer" };
  return { what: last?.kind === "card" && !last.result ? "Running" : "Waiting for the model" };
}

/** Whether text leaves the machine, in words that still say so when they are cut. */
export function placeText({ away, via, connected, localOnly }: Place): string {
  if (localOnly) return "local only";
  if (away.length > 0) return `sent to ${away.join(", ")}`;
  return via ? `via ${via}` : connected ? "local" : "no model";
}

/** An engine that never reports cached tokens may still have a cache, so it is not shown as missing it. */
export const cacheText = ({ usage, lastStep }: View): string | undefined =>
  usage.cached > 0 && lastStep ? `cache ${percent(lastStep.usage.cached, lastStep.usage.input)}` : undefined;

/** An unknown cost is worth a word only where there is likely to be one. */
export const spentText = ({ spent, place }: Pick<View, "spent" | "place">): string | undefined =>
  spent && (knownCost(spent) > 0 || place?.away.length) ? costText(spent) : undefined;

export const speedText = (tokensPerSecond: number): string =>
  `${tokensPerSecond.toFixed(tokensPerSecond < 10 ? 1 : 0)} tok/s`;

/** For a member of the fleet. */
export function stateWord(member: { state: string; restorable?: boolean; limited?: object; failed?: true }): string {
  const { state, restorable, limited, failed } = member;
  if (state === "blocked") return "needs you";
  if (restorable) return "rebooted";
  if (limited && state !== "exited") return "at limit";
  return failed ? "failed" : state;
}
