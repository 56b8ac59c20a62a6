import type { JSX } from "preact";
import { useEffect, useId, useState } from "preact/hooks";
import {
  COMMAND_START,
  type CommandRow,
  type Completion,
  commandCompletions,
  MENTION,
  pathCompletion,
} from "../../../../client/typed.ts";
import { printable } from "../../../../protocol/text.ts";
import { useTask } from "../parts/effects.ts";
import { isSendKey } from "../parts/growing-field.tsx";
import { host } from "../shell/link.ts";

interface Options {
  text: string;
  /** Where the last key was typed. Undefined when the user has gone elsewhere since. */
  cursor?: number;
  cwd?: string;
  commands: CommandRow[];
  replace(from: number, to: number, text: string, sends: boolean): void;
  dismiss(): void;
}

interface Completions {
  list: JSX.Element | false;
  /** For the field. */
  aria: Record<string, string | undefined>;
  /** False for a key that is not the list's. */
  take(event: KeyboardEvent): boolean;
}

/** The commands or paths that fit what is being typed. */
export function useCompletions({ text, cursor, cwd, commands, replace, dismiss }: Options): Completions {
  const id = useId();
  const [found, setFound] = useState<{ from: number; rows: Completion[] }>();
  const [selected, setSelected] = useState({ text, at: 0 });
  const command = cursor === text.length ? COMMAND_START.exec(text)?.[1]?.toLowerCase() : undefined;
  const mention = cursor === undefined ? null : MENTION.exec(text.slice(0, cursor));
  const typed = mention?.[1]?.replace('"', "");
  const from = mention?.index ?? 0;
  useTask(
    (overtaken) => {
      if (typed === undefined || !cwd) return setFound(undefined);

      const offer = (paths: string[]): unknown =>
        overtaken.aborted || setFound({ from, rows: paths.map((path) => pathCompletion(path, typed)) });
      host.call("files.find", { cwd, text: typed }).then(offer, () => offer([]));
    },
    [typed, from, cwd],
  );
  // The rows of the last search stay until this one is answered.
  const paths = mention && found?.from === from ? found.rows : [];
  const rows = command === undefined ? paths : commandCompletions(commands, command);
  const at = selected.text === text ? Math.min(selected.at, rows.length - 1) : 0;
  useEffect(() => void document.getElementById(`${id}-${at}`)?.scrollIntoView({ block: "nearest" }), [at]);

  const complete = (row: Completion, maySend: boolean): void => {
    const sends = maySend && row.sends;
    replace(from, cursor ?? 0, sends ? row.text.trimEnd() : row.text, sends);
  };
  const take = (event: KeyboardEvent): boolean => {
    const row = rows[at];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!row) return false;
    if (step) setSelected({ text, at: (at + step + rows.length) % rows.length });
    else if (event.key === "Escape") dismiss();
    else if (event.key === "Tab" && !event.shiftKey) complete(row, false);
    else if (isSendKey(event)) complete(row, true);
    else return false;
    return true;
  };
  return {
    take,
    aria: rows.length > 0 ? { "aria-controls": id, "aria-activedescendant": `${id}-${at}` } : {},
    list: rows.length > 0 && (
      <div
        id={id}
        class="actions composer-completions"
        role="listbox"
        aria-label="Completions"
        tabIndex={0}
        // The field keeps the focus, and a phone its keyboard.
        onMouseDown={(event) => event.preventDefault()}
      >
        {rows.map((row, index) => (
          <button
            key={row.label}
            id={`${id}-${index}`}
            type="button"
            class="row"
            role="option"
            tabIndex={-1}
            aria-selected={index === at}
            onClick={() => complete(row, command !== undefined)}
          >
            <span class="clip">{printable(row.label)}</span>
            {row.detail && <span class="grow clip faint small">{row.detail}</span>}
          </button>
        ))}
      </div>
    ),
  };
}
