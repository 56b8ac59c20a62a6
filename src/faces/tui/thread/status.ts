import type { Attachment } from "../../../client/attachment.ts";
import { costText } from "../../../protocol/cost.ts";
import { knownCost } from "../../../protocol/entries.ts";
import type { Activity } from "../../../protocol/events.ts";
import { count, size } from "../../../protocol/text.ts";
import type { View } from "../../../protocol/view.ts";
import { keyLabel } from "../terminal/keys.ts";
import { bar, percent, seconds, tokens } from "../text/format.ts";
import { facts, fit, safeLine } from "../text/rows.ts";
import { style } from "../text/style.ts";
import type { Session } from "./session.ts";

export const SPINNER_MS = 125;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const PENDING_ROWS = 3;
const LENT_CALLS = 8;
const NEARLY_FULL = 0.85;

const PHASES: Partial<Record<Activity["phase"], string>> = {
  connecting: "Connecting",
  queued: "Queued for the engine",
  warming: "Warming the engine's cache",
  compacting: "Compacting",
  checking: "Checking",
};

function doing({ activity, draft, items, running, questions }: View, width: number): string[] {
  if (activity.phase === "retrying") {
    return [`Retrying in ${seconds(activity.delayMs)} (attempt ${activity.attempt})`, safeLine(activity.reason)];
  }
  if (activity.phase === "working") {
    const { label, done = 0, total } = activity;
    const what = fit(safeLine(label), Math.max(16, width - 44));
    if (!total) return [fit(safeLine(label), width - 4)];
    return [`${what} ${bar(done, total, width < 60 ? 6 : 12)} ${percent(done, total)}`, size(total)];
  }
  const phase = PHASES[activity.phase];
  if (phase) return [phase];
  if (activity.phase === "calling") return ["Writing a tool call"];
  if (draft.text || draft.reasoning) return [draft.text ? "Writing" : "Thinking"];
  if (activity.phase === "prefill" && activity.done < activity.total) {
    const { done, total, ms } = activity;
    const progress = `Reading ${bar(done, total, width < 60 ? 6 : 12)} ${percent(done, total)}`;
    const left = done > 0 && ms > 0 ? [`${seconds((ms * (total - done)) / done)} left`] : [];
    return [progress, ...left, `${tokens(total)} tokens`];
  }
  const last = items.at(-1);
  if (!running) return [];
  if (questions.length > 0) return ["Waiting for an answer"];
  return [last?.kind === "card" && !last.result ? "Running" : "Waiting for the model"];
}

/** What the thread is waiting for; empty when it is idle. Only work that the user asked for is animated. */
export function activityRow(
  { view, busy, turnStarted, errands: [errand], offer, attachment }: Session,
  width: number,
): string {
  if (offer?.cancel && !busy)
    return facts([style.warning(safeLine(offer.cancel.label)), style.faint(`${keyLabel("cancel")} cancels`)], width);
  const own = view.running ? undefined : errand;
  const [what, ...details] = [...(own ? [fit(safeLine(own.label), width >> 1)] : []), ...doing(view, width)];
  if (!what) return "";
  if (!busy) return style.faint(facts([what, ...details], width));
  const started = view.running ? turnStarted : own?.started;
  if (started) details.push(seconds(Date.now() - started));
  const mark = style.accent(SPINNER.charAt((Date.now() / SPINNER_MS) % SPINNER.length));
  if (!attachment?.watching) details.push(`${keyLabel("cancel")} interrupts`);
  return `${mark} ${facts([what, ...details.map(style.faint)], width - 2)}`;
}

