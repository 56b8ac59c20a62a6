import { NEARLY_FULL, stateWord } from "../../../client/standing.ts";
import type { Member } from "../../../plugins/fleet/contract.ts";
import { lasted, percent } from "../../../protocol/amounts.ts";
import { folder } from "../text/format.ts";
import { fit, pad, safeLine } from "../text/rows.ts";
import { type Style, style, unstyled } from "../text/style.ts";

const MINUTE = 60_000;
const GUTTER = 2;
const SHORTEST_FOLDER = 12;

/** Each state has a mark and a word, so that no meaning rests on colour. */
export function stateOf(member: Member): { mark: string; word: string; paint: Style } {
  const { state, restorable, limited } = member;
  const word = stateWord(member);
  if (state === "blocked") return { mark: "◆", word, paint: style.warning };
  if (restorable) return { mark: "↺", word, paint: style.warning };
  if (state === "exited") return { mark: "✗", word, paint: style.faint };
  if (limited) return { mark: "‖", word, paint: style.keyword };
  if (member.failed) return { mark: "!", word, paint: style.bad };
  return state === "working" ? { mark: "●", word, paint: style.good } : { mark: "○", word, paint: unstyled };
}

/** How long it is until one of those times may read differently. */
export function untilTick(members: readonly Member[], now: number): number {
  return Math.min(...members.map(({ since }) => MINUTE - (Math.max(0, now - since) % MINUTE)));
}

interface Column {
  title: string;
  most: number;
  /** On a narrow screen, the one with the highest number goes first. */
  spare?: number;
  cell(member: Member, all: readonly Member[], now: number): string;
}

const COLUMNS: Column[] = [
  { title: "name", most: 40, cell: ({ name, mail }) => safeLine(name) + (mail ? style.accent(` ✉${mail}`) : "") },
  { title: "state", most: 9, cell: (member) => stateOf(member).paint(stateOf(member).word) },
  { title: "for", most: 4, cell: ({ since }, _, now) => style.faint(lasted(now - since)) },
  { title: "cli", most: 10, spare: 1, cell: ({ cli }) => safeLine(cli) },
  {
    title: "model",
    most: 22,
    spare: 2,
    cell: ({ model = "", away }) =>
      (away ? style.warning("↗ ") : "") + safeLine(model.slice(model.lastIndexOf("/") + 1)),
  },
  {
    title: "window",
    most: 6,
    spare: 3,
    cell: ({ used, window }) =>
      used && window ? (used > window * NEARLY_FULL ? style.warning : unstyled)(percent(used, window)) : "",
  },
  {
    title: "parent",
    most: 12,
    spare: 4,
    cell: ({ parent }, all) => style.faint(safeLine(all.find(({ id }) => id === parent)?.name ?? "")),
  },
];

/** A heading and a row for each member. A column that nobody has a value for is left out, and the folder takes what is left. */
export function drawTable(
  members: readonly Member[],
  selected: string | undefined,
  width: number,
  now: number,
): string[] {
  let columns = COLUMNS.flatMap(({ title, most, spare = 0, cell }) => {
    const cells = members.map((member) =>
      fit(cell(member, members, now), Math.min(most, Math.max(12, Math.floor(width / 3)))),
    );
    const widest = Math.max(...cells.map((text) => Bun.stringWidth(text)));
    return widest > 0 ? { title, spare, cells, width: Math.max(widest, title.length) + GUTTER } : [];
  });
  const left = (): number => columns.reduce((rest, column) => rest - column.width, width - 4);
  for (let spare = COLUMNS.length; spare > 0 && left() < -GUTTER; spare--)
    columns = columns.filter((column) => column.spare !== spare);
  const placeOf = ({ place, cwd }: Member, room: number): string => folder(place ? `${place} ${cwd}` : cwd, room);
  const needed = Math.max(
    "folder".length,
    ...members.map((member) => Bun.stringWidth(placeOf(member, SHORTEST_FOLDER))),
  );
  const room = left() >= needed ? left() : 0;
  const heading = columns.map((column) => pad(column.title, column.width)).join("") + (room ? "folder" : "");
  const rows = members.map((member, at) => {
    const { mark, paint } = stateOf(member);
    const chosen = member.id === selected;
    const [name = "", ...cells] = columns.map((column) => pad(column.cells[at] ?? "", column.width));
    const where = room ? style.faint(placeOf(member, room)) : "";
    const lead = chosen
      ? `${style.accent("›")} ${paint(mark)} ${style.accent(style.strong(name))}`
      : `  ${paint(mark)} ${name}`;
    return lead + cells.join("") + where;
  });
  return [style.faint(`    ${heading}`.trimEnd()), ...rows].map((row) => fit(row.trimEnd(), width));
}
