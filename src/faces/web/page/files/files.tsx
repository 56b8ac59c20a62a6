import type { JSX, TargetedKeyboardEvent } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Workspace } from "../../../../plugins/explorer/contract.ts";
import { useTask } from "../parts/effects.ts";
import { IconButton } from "../parts/icon.tsx";
import { folderName } from "../parts/paths.ts";
import { Empty, Show, useFetched } from "../parts/states.tsx";
import { Switch } from "../parts/switch.tsx";
import { useActions } from "../shell/actions.ts";
import { fleet } from "../shell/fleet.ts";
import { connection, host, session } from "../shell/link.ts";
import { linkTo, type Route } from "../shell/route.ts";
import { stored } from "../shell/stored.ts";
import { restored } from "./edits.ts";
import { refresh, useFresh } from "./fresh.ts";
import { ChangeList, Results, SEARCHES, type SearchKind, UnsavedList } from "./lists.tsx";
import { type At, show, spelled } from "./names.tsx";
import { Tree } from "./tree.tsx";
import { newFile, tidyPath } from "./verbs.tsx";
import { Viewer } from "./viewer.tsx";
import "./files.css";

const lastWorkspace = stored<string | undefined>("files-workspace", undefined);

/** Its name, or its whole path where another has the same. */
function labelOf(workspace: Workspace, all: Workspace[]): string {
  const short = ({ name, path }: Workspace): string => name ?? folderName(path);
  return spelled(
    all.some((other) => other !== workspace && short(other) === short(workspace)) ? workspace.path : short(workspace),
  );
}

/** The disk is not watched. It is read again when the user or the link comes back, and when an agent here starts or stops. */
function useRefreshing(cwd: string): void {
  const states = fleet.value?.members.filter((member) => member.cwd === cwd).map(({ state }) => state);
  const now = `${states ?? ""} ${connection.value === "unreachable"}`;
  const last = useRef(now);
  useEffect(() => {
    if (last.current !== now) refresh();
    last.current = now;
  }, [now]);
  useTask((signal) => addEventListener("focus", refresh, { signal }));
}