/** The messages that are stored but not delivered yet, and the commands that wait behind other work. */
export function pendingRows({ view, errands, attachment }: Session, width: number): string[] {
  const unsent = attachment?.state === "unreachable" ? [...attachment.unsent] : [];
  const waiting = [
    ...unsent.map(({ text }) => ["when the server is back", text]),
    ...view.inbox.map(({ delivery, text }) => [delivery === "steer" ? "next step" : "queued", text]),
    ...errands.slice(view.running ? 0 : 1).map(({ label }) => ["waiting", label]),
  ];
  const rows = waiting
    .slice(0, PENDING_ROWS)
    .map(([why, text = ""]) => `${style.faint(`↳ ${why}:`)} ${safeLine(text)}`);
  if (waiting.length > PENDING_ROWS) rows.push(style.faint(`↳ and ${waiting.length - PENDING_ROWS} more`));
  if (view.running && view.inbox.length) rows.push(style.faint(`  ${keyLabel("takeBack")} takes the last one back`));
  return rows.map((row) => fit(row, width));
}

/** The newest calls that a server has made on this machine, whatever cards it has sent for them. */
export function lentRows({ attachment }: Session, width: number): string[] {
  const { calls = [] } = attachment?.lent ?? {};
  if (calls.length === 0) return [];
  const newest = calls.slice(-LENT_CALLS).map(({ line }) => safeLine(line));
  const lead = style.faint(`↳ ${count(calls.length, "call")} on this machine (/lent):`);
  return [fit(`${lead} ${newest.reverse().join(style.faint(" · "))}`, width)];
}

/** What plugins suggest for a thread that has not begun. */
export function hintRows({ view }: Session, width: number, most: number): string[] {
  const hints = [...view.statuses.values()].flatMap((status) => status.hints ?? []);
  if (hints.length === 0 || view.items.some(({ kind }) => kind === "user")) return [];
  return hints.slice(0, most).map((hint) => fit(`  ${style.faint(safeLine(hint))}`, width));
}

function serverFacts({ options, state, watching, lends }: Attachment, width: number): (string | false)[] {
  const name = fit(safeLine(options.address.host), Math.max(16, width >> 2));
  if (state !== "connected") return [style.bad(`${name} ${state === "rejected" ? "key rejected" : state}`)];
  return [style.accent(name), watching && style.warning("watching"), lends && style.accent("tools here")];
}

/** Whether text leaves the machine, in words that still say so when they are cut. */
function placeFact({ place }: View, width: number, remote: boolean): string | undefined {
  if (remote && !place?.away.length) return style.warning("sent to the server");
  if (!place) return undefined;
  const { away, via, connected, localOnly } = place;
  if (localOnly) return style.faint("local only");
  const who = away.join(", ") || via;
  if (!who) return style.faint(connected ? "local" : "no model");
  const words = fit(safeLine(`${away.length > 0 ? "sent to" : "via"} ${who}`), Math.max(24, width >> 2));
  return away.length > 0 ? style.warning(words) : style.faint(words);
}

export function statusRow({ view, tokensPerSecond, attachment }: Session, width: number): string {
  const { mode, model, window: use, lastStep, usage, statuses, spent, place } = view;
  const fullness = use && use.used > NEARLY_FULL * use.window ? style.warning : style.faint;
  // An engine that never reports cached tokens may still have a cache, so it is not shown as missing it.
  const cache = usage.cached > 0 && lastStep && `cache ${percent(lastStep.usage.cached, lastStep.usage.input)}`;
  // An unknown cost is worth a word only where there is likely to be one.
  const cost = spent && (knownCost(spent) > 0 || !!place?.away.length) && costText(spent);
  const all = [
    // First, since the last facts are dropped.
    placeFact(view, width, !!attachment && !attachment.options.nearby),
    ...(attachment ? serverFacts(attachment, width) : []),
    mode === "build" ? style.faint(mode) : style.strong(style.accent(mode)),
    ...[...statuses.values()].map(({ label }) => label && style.accent(fit(safeLine(label), width >> 2))),
    model && style.faint(fit(safeLine(model.split("/").at(-1) ?? model), Math.max(14, width - 56))),
    use && fullness(`${percent(use.used, use.window)} of ${tokens(use.window)}`),
    cost && style.faint(cost),
    cache && style.faint(cache),
    tokensPerSecond ? style.faint(`${tokensPerSecond.toFixed(tokensPerSecond < 10 ? 1 : 0)} tok/s`) : undefined,
  ];
  return `  ${facts(all, width - 2)}`;
}
