// Turns what tmux holds of a pane into bytes that draw it. All text here has one character for each byte.
import { type Command, unescaped } from "./control.ts";

export interface Drawing {
  bytes: string;
  columns: number;
  rows: number;
  /** The start of a sequence whose end the program has yet to write. */
  pending: string;
}

const CSI = "\x1b[";
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters to find
const PEN = /\x1b\[[\d;:]*m|[\x0e\x0f]/g;
const PLAIN = `${CSI}m\x0f`;

/** What turns on each of tmux's flags. */
const MODES = {
  insert_flag: `${CSI}4h`,
  keypad_cursor_flag: `${CSI}?1h`,
  keypad_flag: "\x1b=",
  mouse_standard_flag: `${CSI}?1000h`,
  mouse_button_flag: `${CSI}?1002h`,
  mouse_all_flag: `${CSI}?1003h`,
  mouse_sgr_flag: `${CSI}?1006h`,
};

const FIELDS = [
  ...(Object.keys(MODES) as (keyof typeof MODES)[]),
  ...(["pane_width", "pane_height", "history_size", "scroll_region_upper", "scroll_region_lower"] as const),
  ...(["cursor_x", "cursor_y", "cursor_flag", "wrap_flag", "origin_flag"] as const),
  ...(["alternate_on", "alternate_saved_x", "alternate_saved_y"] as const),
];
type State = Record<(typeof FIELDS)[number], number>;

export const SCROLLBACK_LINES = 2000;

export function captures(pane: string): Command[] {
  const capture = (...flags: (string | number)[]): Command => ["capture-pane", "-p", "-t", pane, ...flags];
  const history = ["-eJ", "-S", -SCROLLBACK_LINES];
  return [
    ["display-message", "-p", "-t", pane, FIELDS.map((field) => `#{${field}}`).join(" ")],
    capture("-PC"),
    capture("-eN"),
    [
      "if-shell",
      "-F",
      "-t",
      pane,
      "#{alternate_on}",
      [capture(...history, "-E", -1), capture("-aeJ")],
      [capture(...history)],
    ],
  ];
}

const moveTo = (row: number, column = 0): string => `${CSI}${row + 1};${column + 1}H`;

/** Lines are joined where they wrap, so that the reader wraps them itself and knows them as one. */
function mainScreen(state: State, [first = [], saved = []]: string[][]): string {
  if (!state.alternate_on) return first.join("\r\n");
  // Without any history, tmux gives the screen's first line for it.
  const history = state.history_size ? `${first.join("\r\n")}${PLAIN}\r\n` : "";
  const cursor = moveTo(Math.min(state.alternate_saved_y, 9999), Math.min(state.alternate_saved_x, 9999));
  return `${history}${saved.join("\r\n")}${PLAIN}${cursor}${CSI}?1049h`;
}

/** Each row in its place, however the reader has wrapped the lines. */
function visible({ pane_width }: State, rows: string[]): string {
  const erased = rows.map((_, row) => `${moveTo(row)}${CSI}${pane_width}X`);
  return [PLAIN, ...erased, ...rows.map((text, row) => moveTo(row) + text), PLAIN].join("");
}

function cursor(state: State, rows: string[]): string {
  const { cursor_x: x, cursor_y: y, scroll_region_upper: top, origin_flag } = state;
  const region = `${CSI}${top + 1};${state.scroll_region_lower + 1}r${origin_flag ? `${CSI}?6h` : ""}`;
  const row = origin_flag ? y - top : y;
  if (x < state.pane_width) return region + moveTo(row, x);
  // Only writing to the last column leaves a cursor beyond it.
  const pen = rows.slice(0, y).join("").match(PEN)?.join("") ?? "";
  return `${region}${moveTo(row)}${pen}${rows[y] ?? ""}${PLAIN}`;
}

/** `replies` are those to `captures`, and `modes` the sequences that set what tmux does not tell. */
export function redraw(replies: string[][], modes: string): Drawing {
  const [[values = ""] = [], [pending = ""] = [], rows = [], , ...lines] = replies;
  const numbers = values.split(" ").map(Number);
  const state = Object.fromEntries(FIELDS.map((field, index) => [field, numbers[index] ?? 0])) as State;
  const bytes = [
    // tmux shifts to the second character set for line drawing.
    `\x1bc\x1b)0${mainScreen(state, lines)}\x1b)0`,
    visible(state, rows),
    cursor(state, rows),
    ...Object.entries(MODES).map(([flag, sequence]) => (state[flag as keyof State] ? sequence : "")),
    `${CSI}?7${state.wrap_flag ? "h" : "l"}${CSI}?25${state.cursor_flag ? "h" : "l"}`,
    modes,
  ].join("");
  return { bytes, columns: state.pane_width, rows: state.pane_height, pending: unescaped(pending) };
}
