import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { hasWords } from "../../../../protocol/text.ts";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import { attempt } from "../parts/toasts.tsx";
import { type Action, offeredActions } from "./actions.ts";

const MOST_SHOWN = 100;

function Palette({ actions, close }: { actions: Action[]; close(chosen?: Action): void }): JSX.Element {
  const [typed, setTyped] = useState("");
  const [at, setAt] = useState(0);
  const fits = (text: string): number => Number(hasWords(text, typed));
  const shown = actions
    .filter(({ title, detail = "" }) => fits(`${title} ${detail}`))
    .sort((a, b) => fits(b.title) - fits(a.title))
    .slice(0, MOST_SHOWN);
  useEffect(() => void document.getElementById(`action-${at}`)?.scrollIntoView({ block: "nearest" }), [at]);
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step && event.key !== "Enter") return;
    event.preventDefault();
    if (step) setAt((at + step + shown.length) % Math.max(1, shown.length));
    else if (shown[at]) close(shown[at]);
  };
  return (
    <Dialog title="Commands" onClose={() => close()}>
      <input
        role="combobox"
        aria-label="Find a command"
        aria-expanded="true"
        aria-controls="actions"
        aria-activedescendant={shown[at] && `action-${at}`}
        placeholder="Type a command or a name"
        onKeyDown={onKeyDown}
        onInput={({ currentTarget }) => {
          setTyped(currentTarget.value);
          setAt(0);
        }}
      />
      <div id="actions" class="actions" role="listbox" aria-label="Commands">
        {shown.map((action, index) => (
          <button
            key={action}
            id={`action-${index}`}
            type="button"
            class="row"
            role="option"
            tabIndex={-1}
            aria-selected={index === at}
            onClick={() => close(action)}
          >
            <span class="clip">{action.title}</span>
            <span class="grow clip faint small">{action.detail}</span>
          </button>
        ))}
      </div>
      {shown.length === 0 && <p class="faint">Nothing is called that.</p>}
    </Dialog>
  );
}

export async function openPalette(): Promise<void> {
  if (document.querySelector("dialog[open]")) return;
  const chosen = await showDialog<Action>((close) => <Palette actions={offeredActions()} close={close} />);
  if (chosen) await attempt(Promise.resolve().then(chosen.run));
}
