import type { JSX } from "preact";

export default function Terminal(): JSX.Element {
  return (
    <header class="bar">
      <h1>Terminal</h1>
    </header>
  );
}
