import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Change, Listing, Mark, TreeEntry } from "../../../../plugins/explorer/contract.ts";
import { type Failure, toFailure } from "../../../../protocol/errors.ts";
import { Icon } from "../parts/icon.tsx";
import { Empty, Failed, Loading } from "../parts/states.tsx";
import { host, persist } from "../shell/link.ts";
import { refresh, round } from "./fresh.ts";
import { foldersAbove, GitMark, parentOf, show, spelled } from "./names.tsx";
import { deleteFile } from "./verbs.tsx";

const TYPING_MS = 700;

type Listings = ReadonlyMap<string, Listing | Failure>;

/** An entry, or a `note` about the folder above it. */
interface Row extends TreeEntry {
  path: string;
  level: number;
  position?: number;
  of?: number;
  note?: boolean;
}

/** The open folders of each workspace, for as long as the page lives. */
const remembered = new Map<string, ReadonlySet<string>>();

function noteOn(listing?: Listing | Failure): string | undefined {
  if (!listing || "code" in listing) return listing?.message ?? "Loading…";
  const [shown, total] = [listing.entries.length, listing.total].map((amount) => amount.toLocaleString("en"));
  if (listing.total === 0) return "Empty";
  return shown === total ? undefined : `Only the first ${shown} of ${total} are listed. Search finds the others.`;
}

function rowsOf(folder: string, level: number, listings: Listings, open: ReadonlySet<string>): Row[] {
  const listing = listings.get(folder);
  const entries = listing && "entries" in listing ? listing.entries : [];
  const note = noteOn(listing);
  const rows = entries.flatMap((entry, at) => {
    const path = folder ? `${folder}/${entry.name}` : entry.name;
    const row = { ...entry, path, level, position: at + 1, of: entries.length };
    return entry.folder && open.has(path) ? [row, ...rowsOf(path, level + 1, listings, open)] : row;
  });
  return note ? [{ name: note, folder: false, path: `${folder}/\0`, level, note: true }, ...rows] : rows;
}

/** Reads each folder as it comes into sight, and again at a refresh. */
function useRows(cwd: string, open: ReadonlySet<string>): { rows: Row[]; top?: Listing | Failure } {
  const [listings, setListings] = useState<Listings>(new Map());
  const now = round.value;
  const reading = useMemo(() => ({ asked: new Set<string>(), stop: new AbortController() }), [now]);
  const rows = useMemo(() => rowsOf("", 1, listings, open), [listings, open]);
  useEffect(() => () => reading.stop.abort(), [reading]);
  useEffect(() => {
    const { asked, stop } = reading;
    const wanted = new Set([
      "",
      ...rows.filter(({ folder, path }) => folder && open.has(path)).map(({ path }) => path),
    ]);
    for (const path of asked) if (!wanted.has(path)) asked.delete(path);
    for (const path of wanted) {
      if (asked.has(path)) continue;
      asked.add(path);
      persist(() => host.call("explorer.list", { cwd, path }), stop.signal)
        .catch(toFailure)
        .then((listing) => stop.signal.aborted || setListings((before) => new Map(before).set(path, listing)));
    }
  }, [rows, reading]);
  return { rows, top: listings.get("") };
}

interface ItemProps {
  row: Row;
  expanded: boolean;
  selected: boolean;
  current: boolean;
  mark?: Mark | "holds changes";
}

function Item({ row, expanded, selected, current, mark }: ItemProps): JSX.Element {
  return useMemo(
    () => (
      <div
        role="treeitem"
        class={`files-row${row.ignored || row.barred ? " dimmed" : ""}${row.note ? " note" : ""}`}
        style={{ "--level": row.level - 1 }}
        tabIndex={current ? 0 : -1}
        aria-level={row.level}
        aria-posinset={row.position}
        aria-setsize={row.of}
        aria-selected={selected}
        aria-expanded={row.folder && !row.barred ? expanded : undefined}
        title={row.note ? undefined : `${spelled(row.name)}${row.ignored ? " (ignored by git)" : ""}`}
      >
        {!row.note && <Icon name={row.barred ? "lock" : row.folder ? (expanded ? "down" : "right") : "file"} />}
        <bdi class={row.note ? "" : "grow clip"}>{spelled(row.name)}</bdi>
        {row.barred && <span class="unseen">{row.barred}</span>}
        {row.ignored && <span class="unseen">ignored</span>}
        {row.link && <span class="faint small">link</span>}
        {mark && <GitMark mark={mark} />}
      </div>
    ),
    [row, expanded, selected, current, mark],
  );
}

