import type { Attachment } from "../../../client/attachment.ts";
import { cacheText, doingOf, NEARLY_FULL, placeText, speedText, spentText } from "../../../client/standing.ts";
import { percent, seconds, tokens } from "../../../protocol/amounts.ts";
import { count } from "../../../protocol/text.ts";
import type { View } from "../../../protocol/view.ts";
import { keyLabel } from "../terminal/keys.ts";
import { bar } from "../text/format.ts";
import { facts, fit, safeLine } from "../text/rows.ts";
import { style } from "../text/style.ts";
import type { Session } from "./session.ts";

export const SPINNER_MS = 125;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const PENDING_ROWS = 3;
const LENT_CALLS = 8;

function doing(view: View, width: number): string[] {
  const { what = "", progress, details = [] } = doingOf(view) ?? {};
  if (!progress) return what ? [fit(safeLine(what), width - 4), ...details.map(safeLine)] : [];
  const { done, total } = progress;
  const label = fit(safeLine(what), Math.max(16, width - 44));
  return [`${label} ${bar(done, total, width < 60 ? 6 : 12)} ${percent(done, total)}`, ...details];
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

function placeFact({ place }: View, width: number, remote: boolean): string | undefined {
  if (remote && !place?.away.length) return style.warning("sent to the server");
  if (!place) return undefined;
  const words = fit(safeLine(placeText(place)), Math.max(24, width >> 2));
  return place.away.length > 0 ? style.warning(words) : style.faint(words);
}

export function statusRow({ view, tokensPerSecond, attachment }: Session, width: number): string {
  const { mode, model, window: use, statuses } = view;
  const fullness = use && use.used > NEARLY_FULL * use.window ? style.warning : style.faint;
  const [cache, cost] = [cacheText(view), spentText(view)];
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
    tokensPerSecond ? style.faint(speedText(tokensPerSecond)) : undefined,
  ];
  return `  ${facts(all, width - 2)}`;
}
