import { readFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import { oneLine, size } from "../../../protocol/text.ts";
import type { Env } from "../../../store/paths.ts";
import { attempt } from "../../../workspace/look.ts";
import type { Git } from "../../../workspace/worktree-git.ts";

/** The largest upload, in bytes. */
export const MOST_UPLOAD = 2 ** 30;

/** Ends a git that hangs, as on a pipe in place of a file. */
export const BOUNDS = { timeout: 20 * 60_000 };

export const isId = (text: string): boolean => /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/.test(text);

export function checkId(id: string, base: string): void {
  if (!isId(id) || id.length !== base.length) throw badUsage(`"${oneLine(id)}" is not the full id of a commit.`);
}

export function checkUpload(bytes: number): void {
  if (bytes <= MOST_UPLOAD) return;
  const limit = `A checkpoint may add ${size(MOST_UPLOAD)}, and this one adds ${size(bytes)}.`;
  throw new HearthError("too_large", `${limit} Large files belong in .gitignore.`);
}

export const lines = (items: readonly string[]): string => items.map((item) => `${item}\n`).join("");

export const linesOf = (text: string): string[] => text.split("\n").filter(Boolean);

/** Whether `commit` is `tip` or in its history. A commit that git does not have is not. */
export async function reaches(git: Git, tip: string, commit: string): Promise<boolean> {
  return (
    tip === commit ||
    git.text(["merge-base", "--is-ancestor", commit, tip]).then(
      () => true,
      () => false,
    )
  );
}

export const PACK = ["pack-objects", "--revs", "--quiet", "--delta-base-offset"];

/** Writes `header`, then the objects of `revisions`, which are as `git rev-list` takes them. */
export async function writePack(
  git: Git,
  revisions: string[],
  file: string,
  { thin, header = "", env }: { thin?: boolean; header?: string; env?: Env } = {},
): Promise<void> {
  await using output = await open(file, "w", 0o600);
  await output.write(header);
  await git.text([...PACK, "--stdout", ...(thin ? ["--thin"] : [])], {
    input: lines(revisions),
    output: output.fd,
    env,
  });
}

export async function readPack(git: Git, file: string, args: string[], env?: Env): Promise<string> {
  await using input = await open(file);
  return await git.text(args, { input: input.fd, env });
}

const WIDTH = 8;

/** A download is a pack after this header, which names the commits whose parents are cut off. */
export function headerOf(shallow: readonly string[]): string {
  const text = lines(shallow);
  return `${String(text.length).padStart(WIDTH, "0")}${text}`;
}

/** Adds a download's objects to a repository, and gives the commits that its header names. */
export async function readDownload(git: Git, file: string): Promise<string[]> {
  await using input = await open(file);
  const read = async (length: number): Promise<string> =>
    length ? (await input.read(Buffer.alloc(length), 0, length, null)).buffer.toString() : "";
  const length = await read(WIDTH);
  if (!/^\d+$/.test(length)) throw new HearthError("git", "What the server sent is not the repository's code.");
  const shallow = linesOf(await read(Number(length))).filter(isId);
  await git.text(["index-pack", "--stdin", "--fix-thin"], { input: input.fd });
  return shallow;
}

/** The commits of a git folder whose parents are cut off. */
export function shallowIn(gitDir: string): string[] {
  return linesOf(attempt(() => readFileSync(join(gitDir, "shallow"), "utf8")) ?? "");
}
