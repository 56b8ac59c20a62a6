import { existsSync, readdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";
import type { SubcommandContext } from "../../sdk/plugin.ts";
import { shortId } from "../../store/ids.ts";
import { isAlive } from "../../store/lock.ts";
import { type Env, expandHome } from "../../store/paths.ts";
import { gitOverrides, trustedProgram } from "../../workspace/disk-git.ts";
import { FETCHING, fullAddress, LOCAL, REMOTE } from "../../workspace/git-address.ts";
import { attempt } from "../../workspace/look.ts";
import { supervise, waitFor } from "../../workspace/processes.ts";

export interface Source {
  /** With no login in it. */
  url: string;
  login?: { user: string; password: string };
}

const MOST_HOURS = 2;
const PROGRESS = /^(?:remote: )?([A-Z][a-z ]+): +(\d+)%/;
const PARTIAL = /^\.hearth-clone-(\d+)-\w{8}$/;
/** Git runs it with `get`, `store` or `erase`. */
const HELPER = `!f() { [ "$1" != get ] || printf 'username=%s\\npassword=%s\\n' "$CLONE_USER" "$CLONE_PASSWORD"; }; f`;

/** What was typed is never repeated in an error, since there is no telling which part of a malformed URL is secret. */
export function sourceOf(typed: string, cwd: string, home: string): Source {
  const folder = resolve(cwd, expandHome(typed, home));
  if (typed && existsSync(folder)) return { url: folder };
  const address = fullAddress(typed);
  if (LOCAL.test(address)) return { url: address };
  const forms = "https://host/path, ssh://host/path, user@host:path, owner/repo or a folder";
  const refusal = badUsage(`That is no address to clone. Give ${forms}, with no ? or # in it.`);
  if (!REMOTE.test(address) || /[?#]/.test(address)) throw refusal;
  if (!address.includes("://")) return { url: address };
  const url = URL.parse(address);
  // A slash in a password would make the rest of it a path.
  if (!url || url.hostname.startsWith("-") || url.pathname.includes("@")) throw refusal;
  if (!url.protocol.startsWith("http") && url.password) throw badUsage("Only HTTP takes a password.");
  if (!url.protocol.startsWith("http") || !(url.username || url.password)) return { url: address };
  const [user = "", password = ""] = [url.username, url.password].map(
    (part) => attempt(() => decodeURIComponent(part)) ?? part,
  );
  if (/[\0\r\n]/.test(user + password)) throw refusal;
  return { url: url.origin + url.pathname, login: { user, password } };
}

/** The login reaches git by a helper for its one host, so that it is on no command line and in no file. */
function environment({ url, login }: Source, given: Env): Env {
  const stalls = { "http.lowSpeedLimit": "1", "http.lowSpeedTime": "120" };
  // The empty one drops the user's own helpers, which would save the login.
  const helpers = login && { "credential.helper": "", [`credential.${new URL(url).origin}.helper`]: HELPER };
  const own = { GIT_ASKPASS: "", LC_ALL: "C", CLONE_USER: login?.user, CLONE_PASSWORD: login?.password };
  return { ...given, ...FETCHING, ...own, ...gitOverrides({ ...stalls, ...helpers }, given) };
}

async function runGit(source: Source, into: string, { env, dialog }: SubcommandContext): Promise<void> {
  const git = trustedProgram("git", env);
  if (!git) throw badUsage("Cloning needs git, which is not on the PATH.");
  let said = "";
  let shown = "";
  const onOutput = (chunk: Uint8Array): void => {
    said = (said + Buffer.from(chunk).toString()).slice(-4000);
    const latest = said.split(/[\r\n]/).findLast((line) => PROGRESS.test(line));
    const [label = ""] = PROGRESS.exec(latest ?? "") ?? [];
    if (label !== shown) dialog.progress({ label: oneLine(label.replace("remote: ", "")) });
    shown = label;
  };
  dialog.progress({ label: `Cloning ${source.url}` });
  const argv = [git, "clone", "--progress", "--no-recurse-submodules", "--", source.url, into];
  const running = await supervise(argv, { cwd: dirname(into), env: environment(source, env) }, onOutput);
  const ending = await waitFor(running, MOST_HOURS * 3600_000, dialog.signal).finally(() => running.stop());
  if (ending.how === "exited" && ending.code === 0) return;
  const lines = cleanText(said).split("\n");
  const complaint = lines.filter((line) => !PROGRESS.test(line) && !line.startsWith("Cloning into")).join(" ");
  const hidden = Object.values(source.login ?? {}).filter((secret) => secret.length > 3);
  const words = hidden.reduce((text, secret) => text.replaceAll(secret, "…"), complaint);
  const why = ending.how === "timeout" ? `it took over ${MOST_HOURS} hours.` : oneLine(words, 400);
  const advice = /prompts disabled|Authentication failed|Permission denied|Host key/.test(words)
    ? "\nHearth asks for no login: set up a credential helper or an SSH key, or clone by hand and link the folder."
    : "";
  throw new HearthError("fetch_failed", `Cannot clone ${source.url}: ${why}${advice}`);
}

/** Clones beside `path`, and moves there only when whole. What a killed Hearth left of a clone is removed. */
export async function cloneInto(source: Source, path: string, how: SubcommandContext): Promise<void> {
  const parent = dirname(path);
  const remove = (name: string): void => rmSync(join(parent, name), { recursive: true, force: true });
  for (const name of readdirSync(parent)) {
    const cloner = PARTIAL.exec(name)?.[1];
    if (cloner && !isAlive(Number(cloner))) remove(name);
  }
  const partial = `.hearth-clone-${process.pid}-${shortId(8)}`;
  try {
    await runGit(source, join(parent, partial), how);
    renameSync(join(parent, partial), path);
  } finally {
    remove(partial);
  }
}
