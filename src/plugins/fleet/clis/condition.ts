import { oneLine } from "../../../protocol/text.ts";
import type { Report } from "../driver.ts";
import type { Dialog, Sight } from "./sight.ts";
import type { Terminal } from "./terminals.ts";
import type { Track } from "./track.ts";

export interface Pending extends Dialog {
  id: string;
  since: number;
}

export const onlyInPerson = (name: string): string =>
  `Only a person at its terminal can answer this. Run: hearth fleet attach ${name}`;

export const isGone = (terminal?: Terminal): boolean => terminal?.life !== "alive" && terminal?.life !== "unreachable";

export const isRestorable = (terminal?: Terminal): boolean => terminal?.life === "lost" && !terminal.adopted;

function endOf(terminal: Terminal | undefined): Pick<Report, "detail" | "restorable"> {
  if (isRestorable(terminal)) return { detail: "its terminal was lost", restorable: true };
  return { detail: terminal?.exitCode === undefined ? "its terminal is gone" : `exit code ${terminal.exitCode}` };
}

export function reportOf(name: string, track: Track, terminal?: Terminal, sight?: Sight, pending?: Pending): Report {
  const { model, used, window, limited, last, turn, up } = track;
  const known = { model, used, window, limited, last, asks: [] };
  if (isGone(terminal)) return { ...known, state: "exited", ...endOf(terminal) };
  if (pending) {
    const { id, since, title } = pending;
    const options = Object.keys(pending.options);
    const text = options.length > 0 || !pending.text ? pending.text : `${pending.text}\n\n${onlyInPerson(name)}`;
    return { ...known, state: "blocked", detail: title, asks: [{ id, since, title, text, options }] };
  }
  if (terminal?.life === "unreachable") return { ...known, state: "working", detail: terminal.problem };
  if (!up) return { ...known, state: "working", detail: "starting" };
  if (turn.open)
    return { ...known, state: "working", detail: turn.waiting ? "waits for its background work" : undefined };
  const typed = sight?.input && !track.sending;
  const failure = last?.failed ? oneLine(last.text) : undefined;
  return { ...known, state: "idle", detail: typed ? "has unsent text, for which messages wait" : failure };
}