function Explorer({ at, query, known }: { at: At; query: URLSearchParams; known: Workspace[] }): JSX.Element {
  const { cwd, path } = at;
  const field = useRef<HTMLInputElement>(null);
  const folder = useRef("");
  const [side, setSide] = useState<"Tree" | "Changes">(query.get("look") === "diff" ? "Changes" : "Tree");
  const [typed, setTyped] = useState("");
  const [kind, setKind] = useState<SearchKind>("Names");
  const changes = useFresh(() => host.call("explorer.changes", { cwd }), []);
  const all = known.some((workspace) => workspace.path === cwd) ? known : [{ path: cwd }, ...known];
  useRefreshing(cwd);
  useEffect(() => {
    lastWorkspace.value = cwd;
  }, []);
  const turnTo = (to: typeof side, search?: SearchKind): void => {
    // On a narrow screen the open file hides the lists.
    if (!field.current?.offsetParent) show({ cwd, path: "" });
    setSide(to);
    if (search) setKind(search);
    else setTyped("");
    if (search) requestAnimationFrame(() => field.current?.select());
  };
  useActions(() => [
    { title: "New file", run: () => newFile(cwd, folder.current) },
    { title: "Find a file by name", run: () => turnTo(side, "Names") },
    { title: "Search in files", run: () => turnTo(side, "Text") },
    { title: "Show the file tree", run: () => turnTo("Tree") },
    { title: "Show git changes", run: () => turnTo("Changes") },
    { title: "Refresh the files", run: refresh },
    ...all.map((each) => ({
      title: `Files of ${labelOf(each, all)}`,
      detail: spelled(each.path),
      run: () => show({ cwd: each.path, path: "" }),
    })),
  ]);
  const onSearchKey = ({ key, currentTarget }: TargetedKeyboardEvent<HTMLInputElement>): void => {
    const first = currentTarget.parentElement?.parentElement?.querySelector<HTMLElement>(".files-list a");
    if (key === "Enter" && typed) first?.click();
    if (key === "ArrowDown") first?.focus();
  };
  const onFolder = (inside: string): void => {
    folder.current = inside;
  };
  return (
    <div class={path ? "files with-file" : "files"}>
      <header class="bar">
        <h1>Files</h1>
        <select
          aria-label="Workspace"
          title={spelled(cwd)}
          value={cwd}
          onChange={({ currentTarget }) => show({ cwd: currentTarget.value, path: "" })}
        >
          {all.map((each) => (
            <option key={each.path} value={each.path}>
              {labelOf(each, all)}
            </option>
          ))}
        </select>
        <span class="grow" />
        <IconButton icon="refresh" label="Refresh" onClick={refresh} />
        <IconButton icon="plus" label="New file" onClick={() => newFile(cwd, folder.current)} />
      </header>
      <div class="files-side">
        <div class="files-find">
          <input
            ref={field}
            type="search"
            aria-label="Search the files"
            placeholder="Search names or text"
            maxLength={1000}
            spellcheck={false}
            autocapitalize="off"
            value={typed}
            onInput={({ currentTarget }) => setTyped(currentTarget.value)}
            onKeyDown={onSearchKey}
          />
          {typed ? (
            <Switch label="Search by" options={Object.keys(SEARCHES) as SearchKind[]} value={kind} pick={setKind} />
          ) : (
            <Switch label="Show" options={["Tree", "Changes"] as const} value={side} pick={setSide} />
          )}
        </div>
        {typed ? (
          <Results at={at} typed={typed} kind={kind} />
        ) : side === "Tree" ? (
          <Tree cwd={cwd} selected={path} changes={changes.value?.changes} onFolder={onFolder} />
        ) : (
          <Show of={changes}>{(value) => <ChangeList at={at} of={value} />}</Show>
        )}
        <UnsavedList at={at} />
      </div>
      <div class="files-pane">
        {path ? (
          <Viewer
            key={path}
            at={at}
            mark={changes.value?.changes.find((change) => change.path === path)?.mark}
            look={query.get("look") ?? ""}
            line={Number(query.get("line")) || undefined}
          />
        ) : (
          <Empty icon="file" title="No file is open">
            <p>Choose one in the tree, or search by name or by text.</p>
          </Empty>
        )}
      </div>
    </div>
  );
}

function Without({ title, children }: { title: string; children: JSX.Element }): JSX.Element {
  return (
    <>
      <header class="bar">
        <h1>Files</h1>
      </header>
      <Empty icon="folder" title={title}>
        {children}
      </Empty>
    </>
  );
}

function Chosen({ query }: Route): JSX.Element {
  const workspaces = useFresh(() => host.call("explorer.workspaces", {}), []);
  const ready = useFetched(() => restored, []);
  const explore = (cwd: string, known: Workspace[]): JSX.Element => (
    <Explorer key={cwd} at={{ cwd, path: tidyPath(cwd, query.get("path") ?? "") }} query={query} known={known} />
  );
  const known = workspaces.value ?? [];
  const cwd = query.get("cwd") || (known.find(({ path }) => path === lastWorkspace.peek()) ?? known[0])?.path;
  if (cwd) return <Show of={ready}>{() => explore(cwd, known)}</Show>;
  return (
    <Show of={workspaces}>
      {() => (
        <Without title="There is no workspace yet">
          <p>
            The files of your projects, threads and terminals are shown here.{" "}
            <a href={linkTo("")}>Start one from Home.</a>
          </p>
        </Without>
      )}
    </Show>
  );
}

export default function Files(route: Route): JSX.Element {
  if (!session.value?.readOnly) return <Chosen {...route} />;
  return (
    <Without title="Files need a full token">
      <p>This browser is signed in to read threads only.</p>
    </Without>
  );
}
