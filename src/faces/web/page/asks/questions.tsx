import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import type { View } from "../../../../protocol/view.ts";
import { isTouched } from "../parts/growing-field.tsx";
import { useActions } from "../shell/actions.ts";
import { host } from "../shell/link.ts";
import { Question } from "./question.tsx";
import type { Reply } from "./writing.tsx";

/** The oldest of a thread's open questions, to stand above its composer. */
export function Questions({ thread, questions }: { thread: string; questions: View["questions"] }): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const [entry] = questions;
  const focus = (): void => element.current?.querySelector("section")?.focus();
  useActions(() => (entry ? [{ title: "Go to the question", run: () => setTimeout(focus) }] : []));
  const answer = (question: string, reply: Reply): Promise<void> => {
    // The buttons are about to go, and the keyboard would be left nowhere.
    if (!isTouched()) element.current?.parentElement?.querySelector<HTMLElement>(".composer-box textarea")?.focus();
    return host.call("thread.answer", { thread, question, ...reply });
  };
  return (
    <div ref={element} class="ask-dock">
      <p class="unseen" role="status">
        {entry && "A question waits for you."}
      </p>
      {entry && <Question entry={entry} answer={(reply) => answer(entry.id, reply)} />}
      {questions.length > 1 && <p class="faint small">{questions.length - 1} more after this one</p>}
    </div>
  );
}
