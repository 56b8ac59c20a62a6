import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { latest, type Mode } from "../../../../protocol/entries.ts";
import type { Input } from "../../../../protocol/events.ts";
import type { View } from "../../../../protocol/view.ts";
import { GrowingField, isComposing, isSendKey, isTouched } from "../parts/growing-field.tsx";
import { Icon, IconButton } from "../parts/icon.tsx";
import { useFetched } from "../parts/states.tsx";
import { attempt } from "../parts/toasts.tsx";
import { useActions } from "../shell/actions.ts";
import { fleet } from "../shell/fleet.ts";
import { host, session } from "../shell/link.ts";
import { Attachments, ImageButton } from "./attachments.tsx";
import { askWords } from "./choosing.tsx";
import { allCommands, runCommand } from "./commands.ts";
import { useCompletions } from "./completions.tsx";
import { canDictate, useDictation } from "./dictation.tsx";
import { draftOf } from "./draft.ts";
import { FirstUse } from "./first-use.tsx";
import { attach } from "./images.ts";
import { type Message, nameOf, type Recipient, takeBack } from "./outbox.ts";
import { Pickers } from "./pickers.tsx";
import { backOut, interrupt, submit } from "./submit.ts";
import { Waiting } from "./waiting.tsx";
import "./composer.css";

const NO_INPUTS: Input[] = [];
/** An Enter this soon after the focus came from a question was meant for that, not for the draft. */
const LATE_ENTER_MS = 500;

/** What the composer needs of a view, as values, so that a streamed word does not draw it again. */
interface State {
  running?: boolean;
  /** A message is about to begin a turn, which takes long where it has to wait for a worker. */
  starting?: boolean;
  inbox?: Input[];
  mode?: Mode;
  model?: string;
  localOnly?: boolean;
}

interface Looks {
  /** For a tile: no pickers, no focus of its own, and nothing in the palette. */
  compact?: boolean;
}

async function readFacts(thread: string): Promise<{ cwd: string; localOnly: boolean; fresh: boolean }> {
  const { info, entries } = await host.call("thread.read", { thread, last: 1, kinds: ["options"] });
  const settings = canDictate ? await host.call("settings.list", { cwd: info.cwd }).catch(() => undefined) : [];
  const saved = !settings || settings.some(({ key, value }) => key === "localOnly" && value);
  return { cwd: info.cwd, fresh: !info.title, localOnly: saved || !!latest(entries, "options")?.values.localOnly };
}

