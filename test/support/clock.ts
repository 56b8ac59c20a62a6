import type { Clock } from "../../src/sdk/clock.ts";

/** A clock that moves only when it is told to. */
export function manualClock(start = Date.now()) {
  let now = start;
  const alarms = new Set<{ time: number; ring(): void }>();
  const ringDue = () => {
    for (const alarm of alarms) if (alarm.time <= now && alarms.delete(alarm)) alarm.ring();
  };
  const clock: Clock = {
    now: () => now,
    at(time, ring) {
      const alarm = { time, ring };
      alarms.add(alarm);
      if (time <= now) setImmediate(ringDue);
      return () => alarms.delete(alarm);
    },
  };
  return {
    ...clock,
    /** In how many milliseconds each alarm rings. */
    ahead: () => [...alarms].map(({ time }) => time - now),
    advance(ms: number) {
      now += ms;
      ringDue();
    },
  };
}
