import { signal } from "@preact/signals";
import { byNeed } from "../../../../client/members.ts";
import type { Ask, Member } from "../../../../plugins/fleet/contract.ts";
import { type Failure, toFailure } from "../../../../protocol/errors.ts";
import { host, persist } from "./link.ts";
import { linkTo } from "./route.ts";

const WATCH_SECONDS = 50;

/** Undefined until the server has first answered. */
export const fleet = signal<{ members: Member[]; asks: Ask[] } | undefined>(undefined);
export const fleetFailure = signal<Failure | undefined>(undefined);

export const memberLink = ({ thread, id }: Member): string =>
  thread ? linkTo("thread", thread) : linkTo("terminal", id);

/** Keeps `fleet` current. As a call is always open, it also shows whether the server is there. */
export async function watchFleet(stop: AbortSignal): Promise<void> {
  fleetFailure.value = undefined;
  try {
    for (let after: string | undefined; ; ) {
      const { version, ...now } = await persist(
        () => host.call("fleet.watch", { after, seconds: WATCH_SECONDS }),
        stop,
      );
      if (version !== after) fleet.value = { ...now, members: now.members.sort(byNeed) };
      after = version;
    }
  } catch (error) {
    if (!stop.aborted) fleetFailure.value = toFailure(error);
  }
}

const TONES: Record<string, string> = {
  "needs you": "warn",
  working: "info",
  rebooted: "warn",
  "at limit": "bad",
  failed: "bad",
  unreachable: "warn",
};

/** The class of a badge with this word for a state. */
export const toneOf = (word: string): string => TONES[word] ?? "";
