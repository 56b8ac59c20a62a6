import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { count } from "../../../../protocol/text.ts";
import { useTask } from "../parts/effects.ts";
import { attempt } from "../parts/toasts.tsx";
import { linkTo } from "../shell/route.ts";
import { nameOf, type Outgoing, outbox, runOutbox, takeOut } from "./outbox.ts";
import "./composer.css";

/** The recipients whose composers are on the screen. */
export const onScreen = signal<string[]>([]);

/** Whether its recipient's composer can have it back. A deleted thread has none that lasts. */
export const canReturn = ({ refused }: Outgoing): boolean => !!refused && !refused.code.startsWith("unknown_");

function Undelivered({ message }: { message: Outgoing }): JSX.Element {
  const { id, to, text, images = [], refused } = message;
  return (
    <div class="undelivered" role="alert">
      <p class="grow">
        <strong>A message was not sent.</strong> {refused?.message}
        {images.length > 0 && ` It has ${count(images.length, "image")}.`}
      </p>
      {to.thread && canReturn(message) && (
        <a class="button" href={linkTo("thread", to.thread)}>
          Edit it
        </a>
      )}
      <button type="button" class="button" onClick={() => attempt(takeOut(id))}>
        Discard
      </button>
      <textarea aria-label="The message that was not sent" dir="auto" readOnly value={text} />
    </div>
  );
}

/** Keeps the outbox going in every view, and shows what was refused and has no composer to go back to. */
export function Outbox(): JSX.Element | null {
  useTask((stop) => attempt(runOutbox(stop)));
  const stranded = outbox.value.find(
    (message) => message.refused && !(canReturn(message) && onScreen.value.includes(nameOf(message.to))),
  );
  return stranded ? <Undelivered key={stranded.id} message={stranded} /> : null;
}
