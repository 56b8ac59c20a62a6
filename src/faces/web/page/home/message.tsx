import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Composer } from "../composer/composer.tsx";

export function Message({ member }: { member: string }): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => element.current?.querySelector("textarea")?.focus(), []);
  return (
    <div ref={element}>
      <Composer member={member} compact />
    </div>
  );
}
