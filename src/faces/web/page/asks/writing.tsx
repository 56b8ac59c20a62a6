import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Args } from "../../../../protocol/entries.ts";
import type { ParamsOf } from "../../../../protocol/methods.ts";
import { GrowingField, isSendKey } from "../parts/growing-field.tsx";
import { AnswerButton, unsettle } from "./frame.tsx";

/** As `thread.answer` and `fleet.answer` take it. */
export type Reply = Pick<ParamsOf<"thread.answer">, "decision" | "note" | "args">;

/** What has been typed at a question, and which of its fields is open. */
export interface Writing {
  open?: "note" | "edit";
  note?: string;
  args?: Args;
}

export interface Answering {
  writing: Writing;
  write(more: Writing): void;
  /** For `Controls.send`. */
  reply(reply: Reply): () => Promise<unknown>;
}

interface EditorProps extends Pick<Answering, "write"> {
  action: string;
  disabled?: boolean;
  submit(): void;
  children: ComponentChildren;
}

export function Editor({ action, disabled, submit, write, children }: EditorProps): JSX.Element {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    // One that is back after a reload leaves the focus alone.
    if (navigator.userActivation?.isActive) form.current?.querySelector<HTMLElement>("textarea, input")?.focus();
  }, []);
  const back = (): void => {
    form.current?.closest("section")?.focus();
    unsettle();
    write({ open: undefined });
  };
  return (
    <form ref={form} class="stack" onSubmit={(event) => event.preventDefault()}>
      <div class="ask-fields stack">{children}</div>
      <div class="ask-answers">
        <AnswerButton kind="primary" disabled={disabled} onChoose={() => form.current?.reportValidity() && submit()}>
          {action}
        </AnswerButton>
        <button type="button" class="button quiet" onClick={back}>
          Back
        </button>
      </div>
    </form>
  );
}

export function NoteField({
  label,
  writing,
  write,
  submit,
}: Answering & { label: string; submit(): void }): JSX.Element {
  return (
    <GrowingField
      aria-label={label}
      placeholder={label}
      value={writing.note ?? ""}
      onInput={({ currentTarget }) => write({ note: currentTarget.value })}
      onKeyDown={(event) => {
        if (!isSendKey(event)) return;
        event.preventDefault();
        if (writing.note?.trim()) submit();
      }}
    />
  );
}

export function Refusal(props: Answering & { label: string; send(answer: () => Promise<unknown>): void }): JSX.Element {
  const submit = (): void => props.send(props.reply({ decision: "no", note: props.writing.note?.trim() || undefined }));
  return (
    <Editor action="Say no" write={props.write} submit={submit}>
      <NoteField {...props} submit={submit} />
    </Editor>
  );
}

export function Opens({
  field,
  write,
  children,
}: Answering & { field: Writing["open"]; children: string }): JSX.Element {
  const open = (): void => {
    unsettle();
    write({ open: field });
  };
  return (
    <AnswerButton kind="quiet" onChoose={open}>
      {children}
    </AnswerButton>
  );
}
