import type { Level } from "../../../client/items.ts";
import type { Member } from "../../../plugins/fleet/contract.ts";
import { tokens } from "../../../protocol/amounts.ts";
import { localTime } from "../../../protocol/text.ts";
import type { Panel } from "../panels/panel.ts";
import { keyLabel } from "../terminal/keys.ts";
import { folder } from "../text/format.ts";
import { facts, filled, firstAround, fit, hang, rule, safeLine, wrap } from "../text/rows.ts";
import type { Scroller } from "../text/scroller.ts";
import { style } from "../text/style.ts";
import { drawNotice } from "../thread/items.ts";
import { drawTable, stateOf } from "./table.ts";

/** What is shown of the selected member. */
export interface Pane {
  title: string;
  scroller: Scroller;
  /** It stays at its start, whatever room it has, until the user scrolls. */
  pinned?: boolean;
}

/** All that a frame shows. */
export interface View {
  members: readonly Member[] | undefined;
  lost: string | undefined;
  missed: string | undefined;
  member: Member | undefined;
  pane: Pane | undefined;
  panel: Panel | undefined;
  notice: { level: Level; text: string } | undefined;
  hints: string[];
  now: number;
}

/** With fewer rows than this, the list gets what the banner and the hints can spare. */
const LOW = 14;

const EMPTY = [
  "The fleet is empty.",
  "A member is a Hearth thread, another agent or a shell that goes on while you are away. Press n to start one, or run:",
];

function heading({ members = [] }: View, width: number): string {
  const counts = [...Map.groupBy(members.map(stateOf), ({ word }) => word)].map(([word, [first, ...more]]) =>
    first?.paint(`${more.length + 1} ${more.length > 0 ? word.replace("needs", "need") : word}`),
  );
  return facts([style.strong(style.accent("▲ Hearth fleet")), ...counts], width);
}

function banner({ members = [], lost, missed }: View, width: number): string[] {
  const stale = members.length > 0 ? " This is what it last said; terminals go on without it." : "";
  if (lost) return drawNotice("error", lost + stale, width);
  const names = members.filter(({ restorable }) => restorable).map(({ name }) => name);
  const rebooted = `A reboot ended ${fit(safeLine(names.join(", ")), width)}. Press r to restore.`;
  return [
    ...(names.length > 0 ? drawNotice("warning", rebooted, width) : []),
    ...(missed ? drawNotice("info", `While you were away: ${missed}. Press w.`, width) : []),
  ];
}

/** At most `height` rows, around the selected one. */
function list({ members, member, lost, now }: View, width: number, height: number): string[] {
  if (!members) return lost ? [] : [style.faint("  Reaching the server…")];
  if (members.length === 0) {
    const [title = "", text = ""] = EMPTY;
    const command = style.code('hearth fleet spawn --name NAME "PROMPT"');
    return lost ? [] : hang("  ", [style.strong(title), "", ...wrap(text, width - 4), "", ...wrap(command, width - 4)]);
  }
  const [titles = "", ...rows] = drawTable(members, member?.id, width, now);
  const room = Math.max(1, rows.length < height ? rows.length : height - 2);
  const at = members.findIndex(({ id }) => id === member?.id);
  const first = firstAround(at, rows.length, room);
  const below = rows.length - room - first;
  const hidden = facts([first > 0 && `↑ ${first} more`, below > 0 && `↓ ${below} more`], width - 4);
  const shown = [titles, ...rows.slice(first, first + room), ...(hidden ? [style.faint(`    ${hidden}`)] : [])];
  return lost ? shown.map((row) => style.faint(Bun.stripANSI(row))) : shown;
}

/** What the table may have had no room for. */
function about(
  { model, away, used, window, limited, parent, place, cwd }: Member,
  { members }: View,
  width: number,
): string[] {
  const spawner = members?.find(({ id }) => id === parent);
  const all = [
    away && style.warning(`↗ goes to ${safeLine(away)}`),
    limited && `usage limit${limited.until ? ` until ${localTime(limited.until)}` : ""}`,
    model && safeLine(model),
    !!used && !!window && `${tokens(used)} of ${tokens(window)}`,
    spawner && `child of ${safeLine(spawner.name)}`,
    place && safeLine(place),
    folder(cwd, width),
  ];
  return flowed(all, width).map(style.faint);
}

/** Facts over as many rows as they need. */
function flowed(all: (string | false | undefined)[], width: number): string[] {
  const rows: string[] = [];
  for (const fact of all) {
    if (!fact) continue;
    const joined = `${rows.at(-1)} · ${fact}`;
    if (rows.length > 0 && Bun.stringWidth(joined) <= width) rows[rows.length - 1] = joined;
    else rows.push(fit(fact, width));
  }
  return rows;
}

function preview(view: View, width: number, height: number): string[] {
  const { member, pane } = view;
  if (!member || height < 3) return [];
  const { paint } = stateOf(member);
  const asks = member.state === "blocked";
  const title = facts(
    [style.strong(safeLine(member.name)), pane?.title && (asks ? paint : style.faint)(pane.title)],
    width - 4,
  );
  const detail = member.detail && !asks ? [paint(fit(safeLine(member.detail), width - 2))] : [];
  const above = [...about(member, view, width - 2), ...detail, ""].slice(0, height >> 1);
  if (pane?.pinned) pane.scroller.jump("start");
  const rows = pane?.scroller.rows(width - 2, height - 1 - above.length) ?? [];
  if (pane?.scroller.more) rows.splice(-1, 1, style.faint(`↓ more below (${keyLabel("pageDown")})`));
  return [rule(width, title), ...hang("  ", [...above, ...rows])];
}

/** The list is on top, and a panel takes what it needs from the preview and then from the list. */
export function drawBoard(view: View, width: number, height: number): string[] {
  const { panel, notice } = view;
  const low = height < LOW;
  const top = [heading(view, width), ...banner(view, width).slice(0, low ? 1 : 4), ...(low ? [] : [""])];
  const notices = notice ? drawNotice(notice.level, notice.text, width).slice(0, 4) : [];
  const sheet = panel?.draw(width, Math.max(1, height - 3 - notices.length));
  const hints = hang("  ", flowed(sheet?.hints ?? view.hints, width - 2).map(style.faint));
  const bottom = sheet
    ? [rule(width, sheet.title), ...sheet.rows, ...notices, hints[0] ?? ""]
    : [...notices, rule(width), ...hints.slice(0, low ? 1 : undefined)];
  if (sheet && panel?.place === "screen") while (bottom.length < height) bottom.splice(-1, 0, "");
  const room = Math.max(0, height - bottom.length);
  const upper = [...top, ...list(view, width, Math.max(4, (height - top.length - 2) >> 1)), ""];
  const rows = [...upper, ...preview(view, width, room - upper.length)].slice(0, room);
  return [...filled(rows, room), ...bottom].slice(-height);
}
