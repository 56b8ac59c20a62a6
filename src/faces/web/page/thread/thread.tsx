import type { JSX } from "preact";

export default function Thread(): JSX.Element {
  return (
    <header class="bar">
      <h1>Thread</h1>
    </header>
  );
}
