import { Cron } from "croner";
import { badUsage } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import { attempt } from "../../workspace/look.ts";
import type { When } from "./contract.ts";

const LEAST_SECONDS = 60;
const MOST_SECONDS = 10 * 365 * 86_400;
const AT = /^(?:(\d{4}-\d\d-\d\d)[ T])?(\d\d?):([0-5]\d)(:[0-5]\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?$/i;

/** With this rule a list of hours is treated as cron treats it where the clocks change: each time runs once. */
const cronOf = (pattern: string, timezone: string): Cron =>
  new Cron(pattern, { timezone, mode: "5-part", fixedTimeRule: "no-wildcard" });

/** The first time after `after`, if there is one. */
export function nextTime(when: When, zone: string, after: number): number | undefined {
  if ("at" in when) return when.at > after ? when.at : undefined;
  if ("cron" in when) return cronOf(when.cron, zone).nextRun(new Date(after))?.getTime();
  return when.from + Math.max(1, Math.floor((after - when.from) / when.every) + 1) * when.every;
}

export function zoneOf(typed?: string): string {
  const zone = attempt(() => new Intl.DateTimeFormat("en", { timeZone: typed }).resolvedOptions().timeZone);
  if (!zone) throw badUsage(`"${oneLine(typed ?? "")}" is no time zone. Name one such as Europe/Berlin or UTC.`);
  return zone;
}

/** `2027-01-31 09:05` */
export const timeIn = (zone: string, time: number): string =>
  new Date(time).toLocaleString("sv", { timeZone: zone, dateStyle: "short", timeStyle: "short" });

function timeOf(typed: string, zone: string, now: number): number | undefined {
  const [, date, hour, minute, second = ":00", offset] = AT.exec(typed.trim()) ?? [];
  if (!hour || Number(hour) > 23 || (offset && !date)) return undefined;
  if (!date) return nextTime({ cron: `${Number(minute)} ${Number(hour)} * * *` }, zone, now);
  // A day that its month does not have would be taken for one of the next.
  if (attempt(() => new Date(date).toISOString().slice(0, 10)) !== date) return undefined;
  const local = `${date}T${hour.padStart(2, "0")}:${minute}${second}`;
  return offset ? Date.parse(local + offset.toUpperCase()) : new Cron(local, { timezone: zone }).getOnce()?.getTime();
}

function read({ at, inSeconds, everySeconds, cron }: ParamsOf<"schedule.add">, zone: string, now: number): When {
  if ([at, inSeconds, everySeconds, cron].filter((given) => given !== undefined).length !== 1)
    throw badUsage("Say when, with one of --at, --in, --every and --cron.");
  if ((inSeconds ?? everySeconds ?? 0) > MOST_SECONDS) throw badUsage("That is more than ten years.");
  if (inSeconds !== undefined) return { at: now + inSeconds * 1000 };
  if (everySeconds !== undefined) {
    if (everySeconds < LEAST_SECONDS) throw badUsage("The shortest interval is a minute. Give a unit, as in 30m.");
    return { every: Math.round(everySeconds * 1000), from: now };
  }
  if (cron !== undefined) {
    const pattern = cron.trim().replace(/\s+/g, " ");
    // Croner would take a text with a colon for a date.
    if (!pattern.includes(":") && attempt(() => cronOf(pattern, zone))) return { cron: pattern };
    throw badUsage(
      `"${oneLine(cron)}" is no cron pattern. Give minute, hour, day, month and weekday, as in "30 7 * * mon-fri".`,
    );
  }
  const time = timeOf(at ?? "", zone, now);
  if (!time) throw badUsage(`"${oneLine(at ?? "")}" is no time. Write 07:30, or "2027-01-31 07:30".`);
  return { at: time };
}

export function whenOf(params: ParamsOf<"schedule.add">, zone: string, now: number): When {
  const when = read(params, zone, now);
  if (nextTime(when, zone, now) === undefined) throw badUsage("That time has passed, or never comes.");
  return when;
}
