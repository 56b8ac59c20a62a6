import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useState } from "preact/hooks";
import { count, printable } from "../../../../protocol/text.ts";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import { usePaused } from "../parts/effects.ts";
import { Icon, type IconName } from "../parts/icon.tsx";
import { Show, useFetched } from "../parts/states.tsx";
import { attempt, toast } from "../parts/toasts.tsx";
import { useActions } from "../shell/actions.ts";
import { changed } from "./run.ts";

const STEP_ROWS = 50;
const TYPING_MS = 200;

export const when = (time: number, timeZone?: string): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", timeZone });

/** Small facts in a line. What is not there is left out. */
export const facts = (...all: unknown[]): string => printable(all.filter(Boolean).join(" · "));

/** Hearth's messages put commands in backticks. */
export const withCode = (text: string): ComponentChildren =>
  printable(text)
    .split(/`([^`\n]+)`/)
    .map((piece, at) => (at % 2 ? <code key={at}>{piece}</code> : piece));

interface ActProps {
  label: string;
  /** What it acts on, for those who do not see its row and for the palette. */
  on?: string;
  /** It stands in place of the label. */
  icon?: IconName;
  look?: "primary" | "quiet" | "danger";
  busy?: boolean;
  /** Text that it resolves with is told. */
  run(): unknown;
}

/** A button that does one thing at a time, tells of a failure, and has the page read again. It is in the palette too. */
export function Act({ label, on, icon, look, busy, run }: ActProps): JSX.Element {
  const [working, setWorking] = useState(false);
  const name = printable(on ? `${label} ${on}` : label);
  const act = async (): Promise<void> => {
    if (working || busy) return;
    setWorking(true);
    const said = await attempt(Promise.resolve().then(run));
    setWorking(false);
    if (typeof said === "string") toast(said);
    changed();
  };
  useActions(() => [{ title: name, run: act }]);
  return (
    <button
      type="button"
      class={`button ${icon ? "quiet square" : (look ?? "")}`}
      title={icon && name}
      aria-label={name}
      aria-disabled={working || busy}
      onClick={act}
    >
      {icon ? <Icon name={icon} /> : label}
    </button>
  );
}

export function Intro({ text, children }: { text: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="manage-intro">
      <p class="faint">{text}</p>
      {children}
    </div>
  );
}

export function Group(props: { title: string; note?: string; children: ComponentChildren }): JSX.Element {
  const id = useId();
  return (
    <section class="manage-group" aria-labelledby={id}>
      <div class="row wrap">
        <h2 id={id}>{props.title}</h2>
        <span class="faint small">{props.note}</span>
      </div>
      {props.children}
    </section>
  );
}

/** A long list shows its start until more is asked for. */
export function List<Row>({ of, children }: { of: Row[]; children(row: Row): ComponentChildren }): JSX.Element {
  const [most, setMost] = useState(STEP_ROWS);
  return (
    <ul class="list">
      {of.slice(0, most).map(children)}
      {of.length > most && (
        <li class="manage-item">
          <button type="button" class="button quiet" onClick={() => setMost(most + STEP_ROWS * 4)}>
            Show more of {count(of.length, "row")}
          </button>
        </li>
      )}
    </ul>
  );
}

export type Look = "good" | "warn" | "bad" | "info" | "";

export const Badge = ({ look = "", children }: { look?: Look; children: ComponentChildren }): JSX.Element => (
  <span class={`badge ${look}`}>{children}</span>
);

interface ItemProps {
  title?: string;
  badge?: ComponentChildren;
  text?: string;
  detail?: ComponentChildren;
  problem?: string;
  /** Under the row, across its width. */
  below?: ComponentChildren;
  /** Its buttons. */
  children?: ComponentChildren;
}

export function Item({ title, badge, text, detail, problem, below, children }: ItemProps): JSX.Element {
  return (
    <li class="manage-item">
      <div class="manage-about">
        {title && (
          <div class="row wrap">
            <bdi class="manage-name">{printable(title)}</bdi>
            {badge}
          </div>
        )}
        {text && (
          <p class="dialog-text" dir="auto">
            {withCode(text)}
          </p>
        )}
        {detail && <p class="faint small">{detail}</p>}
        {problem && <p class="problem small">{printable(problem)}</p>}
      </div>
      {children && <div class="row wrap manage-buttons">{children}</div>}
      {below && <div class="manage-below">{below}</div>}
    </li>
  );
}

export function Notes({ of = [] }: { of?: string[] }): ComponentChildren {
  return of.map((text) => (
    <p key={text} class="manage-note small">
      {printable(text)}
    </p>
  ));
}

/** Tells of the text once the typing has paused. */
export function Search({ label, find }: { label: string; find(text: string): void }): JSX.Element {
  const [text, setText] = useState("");
  const paused = usePaused(text.trim(), TYPING_MS);
  useEffect(() => find(paused), [paused]);
  return (
    <input
      type="search"
      class="manage-search"
      aria-label={label}
      placeholder={label}
      autocapitalize="off"
      value={text}
      onInput={({ currentTarget }) => setText(currentTarget.value)}
    />
  );
}

/** A dialog that shows what `read` gives. */
export function showDetails<Value>(
  title: string,
  read: () => Promise<Value>,
  draw: (value: Value, close: () => void) => ComponentChildren,
): Promise<unknown> {
  function Details({ close }: { close(): void }): JSX.Element {
    return (
      <Dialog title={printable(title)} wide onClose={close}>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard */}
        <div class="stack manage-details" tabIndex={0}>
          <Show of={useFetched(read, [])}>{(value) => draw(value, close)}</Show>
        </div>
      </Dialog>
    );
  }
  return showDialog((close) => <Details close={() => close()} />);
}
