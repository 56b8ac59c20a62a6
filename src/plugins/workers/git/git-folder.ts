import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Env } from "../../../store/paths.ts";
import { configLine } from "../../../workspace/disk-git.ts";
import { gitUnder } from "../../../workspace/worktree-git.ts";
import { BOUNDS, lines } from "./packs.ts";

export type GitSettings = Record<string, string>;

/** As `git init`, without its process and the machine's templates. `base` shows the kind of ids. */
export function initGitFolder(gitDir: string, base: string, settings: GitSettings, shallow: string[] = []): void {
  for (const folder of ["objects/pack", "objects/info", "refs/heads", "info", "hooks"])
    mkdirSync(join(gitDir, folder), { recursive: true, mode: 0o700 });
  writeFileSync(join(gitDir, "HEAD"), `${base}\n`);
  const all = {
    "core.repositoryformatversion": base.length === 40 ? "0" : "1",
    ...(base.length === 40 ? {} : { "extensions.objectformat": "sha256" }),
    "core.ignorecase": String(existsSync(join(gitDir, "head"))),
    "core.precomposeunicode": "true",
    "core.autocrlf": "false",
    "core.eol": "lf",
    "gc.auto": "0",
    ...settings,
  };
  writeFileSync(
    join(gitDir, "config"),
    Object.entries(all)
      .map(([key, value]) => configLine(key, value))
      .join(""),
  );
  if (shallow.length > 0) writeFileSync(join(gitDir, "shallow"), lines(shallow));
}

export const HEARTH = { "user.name": "Hearth", "user.email": "hearth@localhost" };

/** Who commits on this machine, and its file of patterns to ignore. `gitDir` does not exist yet. */
export async function machineSettings(
  folder: string,
  gitDir: string,
  env: Env,
): Promise<{ identity: GitSettings; excludes: GitSettings }> {
  const rows = await gitUnder({}, folder, env, gitDir, BOUNDS).list(["config", "--list", "-z"]);
  const pick = (key: RegExp): GitSettings =>
    Object.fromEntries(
      rows.map((row) => row.split("\n")).filter(([name = "", value]) => key.test(name) && value?.trim()),
    );
  return { identity: { ...HEARTH, ...pick(/^user\.(?:name|email)$/) }, excludes: pick(/^core\.excludesfile$/) };
}

/** Also with folders that cannot be written, such as Go makes for its modules. */
export async function removeFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  await remove().catch(async () => {
    await Bun.spawn(["/bin/chmod", "-R", "u+rwX", folder], { stderr: "ignore" }).exited;
    await remove();
  });
}
