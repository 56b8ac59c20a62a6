import { expect, test } from "bun:test";
import { nextTime, whenOf, zoneOf } from "./when.ts";

function times(given: object, zone: string, from: string, amount = 1): (string | undefined)[] {
  let after: number | undefined = Date.parse(from);
  const when = whenOf({ name: "a", prompt: "b", cwd: "/", ...given }, zone, after);
  return Array.from({ length: amount }, () => {
    after = after && nextTime(when, zone, after);
    return after === undefined ? after : new Date(after).toISOString().slice(5, 16);
  });
}

test("a cron time that the clocks skip runs after the gap, and one that they repeat runs once", () => {
  const berlin = (cron: string, from: string) => times({ cron }, "Europe/Berlin", from, 3);
  expect(berlin("30 2 * * *", "2027-03-27T00:00Z")).toEqual(["03-27T01:30", "03-28T01:00", "03-29T00:30"]);
  expect(berlin("30 2,14 * * *", "2027-10-31T00:00Z")).toEqual(["10-31T00:30", "10-31T13:30", "11-01T01:30"]);
  expect(berlin("30 * * * *", "2027-10-31T00:00Z")).toEqual(["10-31T00:30", "10-31T01:30", "10-31T02:30"]);
});

test("a time is read in the schedule's zone unless it has an offset, and comes once", () => {
  const tokyo = (at: string) => times({ at }, "Asia/Tokyo", "2027-01-10T12:00Z", 2);
  expect(tokyo("2027-01-31 9:00")).toEqual(["01-31T00:00", undefined]);
  expect(tokyo(" 07:30 ")).toEqual(["01-10T22:30", undefined]);
  expect(tokyo("2027-01-31t09:00:00-02:00")).toEqual(["01-31T11:00", undefined]);
  expect(times({ everySeconds: 86_400 }, "Europe/Berlin", "2027-03-27T09:00Z", 2)).toEqual([
    "03-28T09:00",
    "03-29T09:00",
  ]);
  expect(times({ cron: "@DAILY" }, zoneOf("asia/tokyo"), "2027-01-10T12:00Z")).toEqual(["01-10T15:00"]);
});

test.each([
  [{}, "Say when"],
  [{ at: "07:30", everySeconds: 60 }, "Say when"],
  [{ at: "2027-02-30 07:30" }, "is no time"],
  [{ at: "25:00" }, "is no time"],
  [{ at: "tomorrow" }, "is no time"],
  [{ at: "2026-12-31 07:30" }, "has passed"],
  [{ everySeconds: 30 }, "shortest interval"],
  [{ inSeconds: 1e30 }, "ten years"],
  [{ cron: "* * * * * *" }, "no cron pattern"],
  [{ cron: "" }, "no cron pattern"],
  [{ cron: "2027-05-01T00:00:00" }, "no cron pattern"],
  [{ cron: "0 0 30 2 *" }, "never comes"],
])("%j is refused", (given, why) => {
  expect(() => times(given, "UTC", "2027-01-10T12:00Z")).toThrow(why);
});

test("an unknown zone is refused", () => {
  expect(() => zoneOf("Mars/Olympus")).toThrow("no time zone");
});
