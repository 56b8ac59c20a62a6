import type { JSX } from "preact";

export default function Tiles(): JSX.Element {
  return (
    <header class="bar">
      <h1>Tiles</h1>
    </header>
  );
}