function marksOf(changes: Change[]): Map<string, ItemProps["mark"]> {
  const above = changes.flatMap(({ path }) => foldersAbove(path)).map((path) => [path, "holds changes"] as const);
  return new Map<string, ItemProps["mark"]>([
    ...above,
    ...changes.map(({ path, mark }) => [path.replace(/\/$/, ""), mark] as const),
  ]);
}

interface TreeProps {
  cwd: string;
  selected: string;
  changes?: Change[];
  /** Told the folder that the user is in. */
  onFolder(path: string): void;
}

export function Tree({ cwd, selected, changes, onFolder }: TreeProps): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  const held = useRef(-1);
  const typing = useRef({ text: "", at: 0 });
  const [open, setOpen] = useState(remembered.get(cwd) ?? new Set<string>());
  const [focused, setFocused] = useState(selected);
  const { rows, top } = useRows(cwd, open);
  const marks = useMemo(() => marksOf(changes ?? []), [changes]);
  const indexOf = (path: string): number => rows.findIndex((row) => row.path === path);
  const itemAt = (index: number): HTMLElement | undefined => element.current?.children[index] as HTMLElement;
  const current = Math.max(0, indexOf(focused));
  remembered.set(cwd, open);
  useEffect(() => {
    if (!selected) return;
    setOpen((before) => new Set([...before, ...foldersAbove(selected), selected]));
    setFocused(selected);
    onFolder(parentOf(selected));
  }, [selected]);
  useEffect(() => itemAt(indexOf(selected))?.scrollIntoView({ block: "nearest" }), [selected, indexOf(selected) >= 0]);
  useLayoutEffect(() => {
    // The row that had the focus has been deleted.
    if (indexOf(focused) < 0 && document.activeElement === document.body)
      itemAt(Math.min(held.current, rows.length - 1))?.focus();
    held.current = indexOf(focused);
  });

  const toggle = ({ path }: Row): void =>
    setOpen(open.has(path) ? new Set([...open].filter((other) => other !== path)) : new Set(open).add(path));
  const choose = (row?: Row): void => {
    if (row && !row.note) row.folder && !row.barred ? toggle(row) : show({ cwd, path: row.path });
  };
  const rowOf = ({ target }: Event): Row | undefined =>
    rows[[...(element.current?.children ?? [])].indexOf((target as Element).closest("[role=treeitem]") as Element)];
  const onFocusIn = (event: Event): void => {
    const row = rowOf(event);
    if (!row) return;
    setFocused(row.path);
    onFolder(row.folder && !row.barred ? row.path : parentOf(row.path));
  };
  const typeAhead = (letter: string, from: number, time: number): number => {
    const text = (time - typing.current.at < TYPING_MS ? typing.current.text : "") + letter.toLowerCase();
    typing.current = { text, at: time };
    const starts = ({ name, note }: Row): boolean => !note && name.toLowerCase().startsWith(text);
    const next = rows.findIndex((row, at) => at >= from + Number(text.length === 1) && starts(row));
    return next < 0 ? rows.findIndex(starts) : next;
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const row = rowOf(event);
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    const at = rows.indexOf(row);
    const opens = row.folder && !row.barred;
    const expanded = opens && open.has(row.path);
    const focus = (index: number): void => itemAt(index)?.focus();
    const keys: Record<string, () => unknown> = {
      ArrowDown: () => focus(at + 1),
      ArrowUp: () => focus(at - 1),
      Home: () => focus(0),
      End: () => focus(rows.length - 1),
      ArrowRight: () => (expanded ? focus(at + 1) : opens && toggle(row)),
      ArrowLeft: () =>
        expanded ? toggle(row) : focus(rows.findLastIndex(({ level }, index) => index < at && level < row.level)),
      Enter: () => choose(row),
      " ": () => choose(row),
      Delete: () => row.note || (row.barred && !row.link) || deleteFile({ cwd, path: row.path }, !!row.link),
    };
    if (keys[event.key]) keys[event.key]?.();
    else if (event.key.length === 1) focus(typeAhead(event.key, at, event.timeStamp));
    else return;
    event.preventDefault();
  };

  if (!top) return <Loading />;
  if ("code" in top) return <Failed failure={top} retry={refresh} />;
  if (top.total === 0) return <Empty icon="folder" title="This folder is empty" />;
  return (
    <div
      ref={element}
      class="files-list"
      role="tree"
      aria-label="Files"
      onClick={(event) => choose(rowOf(event))}
      onFocusIn={onFocusIn}
      onKeyDown={onKeyDown}
    >
      {rows.map((row, at) => (
        <Item
          key={row.path}
          row={row}
          expanded={open.has(row.path)}
          selected={row.path === selected}
          current={at === current}
          mark={marks.get(row.path)}
        />
      ))}
    </div>
  );
}
