import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ThreadInfo } from "../../../../protocol/entries.ts";
import { count, hasWords, printable } from "../../../../protocol/text.ts";
import { startSomething } from "../home/start.tsx";
import { usePaused } from "../parts/effects.ts";
import { Icon } from "../parts/icon.tsx";
import { folderName } from "../parts/paths.ts";
import { Empty, Failed, Loading, useFetched } from "../parts/states.tsx";
import { useActions } from "../shell/actions.ts";
import { fleet } from "../shell/fleet.ts";
import { host, session } from "../shell/link.ts";
import { linkTo, type Route } from "../shell/route.ts";
import { type Listed, Rows } from "./rows.tsx";
import "./threads.css";

/** These are shown while the rest is on its way, and read again when something happens. */
const NEWEST = 100;
const HITS = 500;
/** The server's search knows no folders, so a folder's hits are picked from more. */
const HITS_FOR_FOLDER = 20_000;
const TYPING_MS = 120;

function useAll(): { threads?: ThreadInfo[]; whole: boolean } & Pick<
  ReturnType<typeof useFetched>,
  "failure" | "reload"
> {
  const newest = useFetched(() => host.call("thread.list", { limit: NEWEST }), []);
  const many = newest.value?.length === NEWEST;
  const all = useFetched(async () => (many ? host.call("thread.list", {}) : undefined), [many]);
  const changes = fleet.value?.members.map(({ thread, since }) => thread && since).join();
  useEffect(() => void (newest.value && newest.reload()), [changes]);
  const threads = useMemo(() => {
    const ids = new Set(newest.value?.map(({ id }) => id));
    return newest.value?.concat(all.value?.filter(({ id }) => !ids.has(id)) ?? []);
  }, [newest.value, all.value]);
  const reload = (): void => void [newest.reload(), all.reload()];
  return { threads, whole: !many || !!all.value, failure: newest.failure ?? all.failure, reload };
}

export default function Threads({ query }: Route): JSX.Element {
  const [typed, setTyped] = useState(query.get("text") ?? "");
  const text = usePaused(typed.trim(), TYPING_MS);
  const [cwd, setCwd] = useState(query.get("cwd") ?? "");
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => {
    setTyped(query.get("text") ?? "");
    setCwd(query.get("cwd") ?? "");
  }, [query]);

  // Back, and a reload, lead to the same list.
  useEffect(() => {
    if (location.hash.startsWith(linkTo("threads")))
      history.replaceState(null, "", linkTo("threads", "", text || cwd ? { text, cwd } : undefined));
  }, [text, cwd]);
  useActions(() => [{ title: "Search all threads", run: () => setTimeout(() => field.current?.focus()) }]);

  const { threads, whole, failure, reload } = useAll();
  const limit = cwd ? HITS_FOR_FOLDER : HITS;
  const hits = useFetched(async () => (text ? host.call("thread.search", { text, limit }) : []), [text, limit]);
  const folders = useMemo(
    () => [...new Set([...(threads ?? []).map((thread) => thread.cwd), cwd])].filter(Boolean),
    [threads, cwd],
  );
  const rows = useMemo((): Listed[] | undefined => {
    if (!text) return threads?.filter((thread) => !cwd || thread.cwd === cwd);
    if (!threads || !hits.value) return undefined;
    // The index holds what was said, and so not a title that the user gave.
    const titled = threads.filter(({ title }) => hasWords(title, text));
    const found = [...titled, ...hits.value.map(({ thread, snippet }) => ({ ...thread, snippet }))];
    const once = [...new Map(found.map((thread) => [thread.id, thread])).values()];
    return once.filter((thread) => !cwd || thread.cwd === cwd).sort((a, b) => b.updated - a.updated);
  }, [threads, hits.value, text, cwd]);
  const problem = failure ?? hits.failure;

  return (
    <>
      <header class="bar">
        <h1>Threads</h1>
        <span class="grow faint small" role="status">
          {rows &&
            whole &&
            (hits.value?.length === limit ? `The newest ${rows.length} that match` : count(rows.length, "thread"))}
        </span>
        {!session.value?.readOnly && (
          <button type="button" class="button primary" onClick={() => startSomething({ cwd: cwd || undefined })}>
            <Icon name="plus" />
            New
          </button>
        )}
      </header>
      <search class="threads-filter row">
        <input
          ref={field}
          type="search"
          class="grow"
          aria-label="Search all threads"
          placeholder="Search all threads"
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
        <select aria-label="Folder" value={cwd} onChange={({ currentTarget }) => setCwd(currentTarget.value)}>
          <option value="">All folders</option>
          {folders.map((folder) => (
            <option key={folder} value={folder}>
              {printable(`${folderName(folder)} (${folder})`)}
            </option>
          ))}
        </select>
      </search>
      {problem ? (
        <Failed failure={problem} retry={failure ? reload : hits.reload} />
      ) : !rows || (rows.length === 0 && !whole) ? (
        <Loading />
      ) : rows.length > 0 ? (
        <Rows key={text + cwd} threads={rows} sought={text.split(/\s+/)[0]} />
      ) : text ? (
        <Empty icon="search" title="No thread holds all of those words" />
      ) : (
        <Empty icon="thread" title={cwd ? "This folder has no threads" : "No threads yet"}>
          <p>Every thread is listed here, whether it began in this page or in a terminal.</p>
        </Empty>
      )}
    </>
  );
}
