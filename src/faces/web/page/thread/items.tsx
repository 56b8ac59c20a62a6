import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import { CUT_OFF, compactionText, endingOf, type Level } from "../../../../client/items.ts";
import type { Entry, EntryKinds, Todo, TurnSummary } from "../../../../protocol/entries.ts";
import { count, localTime, printable } from "../../../../protocol/text.ts";
import { runCommand } from "../composer/commands.ts";
import { CopyButton } from "../content/copy.tsx";
import { Markdown } from "../content/markdown.tsx";
import { Icon, IconButton } from "../parts/icon.tsx";
import { attempt } from "../parts/toasts.tsx";
import { session } from "../shell/link.ts";
import { Images } from "./images.tsx";
import { showThinking, useFold, useReading } from "./reading.ts";

/** Of a longer message, such as a pasted log, only this much shows until it is unfolded. */
const MESSAGE_CHARS = 2000;
const THOUGHT_CHARS = 500;

export function Fold({
  open,
  toggle,
  children,
}: {
  open: boolean;
  toggle(): void;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <button type="button" class="talk-fold" aria-expanded={open} onClick={toggle}>
      <Icon name={open ? "down" : "right"} />
      {children}
    </button>
  );
}

export function Message({ entry: { id, time, data }, steers }: { entry: Entry<"user">; steers: boolean }): JSX.Element {
  const { live, versions } = useReading();
  const text = data.text.trimEnd();
  const [open, toggle] = useFold(id, text.slice(MESSAGE_CHARS));
  const mark = versions.value.find(({ entry }) => entry === id);
  const changes = !steers && !session.value?.readOnly && !live.info.peek()?.parent;
  const run = (line: string) => (): unknown => attempt(runCommand(live.thread, line));
  return (
    <article class="talk-message" aria-label="Your message">
      <Images images={data.images} />
      {text && (
        <div class="talk-bubble">
          <p>{printable(open ? text : text.slice(0, MESSAGE_CHARS).toWellFormed())}</p>
          {text.length > MESSAGE_CHARS && (
            <Fold open={open} toggle={toggle}>
              The whole message
            </Fold>
          )}
        </div>
      )}
      <div class="row talk-under">
        <div class="talk-tools row">
          <time>{localTime(time)}</time>
          <CopyButton label="Copy the message" text={() => data.text} />
          {changes && <IconButton icon="edit" label="Edit the message" onClick={run(`/edit @${id}`)} />}
          {changes && <IconButton icon="undo" label="Rewind to before the message" onClick={run(`/rewind @${id}`)} />}
        </div>
        {mark && (
          <div class="talk-versions row">
            {changes && (
              <IconButton
                icon="left"
                label="Earlier version"
                disabled={mark.version === 1}
                onClick={run(`/versions @${id}.${mark.version - 1}`)}
              />
            )}
            <span>
              <span class="unseen">Version </span>
              {mark.version} of {mark.versions}
            </span>
            {changes && (
              <IconButton
                icon="right"
                label="Later version"
                disabled={mark.version === mark.versions}
                onClick={run(`/versions @${id}.${mark.version + 1}`)}
              />
            )}
          </div>
        )}
      </div>
    </article>
  );
}

function Thinking({ id, text, growing }: { id: string; text: string; growing: boolean }): JSX.Element {
  const [open, toggle] = useFold(id, text, showThinking.value);
  const label = useMemo(
    () => (growing ? "Thinking" : `Thought · ${count(text.trim().split(/\s+/).length, "word")}`),
    [growing || text],
  );
  return (
    <div class="talk-thinking">
      <Fold open={open} toggle={toggle}>
        {label}
      </Fold>
      {open && (
        <div class="talk-aside">
          <Markdown text={text} streaming={growing} />
        </div>
      )}
      {!open && growing && (
        <div class="talk-aside latest">
          <p>
            {printable(text.slice(Math.max(0, Math.floor(text.length / THOUGHT_CHARS) - 1) * THOUGHT_CHARS).trim())}
          </p>
        </div>
      )}
    </div>
  );
}

interface ReplyProps {
  id: string;
  text: string;
  reasoning?: string;
  /** Absent while it streams. */
  ended?: EntryKinds["assistant"];
}

export function Reply({ id, text, reasoning = "", ended }: ReplyProps): JSX.Element | null {
  const [speaks, thinks] = [/\S/.test(text), /\S/.test(reasoning)];
  if (!speaks && !thinks && ended?.finish !== "length") return null;
  return (
    <article class="talk-reply" aria-label="Reply" aria-busy={!ended}>
      {thinks && <Thinking id={id} text={reasoning} growing={!ended && !speaks} />}
      {speaks && <Markdown text={text} streaming={!ended} />}
      {ended?.finish === "length" && <Notice level="warning" text={CUT_OFF} />}
      {speaks && ended && (
        <div class={ended.calls.length > 0 ? "talk-tools beside" : "talk-tools row"}>
          <CopyButton label="Copy the reply as Markdown" text={() => text.trim()} />
        </div>
      )}
    </article>
  );
}

export function Notice({ level, text, plan }: { level: Level; text: string; plan?: string }): JSX.Element {
  return (
    <>
      <div class={`talk-notice ${level}`}>
        {level !== "info" && <Icon name="alert" />}
        <p>{printable(text)}</p>
      </div>
      {plan && (
        <div class="card talk-plan">
          <Markdown text={plan} />
        </div>
      )}
    </>
  );
}

export function Todos({ todos }: { todos: Todo[] }): JSX.Element | null {
  if (todos.length === 0) return null;
  return (
    <div class="card talk-todos">
      <p>
        <b>Plan</b>{" "}
        <span class="faint small">
          {todos.filter(({ state }) => state === "done").length} of {todos.length} done
        </span>
      </p>
      <ul>
        {todos.map(({ text, state }, at) => (
          <li key={at} class={state}>
            <span class="talk-step" role="img" aria-label={state}>
              {state === "done" && <Icon name="check" />}
            </span>
            <bdi>{printable(text)}</bdi>
          </li>
        ))}
      </ul>
    </div>
  );
}

export function Ending({ summary, todos }: { summary: TurnSummary; todos: Todo[] }): JSX.Element {
  const ending = endingOf(summary);
  return (
    <>
      <Todos todos={todos} />
      {ending && <Notice level={ending[0]} text={ending[1]} />}
    </>
  );
}

export function Compaction({ entry: { id, data } }: { entry: Entry<"compaction"> }): JSX.Element {
  const [open, toggle] = useFold(id, data.summary);
  return (
    <div class="talk-compaction">
      <div class="talk-rule row">
        <Fold open={open} toggle={toggle}>
          {compactionText(data)}
        </Fold>
      </div>
      {open && (
        <div class="talk-aside">
          <Markdown text={data.summary} />
        </div>
      )}
    </div>
  );
}
