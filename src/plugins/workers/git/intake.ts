import { createReadStream, mkdirSync, mkdtempSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { open, rm } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { HearthError } from "../../../protocol/errors.ts";
import type { Git } from "../../../workspace/worktree-git.ts";
import { checkUpload, linesOf, readPack } from "./packs.ts";

/** As git does, an upload of fewer objects is stored loose, or a long run would leave hundreds of packs. */
const FEWEST_PACKED = 100;
/** A small pack can stand for an object of any size. */
const MOST_MEMORY = { GIT_ALLOC_LIMIT: "2g" };
/** In a pack's index, the table that ends with the number of objects is followed by their ids. */
const IDS_AT = 8 + 256 * 4;

const refusal = (cause: string): HearthError => new HearthError("refused", `The worker's upload was refused: ${cause}`);

function idsIn(index: string, digits: number): Set<string> {
  const bytes = readFileSync(index);
  const at = (place: number): number => IDS_AT + (place * digits) / 2;
  const length = bytes.readUInt32BE(IDS_AT - 4);
  return new Set(Array.from({ length }, (_, place) => bytes.toString("hex", at(place), at(place + 1))));
}

/** Whether the history of `known` holds all these objects. It is slow, and needed only when git's short walk leaves doubt. */
async function holdsAll(git: Git, known: string[], ids: string[], file: string): Promise<boolean> {
  await using output = await open(file, "w");
  await git.text(["rev-list", "--objects", "--no-object-names", "--missing=allow-any", ...known, "--"], {
    output: output.fd,
  });
  const wanted = new Set(ids);
  for await (const id of createInterface(createReadStream(file))) wanted.delete(id);
  return wanted.size === 0;
}

/**
 * Adds an upload's objects to the repository, if they are sound and `commit` needs nothing but them and the history of
 * `known`. Gives the known commits that it builds on, or undefined if it is itself known.
 */
export async function admit(
  git: Git,
  repository: string,
  file: string,
  commit: string,
  known: string[],
): Promise<string[] | undefined> {
  checkUpload(statSync(file).size);
  // Git's own clean-up removes what a kill leaves under such a name.
  const quarantine = mkdtempSync(join(repository, "objects", "tmp_objdir-hearth-"));
  try {
    for (const folder of ["info", "pack"]) mkdirSync(join(quarantine, folder));
    writeFileSync(join(quarantine, "info", "alternates"), "..\n");
    const env = { ...MOST_MEMORY, GIT_OBJECT_DIRECTORY: quarantine };
    const judge = (args: string[], input?: string | number): Promise<string> =>
      git.text(args, { env, input }).catch((error: Error) => Promise.reject(refusal(error.message)));
    await using upload = await open(file);
    // Without --fix-thin, so that it cannot copy from an object that it only names.
    const indexed = await judge(["index-pack", "--stdin", "--strict"], upload.fd);
    const pack = join("pack", `pack-${/^pack\t(\w+)/.exec(indexed)?.[1]}`);
    const [kind, listed] = await Promise.all([
      judge(["cat-file", "--batch-check=%(objecttype)"], `${commit}\n`),
      judge(["rev-list", "--objects-edge", "--no-object-names", "--ignore-missing", commit, "--not", ...known, "--"]),
    ]);
    const needed = linesOf(listed).filter((line) => !line.startsWith("-"));
    const sent = idsIn(join(quarantine, `${pack}.idx`), commit.length);
    const named = needed.filter((id) => !sent.has(id));
    if (kind !== "commit" || (named.length > 0 && !(await holdsAll(git, known, named, join(quarantine, "known")))))
      throw refusal(`it does not hold the commit ${commit} with all that is new in it.`);
    if (needed.length === 0) return undefined;
    if (sent.size < FEWEST_PACKED) await readPack(git, file, ["unpack-objects", "-q"], MOST_MEMORY);
    else {
      mkdirSync(join(repository, "objects", "pack"), { recursive: true });
      for (const name of [`${pack}.pack`, `${pack}.idx`])
        renameSync(join(quarantine, name), join(repository, "objects", name));
    }
    return linesOf(listed).flatMap((line) => (line.startsWith("-") ? line.slice(1) : []));
  } finally {
    await rm(quarantine, { recursive: true, force: true });
  }
}
