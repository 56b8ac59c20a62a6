import type { JSX } from "preact";

export default function Threads(): JSX.Element {
  return (
    <header class="bar">
      <h1>Threads</h1>
    </header>
  );
}
