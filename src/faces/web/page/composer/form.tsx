import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { toFailure } from "../../../../protocol/errors.ts";
import type { Form, FormRow } from "../../../../protocol/form.ts";
import type { CommandOutcome } from "../../../../protocol/methods.ts";
import { Dialog } from "../parts/dialog.tsx";
import { attempt } from "../parts/toasts.tsx";
import { Tabs } from "./tabs.tsx";

interface RowProps {
  row: FormRow;
  /** Resolves with what there is to say of it. */
  run(line: string): Promise<string>;
}

function Control({ row, id, run }: { row: FormRow; id: string; run(line: string): void }): JSX.Element {
  const { command, choices, expects, value = "", placeholder, label } = row;
  const common = { id, disabled: !!row.disabled, "aria-describedby": `${id}-help` };
  const change = ({ currentTarget }: { currentTarget: { value: string } }): void =>
    run(`${command} ${currentTarget.value.trim()}`);
  if (!command) return <output id={id}>{value || placeholder}</output>;
  // An input would join the lines.
  if (expects && value.includes("\n"))
    return <textarea key={value} {...common} defaultValue={value} rows={4} onChange={change} />;
  if (expects)
    return (
      <>
        <input
          key={value}
          {...common}
          list={`${id}-list`}
          defaultValue={value}
          placeholder={placeholder}
          onChange={change}
        />
        <datalist id={`${id}-list`}>
          {choices?.map((choice) => (
            <option key={choice.value} value={choice.value} label={choice.label} disabled={!!choice.disabled} />
          ))}
        </datalist>
      </>
    );
  if (!choices)
    return (
      <button {...common} type="button" class="button" onClick={() => run(command)}>
        {value || placeholder || label}
      </button>
    );
  return (
    <select {...common} value={value} onChange={change}>
      {!choices.some((choice) => choice.value === value) && <option value={value}>{value || placeholder}</option>}
      {choices.map((choice) => (
        <option key={choice.value} value={choice.value} disabled={!!choice.disabled}>
          {[choice.label, choice.disabled ?? choice.detail].filter(Boolean).join(" · ")}
        </option>
      ))}
    </select>
  );
}

/** A value that is refused stays in its field, to be corrected. */
function Row({ row, run }: RowProps): JSX.Element {
  const id = useId();
  const [said, setSaid] = useState<{ text: string; refused?: boolean }>();
  const change = (line: string): void => {
    setSaid({ text: "Working…" });
    run(line).then(
      (text) => setSaid({ text }),
      (error) => setSaid({ text: toFailure(error).message, refused: true }),
    );
  };
  return (
    <div class="form-row">
      <label for={id}>{row.label}</label>
      <Control row={row} id={id} run={change} />
      <p id={`${id}-help`} class={said?.refused ? "small problem" : "small faint"} aria-live="polite">
        {said?.text ?? row.disabled ?? row.help}
      </p>
    </div>
  );
}

interface Props {
  first: Form;
  call(line: string): Promise<CommandOutcome>;
  close(): void;
}

/** Each change runs a command of the host, and the form is then read again. */
export function FormDialog({ first, call, close }: Props): JSX.Element {
  const [form, setForm] = useState(first);
  const [name, setName] = useState(first.tabs[0]?.name);
  const run = async (line: string): Promise<string> => {
    const { text = "Done." } = await call(line);
    setForm((await attempt(call(form.reload)))?.form ?? form);
    return text;
  };
  return (
    <Dialog title={form.title} wide onClose={close}>
      {form.tabs.length > 1 && <Tabs names={form.tabs.map((tab) => tab.name)} at={name} turn={setName} />}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard */}
      <div key={name} class="outcome paged" tabIndex={0}>
        {form.tabs
          .find((tab) => tab.name === name)
          ?.rows.map((row) => (
            <Row key={row.label} row={row} run={run} />
          ))}
      </div>
    </Dialog>
  );
}
