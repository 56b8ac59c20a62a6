import { signal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./icon.tsx";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose(): void;
  children: ComponentChildren;
}

/** Open for as long as it is rendered. The browser holds the focus in it, and gives it back. */
export function Dialog({ title, wide, onClose, children }: DialogProps): JSX.Element {
  const element = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={element} class={wide ? "dialog wide" : "dialog"} aria-labelledby={heading} onCancel={onClose}>
      <h2 id={heading}>{title}</h2>
      <div class="dialog-body stack">{children}</div>
      <IconButton icon="close" label="Close" onClick={onClose} />
    </dialog>
  );
}

const open = signal<{ key: object; node: ComponentChildren }[]>([]);

/** Shows a dialog from anywhere. Resolves with what it is closed with. */
export function showDialog<Value = void>(
  draw: (close: (value?: Value) => void) => ComponentChildren,
): Promise<Value | undefined> {
  return new Promise((resolve) => {
    const key = {};
    const close = (value?: Value): void => {
      open.value = open.value.filter((other) => other.key !== key);
      resolve(value);
    };
    open.value = [...open.value, { key, node: draw(close) }];
  });
}

export function Dialogs(): ComponentChildren {
  return open.value.map(({ key, node }) => <div key={key}>{node}</div>);
}

/** Asks before something that cannot be taken back. Cancel has the focus. */
export async function confirmed(title: string, text: string, action: string): Promise<boolean> {
  const answer = await showDialog<boolean>((close) => (
    <Dialog title={title} onClose={() => close()}>
      <p class="dialog-text">{text}</p>
      <div class="dialog-actions">
        <button type="button" class="button" onClick={() => close()}>
          Cancel
        </button>
        <button type="button" class="button danger" onClick={() => close(true)}>
          {action}
        </button>
      </div>
    </Dialog>
  ));
  return answer === true;
}
