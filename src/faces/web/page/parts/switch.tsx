import type { JSX } from "preact";
import "./parts.css";

interface Props<Value> {
  label: string;
  /** A value with its name, or a name that is its own value. */
  options: readonly ((Value & string) | readonly [Value, string])[];
  value: Value;
  pick(value: Value): void;
}

/** One of a few, all in sight. */
export function Switch<Value>({ label, options, value, pick }: Props<Value>): JSX.Element {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option) as [Value, string]);
  return (
    <fieldset class="switch" aria-label={label}>
      {pairs.map(([each, name]) => (
        <button key={name} type="button" aria-pressed={each === value} onClick={() => pick(each)}>
          {name}
        </button>
      ))}
    </fieldset>
  );
}
