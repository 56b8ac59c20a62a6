import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { toFailure } from "../../../../protocol/errors.ts";
import { IconButton } from "./icon.tsx";

const SHOWN_MS = { info: 4000, warning: 12_000 };
const MOST = 4;

interface Toast {
  text: string;
  level: keyof typeof SHOWN_MS;
}

const toasts = signal<Toast[]>([]);

function dismiss(shown: Toast): void {
  toasts.value = toasts.value.filter((other) => other !== shown);
}

export function toast(text: string, level: Toast["level"] = "info"): void {
  const shown = { text, level };
  toasts.value = [...toasts.value.filter((other) => other.text !== text), shown].slice(-MOST);
  setTimeout(dismiss, SHOWN_MS[level], shown);
}

/** For what the user has asked for: a failure is told, and gives undefined. */
export function attempt<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return work.catch((error: unknown) => void toast(toFailure(error).message, "warning"));
}

export function Toasts(): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  // Shown anew each time, to lie above a dialog that has opened since.
  useLayoutEffect(() => {
    element.current?.hidePopover();
    element.current?.showPopover();
  });
  return (
    <div ref={element} class="toasts" popover="manual" role="status">
      {toasts.value.map((shown) => (
        <div key={shown} class={`toast row ${shown.level}`}>
          <span class="grow">{shown.text}</span>
          <IconButton icon="close" label="Dismiss" onClick={() => dismiss(shown)} />
        </div>
      ))}
    </div>
  );
}
