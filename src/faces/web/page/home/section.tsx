import type { ComponentChildren, JSX } from "preact";

interface Props {
  title: string;
  /** Stands at the end of the heading's line. */
  action?: ComponentChildren;
  children: ComponentChildren;
}

export function Section({ title, action, children }: Props): JSX.Element {
  return (
    <section class="home-section" aria-label={title}>
      <header class="row">
        <h2 class="grow">{title}</h2>
        {action}
      </header>
      {children}
    </section>
  );
}
