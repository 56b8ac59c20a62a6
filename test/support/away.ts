import { scheduleWith } from "../../src/plugins/schedule/index.ts";
import { unattendedWith } from "../../src/plugins/unattended/index.ts";
import { manualClock } from "./clock.ts";
import { fleet } from "./fleet.ts";
import { until } from "./program.ts";
import { subcommandsOf } from "./verbs.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;

/** A fleet whose keeping, webhooks and schedules go by a clock of the test's. */
export async function away(options: Parameters<typeof fleet>[0] = {}) {
  const clock = manualClock();
  const plugins = [...(options.plugins ?? []), unattendedWith(clock), scheduleWith(clock)];
  const it = await fleet({ ...options, plugins });
  const notes = async () =>
    (await it.call("fleet.signals", {})).flatMap(({ kind, text }) => (kind === "noted" ? text : []));
  /** Resolves once something waits for exactly that long. */
  const waits = (ms: number) => until(() => clock.ahead().includes(ms));
  return {
    ...it,
    ...{ clock, notes, waits },
    verb: (group: string) => subcommandsOf(it, group, it.cwd),
    noted: (words: string) => until(async () => (await notes()).some((note) => note.includes(words))),
    async pass(ms: number) {
      await waits(ms);
      clock.advance(ms);
    },
  };
}
