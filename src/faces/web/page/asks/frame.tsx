import { signal } from "@preact/signals";
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { SPELLED, unpadded } from "../../../../client/exposed.ts";
import { toFailure } from "../../../../protocol/errors.ts";
import { printable } from "../../../../protocol/text.ts";
import { session } from "../shell/link.ts";
import "./asks.css";

const GUARD_MS = 500;
const TAB_COLUMNS = 4;

/** False for a moment after any question has come or gone, as that moves others under the finger too. */
const settled = signal(false);
let guard: ReturnType<typeof setTimeout> | undefined;
let pressedInTime = true;

export function unsettle(): void {
  settled.value = false;
  pressedInTime = false;
  clearTimeout(guard);
  guard = setTimeout(() => {
    settled.value = true;
  }, GUARD_MS);
}

/** Text that is up for approval, with nothing in it hidden. */
export function Exposed({ text }: { text: string }): JSX.Element {
  const shown = printable(unpadded(text, (run) => run.replaceAll("\t", " ".repeat(TAB_COLUMNS)).length));
  return <>{shown.split(SPELLED).map((piece, at) => (at % 2 ? <mark key={at}>{piece}</mark> : piece))}</>;
}

interface AnswerProps {
  kind?: "primary" | "quiet";
  disabled?: boolean;
  onChoose(): void;
  children: ComponentChildren;
}

/** Takes only a press that began after the question had come to rest. */
export function AnswerButton({ kind, disabled, onChoose, children }: AnswerProps): JSX.Element {
  return (
    <button
      type="button"
      class={`button ${kind ?? ""}`}
      disabled={disabled}
      aria-disabled={!settled.value}
      onPointerDown={() => {
        pressedInTime = settled.value;
      }}
      onClick={({ detail }) => settled.value && (detail === 0 || pressedInTime) && onChoose()}
    >
      {children}
    </button>
  );
}

/** Holds the answers that outlast the call. On a phone they are folded, to leave the room to what is approved. */
export function Lasting({ children }: { children: ComponentChildren }): JSX.Element {
  const [roomy] = useState(() => matchMedia("(min-width: 761px)").matches);
  if (roomy) return <div class="ask-lasting">{children}</div>;
  return (
    <details onToggle={unsettle}>
      <summary class="faint small">Stop asking for such calls</summary>
      <div class="ask-lasting">{children}</div>
    </details>
  );
}

export interface Controls {
  /** Whether the end of the subject has been on the screen. */
  allSeen: boolean;
  send(answer: () => Promise<unknown>): void;
}

interface FrameProps {
  title: string;
  from?: string;
  lead?: ComponentChildren;
  subject?: ComponentChildren;
  children(controls: Controls): ComponentChildren;
}

/** What every question is put in. It never takes the focus, so no key that was meant for something else reaches it. */
export function Frame({ title, from, lead, subject, children }: FrameProps): JSX.Element {
  const heading = useId();
  const scroller = useRef<HTMLDivElement>(null);
  const [allSeen, setAllSeen] = useState(false);
  const [sending, setSending] = useState(false);
  const [problem, setProblem] = useState("");
  useLayoutEffect(() => {
    unsettle();
    return unsettle;
  }, [allSeen]);
  const look = (): void => {
    const { scrollTop = 0, clientHeight = 0, scrollHeight = 0 } = scroller.current ?? {};
    if (clientHeight > 0 && scrollTop + clientHeight >= scrollHeight - 4) setAllSeen(true);
  };
  useLayoutEffect(() => {
    look();
    const sizes = new ResizeObserver(look);
    if (scroller.current) sizes.observe(scroller.current);
    return () => sizes.disconnect();
  }, [!subject]);
  const send: Controls["send"] = (answer) => {
    if (sending) return;
    setSending(true);
    setProblem("");
    answer().catch((error: unknown) => {
      setSending(false);
      setProblem(toFailure(error).message);
    });
  };
  return (
    <section class="ask" aria-labelledby={heading} tabIndex={-1}>
      <header class="row wrap">
        <h2 id={heading}>{printable(title)}</h2>
        {from !== undefined && <span class="ask-from clip faint small">From the subagent “{printable(from)}”</span>}
      </header>
      {lead}
      {subject && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard
        <div ref={scroller} class="ask-subject stack" tabIndex={0} onScroll={look}>
          {subject}
        </div>
      )}
      {session.value?.readOnly ? (
        <p class="faint small">Waiting for an answer. This session can only read.</p>
      ) : (
        <fieldset class="ask-controls" disabled={sending}>
          {children({ allSeen, send })}
        </fieldset>
      )}
      {problem && (
        <p class="problem small" role="alert">
          {problem}
        </p>
      )}
    </section>
  );
}
