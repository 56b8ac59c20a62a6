import { signal } from "@preact/signals";
import { useInterval, useTask } from "../parts/effects.ts";
import { type Fetched, useFetched } from "../parts/states.tsx";
import { host, persist } from "../shell/link.ts";

const WATCH_SECONDS = 50;
/** A busy fleet has news many times a second. */
const REST_MS = 500;
const TICK_MS = 20_000;

/** The number of the newest signal. */
const newest = signal<number | undefined>(undefined);

/** It moves often enough for times in whole minutes. */
export const now = signal(Date.now());

async function follow(stop: AbortSignal): Promise<void> {
  for (;;) {
    const wait = newest.peek() === undefined ? {} : { after: newest.peek(), seconds: WATCH_SECONDS };
    const [last] = await persist(() => host.call("fleet.signals", { newest: true, limit: 1, ...wait }), stop);
    newest.value = last?.seq ?? newest.peek() ?? 0;
    await new Promise((rested) => setTimeout(rested, REST_MS));
  }
}

/** Keeps `now` and what `useCurrent` reads up to date, while the component is shown. */
export function useNews(): void {
  const tick = (): void => {
    now.value = Date.now();
  };
  useInterval(TICK_MS, tick);
  useTask((stop) => {
    tick();
    // The fleet's own failure is shown already.
    follow(stop).catch(() => {});
  });
}

/** As `useFetched`, and read again when something has happened in the fleet. */
export function useCurrent<Value>(read: () => Promise<Value>): Fetched<Value> {
  return useFetched(read, [], newest.value);
}
