import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { printable } from "../../../../protocol/text.ts";
import { host } from "../shell/link.ts";
import { Dialog, showDialog } from "./dialog.tsx";
import { Icon, IconButton } from "./icon.tsx";
import { NewProject, type Origin } from "./new-project.tsx";
import { folderName } from "./paths.ts";
import { Empty, Show, useFetched } from "./states.tsx";
import { Switch } from "./switch.tsx";
import "./folder-picker.css";

const MOST_RECENT = 8;
const TABS = ["Recent", "Browse", "New project"] as const;

interface Known {
  name: string;
  path: string;
  /** Of a project. */
  state?: string;
}

/** The projects, and then the other folders that threads were in lately. */
export async function knownFolders(): Promise<Known[]> {
  const [projects, threads] = await Promise.all([
    host.call("projects.list", {}),
    host.call("thread.list", { limit: 100 }),
  ]);
  const others = [...new Set(threads.map(({ cwd }) => cwd))].filter((cwd) =>
    projects.every(({ path }) => path !== cwd),
  );
  return [...projects, ...others.slice(0, MOST_RECENT).map((path) => ({ name: folderName(path), path }))];
}

function Recent({ choose, browse }: { choose(path: string): void; browse(): void }): JSX.Element {
  const row = ({ name, path, state }: Known): JSX.Element => (
    <li key={name + path}>
      <button type="button" class="row" disabled={!!state && state !== "present"} onClick={() => choose(path)}>
        <Icon name="folder" />
        <span class="grow">
          <bdi class="clip">{printable(name)}</bdi>
          <span class="clip faint small">{printable(path)}</span>
        </span>
        {state && (
          <span class={state === "present" ? "badge" : "badge warn"}>{state.replace("present", "project")}</span>
        )}
      </button>
    </li>
  );
  return (
    <Show of={useFetched(knownFolders, [])}>
      {(known) =>
        known.length > 0 ? (
          <ul class="folders">{known.map(row)}</ul>
        ) : (
          <Empty icon="folder" title="No projects or recent folders yet">
            <button type="button" class="button" onClick={browse}>
              Browse the folders
            </button>
          </Empty>
        )
      }
    </Show>
  );
}

interface BrowseProps {
  from: string;
  choose(path: string): void;
  link(path: string): void;
}

function Browse({ from, choose, link }: BrowseProps): JSX.Element {
  const [at, setAt] = useState(from);
  const [typed, setTyped] = useState<string>();
  const [hidden, setHidden] = useState(false);
  const listing = useFetched(() => host.call("projects.folders", { path: at, hidden }), [at, hidden]);
  const { path, parent } = listing.value ?? {};
  const field = useRef<HTMLInputElement>(null);
  // Of a long path, the end says where one is.
  useEffect(() => void field.current?.scrollTo(field.current.scrollWidth, 0), [path]);
  const enter = (next: string): void => {
    setAt(next);
    setTyped(undefined);
  };
  /** A path that was typed and not yet entered is the one that is meant. */
  const take = (use: (path: string) => void) => async (): Promise<void> => {
    const meant = typed
      ? await host.call("projects.folders", { path: typed }).catch(() => enter(typed))
      : listing.value;
    if (meant) use(meant.path);
  };
  return (
    <>
      <form
        class="row"
        onSubmit={(event) => {
          event.preventDefault();
          if (typed) enter(typed);
        }}
      >
        <IconButton icon="up" label="The folder above" disabled={!parent} onClick={() => enter(parent ?? "/")} />
        <input
          class="grow"
          ref={field}
          aria-label="Path"
          autocapitalize="off"
          spellcheck={false}
          value={typed ?? path ?? at}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
      </form>
      <Show of={listing}>
        {({ path: here, folders, incomplete }) => (
          <ul class="folders">
            {folders.map((name) => (
              <li key={name}>
                <button
                  type="button"
                  class="row"
                  onClick={({ currentTarget }) => {
                    // The button is about to go, and the keyboard would be left nowhere.
                    currentTarget.closest<HTMLElement>(".folder-picker")?.focus();
                    enter(`${here.replace(/\/$/, "")}/${name}`);
                  }}
                >
                  <Icon name="folder" />
                  <bdi class="grow clip">{printable(name)}</bdi>
                  <Icon name="right" />
                </button>
              </li>
            ))}
            {incomplete && <li class="faint small">Not all folders could be listed. Type a path to reach another.</li>}
            {!incomplete && folders.length === 0 && <li class="faint small">There are no folders in this one.</li>}
          </ul>
        )}
      </Show>
      <div class="dialog-actions">
        <label class="row grow faint small">
          <input type="checkbox" checked={hidden} onChange={() => setHidden(!hidden)} />
          Hidden
        </label>
        <button type="button" class="button" disabled={!path && !typed} onClick={take(link)}>
          Make it a project
        </button>
        <button type="button" class="button primary" disabled={!path && !typed} onClick={take(choose)}>
          Choose
        </button>
      </div>
    </>
  );
}

function FolderPicker({ from, close }: { from: string; close(path?: string): void }): JSX.Element {
  const [tab, setTab] = useState<(typeof TABS)[number]>("Recent");
  const [origin, setOrigin] = useState<Origin>({ verb: "create", source: "" });
  const link = (source: string): void => {
    setOrigin({ verb: "link", source });
    setTab("New project");
  };
  return (
    <Dialog title="Choose a folder" onClose={() => close()}>
      <Switch label="Look in" options={TABS} value={tab} pick={setTab} />
      <div class="folder-picker stack" tabIndex={-1}>
        {tab === "Recent" && <Recent choose={close} browse={() => setTab("Browse")} />}
        {tab === "Browse" && <Browse from={from} choose={close} link={link} />}
        {tab === "New project" && <NewProject origin={origin} setOrigin={setOrigin} done={close} />}
      </div>
    </Dialog>
  );
}

/** Lets the user choose a folder of the server's machine, or make a project. Browsing begins `from`. */
export const pickFolder = (from = "~"): Promise<string | undefined> =>
  showDialog<string>((close) => <FolderPicker from={from || "~"} close={close} />);
