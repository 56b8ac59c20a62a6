import type { Todo } from "../../../protocol/entries.ts";
import { fit, GAP, type Part, part, safeLine } from "../text/rows.ts";
import { style } from "../text/style.ts";

const LOOKS: Record<Todo["state"], (text: string) => string> = {
  done: (text) => `${style.good("✓")} ${style.faint(text)}`,
  doing: (text) => `${style.accent("▸")} ${style.strong(text)}`,
  open: (text) => `${style.faint("○")} ${text}`,
};

/** The list as one block. Of more than `most` steps it shows those around the first that is not done. */
export function todoParts(todos: Todo[], most = todos.length): Part[] {
  if (!todos.length) return [];
  const done = todos.filter(({ state }) => state === "done").length;
  const next = done === todos.length ? done : todos.findIndex(({ state }) => state !== "done");
  const first = Math.max(0, Math.min(next - 1, todos.length - most));
  const draw = (width: number): string[] => [
    `${style.accent("≡")} ${style.strong("Plan")}${style.faint(` · ${done} of ${todos.length} done`)}`,
    ...todos.slice(first, first + most).map(({ state, text }) => fit(`  ${LOOKS[state](safeLine(text))}`, width)),
  ];
  return [GAP, part(draw)];
}
