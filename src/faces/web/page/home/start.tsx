import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { newKey } from "../../../../client/http.ts";
import type { Member } from "../../../../plugins/fleet/contract.ts";
import { printable } from "../../../../protocol/text.ts";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import { knownFolders, pickFolder } from "../parts/folder-picker.tsx";
import { GrowingField, isSendKey, isTouched } from "../parts/growing-field.tsx";
import { Icon } from "../parts/icon.tsx";
import { folderName } from "../parts/paths.ts";
import { Problem, useTrying } from "../parts/problem.tsx";
import { useFetched } from "../parts/states.tsx";
import { memberLink } from "../shell/fleet.ts";
import { connection, host, persist } from "../shell/link.ts";
import { stored } from "../shell/stored.ts";
import { modelNames } from "./models.ts";
import "./home.css";

const THREAD = "hearth";
const BLANK = { prompt: "", name: "", model: "", worktree: false, key: "" };

/** Its `key` is made at the first try and lasts until something is changed, so no second try starts a second member. */
const draft = stored("start", { ...BLANK, cli: THREAD, cwd: "" });

function change(more: Partial<typeof draft.value>): void {
  const now = draft.peek();
  if (JSON.stringify({ ...now, ...more }) !== JSON.stringify(now)) draft.value = { ...now, ...more, key: "" };
}

async function spawn(stop: AbortSignal): Promise<Member> {
  draft.value = { ...draft.value, key: draft.value.key || newKey() };
  const { prompt, name, model, ...rest } = draft.value;
  const params = {
    ...rest,
    name: name.trim() || undefined,
    prompt: prompt.trim() ? prompt : undefined,
    options: model.trim() ? { model: model.trim() } : {},
  };
  const member = await persist(() => host.call("fleet.spawn", params), stop);
  if (draft.value.key === rest.key) draft.value = { ...draft.value, ...BLANK };
  return member;
}

function More(): JSX.Element {
  const { name, model, worktree, cwd, cli } = draft.value;
  const [open, setOpen] = useState(!!(name || model || worktree));
  const models = useFetched(async () => (open ? modelNames(cwd || "/") : []), [open, cwd]);
  return (
    <details class="start-more" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class="faint small">Name, model and worktree</summary>
      <div class="start-pair">
        <label class="field">
          <span>Name</span>
          <input
            autocapitalize="off"
            placeholder="Chosen for you"
            value={name}
            onInput={({ currentTarget }) => change({ name: currentTarget.value })}
          />
        </label>
        <label class="field">
          <span>Model</span>
          <input
            list="start-models"
            disabled={cli === "shell"}
            autocapitalize="off"
            placeholder={{ [THREAD]: "The usual one", shell: "None" }[cli] ?? "Its own"}
            value={model}
            onInput={({ currentTarget }) => change({ model: currentTarget.value })}
          />
        </label>
      </div>
      <datalist id="start-models">
        {models.value?.map((id) => (
          <option key={id} value={id} />
        ))}
      </datalist>
      <label class="row">
        <input type="checkbox" checked={worktree} onChange={() => change({ worktree: !worktree })} />
        Work in a git worktree of its own
      </label>
    </details>
  );
}

function Start({ close }: { close(member?: Member): void }): JSX.Element {
  const { cli, cwd, prompt } = draft.value;
  const clis = useFetched(() => host.call("fleet.clis", {}), []).value ?? [{ name: cli, title: cli, path: cli }];
  const field = useRef<HTMLTextAreaElement>(null);
  const closed = useMemo(() => new AbortController(), []);
  const { busy, problem, run } = useTrying();
  useLayoutEffect(() => void (isTouched() || field.current?.focus()), []);
  useEffect(() => {
    const offer = ([first]: { path: string }[]): unknown => first && !draft.value.cwd && change({ cwd: first.path });
    if (!cwd) knownFolders().then(offer, () => {});
    return () => closed.abort();
  }, []);
  const choose = async (): Promise<void> => {
    const chosen = await pickFolder(cwd);
    if (chosen) change({ cwd: chosen });
  };
  const submit = (event: Event): Promise<void> => {
    event.preventDefault();
    return cwd ? run(() => spawn(closed.signal).then(close)) : choose();
  };
  return (
    <Dialog title={cli === THREAD ? "New thread" : "New terminal"} onClose={() => close()}>
      <form class="stack" onSubmit={submit}>
        <fieldset class="start-fields stack" disabled={busy}>
          <div class="start-pair">
            <label class="field">
              <span>Run</span>
              <select value={cli} onChange={({ currentTarget }) => change({ cli: currentTarget.value })}>
                {clis.map(({ name, title, path }) => (
                  <option key={name} value={name} disabled={!path} hidden={!path}>
                    {title}
                  </option>
                ))}
              </select>
            </label>
            <label class="field">
              <span>Folder</span>
              <button type="button" class="start-folder row" title={printable(cwd)} onClick={choose}>
                <Icon name="folder" />
                <bdi class="grow clip">{cwd ? printable(folderName(cwd)) : "Choose…"}</bdi>
                <Icon name="down" />
              </button>
            </label>
          </div>
          <GrowingField
            element={field}
            class="start-prompt"
            aria-label="First message"
            placeholder={cli === "shell" ? "A first command, if you like" : "What should it do? This can wait."}
            value={prompt}
            onInput={({ currentTarget }) => change({ prompt: currentTarget.value })}
            onKeyDown={(event) => isSendKey(event) && submit(event)}
          />
          <More />
        </fieldset>
        <Problem text={problem} />
        <div class="row">
          <span class="grow faint small" role="status">
            {busy && (connection.value === "unreachable" ? "Waiting for Hearth. It will start once." : "Starting…")}
          </span>
          <button type="submit" class="button primary" aria-disabled={busy}>
            Start
          </button>
        </div>
      </form>
    </Dialog>
  );
}

export interface Starting {
  cwd?: string;
  /** `hearth` for a thread. Left out, it is what was started last. */
  cli?: string;
  /** The page does not go to the new member. */
  stay?: boolean;
}

let shown = false;

/** Asks what to start and where, starts it, and goes there. */
export async function startSomething({ cwd, cli, stay }: Starting = {}): Promise<Member | undefined> {
  if (shown) return undefined;
  shown = true;
  change({ ...(cwd && { cwd }), ...(cli && { cli }) });
  const member = await showDialog<Member>((close) => <Start close={close} />);
  shown = false;
  if (member && !stay) location.assign(memberLink(member));
  return member;
}
