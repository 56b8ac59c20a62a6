import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Terminal } from "../../../../plugins/terminals/contract.ts";
import { type Failure, toFailure } from "../../../../protocol/errors.ts";
import { count } from "../../../../protocol/text.ts";
import { useTask } from "../parts/effects.ts";
import { isTouched } from "../parts/growing-field.tsx";
import { Failed } from "../parts/states.tsx";
import { useActions } from "../shell/actions.ts";
import { session } from "../shell/link.ts";
import { inputOf } from "./input.ts";
import { KeyBar, pasteInto } from "./key-bar.tsx";
import { changeFont, localEcho, screenReader } from "./preferences.ts";
import type { Screen } from "./screen.ts";

function Held({ terminal, done }: { terminal: string; done(): void }): JSX.Element | null {
  const input = inputOf(terminal);
  const held = input.held.value;
  if (!held) return null;
  const what = [held.characters && count(held.characters, "character"), held.pastes && count(held.pastes, "paste")];
  const release = (send: boolean): void => {
    input.release(send);
    done();
  };
  return (
    <div class="term-note warn row wrap" role="alert">
      <p class="grow">
        Typed a while ago, and not sent: {what.filter(Boolean).join(" and ")}. The screen may have changed since.
      </p>
      <button type="button" class="button" onClick={() => release(true)}>
        Send now
      </button>
      <button type="button" class="button" onClick={() => release(false)}>
        Discard
      </button>
    </div>
  );
}

function toggle(preference: typeof localEcho): void {
  preference.value = !preference.value;
}

interface PaneProps {
  terminal: Terminal;
  Kind: typeof Screen;
  /** Takes the focus out. */
  leave(): void;
}

/** A terminal's screen, and what types into it. */
export function Pane({ terminal: { id, life, adopted }, Kind, leave }: PaneProps): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const [screen, setScreen] = useState<Screen>();
  const [failure, setFailure] = useState<Failure>();
  const typing = !session.value?.readOnly && (life === "alive" || life === "unreachable");
  const focus = (): unknown => isTouched() || screen?.focus();
  useLayoutEffect(() => {
    const made = new Kind(id, box.current as HTMLElement, leave);
    setScreen(made);
    return () => made.close();
  }, []);
  useLayoutEffect(() => {
    screen?.allow({ typing, resizing: typing && life === "alive" && !adopted });
  }, [screen, typing, life]);
  useLayoutEffect(() => {
    if (typing && !document.activeElement?.matches("textarea, input, dialog *")) focus();
  }, [screen, typing]);
  useTask(
    (stop) => {
      if (failure || life === "unreachable") return;
      screen?.follow(stop).catch((error) => stop.aborted || setFailure(toFailure(error)));
    },
    [screen, life, failure],
  );
  useActions(() =>
    screen
      ? [
          { title: "Go into the terminal", detail: "Ctrl+\\ leaves it", run: () => setTimeout(() => screen.focus()) },
          { title: "Copy from the terminal", detail: "the selection, or all", run: () => screen.copy() },
          ...(typing ? [{ title: "Paste into the terminal", run: () => pasteInto(screen) }] : []),
          { title: "Larger text in terminals", run: () => changeFont(1) },
          { title: "Smaller text in terminals", run: () => changeFont(-1) },
          { title: `Turn local echo on slow links ${localEcho.value ? "off" : "on"}`, run: () => toggle(localEcho) },
          {
            title: `Turn the terminal's screen reader mode ${screenReader.value ? "off" : "on"}`,
            run: () => toggle(screenReader),
          },
        ]
      : [],
  );
  return (
    <>
      <div class="term-pane">
        <div ref={box} class="term-screen" />
        {failure && <Failed failure={failure} retry={() => setFailure(undefined)} />}
      </div>
      <Held terminal={id} done={focus} />
      {screen && typing && <KeyBar screen={screen} />}
    </>
  );
}
