import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import type { Screen } from "./screen.ts";

/** What a key shows, its name, what it sends, and whether that is the last letter of a cursor key. */
type Key = [face: string, name: string, sends: string, cursor?: boolean];

const KEYS: Key[] = [
  ["Esc", "Escape", "\x1b"],
  ["Tab", "Tab", "\t"],
  ["^C", "Ctrl+C", "\x03"],
  ["←", "Left", "D", true],
  ["↑", "Up", "A", true],
  ["↓", "Down", "B", true],
  ["→", "Right", "C", true],
  ["↵", "Enter", "\r"],
];
const RARE: Key[] = [
  ["⇧Tab", "Shift+Tab", "\x1b[Z"],
  ["^D", "Ctrl+D", "\x04"],
  ["Home", "Home", "H", true],
  ["End", "End", "F", true],
  ["PgUp", "Page Up", "\x1b[5~"],
  ["PgDn", "Page Down", "\x1b[6~"],
];

function PasteField({ close }: { close(text?: string): void }): JSX.Element {
  const [text, setText] = useState("");
  return (
    <Dialog title="Paste" onClose={() => close()}>
      <label class="field">
        <span>The browser does not let this page read the clipboard. Paste here instead.</span>
        <textarea rows={4} value={text} onInput={({ currentTarget }) => setText(currentTarget.value)} />
      </label>
      <div class="dialog-actions">
        <button type="button" class="button primary" onClick={() => close(text)}>
          Paste into the terminal
        </button>
      </div>
    </Dialog>
  );
}

export async function pasteInto(screen: Screen): Promise<void> {
  try {
    screen.paste(await navigator.clipboard.readText());
  } catch {
    screen.paste((await showDialog<string>((close) => <PasteField close={close} />)) ?? "");
  }
}

/** The keys that a phone's keyboard lacks. */
export function KeyBar({ screen }: { screen: Screen }): JSX.Element {
  const draw = ([face, name, sends, cursor]: Key): JSX.Element => (
    <button key={name} type="button" title={name} onClick={() => screen.press(sends, cursor)}>
      <span aria-hidden="true">{face}</span>
      <span class="unseen">{name}</span>
    </button>
  );
  const toggleControl = (): void => {
    screen.control.value = !screen.control.value;
    if (screen.control.value) screen.focus();
  };
  return (
    // The terminal keeps the focus, and a phone its keyboard.
    <div class="term-keys" role="toolbar" aria-label="Keys" onMouseDown={(event) => event.preventDefault()}>
      {KEYS.map(draw)}
      <button type="button" aria-pressed={screen.control.value} onClick={toggleControl}>
        Ctrl
      </button>
      <button type="button" onClick={() => pasteInto(screen)}>
        Paste
      </button>
      {RARE.map(draw)}
    </div>
  );
}
