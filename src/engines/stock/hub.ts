import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { amountOf, type Fields, fieldsOf, listOf, textOf } from "../../models/loose-json.ts";
import { HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { expandHome } from "../../store/paths.ts";
import type { Depot } from "../depot.ts";
import { chooseFiles } from "./hub-choice.ts";
import { type HubRef, isPlainPath, isRepository, parseHubRef } from "./hub-ref.ts";
import { baseUrl, getBytes, getJson, hostOf, type Remote, SHA256 } from "./remote.ts";

export interface HubFile {
  /** Inside the repository. */
  path: string;
  bytes: number;
  sha256: string;
  /** At one commit. */
  url: string;
  /** Shorter at the end of the file. The signal that found the model cancels it. */
  read(offset: number, length: number): Promise<Uint8Array>;
}

export interface HubModel {
  /** OWNER/REPOSITORY/FILE of its first file, which finds it again. */
  ref: string;
  repository: string;
  /** In order, when the model is split. */
  files: HubFile[];
  projector?: HubFile;
  /** The projector included. */
  bytes: number;
}

const MOST_PAGES = 200;

/** Where Hugging Face's own tools look, in their order. */
function tokenOf({ home, env }: Depot): string | undefined {
  const folder = env.HF_HOME || join(env.XDG_CACHE_HOME || join(home, ".cache"), "huggingface");
  const path = expandHome(env.HF_TOKEN_PATH || join(folder, "token"), home);
  const given = env.HF_TOKEN?.trim() || env.HUGGING_FACE_HUB_TOKEN?.trim();
  const token = given || (statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8").trim() : "");
  if (/^[!-~]*$/.test(token)) return token || undefined;
  throw new HearthError("bad_settings", `${given ? "HF_TOKEN" : path} holds characters that no token has.`);
}

const endpointOf = ({ env }: Depot): string => baseUrl("HF_ENDPOINT", env.HF_ENDPOINT, "https://huggingface.co");

/** A request to the hub about one repository. */
export function hubRemote(depot: Depot, repository: string, url: string): Remote {
  const token = tokenOf(depot);
  const explain = ({ status, headers, url: answered }: Response): HearthError | undefined => {
    const [code, host] = [headers.get("x-error-code"), hostOf(url)];
    if (hostOf(answered) !== host) return undefined;
    if (code === "GatedRepo") {
      const account = token ? "with the account of your token" : "and set HF_TOKEN to a token of that account";
      return new HearthError(
        "gated",
        `${repository} is gated. Accept its terms at https://huggingface.co/${repository} ${account}.`,
      );
    }
    if (code === "RevisionNotFound" || code === "EntryNotFound") {
      return new HearthError("unknown_model", `${repository} has no such branch, commit or file. Check the address.`);
    }
    if (token && code !== "RepoNotFound" && (status === 401 || status === 403)) {
      return new HearthError(
        "unauthorized",
        `${host} refused your token for ${repository}. Set HF_TOKEN to one that may read it.`,
      );
    }
    // Without a token, a missing repository and a private one both give 401.
    if (status !== 401 && status !== 404) return undefined;
    return new HearthError(
      "unknown_model",
      `${host} has no repository ${repository}. Check the name; a private one needs HF_TOKEN.`,
    );
  };
  return { url, token, explain };
}

/** A repository at one commit. */
export interface Listing {
  repository: string;
  gated: boolean;
  /** `sha256` is empty for a file that is not kept in Git LFS. */
  files: HubFile[];
}

export async function listRepository(depot: Depot, ref: HubRef, signal: AbortSignal): Promise<Listing> {
  const endpoint = endpointOf(depot);
  const at = (url: string): Remote => hubRemote(depot, ref.repository, url);
  const about = `${endpoint}/api/models/${ref.repository}/revision/${encodeURIComponent(ref.revision)}`;
  const info = fieldsOf((await getJson(at(about), signal)).value);
  // The hub's spelling, so that another letter case or a former name leads to the same folder.
  const repository = isRepository(textOf(info.id)) ? textOf(info.id) : ref.repository;
  const commit = textOf(info.sha);
  const odd = (fault: string): HearthError =>
    new HearthError("bad_reply", `${hostOf(endpoint)} ${fault} for ${repository}. Check HF_ENDPOINT.`);
  if (!/^[0-9a-f]{40,64}$/.test(commit)) throw odd("names no commit");

  const entries: Fields[] = [];
  for (let query: string | undefined = "?recursive=true", pages = 0; query; pages++) {
    if (pages === MOST_PAGES) throw odd("lists files without end");
    const { value, headers } = await getJson(at(`${endpoint}/api/models/${repository}/tree/${commit}${query}`), signal);
    entries.push(...listOf(value));
    // Only the query is taken, since a mirror may pass on a link to another host.
    query = /<[^>?]*(\?[^>]*)>;\s*rel="?next/.exec(headers.get("link") ?? "")?.[1];
  }
  const fileOf = (entry: Fields): HubFile => {
    const [path, bytes, oid] = [textOf(entry.path), amountOf(entry.size) ?? 0, textOf(fieldsOf(entry.lfs).oid)];
    const url = `${endpoint}/${repository}/resolve/${commit}/${path.split("/").map(encodeURIComponent).join("/")}`;
    const read: HubFile["read"] = (offset, length) =>
      getBytes(at(url), offset, Math.min(length, bytes - offset), signal);
    return { path, bytes, sha256: SHA256.test(oid) ? oid : "", url, read };
  };
  const files = entries.filter(({ type, path }) => type === "file" && isPlainPath(textOf(path))).map(fileOf);
  return { repository, gated: Boolean(info.gated), files };
}

export async function findOnHub(depot: Depot, text: string, signal: AbortSignal): Promise<HubModel> {
  const ref = parseHubRef(text);
  if (!ref) {
    const forms = "OWNER/REPO, OWNER/REPO:QUANT, OWNER/REPO/FILE.gguf or an address on huggingface.co";
    throw new HearthError("unknown_model", `"${oneLine(text)}" names no model on Hugging Face. Give ${forms}.`);
  }
  const { repository, gated, files: all } = await listRepository(depot, ref, signal);
  const chosen = chooseFiles(
    { ...ref, repository },
    all.map(({ path }) => path),
  );
  const files = chosen.parts.flatMap((part) => all.find(({ path }) => path === part) ?? []);
  const projector = all.find(({ path }) => path === chosen.projector);
  // Anyone may list a gated repository. Its refusal should come before the user is asked to download.
  if (gated) await files[0]?.read(0, 1);
  const wanted = projector ? [...files, projector] : files;
  const unhashed = wanted.find(({ sha256 }) => !sha256);
  if (unhashed) {
    throw new HearthError(
      "no_hash",
      `${repository} gives no SHA-256 for ${unhashed.path}, so it cannot be verified. Choose another.`,
    );
  }
  const bytes = wanted.reduce((sum, file) => sum + file.bytes, 0);
  return { ref: `${repository}/${chosen.parts[0]}`, repository, files, projector, bytes };
}
