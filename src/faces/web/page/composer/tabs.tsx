import type { JSX } from "preact";

export function Tabs({ names, at, turn }: { names: string[]; at?: string; turn(name: string): void }): JSX.Element {
  return (
    <div class="row wrap outcome-tabs">
      {names.map((name) => (
        <button key={name} type="button" class="button quiet" aria-pressed={name === at} onClick={() => turn(name)}>
          {name}
        </button>
      ))}
    </div>
  );
}
