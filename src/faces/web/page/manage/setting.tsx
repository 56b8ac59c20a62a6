import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { toFailure } from "../../../../protocol/errors.ts";
import type { SettingRow, SettingValue } from "../../../../protocol/methods.ts";
import { GrowingField } from "../parts/growing-field.tsx";
import { host } from "../shell/link.ts";
import { linkTo } from "../shell/route.ts";
import { stored } from "../shell/stored.ts";
import { facts } from "./parts.tsx";
import { changed } from "./run.ts";

/** Where changes are saved. */
export interface Target {
  cwd: string;
  project: boolean;
  file: string;
}

interface Props {
  row: SettingRow;
  /** Of each source that sets it, the one that outranks last. */
  values: SettingValue[];
  target: Target;
}

/** What was typed and not saved, by file and key. */
const drafts = stored<Record<string, string | undefined>>("manage:settings", {});

const isObject = (value: unknown): boolean => [value].flat().some((each) => typeof each === "object" && each !== null);

function textOf(value: unknown): string {
  return Array.isArray(value) ? value.join("\n") : String(value ?? "");
}

/** Objects may hold keys and tokens, so they are shown only when asked for, and no draft of them is kept. */
const holdsJson = ({ row, values }: Props): boolean =>
  row.hint === "JSON" || values.some(({ value, withheld }) => withheld || isObject(value));

function sourceOf(props: Props): string {
  const { row, values, target } = props;
  const others = values.filter(({ source }) => source !== target.file);
  const here = others.length < values.length && `Set in ${target.project ? "this project's" : "your"} settings`;
  const last = values.at(-1);
  if (row.addsUp) {
    const added = ({ source, value, withheld }: SettingValue): string =>
      `${source} adds ${withheld || isObject(value) ? "more" : [value].flat().join(", ")}`;
    return facts(here, ...others.map(added)) || "Default";
  }
  if (!last) return "Default";
  if (last.source === target.file) return facts(here);
  const to = holdsJson(props) ? "" : ` to ${textOf(values.find(({ source }) => source === target.file)?.value)}`;
  return facts(here ? `${here}${to}, but outranked by ${last.source}` : `Set by ${last.source}`);
}

export function Setting(props: Props): JSX.Element {
  const { row, values, target } = props;
  const { key, summary, form, choices, addsUp, expects, hint, variable, flag } = row;
  const id = useId();
  const json = holdsJson(props);
  const draftKey = `${target.file} ${key}`;
  const [typed, setTyped] = useState(drafts.peek()[draftKey]);
  const [open, setOpen] = useState<{ value: unknown }>();
  const [said, setSaid] = useState<{ text: string; refused?: boolean }>();
  const own = values.find(({ source }) => source === target.file);
  // Of JSON, and of a list that adds up, only this file's part is changed here: your keys must not get into a project's.
  const value = (json ? open : addsUp ? own : values.at(-1))?.value;
  const refused = (error: unknown): void => setSaid({ text: toFailure(error).message, refused: true });
  const reveal = (): Promise<void> =>
    host
      .call("settings.list", { cwd: target.cwd, reveal: key })
      .then(
        (all) => setOpen({ value: all.find((each) => each.key === key && each.source === target.file)?.value }),
        refused,
      );
  const text = typed ?? (json ? (JSON.stringify(value, null, 2) ?? "") : textOf(value));
  const type = (now?: string): void => {
    setTyped(now);
    if (!json) drafts.value = { ...drafts.peek(), [draftKey]: now };
  };
  const save = async (next: unknown): Promise<void> => {
    try {
      await host.call("settings.set", { cwd: target.cwd, project: target.project, key, value: next });
      const now = await host.call("settings.list", { cwd: target.cwd });
      const counts = next === undefined || now.some((each) => each.key === key && each.source === target.file);
      type(undefined);
      setOpen(undefined);
      setSaid({ text: counts ? "Saved." : "Saved, but not in force: the file is not trusted, or may not set this." });
      changed();
    } catch (error) {
      refused(error);
    }
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    const lines = text
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
    if (typed !== undefined) save(lines.length === 0 ? undefined : form === "list" && !json ? lines : text.trim());
  };
  const common = { id, "aria-describedby": `${id}-help`, "aria-invalid": said?.refused };
  const typing = {
    ...common,
    value: text,
    autocapitalize: "off" as const,
    spellcheck: false,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => type(currentTarget.value),
  };
  const control = (): JSX.Element => {
    if (!variable) return <output id={id} class="faint small">{`Only as the flag --${flag}`}</output>;
    if (key === "mcpServers") return <a href={linkTo("manage", "mcp")}>See the MCP servers</a>;
    if (form === "switch") {
      const on = !!(value ?? row.default);
      return <input {...common} type="checkbox" checked={on} onChange={() => save(!on)} />;
    }
    if (choices)
      return (
        <select {...common} value={text} onChange={({ currentTarget }) => save(currentTarget.value || undefined)}>
          {[...new Set(["", ...choices, text])].map((each) => (
            <option key={each} value={each}>
              {each || (row.default ? `Default (${row.default})` : "Default")}
            </option>
          ))}
        </select>
      );
    if (json && !open)
      return (
        <button type="button" class="button" aria-label={`Edit as JSON: ${key}`} onClick={reveal}>
          Edit as JSON
        </button>
      );
    if (json) return <GrowingField {...typing} class="mono" placeholder={expects} />;
    if (form === "list")
      return <GrowingField {...typing} placeholder={textOf(row.default) || `One ${hint ?? "item"} a line`} />;
    return <input {...typing} placeholder={textOf(row.default) || hint} />;
  };
  return (
    <li>
      <form class={open ? "manage-setting open" : "manage-setting"} aria-label={key} onSubmit={submit}>
        <div class="manage-about">
          <label for={id} class="manage-name mono">
            {key}
          </label>
          <div id={`${id}-help`} class="small">
            <p>{summary.replace(/^[a-z](?!\w*,)/, (first) => first.toUpperCase())}</p>
            {variable && <p class="faint">{sourceOf(props)}</p>}
          </div>
        </div>
        <div class="row wrap manage-control">
          {control()}
          {typed !== undefined && (
            <button type="submit" class="button primary">
              Save
            </button>
          )}
          {(typed !== undefined || (own && key !== "mcpServers")) && (
            <button
              type="button"
              class="button quiet"
              onClick={() => (typed === undefined ? save(undefined) : [type(undefined), setSaid(undefined)])}
            >
              {typed === undefined ? "Reset" : "Undo"}
            </button>
          )}
          <p class={said?.refused ? "small problem" : "small faint"} role={said?.refused ? "alert" : "status"}>
            {said?.text}
          </p>
        </div>
      </form>
    </li>
  );
}
