import type { JSX } from "preact";
import type { Ask } from "../../../../plugins/fleet/contract.ts";
import { printable } from "../../../../protocol/text.ts";
import { AnswerButton, Exposed, Frame } from "../asks/frame.tsx";
import { host } from "../shell/link.ts";

/** A dialog of a program in a terminal, with its options as buttons. */
export function TerminalAsk({ ask: { id, title, text, options } }: { ask: Ask }): JSX.Element {
  const subject = text && (
    <pre dir="ltr">
      <Exposed text={text} />
    </pre>
  );
  return (
    <Frame key={id} title={title} subject={subject}>
      {({ send }) => (
        <div class="ask-answers">
          {options.map((option) => (
            <AnswerButton key={option} onChoose={() => send(() => host.call("fleet.answer", { ask: id, option }))}>
              <bdi>{printable(option)}</bdi>
            </AnswerButton>
          ))}
        </div>
      )}
    </Frame>
  );
}
