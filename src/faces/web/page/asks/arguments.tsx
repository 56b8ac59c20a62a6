import type { JSX } from "preact";
import { printable } from "../../../../protocol/text.ts";
import { GrowingField } from "../parts/growing-field.tsx";
import { IconButton } from "../parts/icon.tsx";

interface Props {
  name: string;
  /** What the model gave, which decides the kind of field. */
  given: unknown;
  value: unknown;
  change(value: unknown): void;
}

/** A field has line feeds only, so a text whose lines all ended in CRLF gets those back. */
const withEndsOf = (given: string, text: string): string =>
  given.includes("\r\n") && !/(?<!\r)\n/.test(given) ? text.replace(/\r?\n/g, "\r\n") : text;

function Argument({ name, given, value, change }: Props): JSX.Element {
  if (value !== null && typeof value === "object")
    return (
      <fieldset class="ask-group stack">
        <legend>{name}</legend>
        <ArgumentFields given={given} value={value} change={change} />
      </fieldset>
    );
  if (typeof value === "boolean")
    return (
      <label class="row">
        <input type="checkbox" checked={value} onChange={({ currentTarget }) => change(currentTarget.checked)} />
        {name}
      </label>
    );
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: GrowingField is a textarea
    <label class="field">
      <span>{name}</span>
      {typeof value === "number" ? (
        <input
          type="number"
          step="any"
          required
          defaultValue={value}
          onInput={({ currentTarget }) => currentTarget.validity.valid && change(currentTarget.valueAsNumber)}
        />
      ) : (
        <GrowingField
          class="mono"
          dir="ltr"
          spellcheck={false}
          autocapitalize="off"
          value={String(value ?? "").replaceAll("\r\n", "\n")}
          onInput={({ currentTarget }) => change(withEndsOf(String(given), currentTarget.value))}
        />
      )}
    </label>
  );
}

/** A field for each member of an object or a list. */
export function ArgumentFields({ given, value, change }: Omit<Props, "name">): JSX.Element {
  const list = Array.isArray(value) ? value : undefined;
  const fields = Object.entries(value as object).map(([key, member], at) => (
    <div key={`${key} of ${list?.length}`} class="ask-argument">
      <Argument
        name={list ? `Item ${at + 1}` : printable(key)}
        given={(given as Record<string, unknown> | undefined)?.[key]}
        value={member}
        change={(next) => change(list ? list.with(at, next) : { ...(value as object), [key]: next })}
      />
      {list && (
        <IconButton icon="trash" label={`Remove item ${at + 1}`} onClick={() => change(list.toSpliced(at, 1))} />
      )}
    </div>
  ));
  return <>{fields}</>;
}
