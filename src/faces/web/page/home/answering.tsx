import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import type { Ask } from "../../../../plugins/fleet/contract.ts";
import { Exposed, Frame } from "../asks/frame.tsx";
import { Options, Question } from "../asks/question.tsx";

interface Props {
  ask: Ask;
  /** To its member. */
  link?: string;
  answer(reply: object): Promise<void>;
  drawn?(): void;
}

/** A thread's question as its own view puts it, or the options that a terminal shows. */
export function Answering({ ask: { question, title, text, options }, link, answer, drawn }: Props): JSX.Element {
  useEffect(() => drawn?.(), []);
  if (question) return <Question entry={question} answer={answer} />;
  const subject = text && (
    <pre dir="ltr">
      <Exposed text={text} />
    </pre>
  );
  return (
    <Frame title={title} subject={subject}>
      {({ send }) => (
        <Options options={options} choose={(option) => send(() => answer({ option }))}>
          {link && (
            <a class={options.length > 0 ? "button quiet" : "button primary"} href={link}>
              Open the terminal
            </a>
          )}
        </Options>
      )}
    </Frame>
  );
}
