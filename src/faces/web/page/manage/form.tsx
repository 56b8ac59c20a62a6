import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import { pickFolder } from "../parts/folder-picker.tsx";
import { Problem, useTrying } from "../parts/problem.tsx";
import { stored } from "../shell/stored.ts";
import { FolderButton } from "./folder.tsx";

/** A box that is ticked is "on", and else empty. */
type Values<Name extends string> = Record<Name, string>;

export interface Field {
  label: string;
  /** A `secret` is neither shown nor kept. */
  kind?: "lines" | "tick" | "secret" | "folder" | "datetime-local";
  value?: string;
  optional?: boolean;
  placeholder?: string;
  help?: string;
  choices?: Record<string, string>;
  suggestions?: string[];
  shown?(values: Values<string>): boolean;
}

interface Form<Name extends string> {
  title: string;
  /** What its draft is kept under, where the title does not tell it from others. */
  key?: string;
  action: string;
  fields: Record<Name, Field>;
  /** A failure is shown in the form, which stays open. Text is for `Act` to tell. */
  submit(values: Values<Name>): Promise<string | undefined> | undefined;
}

/** What was typed and not sent, by form. */
const drafts = stored<Record<string, Record<string, string> | undefined>>("manage:drafts", {});

function Control({ field, value, set }: { field: Field; value: string; set(value: string): void }): JSX.Element {
  const { label, kind, optional, placeholder, help, choices, suggestions } = field;
  const id = useId();
  const onInput = ({ currentTarget }: { currentTarget: { value: string } }): void => set(currentTarget.value);
  const common = { id, value, onInput, placeholder, required: !optional, "aria-describedby": help && `${id}-help` };
  if (kind === "tick")
    return (
      <label class="row">
        <input type="checkbox" checked={!!value} onChange={() => set(value ? "" : "on")} />
        {label}
      </label>
    );
  const control = (): JSX.Element => {
    if (kind === "folder")
      return <FolderButton cwd={value} choose={async (from) => set((await pickFolder(from)) ?? from)} />;
    if (kind === "lines") return <textarea {...common} rows={4} dir="auto" />;
    if (kind === "secret") return <input {...common} type="password" autocomplete="off" />;
    if (kind) return <input {...common} type={kind} />;
    if (!choices) return <input {...common} list={suggestions && `${id}-list`} autocapitalize="off" />;
    return (
      <select {...common} required={false}>
        {Object.entries(choices).map(([each, name]) => (
          <option key={each} value={each}>
            {name}
          </option>
        ))}
      </select>
    );
  };
  return (
    <div class="field">
      <label class="faint small" for={id}>
        {optional ? `${label} (optional)` : label}
      </label>
      {control()}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((each) => (
            <option key={each} value={each} />
          ))}
        </datalist>
      )}
      {help && <span id={`${id}-help`}>{help}</span>}
    </div>
  );
}

function FormDialog({ form, close }: { form: Form<string>; close(said?: string): void }): JSX.Element {
  const { title, key = title, action, submit } = form;
  const fields = Object.entries(form.fields);
  const usual = Object.fromEntries(
    fields.map(([name, { value, choices = {} }]) => [name, value ?? Object.keys(choices)[0] ?? ""]),
  );
  const [typed, setTyped] = useState(drafts.peek()[key]);
  const { busy, problem, run } = useTrying();
  const values = { ...usual, ...typed };
  const keep = (draft?: Record<string, string>): void => {
    drafts.value = { ...drafts.peek(), [key]: draft };
  };
  const set = (name: string, value: string): void => {
    setTyped((before) => ({ ...before, [name]: value }));
    if (form.fields[name]?.kind !== "secret") keep({ ...drafts.peek()[key], [name]: value });
  };
  const end = (said?: string): void => {
    keep();
    close(said);
  };
  const send = (event: Event): void => {
    event.preventDefault();
    run(async () => end(await submit(values)));
  };
  return (
    <Dialog title={title} onClose={() => close()}>
      <form class="stack" onSubmit={send}>
        {fields
          .filter(([, { shown }]) => shown?.(values) ?? true)
          .map(([name, field]) => (
            <Control key={name} field={field} value={values[name] ?? ""} set={(value) => set(name, value)} />
          ))}
        <Problem text={problem} />
        <div class="dialog-actions">
          <button type="button" class="button" onClick={() => end()}>
            Cancel
          </button>
          <button type="submit" class="button primary" aria-disabled={busy}>
            {action}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

/** What is typed is kept until it is sent or cancelled, and is there when the form is opened again. */
export const showForm = <Name extends string>(form: Form<Name>): Promise<string | undefined> =>
  showDialog<string>((close) => <FormDialog form={form} close={close} />);
