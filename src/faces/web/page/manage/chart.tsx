import type { JSX } from "preact";
import type { Usage } from "../../../../protocol/entries.ts";
import { dollars, knownCost, NO_USAGE } from "../../../../protocol/usage.ts";

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
export const compact = (amount: number): string => COMPACT.format(amount);

export interface Measure {
  name: string;
  /** From the base up. Each has a pattern of its own, so that no colour is needed to tell them apart. */
  parts: { name: string; look: string; of(usage: Usage): number }[];
  text(amount: number): string;
  isUnknown(usage: Usage): boolean;
}

export const TOKENS: Measure = {
  name: "Tokens",
  parts: [
    { name: "Cached", look: "hatched", of: ({ cached }) => cached },
    { name: "Read", look: "solid", of: ({ input, cached }) => input - cached },
    { name: "Written", look: "hollow", of: ({ output }) => output },
  ],
  text: compact,
  isUnknown: () => false,
};

export const COST: Measure = {
  name: "Cost",
  parts: [{ name: "Known cost", look: "solid", of: knownCost }],
  text: dollars,
  isUnknown: ({ costAtLeast }) => costAtLeast !== undefined,
};

export const amountOf = ({ parts }: Measure, usage: Usage): number => parts.reduce((sum, { of }) => sum + of(usage), 0);

/** One bar, in which `most` would fill the room. */
export function Bar({ measure, usage, most }: { measure: Measure; usage: Usage; most: number }): JSX.Element {
  return (
    <span class="manage-bar" aria-hidden="true">
      {measure.parts.map(
        ({ look, of }) =>
          of(usage) > 0 && <span key={look} class={look} style={{ flexBasis: `${(100 * of(usage)) / most}%` }} />,
      )}
      {measure.isUnknown(usage) && <b>?</b>}
    </span>
  );
}

export const dayName = (day: string): string =>
  new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

interface ChartProps {
  measure: Measure;
  /** Oldest first, with none left out. */
  days: { day: string; usage?: Usage }[];
}

export function DayChart({ measure, days }: ChartProps): JSX.Element {
  const amounts = days.map(({ usage = NO_USAGE }) => amountOf(measure, usage));
  const most = Math.max(...amounts);
  const unknown = days.some(({ usage }) => usage && measure.isUnknown(usage));
  const [first, middle, last, top] = [0, days.length >> 1, -1, amounts.indexOf(most)].map((at) =>
    dayName(days.at(at)?.day ?? ""),
  );
  const peak =
    most > 0 ? `The most is ${measure.text(most)}, on ${top}.` : unknown ? "No cost is known." : "Nothing was charged.";
  return (
    <figure class="card stack">
      <figcaption class="row wrap small faint">
        <span class="manage-peak">{peak}</span>
        {measure.parts.map(({ name, look }) => (
          <span key={name} class="row manage-key">
            <span class={look} />
            {name}
          </span>
        ))}
        {unknown && <span>? Some cost is unknown</span>}
      </figcaption>
      <div
        class="manage-chart"
        role="img"
        aria-label={`${measure.name} by day, from ${first} to ${last}. ${peak} A table follows.`}
      >
        {days.map(({ day, usage = NO_USAGE }, at) => (
          <div
            key={day}
            title={`${dayName(day)}: ${measure.text(amounts[at] ?? 0)}${measure.isUnknown(usage) ? " + unknown" : ""}`}
          >
            <Bar measure={measure} usage={usage} most={most} />
          </div>
        ))}
      </div>
      <div class="manage-axis small faint" aria-hidden="true">
        <span>{first}</span>
        <span>{middle}</span>
        <span>{last}</span>
      </div>
    </figure>
  );
}
