import type { JSX } from "preact";

export default function Files(): JSX.Element {
  return (
    <header class="bar">
      <h1>Files</h1>
    </header>
  );
}
