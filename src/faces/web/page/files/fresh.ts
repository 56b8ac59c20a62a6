import { signal } from "@preact/signals";
import { type Fetched, useFetched } from "../parts/states.tsx";

/** Counts the times that the disk may have changed. */
export const round = signal(0);

export function refresh(): void {
  round.value++;
}

/** As `useFetched`, and read again at each refresh. */
export function useFresh<Value>(read: () => Promise<Value>, inputs: readonly unknown[]): Fetched<Value> {
  return useFetched(read, inputs, round.value);
}
