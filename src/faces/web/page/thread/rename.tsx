import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Dialog } from "../parts/dialog.tsx";
import { attempt } from "../parts/toasts.tsx";
import { host } from "../shell/link.ts";

export function Rename({ thread, title, close }: { thread: string; title: string; close(): void }): JSX.Element {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.select(), []);
  const save = (event: Event): void => {
    event.preventDefault();
    attempt(host.call("thread.rename", { thread, title: field.current?.value ?? "" }).then(() => close()));
  };
  return (
    <Dialog title="Rename the thread" onClose={() => close()}>
      <form class="stack" onSubmit={save}>
        <input
          ref={field}
          aria-label="Title"
          dir="auto"
          defaultValue={title}
          required
          pattern=".*\S.*"
          maxLength={200}
        />
        <div class="dialog-actions">
          <button type="submit" class="button primary">
            Rename
          </button>
        </div>
      </form>
    </Dialog>
  );
}
