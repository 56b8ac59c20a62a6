import { basename, resolve } from "node:path";
import type { Situation } from "../../policy/effects.ts";
import { oneLine, someOf } from "../../protocol/text.ts";
import { shortPath } from "../../workspace/files.ts";
import type { Removal } from "./keeper.ts";
import { HIDDEN } from "./stand-ins.ts";
import type { Limits } from "./wall.ts";

export const HOW_TO_LEAVE = 'If it is needed, ask the user: use {"tool":"unsandboxed","args":{"command":"..."}}.';

/** Writes that were refused. Git reports some of them and still exits with 0. */
const REFUSALS: [RegExp, string][] = [
  [
    /could not (?:write|lock) config/i,
    "git's settings are read-only here, so no setting, remote or upstream branch was saved, even if git did the rest",
  ],
  [
    /unable to (?:unlink old|create file) /,
    "git could not change a protected or secret file, and may have done the rest: check `git status`, and do not commit that file as it is",
  ],
  [
    /read-only file system|EROFS|resource busy|EBUSY/i,
    "only the workspace and $TMPDIR can be changed, and not git's settings, hooks or other protected files",
  ],
];
const MISSING = /no such file|ENOENT|not found|cannot find|does not exist/i;
/** Failures, as programs word them, and what the sandbox has to do with each. */
const SYMPTOMS: [RegExp, string][] = [
  [
    /could not resolve|name resolution|EAI_AGAIN|ENOTFOUND|network is unreachable|ENETUNREACH|UnknownHost/i,
    "only HTTP and HTTPS through $HTTPS_PROXY reach the network",
  ],
  [
    /docker\.sock|docker daemon|\.s\.PGSQL|mysqld?\.sock|authentication agent|connect to bus|open display/i,
    "the sockets of this machine's services are hidden; try their port on localhost",
  ],
  [
    /could not read Username|failed to sign|\b(?:E401|ENEEDAUTH)\b|locate credentials|auth login/i,
    "the user's logins and keys are hidden",
  ],
  [/no new privileges|sudo: |operation not permitted/i, "it may have refused this; commands have no privileges there"],
];

function shown(path: string, workspace: string): string {
  return oneLine(shortPath(workspace, path), 120);
}

/** Why a command may have been stopped, going by what it printed. */
export function reasonsFor(
  { command, output, failed }: { command: string; output: string; failed: boolean },
  { secrets, hides }: Limits,
  { workspace, mode }: Pick<Situation, "workspace" | "mode">,
): string[] {
  const reasons: string[] = [];
  const met = failed || output.includes(HIDDEN.slice(0, 12)) ? `${command}\n${output}` : "";
  const words = new Set(met.split(/[^\w.@+-]+/));
  const secret = secrets.find((path) => words.has(basename(path)));
  if (secret) reasons.push(`${shown(secret, workspace)} may hold secrets, so commands see a read-only stand-in`);
  const refusal = REFUSALS.find(([form]) => form.test(output))?.[1];
  if (refusal) reasons.push(mode === "plan" ? "the workspace is read-only in plan mode" : refusal);
  const lines = output.split("\n").filter((line) => MISSING.test(line));
  const paths = lines.slice(-20).flatMap((line) => line.match(/(?<![\w.:/])(?:\.\.)?\/[\w.@+/-]+/g) ?? []);
  const hidden = paths.map((path) => resolve(workspace, path)).find(hides);
  if (hidden) reasons.push(`${shown(hidden, workspace)} is outside the workspace, and hidden`);
  const symptom = failed && reasons.length === 0 && SYMPTOMS.find(([form]) => form.test(output));
  return symptom ? [symptom[1]] : reasons;
}

export function describeRemovals(removals: readonly Removal[], workspace: string): string {
  const each = removals.map(({ path, to }) => {
    return `${shown(path, workspace)} (${to ? `moved to ${to}` : "it could not be moved: check it yourself"})`;
  });
  const tracked = "Where git tracks one, `git restore` outside the sandbox brings it back";
  return `protected files may not be made while a confined command runs: ${someOf(each, 3)}. ${tracked}`;
}
