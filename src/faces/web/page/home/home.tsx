import type { JSX } from "preact";

export default function Home(): JSX.Element {
  return (
    <header class="bar">
      <h1>Home</h1>
    </header>
  );
}
