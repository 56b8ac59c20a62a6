const UNITS: Record<string, number> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const LEAD = "(?:resets?|again|retry)";
const AFTER = new RegExp(`${LEAD} (?:in|after) ~?((?:[\\d.]+ ?[dhms][a-z]*[, ]*(?:and )?)+)`, "i");
const AT = new RegExp(
  `${LEAD} (?:at |on )?(?:(${MONTHS.join("|")})[a-z]* (\\d+)[a-z]*,? (?:\\d{4},? )?(?:at )?)?(\\d\\d?)(?=:| ?[ap]m)(?::(\\d\\d))? ?([ap]m)?(?: \\(([\\w/+-]+)\\))?`,
  "i",
);
const STAMP = /\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)/;
/** A reset is given to the minute, so one that seems just past is not a day away. */
const JUST_PAST_MS = 120_000;

/** What the clocks of a zone show at a time, read as if they were UTC's. */
function wallClock(time: number, timeZone?: string): number {
  return Date.parse(`${new Date(time).toLocaleString("sv", { timeZone }).replace(" ", "T")}Z`);
}

function atClock([, month, day, hour, minute, half, zone]: string[], now: number): number | undefined {
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const today = new Date(wallClock(now, zone));
  const [year, thisMonth, date] = [today.getUTCFullYear(), today.getUTCMonth(), today.getUTCDate()];
  const instant = (later: number): number => {
    const wall = month
      ? Date.UTC(year + later, MONTHS.indexOf(month.toLowerCase()), Number(day), hours, Number(minute ?? 0))
      : Date.UTC(year, thisMonth, date + later, hours, Number(minute ?? 0));
    // Twice, since the zone's offset may be another by then.
    const guess = wall - (wallClock(wall, zone) - wall);
    return wall - (wallClock(guess, zone) - guess);
  };
  return [instant(0), instant(1)].find((time) => time > now - JUST_PAST_MS);
}

/** When a usage limit ends, from words such as "resets 3pm (Europe/Oslo)" or "try again in 2 hours 5 minutes". */
export function resetTime(message: string, now: number): number | undefined {
  const text = message.slice(0, 2000).replace(/\s+/g, " ");
  const spans = [...(AFTER.exec(text)?.[1] ?? "").matchAll(/([\d.]+) ?(ms|[dhms])/gi)];
  if (spans.length > 0)
    return spans.reduce((time, [, amount, unit = ""]) => time + Number(amount) * (UNITS[unit.toLowerCase()] ?? 1), now);
  const clock = AT.exec(text);
  try {
    return clock ? atClock(clock, now) : Date.parse(STAMP.exec(text)?.[0] ?? "") || undefined;
  } catch {
    // No such zone.
    return undefined;
  }
}
