import type { JSX } from "preact";

export default function Manage(): JSX.Element {
  return (
    <header class="bar">
      <h1>Manage</h1>
    </header>
  );
}
