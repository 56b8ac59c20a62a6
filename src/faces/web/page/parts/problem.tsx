import type { JSX } from "preact";

/** Why what the user just tried did not work, if it did not. */
export function Problem({ text }: { text?: string }): JSX.Element | null {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}
