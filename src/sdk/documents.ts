import { realpathSync } from "node:fs";
import { isSecret } from "../policy/paths.ts";
import { disk } from "../workspace/disk.ts";
import { readDocument } from "../workspace/documents.ts";
import { isWithin } from "../workspace/within.ts";

/** A document of the project's own. A cloned repository must not get a file of the user's sent to the model by a link. */
export function readProjectDocument(workspace: string, path: string): string {
  const real = realpathSync.native(path);
  if (!isWithin(real, workspace) || isSecret(real)) throw new Error("it links to a secret or out of the workspace");
  return readDocument(real);
}

/**
 * The Markdown files under a folder, relative to it and in order. One that leads out of `within` is not descended into,
 * since a link in a cloned repository could lead to the whole disk.
 */
export function markdownIn(folder: string, within = "/"): string[] {
  if (disk.kind(folder) !== "folder") return [];
  const pattern = isWithin(disk.realPath(folder), within) ? "**/*.[mM][dD]" : "*.[mM][dD]";
  return [...new Bun.Glob(pattern).scanSync({ cwd: folder, onlyFiles: false })].sort();
}
