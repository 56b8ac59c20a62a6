import { rmdir, unlink } from "node:fs/promises";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { ResultOf } from "../../protocol/methods.ts";
import { unifiedDiff } from "../../workspace/diff.ts";
import { applyChanges, openForChange } from "../../workspace/files.ts";
import { statsOf } from "../../workspace/look.ts";
import type { Root } from "./confinement.ts";
import { asSaved, hashOf, versionOf, WHOLE_BYTES, withLineFeeds } from "./text.ts";

export async function save(root: Root, path: string, given: string, hash?: string): Promise<ResultOf<"explorer.save">> {
  const { name, real } = await root.reach(path);
  const refuse = (code: string, why: string): Error => new HearthError(code, `${name} was not saved: ${why}.`);
  const tooLarge = (): Error => refuse("too_large", "only a file of up to 1 MiB can be edited here");
  if (!given.isWellFormed()) throw refuse("usage", "the text holds half of a character");
  if (Math.max(given.length, statsOf(real)?.size ?? 0) > WHOLE_BYTES) throw tooLarge();
  // Nothing is awaited from this reading to the writing, so two saves cannot pass each other.
  const change = openForChange(real, name);
  const theirs = change.before && versionOf(change.before);
  if (change.before && !theirs) throw refuse("usage", "the file on disk is not UTF-8 text");
  const text = withLineFeeds(given);
  if (theirs?.text === text) return { hash: theirs.hash };
  if (theirs?.hash !== hash) {
    const diff = await unifiedDiff([theirs && "file", "file"], theirs?.text ?? "", text);
    return { conflict: { theirs, diff: diff.text } };
  }
  const after = asSaved(text, change.before ?? Buffer.of());
  if (after.length > WHOLE_BYTES) throw tooLarge();
  applyChanges([{ ...change, after }]);
  return { hash: hashOf(after) };
}

export async function remove(root: Root, path: string): Promise<void> {
  const { name, itself } = await root.locate(path);
  if (itself === root.path) throw badUsage("The workspace itself cannot be deleted.");
  await (statsOf(itself)?.isDirectory() ? rmdir : unlink)(itself).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOTEMPTY") throw badUsage(`${name} is not empty, so it was not deleted.`);
    if (error.code !== "ENOENT") throw error;
  });
}
