import * as z from "zod/mini";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import { count } from "../../protocol/text.ts";
import { contentHash } from "../../sdk/seen.ts";
import type { Plan, PlannedFile } from "./plan.ts";
import { plannedTool } from "./planned-tool.ts";

const text = z.optional(z.string());
const flag = z.optional(z.boolean());
const change = z.object({
  path: z.string(),
  old: text,
  new: text,
  all: flag,
  content: text,
  to: text,
  delete: flag,
  hash: text,
});
type Change = z.output<typeof change>;
type Action = "edit" | "write" | "move" | "delete";

/** Models fill unused fields with empty text, so that counts only where nothing else is asked for. */
function actionOf({ old, new: fresh, content, to, delete: remove }: Change): Action {
  const asked = { edit: old || fresh, write: content, move: to, delete: remove };
  const [action = "write", ...more] = (Object.keys(asked) as Action[]).filter((key) => asked[key]);
  const needed = { edit: old === undefined ? undefined : fresh, write: content, move: to, delete: remove }[action];
  if (more.length === 0 && needed !== undefined) return action;
  throw new HearthError("bad_change", "Give exactly one of: old and new, content, to, delete.");
}

/** Edits of a file follow one another, and a move may follow them. Any other repeat would undo a change. */
function claim(done: Map<PlannedFile, Action>, file: PlannedFile, action: Action): void {
  const earlier = done.get(file);
  if (earlier && (earlier !== "edit" || action === "write" || action === "delete")) {
    throw new HearthError("duplicate", `${file.name} is named twice. Only edits may repeat, and a move follow them.`);
  }
  done.set(file, action);
}

async function planChange(change: Change, plan: Plan, done: Map<PlannedFile, Action>): Promise<void> {
  const { path, old = "", new: fresh = "", all, content = "", to = "", hash } = change;
  const action = actionOf(change);
  const file = plan.file(path);
  claim(done, file, action);
  if (hash && hash !== (file.before && contentHash(file.before))) {
    throw new HearthError("stale", `${file.name} no longer has the hash ${hash}. Read it again.`);
  }
  switch (action) {
    case "edit":
      return plan.edit(path, { old, new: fresh, all });
    case "write":
      return plan.write(path, content);
    case "delete":
      return plan.delete(path);
    case "move":
      claim(done, plan.file(to), "write");
      return plan.move(path, to);
  }
}

export const patchTool = plannedTool({
  name: "patch",
  description:
    "Change several files at once, all or nothing. Each change has a path and one of: old and new (edit; may repeat " +
    "for a file), content (write), to (move), delete. hash, from read's data, refuses a file that has changed.",
  input: z.object({ changes: z.array(change).check(z.minLength(1)) }),
  example: {
    changes: [
      { path: "src/a.ts", old: "./b.ts", new: "./c.ts" },
      { path: "src/b.ts", to: "src/c.ts" },
    ],
  },
  aliases: {
    tool: ["apply_patch", "multi_edit", "edit_files"],
    args: { changes: ["edits", "operations", "files", "patches"] },
  },
  title: ({ changes }) => {
    const paths = [...new Set(changes.map(({ path }) => path))];
    return paths.length > 3 ? count(paths.length, "file") : paths.join(", ");
  },
  paths: ({ changes }) => ({
    reads: changes.filter(({ old, new: fresh, to, hash }) => old || fresh || to || hash).map(({ path }) => path),
    writes: changes.flatMap(({ path, to }) => (to ? [path, to] : [path])),
  }),
  async plan({ changes }, plan) {
    const done = new Map<PlannedFile, Action>();
    for (const [index, change] of changes.entries()) {
      await planChange(change, plan, done).catch((error: unknown) => {
        const { code, message } = toFailure(error);
        throw new HearthError(code, `Nothing was changed. Change ${index + 1}: ${message}`);
      });
    }
  },
});
