import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Dialog } from "../../agent/dialog.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";
import { shortId } from "../../store/ids.ts";
import { type Env, expandHome } from "../../store/paths.ts";
import { isRecord } from "../../store/settings-file.ts";
import { disk } from "../../workspace/disk.ts";
import { FETCHING, fullAddress, LOCAL, REMOTE, withoutLogin } from "../../workspace/git-address.ts";
import { supervise, waitFor } from "../../workspace/processes.ts";
import { inside } from "./copy.ts";
import type { Source } from "./state.ts";

/** A source's files on this disk, as real paths. Links may lead anywhere in `outer`. */
export interface Fetched {
  root: string;
  outer: string;
  commit?: string;
}

export interface Fetching {
  /** An empty folder that is removed afterwards. */
  scratch: string;
  env: Env;
  dialog: Dialog;
}

const REF = /^\w[\w./@+-]*$/;
/** A package of a registry. npm would take other forms for a repository or a folder, and run its scripts. */
const PACKAGE = /^(?:@\w[\w.-]*\/)?\w[\w.-]*@(?!\.)[\w.^~<>=*|+ -]+$/;
const FETCH_MINUTES = 10;
const GIT = ["git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.autocrlf=false"];

export function describeSource(source: Source): string {
  if (source.kind !== "git") return source.kind === "npm" ? `npm package ${source.spec}` : source.path;
  return [withoutLogin(source.url), source.ref && `#${source.ref}`, source.within && ` (${source.within})`].join("");
}

function gitSource(address: string, ref: unknown, mayBeLocal: boolean): Source & { kind: "git" } {
  const url = fullAddress(address);
  if (!REMOTE.test(url) && !(mayBeLocal && LOCAL.test(url))) {
    const forms = mayBeLocal ? "a folder, a git URL or owner/repo" : "the URL of a remote git repository";
    throw badUsage(`"${oneLine(withoutLogin(address), 200)}" is not ${forms}.`);
  }
  if (ref && !REF.test(String(ref))) throw badUsage(`"${oneLine(String(ref))}" is not a branch, tag or commit.`);
  return { kind: "git", url, ref: ref ? String(ref) : undefined };
}

/** What the user typed: a folder, a git URL or `owner/repo`, with `#REF` for a branch, tag or commit. */
export function typedSource(typed: string, cwd: string, home: string): Source {
  const folder = (text: string): string | undefined => {
    const path = disk.realPath(resolve(cwd, expandHome(text, home)));
    return disk.kind(path) === "folder" ? path : undefined;
  };
  const path = folder(typed);
  const bare = path && ["HEAD", "objects", "refs"].every((name) => existsSync(join(path, name)));
  if (path && !bare) return { kind: "folder", path };
  const [, address = typed, ref] = /^(.+)#(.+)$/.exec(typed) ?? /^([\w-]+\/[\w.-]+)@(.+)$/.exec(typed) ?? [];
  if (/^[./~]/.test(address) && !folder(address)) throw badUsage(`There is no folder ${address}.`);
  return gitSource(folder(address) ?? address, ref, true);
}

/** A marketplace entry's `source`. One from elsewhere must not get a repository on this machine copied. */
export function listedSource(listed: unknown, marketplace: Source): Source {
  const fields = isRecord(listed) ? listed : { source: "url", url: listed };
  const { source: kind, repo, url, path, sha, ref, registry, version = "latest" } = fields;
  if (["github", "url", "git", "git-subdir"].includes(String(kind))) {
    const local = marketplace.kind === "folder" || (marketplace.kind === "git" && LOCAL.test(marketplace.url));
    return { ...gitSource(String(repo ?? url ?? ""), sha ?? ref, local), within: path ? String(path) : undefined };
  }
  if (kind === "npm") {
    const spec = `${fields.package}@${version}`;
    if (fields.package && PACKAGE.test(spec)) return { kind, spec, registry: registry ? String(registry) : undefined };
    throw new HearthError("bad_plugin", `"${oneLine(spec)}" is not an npm package and version.`);
  }
  const advice = "Get its files yourself, and install that folder.";
  throw new HearthError(
    "bad_plugin",
    `Hearth does not install from a source of kind "${oneLine(String(kind))}". ${advice}`,
  );
}

async function run(argv: string[], cwd: string, { env, dialog }: Fetching): Promise<string> {
  const chunks: Uint8Array[] = [];
  const place = { cwd, env: { ...env, ...FETCHING } };
  const running = await supervise(argv, place, (chunk) => chunks.length < 1000 && chunks.push(chunk));
  const ending = await waitFor(running, FETCH_MINUTES * 60_000, dialog.signal).finally(() => running.stop());
  const output = cleanText(Buffer.concat(chunks).toString()).trim();
  if (ending.how === "exited" && ending.code === 0) return output;
  const why = ending.how === "timeout" ? `it took over ${FETCH_MINUTES} minutes` : oneLine(withoutLogin(output), 400);
  throw new HearthError("fetch_failed", `${argv[0]} failed: ${why}`);
}

const headOf = async (folder: string, how: Fetching): Promise<string | undefined> =>
  /^[0-9a-f]{40,}$/m.exec(await run([...GIT, "rev-parse", "HEAD"], folder, how))?.[0];

/** Nothing that is fetched is run. */
export async function fetchSource(source: Source, how: Fetching): Promise<Fetched> {
  if (source.kind === "folder") {
    if (disk.kind(source.path) !== "folder") throw new HearthError("fetch_failed", `${source.path} is gone.`);
    const root = disk.realPath(source.path);
    const commit = existsSync(join(root, ".git")) ? await headOf(root, how).catch(() => undefined) : undefined;
    return { root, outer: root, commit };
  }
  how.dialog.progress({ label: `Fetching ${describeSource(source)}` });
  const outer = join(how.scratch, shortId(8));
  mkdirSync(outer);
  if (source.kind === "npm") {
    const registry = source.registry ? [`--registry=${source.registry}`] : [];
    await run(["npm", "pack", "--ignore-scripts", `--prefix=${outer}`, ...registry, "--", source.spec], outer, how);
    const [archive = ""] = readdirSync(outer);
    await new Bun.Archive(readFileSync(join(outer, archive))).extract(outer);
    return { root: inside(outer, "package"), outer };
  }
  await run([...GIT, "init", "--quiet", "--template="], outer, how);
  const shallow = ["--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules"];
  await run([...GIT, "fetch", ...shallow, "--", source.url, source.ref ?? "HEAD"], outer, how);
  await run([...GIT, "checkout", "--quiet", "--detach", "FETCH_HEAD"], outer, how);
  return { root: inside(outer, source.within ?? "."), outer, commit: await headOf(outer, how) };
}