function Field({ thread, member, compact, ...state }: Recipient & State & Looks): JSX.Element {
  const draft = draftOf({ thread, member } as Recipient);
  const { text, images, offer } = draft.content.value;
  const peer = fleet.value?.members.find((each) => (thread ? each.thread === thread : each.id === member));
  const { inbox = NO_INPUTS, mode, model, running = peer?.state === "working" || peer?.state === "blocked" } = state;
  const busy = running || state.starting || draft.errands.value.length > 0;
  const field = useRef<HTMLTextAreaElement>(null);
  const questionLeft = useRef(-Infinity);
  const [cursor, setCursor] = useState<number>();
  const [dropping, setDropping] = useState(false);
  const filled = text.trim() !== "" || images.length > 0;

  const facts = useFetched(async () => (thread ? readFacts(thread) : undefined), [thread]).value;
  const cwd = facts?.cwd;
  // A command may have installed a plugin or approved a skill.
  const listed = useFetched(async () => (cwd ? allCommands(cwd) : []), [cwd]);
  useEffect(() => void (text === "/" && listed.reload()), [text === "/"]);
  const commands = listed.value ?? [];
  const earlier = useFetched(async () => (cwd && !compact ? host.call("thread.recall", { cwd }) : []), [cwd]).value;
  const known = thread ? facts : peer;
  const dictation = useDictation(draft, !!known && !known.localOnly && !state.localOnly && !peer?.localOnly);

  const send = (delivery: Message["delivery"] = "steer"): void => {
    dictation.stop();
    setCursor(undefined);
    attempt(submit(draft, delivery));
  };
  const stop = (): unknown => thread && attempt(interrupt(draft, thread, inbox));
  const write = (next: string, at = next.length): void => {
    if (field.current) {
      field.current.value = next;
      field.current.setSelectionRange(at, at);
    }
    draft.set({ text: next });
  };
  const completions = useCompletions({
    ...{ text, cursor, cwd, commands, dismiss: () => setCursor(undefined) },
    replace(from, to, word, sends) {
      write(text.slice(0, from) + word + text.slice(to), from + word.length);
      if (sends) send();
      else setCursor(from + word.length);
    },
  });

  /** Only an empty field or an unchanged earlier message gives way, so browsing loses nothing. */
  const browse = (by: number): boolean => {
    const texts = [...new Set(["", ...draft.history, ...(earlier ?? [])])];
    const at = field.current?.selectionStart;
    const next = texts.includes(text) ? texts[texts.indexOf(text) + by] : undefined;
    if (next === undefined || (by > 0 ? text.slice(0, at) : text.slice(at)).includes("\n")) return false;
    write(next);
    return true;
  };
  const handles = (event: KeyboardEvent): boolean => {
    const { key, altKey, shiftKey } = event;
    const last = inbox.at(-1);
    if (isSendKey(event) && (event.repeat || performance.now() - questionLeft.current < LATE_ENTER_MS)) return true;
    if (key === "Enter" && altKey) send("queue");
    else if (completions.take(event)) return true;
    else if (isSendKey(event)) send();
    else if (key === "Escape" && busy && thread) stop();
    else if (key === "Escape" && offer && thread) attempt(backOut(draft, thread));
    else if (key === "ArrowUp" && altKey && last && thread) attempt(takeBack(thread, [last]));
    else return !shiftKey && (key === "ArrowUp" ? browse(1) : key === "ArrowDown" && browse(-1));
    return true;
  };
  const focus = (): void => field.current?.focus();

  useLayoutEffect(() => void (compact || isTouched() || !thread || focus()), []);
  useEffect(() => void (running && offer && draft.set({ offer: undefined })), [running]);
  useActions(() =>
    compact || !thread
      ? []
      : [
          { title: "Write a message", run: () => setTimeout(focus) },
          ...(busy ? [{ title: "Interrupt", run: stop }] : []),
          ...commands.map(({ name, hint = "", summary }) => ({
            title: `/${name}`,
            detail: summary,
            async run() {
              const words = /^\w/.test(hint) ? await askWords(`/${name}`, summary, hint) : "";
              if (words !== undefined) await runCommand(thread, `/${name} ${words}`);
            },
          })),
        ],
  );
  const carriesFiles = (event: DragEvent): boolean => !!thread && !!event.dataTransfer?.types.includes("Files");

  return (
    <div class={compact ? "composer compact" : "composer"}>
      {thread && <FirstUse thread={thread} used={filled || !!facts?.fresh} />}
      <Waiting draft={draft} inbox={inbox} />
      {offer?.cancel && thread && (
        <p class="composer-offer row small">
          <span class="grow">{offer.cancel.label}</span>
          <button type="button" class="button quiet" onClick={() => attempt(backOut(draft, thread))}>
            Cancel
          </button>
        </p>
      )}
      {/* biome-ignore lint/a11y/noStaticElementInteractions: a button attaches files too */}
      <div
        class={dropping ? "composer-box dropping" : "composer-box"}
        onDragLeave={() => setDropping(false)}
        onDragOver={(event) => {
          if (carriesFiles(event)) event.preventDefault();
          setDropping(carriesFiles(event));
        }}
        onDrop={(event) => {
          setDropping(false);
          if (!carriesFiles(event)) return;
          event.preventDefault();
          attach(draft, event.dataTransfer?.files ?? []);
        }}
      >
        {completions.list}
        {thread && images.length > 0 && <Attachments draft={draft} thread={thread} images={images} model={model} />}
        <GrowingField
          element={field}
          aria-label="Message"
          aria-autocomplete="list"
          {...completions.aria}
          placeholder={!thread ? "Send a message" : running ? "Steer it, or queue a message" : "Ask for anything"}
          value={text}
          onFocus={({ relatedTarget }) => {
            if ((relatedTarget as Element | null)?.closest(".ask")) questionLeft.current = performance.now();
          }}
          onBlur={() => setCursor(undefined)}
          onClick={() => setCursor(undefined)}
          onInput={({ currentTarget }) => {
            questionLeft.current = -Infinity;
            draft.set({ text: currentTarget.value });
            setCursor(currentTarget.selectionStart);
          }}
          onKeyDown={(event) => {
            if (!isComposing(event) && handles(event)) event.preventDefault();
            else if (/^(?:Arrow|Home|End)/.test(event.key)) setCursor(undefined);
          }}
          onPaste={(event) => {
            const { files = [], types = [] } = event.clipboardData ?? {};
            // A spreadsheet's cells come as text, and as a picture of it.
            if (!thread || files.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
            event.preventDefault();
            attach(draft, files);
          }}
        />
        {dictation.heard}
        <div class="composer-tools row">
          {thread && !compact && <ImageButton draft={draft} />}
          {thread && !compact && isTouched() && <ImageButton draft={draft} camera />}
          {dictation.button}
          {thread && mode && !compact && <Pickers thread={thread} mode={mode} model={model} />}
          <span class="grow" />
          {thread && running && filled && (
            <button type="button" class="button composer-queue" title="Alt+Enter" onClick={() => send("queue")}>
              Queue
            </button>
          )}
          {busy && thread && <IconButton icon="stop" label="Interrupt" onClick={stop} />}
          <button
            type="button"
            class="button primary square"
            aria-label={thread && running ? "Steer" : "Send"}
            title={thread && running ? "Steer it at its next step" : "Send"}
            disabled={!filled}
            // The field keeps the focus, and a phone its keyboard.
            onMouseDown={(event) => event.preventDefault()}
            onClick={() => send()}
          >
            <Icon name="send" />
          </button>
        </div>
      </div>
    </div>
  );
}

/**
 * Where messages are written: to a `thread`, or by `fleet.send` to a `member` such as a terminal.
 * It reads no signal, so that it is drawn with its parent although `view` changes in place.
 */
export function Composer({ view, ...props }: Recipient & Looks & { view?: View }): JSX.Element | null {
  if (session.peek()?.readOnly) return null;
  const state: State = view
    ? {
        running: view.running && view.activity.phase !== "idle",
        starting: view.inbox.length > 0 && view.activity.phase !== "idle",
        inbox: view.inbox,
        mode: view.mode,
        model: view.model,
        localOnly: view.place?.localOnly || !!view.options?.localOnly,
      }
    : {};
  return <Field key={nameOf(props)} {...props} {...state} />;
}
