import { type Signal, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import type { VersionMark } from "../../../../plugins/versions/contract.ts";
import { stored } from "../shell/stored.ts";
import type { Live } from "./live.ts";

export const showThinking = stored("thinking", false);

/** What belongs to the reader of a thread, and must outlast the rows, which come and go. */
export class Reading {
  readonly versions = signal<VersionMark[]>([]);
  /** What is looked for, and the id of the item at which the search stands. */
  readonly found: Signal<{ pattern: RegExp; item?: string } | undefined> = signal(undefined);
  /** The folds that the user has opened or shut. */
  readonly folds = new Map<string, boolean>();
  /** Set by the transcript. */
  goTo: (place: "start" | "end" | number) => void = () => {};

  constructor(readonly live: Live) {}
}

/** The searches whose fold the user has taken over. */
const shut = new WeakSet<object>();

export const ReadingContext = createContext<Reading>(undefined as never);
export const useReading = (): Reading => useContext(ReadingContext);

/** Whether an item's fold is open, and the way to change that. A search opens it when it stands at what is `hidden`. */
export function useFold(id: string, hidden: string, usual = false): [open: boolean, toggle: () => void] {
  const { folds, found } = useReading();
  const [, redraw] = useState(0);
  // A reply gets its id when it is stored.
  const known = useRef(id);
  if (known.current !== id && folds.has(known.current)) folds.set(id, !!folds.get(known.current));
  known.current = id;
  const { item, pattern } = found.value ?? {};
  if (item === id && pattern && hidden.search(pattern) >= 0 && !shut.has(found.value as object)) folds.set(id, true);
  const open = folds.get(id) ?? usual;
  const toggle = (): void => {
    if (found.value && item === id) shut.add(found.value);
    folds.set(id, !open);
    redraw((round) => round + 1);
  };
  return [open, toggle];
}
