import { signal } from "@preact/signals";
import { useEffect, useRef } from "preact/hooks";
import { type Fetched, useFetched } from "../parts/states.tsx";

/** Counts the times that the disk may have changed. */
export const round = signal(0);

export function refresh(): void {
  round.value++;
}

/** Runs when a value has changed, and not at first. */
export function useChange(value: unknown, changed: () => void): void {
  const last = useRef(value);
  useEffect(() => {
    if (last.current !== value) changed();
    last.current = value;
  }, [value]);
}

/** As `useFetched`, and read again at each refresh. */
export function useFresh<Value>(read: () => Promise<Value>, inputs: readonly unknown[]): Fetched<Value> {
  const fetched = useFetched(read, inputs);
  useChange(round.value, fetched.reload);
  return fetched;
}
