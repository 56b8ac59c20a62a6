import { signal } from "@preact/signals";
import { onChangeElsewhere, read, write } from "../composer/database.ts";
import { toast } from "../parts/toasts.tsx";
import type { At } from "./names.tsx";

/** A file that is open in the editor. */
export interface Edit extends At {
  text: string;
  /** The version that it started from. */
  base: string;
  hash?: string;
  /** Texts whose saving was never answered. One of them on disk is no conflict. */
  sent: string[];
}

const PREFIX = "file:";

export const keyOf = ({ cwd, path }: At): string => PREFIX + JSON.stringify([cwd, path]);
export const isUnsaved = ({ text, base, sent }: Edit): boolean => text !== base || sent.length > 0;

/** The unsaved ones are kept in the browser too, and its other tabs follow them. */
export const edits = signal<ReadonlyMap<string, Edit>>(new Map());

function hold(key: string, edit?: Edit): void {
  const all = new Map(edits.peek());
  if (edit) all.set(key, edit);
  else all.delete(key);
  edits.value = all;
}

/** Without an edit, closes the file. */
export async function keep(at: At, edit?: Edit): Promise<void> {
  const key = keyOf(at);
  hold(key, edit);
  await write(key, ({ drafts }) => void (edit && isUnsaved(edit) ? drafts.put(edit, key) : drafts.delete(key))).catch(
    () => toast("This browser cannot keep unsaved edits, so save before you leave.", "warning"),
  );
}

/** Changes the edit as it is by now, unless it has been closed. */
export async function amend(at: At, change: Partial<Edit>): Promise<void> {
  const edit = edits.peek().get(keyOf(at));
  if (edit) await keep(at, { ...edit, ...change });
}

export function beginEdit({ cwd, path }: At, text: string, hash: string): void {
  hold(keyOf({ cwd, path }), { cwd, path, text, base: text, hash, sent: [] });
}

export function leaveIfSaved(at: At): void {
  const edit = edits.peek().get(keyOf(at));
  if (edit && !isUnsaved(edit)) hold(keyOf(at));
}

export const restored: Promise<true> = read<Edit[]>("drafts", (store) =>
  store.getAll(IDBKeyRange.bound(PREFIX, `${PREFIX}\uffff`)),
)
  .catch(() => [])
  .then((all) => {
    for (const edit of all) hold(keyOf(edit), edit);
    return true;
  });

onChangeElsewhere(async (topic) => {
  if (!topic.startsWith(PREFIX)) return;
  const before = edits.peek().get(topic);
  const edit = await read<Edit | undefined>("drafts", (store) => store.get(topic));
  if (edits.peek().get(topic) === before) hold(topic, edit);
});
