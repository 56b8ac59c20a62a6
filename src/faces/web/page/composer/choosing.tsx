import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { hasWords, printable } from "../../../../protocol/text.ts";
import { Dialog, showDialog } from "../parts/dialog.tsx";

export interface Row {
  label: string;
  detail?: string;
  /** A row without one is only read. */
  value?: string;
}

const FILTERED_FROM = 9;
const MOST_SHOWN = 200;

interface Props {
  title: string;
  intro?: string;
  rows: Row[];
  close(value?: string): void;
}

function Picker({ title, intro, rows, close }: Props): JSX.Element {
  const [typed, setTyped] = useState("");
  const fitting = rows.filter(({ label, detail = "" }) => hasWords(`${label} ${detail}`, typed));
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const stops = [...((event.target as Element).closest(".dialog-body")?.querySelectorAll("input, button") ?? [])];
    (stops.at((stops.indexOf(event.target as Element) + step) % stops.length) as HTMLElement).focus();
  };
  return (
    <Dialog title={printable(title)} onClose={() => close()}>
      {intro && <p class="dialog-text faint">{printable(intro)}</p>}
      {rows.length >= FILTERED_FROM && (
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter"
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter") return onKeyDown(event);
            event.preventDefault();
            if (typed && fitting[0]?.value) close(fitting[0].value);
          }}
        />
      )}
      <ul class="picker">
        {fitting.slice(0, MOST_SHOWN).map(({ label, detail, value }, at) => {
          const content = [
            <bdi key="label">{printable(label)}</bdi>,
            detail && (
              <bdi key="detail" class="faint small">
                {printable(detail)}
              </bdi>
            ),
          ];
          return (
            <li key={at}>
              {value ? (
                <button type="button" onKeyDown={onKeyDown} onClick={() => close(value)}>
                  {content}
                </button>
              ) : (
                <p>{content}</p>
              )}
            </li>
          );
        })}
      </ul>
      {fitting.length === 0 && <p class="faint">Nothing fits.</p>}
      {fitting.length > MOST_SHOWN && <p class="faint small">Filter to see the other {fitting.length - MOST_SHOWN}.</p>}
    </Dialog>
  );
}

export function pick(title: string, rows: Row[], intro?: string): Promise<string | undefined> {
  return showDialog<string>((close) => <Picker title={title} intro={intro} rows={rows} close={close} />);
}

/** Asks for what a command takes, so that the draft need not make way for it. */
export function askWords(title: string, label: string, placeholder: string): Promise<string | undefined> {
  return showDialog<string>((close) => (
    <Dialog title={title} onClose={() => close()}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          close(String(new FormData(event.currentTarget).get("words")));
        }}
      >
        <label class="field">
          <span>{label}</span>
          <input name="words" dir="auto" required autocomplete="off" placeholder={placeholder} />
        </label>
        <div class="dialog-actions">
          <button type="submit" class="button primary">
            Run
          </button>
        </div>
      </form>
    </Dialog>
  ));
}
