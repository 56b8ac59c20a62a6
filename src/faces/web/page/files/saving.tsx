import { signal } from "@preact/signals";
import type { Conflict } from "../../../../plugins/explorer/contract.ts";
import { toFailure } from "../../../../protocol/errors.ts";
import { Diff } from "../content/diff.tsx";
import { Dialog, showDialog } from "../parts/dialog.tsx";
import { toast } from "../parts/toasts.tsx";
import { host, persist } from "../shell/link.ts";
import { amend, edits, keep, keyOf } from "./edits.ts";
import { refresh } from "./fresh.ts";
import { type At, ownName, show, spelled } from "./names.tsx";

type Way = "both" | "mine";

/** The saves that are under way. `again`: another was asked for meanwhile. */
export const saves = signal<Record<string, { stop: AbortController; again?: boolean } | undefined>>({});

function askAbout({ path }: At, { theirs, diff }: Conflict): Promise<Way | undefined> {
  return showDialog<Way>((close) => (
    <Dialog
      title={`${spelled(ownName(path))} has ${theirs ? "changed on disk" : "been deleted"}`}
      wide={!!theirs}
      onClose={() => close()}
    >
      <p>
        {theirs
          ? "Nothing was saved. Lines with − are only on disk, and lines with + only in your edit. Keeping both saves yours as a copy beside it."
          : "Nothing was saved. Your edit can bring the file back."}
      </p>
      {theirs && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, by the keyboard too
        <div class="files-conflict" tabIndex={0}>
          <Diff diff={diff} titled exact />
        </div>
      )}
      <div class="dialog-actions">
        <button type="button" class="button" onClick={() => close()}>
          Cancel
        </button>
        <button type="button" class={theirs ? "button danger" : "button primary"} onClick={() => close("mine")}>
          {theirs ? "Overwrite" : "Bring it back"}
        </button>
        {theirs && (
          <button type="button" class="button primary" onClick={() => close("both")}>
            Keep both
          </button>
        )}
      </div>
    </Dialog>
  ));
}

/** Saves it as `NAME.mine.EXT`, or with a number where that is taken. */
async function saveCopy(at: At, stop: AbortSignal): Promise<void> {
  const text = edits.peek().get(keyOf(at))?.text;
  for (let number = 1; text !== undefined; number++) {
    const path = at.path.replace(/(?<=[^/])(?:\.[^./]+)?$/s, `.mine${number > 1 ? number : ""}$&`);
    const saved = await persist(() => host.call("explorer.save", { cwd: at.cwd, path, text }), stop);
    if ("conflict" in saved) continue;
    if (edits.peek().get(keyOf(at))?.text === text) await keep(at);
    toast(`Your version is in ${spelled(ownName(path))}.`);
    show({ cwd: at.cwd, path });
    return;
  }
}

/** Gives whether the file now holds the text. */
async function saveOnce(at: At, stop: AbortSignal): Promise<boolean> {
  const edit = edits.peek().get(keyOf(at));
  if (!edit) return false;
  const { cwd, path, text, hash, sent } = edit;
  await amend(at, { sent: [...new Set([...sent, text])] });
  const saved = await persist(() => host.call("explorer.save", { cwd, path, text, hash }), stop).catch(
    async (error) => {
      if (!stop.aborted) await amend(at, { sent });
      throw error;
    },
  );
  stop.throwIfAborted();
  if ("hash" in saved) return amend(at, { base: text, hash: saved.hash, sent: [] }).then(() => true);
  const { theirs } = saved.conflict;
  await amend(at, { sent });
  const way = theirs && sent.includes(theirs.text) ? "mine" : await askAbout(at, saved.conflict);
  if (way === "both") await saveCopy(at, stop);
  if (way !== "mine") return false;
  await amend(at, { base: theirs?.text ?? "", hash: theirs?.hash, sent: [] });
  return saveOnce(at, stop);
}

/** It goes on trying while the server is away, also when the file is no longer shown. */
export async function save(at: At): Promise<void> {
  const key = keyOf(at);
  const earlier = saves.peek()[key];
  if (earlier) {
    earlier.again = true;
    return;
  }
  const mine = { stop: new AbortController(), again: false };
  saves.value = { ...saves.peek(), [key]: mine };
  const saved = await saveOnce(at, mine.stop.signal).catch((error) => {
    if (!mine.stop.signal.aborted) toast(toFailure(error).message, "warning");
  });
  saves.value = { ...saves.peek(), [key]: undefined };
  refresh();
  if (saved && mine.again) await save(at);
}

export function discard(at: At): Promise<void> {
  saves.peek()[keyOf(at)]?.stop.abort();
  return keep(at);
}
