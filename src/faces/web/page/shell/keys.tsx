import type { JSX } from "preact";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import { attempt } from "../parts/toasts.tsx";
import { fleet, memberLink } from "./fleet.ts";
import { session } from "./link.ts";
import { openPalette } from "./palette.tsx";
import { go, linkTo, route } from "./route.ts";
import { stored } from "./stored.ts";

const SEQUENCE_MS = 1500;

interface Shortcut {
  keys: string;
  title: string;
  changes?: boolean;
  run(): unknown;
}

/** Speech input can type letters that nobody meant as commands. */
const singleKeys = stored("single-keys", true);

export const start = (cli?: string): Promise<unknown> =>
  attempt(import("../home/start.tsx").then(({ startSomething }) => startSomething({ cli })));

const STEPS: Record<string, number | undefined> = { "[": -1, "]": 1 };
let stepping: AbortController | undefined;

/** A member's field or terminal takes the focus. Until anything else is pressed, the two keys go on stepping. */
function keepStepping(): void {
  stepping?.abort();
  const stop = new AbortController();
  stepping = stop;
  const pressed = (event: KeyboardEvent): void => {
    const by = STEPS[event.key];
    if (by && !event.metaKey && (!event.ctrlKey || event.altKey)) {
      event.preventDefault();
      event.stopPropagation();
      step(by);
    } else if (!/^(?:Alt|Control|Shift)/.test(event.key)) stop.abort();
  };
  const first = { capture: true, signal: stop.signal };
  addEventListener("keydown", pressed, first);
  addEventListener("pointerdown", () => stop.abort(), first);
}

function step(by: number): void {
  const links = fleet.value?.members.map(memberLink) ?? [];
  const at = links.indexOf(linkTo(route.value.view, route.value.id));
  const next = links.at((at < 0 && by < 0 ? -1 : at + by) % links.length);
  if (!next) return;
  location.assign(next);
  keepStepping();
}

function toQuestion(): void {
  const [oldest] = fleet.value?.asks ?? [];
  go("", "", oldest && { ask: oldest.id, member: oldest.member });
}

const SHORTCUTS: Shortcut[] = [
  { keys: "n", title: "Start a thread or a terminal", changes: true, run: () => start() },
  { keys: "a", title: "The question that has waited longest", run: toQuestion },
  { keys: "]", title: "The next that is running", run: () => step(1) },
  { keys: "[", title: "The one before", run: () => step(-1) },
  { keys: "g h", title: "Home", run: () => go("") },
  { keys: "g t", title: "Threads", run: () => go("threads") },
  { keys: "g i", title: "Tiles", run: () => go("tiles") },
  { keys: "g f", title: "Files", changes: true, run: () => go("files") },
  { keys: "g m", title: "Manage", run: () => go("manage") },
  { keys: "?", title: "This list", run: () => showShortcuts() },
];

const offered = (): Shortcut[] => SHORTCUTS.filter(({ changes }) => !(changes && session.value?.readOnly));

function Shortcuts({ close }: { close(): void }): JSX.Element {
  return (
    <Dialog title="Keyboard shortcuts" onClose={close}>
      <dl class="shortcuts">
        {[{ keys: "Ctrl+K", title: "All commands, also from a field" }, ...offered()].map(({ keys, title }) => (
          <div key={keys} class="row">
            <dt class="grow">{title}</dt>
            <dd class="row">
              {keys.split(" ").map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
      <label class="row faint small">
        <input type="checkbox" checked={singleKeys.value} onChange={() => (singleKeys.value = !singleKeys.value)} />
        Use the single keys, when no field has the focus
      </label>
    </Dialog>
  );
}

export const showShortcuts = (): Promise<void> => showDialog((close) => <Shortcuts close={close} />);

let previous = { key: "", time: 0 };

export function onKey(event: KeyboardEvent): void {
  const { key, ctrlKey, metaKey, altKey, target, timeStamp: time } = event;
  // A browser that fills in a form sends events with no key.
  if (event.defaultPrevented || !key) return;
  if (key.toLowerCase() === "k" && (ctrlKey || metaKey)) {
    event.preventDefault();
    return void openPalette();
  }
  // Many layouts have [ and ] behind AltGr, which Windows reports as Ctrl and Alt, or behind Option.
  const chord = metaKey || (ctrlKey && !altKey) || (altKey && /\w/.test(key));
  const typing = target instanceof Element && target.closest("input, textarea, select, [contenteditable]");
  if (chord || typing || !singleKeys.value || document.querySelector("dialog[open]")) return;
  const pressed = previous.key === "g" && time - previous.time < SEQUENCE_MS ? `g ${key}` : key;
  previous = { key, time };
  const shortcut = offered().find(({ keys }) => keys === pressed);
  if (shortcut) event.preventDefault();
  shortcut?.run();
}
