import type { JSX } from "preact";
import { useEffect, useLayoutEffect } from "preact/hooks";
import type { Input } from "../../../../protocol/events.ts";
import { count, oneLine } from "../../../../protocol/text.ts";
import { IconButton } from "../parts/icon.tsx";
import { attempt, toast } from "../parts/toasts.tsx";
import { connection } from "../shell/link.ts";
import type { Draft } from "./draft.ts";
import { type Message, nameOf, outbox, TAKEN_BACK, takeBack } from "./outbox.ts";
import { canReturn, onScreen } from "./undelivered.tsx";

interface RowProps {
  message: Pick<Message, "text" | "images">;
  state: string;
  undo?(): Promise<unknown>;
}

function Row({ message: { text, images = [] }, state, undo }: RowProps): JSX.Element {
  return (
    <li class="row late">
      <span class="badge">{state}</span>
      <span class="grow clip" dir="auto">
        {oneLine(text, 200)}
      </span>
      {images.length > 0 && <span class="faint small">{count(images.length, "image")}</span>}
      {undo && <IconButton icon="undo" label="Take back" onClick={() => attempt(undo())} />}
    </li>
  );
}

/** What the model has not got yet: first what the server holds, then what only this browser does. */
export function Waiting({ draft, inbox }: { draft: Draft; inbox: Input[] }): JSX.Element {
  const { thread = "" } = draft.to;
  const mine = outbox.value.filter(({ to }) => nameOf(to) === draft.name);
  const returned = mine.findLast(canReturn);
  const errands = draft.errands.value;
  useLayoutEffect(() => {
    onScreen.value = [...onScreen.peek(), draft.name];
    return () => {
      onScreen.value = onScreen.peek().toSpliced(onScreen.peek().indexOf(draft.name), 1);
    };
  }, []);
  useEffect(() => {
    const tell = (back: boolean): unknown =>
      back &&
      returned?.refused?.code !== TAKEN_BACK.code &&
      toast(`Not sent. ${returned?.refused?.message}`, "warning");
    if (returned) attempt(draft.reclaim(returned.id).then(tell));
  }, [returned?.id]);
  const leaving = mine.flatMap(({ wanted = [] }) => wanted.map(({ key }) => key));
  const unsent = mine.filter(
    ({ key, refused, wanted }) => !refused && !wanted && !inbox.some((input) => input.key === key),
  );
  return (
    <ul class="composer-waiting" aria-label="Waiting messages">
      {inbox.map((input) => (
        <Row
          key={input.key}
          message={input}
          state={leaving.includes(input.key) ? "Taking back" : input.delivery === "queue" ? "Queued" : "Next step"}
          undo={() => takeBack(thread, [input])}
        />
      ))}
      {unsent.map((message) => (
        <Row
          key={message.key}
          message={message}
          state={connection.value === "connected" ? "Sending" : "Not sent yet"}
          undo={message.tried ? undefined : () => draft.reclaim(message.id)}
        />
      ))}
      {errands.map((errand) => (
        <li key={errand} class="row late">
          <span class="spinner" />
          <code class="clip">{oneLine(errand.label)}</code>
        </li>
      ))}
    </ul>
  );
}
