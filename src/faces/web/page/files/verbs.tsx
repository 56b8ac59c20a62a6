import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { confirmed, Dialog, showDialog } from "../parts/dialog.tsx";
import { Problem, useTrying } from "../parts/problem.tsx";
import { attempt, toast } from "../parts/toasts.tsx";
import { host } from "../shell/link.ts";
import { route } from "../shell/route.ts";
import { beginEdit, edits, keyOf } from "./edits.ts";
import { refresh } from "./fresh.ts";
import { type At, show, spelled } from "./names.tsx";

/** As the tree names it: relative, with no `.` and no doubled slash. */
export function tidyPath(cwd: string, path: string): string {
  const inside = path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;
  return inside.startsWith("/")
    ? inside
    : inside
        .split("/")
        .filter((part) => part && part !== ".")
        .join("/");
}

function NewFile({ cwd, folder, close }: { cwd: string; folder: string; close(): void }): JSX.Element {
  const [typed, setTyped] = useState(folder && `${folder}/`);
  const { problem, run } = useTrying();
  const create = async (): Promise<void> => {
    const at = { cwd, path: tidyPath(cwd, typed.trim()) };
    if (!at.path || typed.trim().endsWith("/")) throw new Error("Give the file a name.");
    const saved = await host.call("explorer.save", { ...at, text: "" });
    if ("conflict" in saved) throw new Error(`${spelled(at.path)} exists already.`);
    close();
    if (!edits.peek().has(keyOf(at))) beginEdit(at, "", saved.hash);
    show(at);
    refresh();
  };
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    run(create);
  };
  return (
    <Dialog title="New file" onClose={close}>
      <form class="stack" onSubmit={onSubmit}>
        <label class="field">
          <span>Path in the workspace; missing folders are made</span>
          <input
            value={typed}
            spellcheck={false}
            autocapitalize="off"
            onFocus={({ currentTarget }) => currentTarget.setSelectionRange(typed.length, typed.length)}
            onInput={({ currentTarget }) => setTyped(currentTarget.value)}
          />
        </label>
        <Problem text={problem} />
        <div class="dialog-actions">
          <button type="submit" class="button primary">
            Create
          </button>
        </div>
      </form>
    </Dialog>
  );
}

export const newFile = (cwd: string, folder: string): Promise<void> =>
  showDialog((close) => <NewFile cwd={cwd} folder={folder} close={() => close()} />);

export async function deleteFile(at: At, link: boolean): Promise<void> {
  const outcome = link ? "Only the link is removed, and what it leads to stays." : "This cannot be undone.";
  if (
    !(await confirmed(link ? "Delete this link?" : "Delete for good?", `${spelled(at.path)}\n\n${outcome}`, "Delete"))
  )
    return;
  const deleted = await attempt(host.call("explorer.delete", at).then(() => true));
  refresh();
  if (!deleted) return;
  toast(`Deleted ${spelled(at.path)}.`);
  if (tidyPath(at.cwd, route.peek().query.get("path") ?? "") === at.path) show({ ...at, path: "" });
}
