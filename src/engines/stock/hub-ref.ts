import { attempt } from "../../workspace/look.ts";

/** What a user's words for a model on Hugging Face mean. */
export interface HubRef {
  repository: string;
  revision: string;
  quantization?: string;
  /** A file, or from a browser's address also a folder. */
  path?: string;
}

const NAME = String.raw`\w(?:[\w.-]*\w)?`;
const REPOSITORY = `${NAME}/${NAME}`;
const SITE = /^(?:https?:\/\/)?(?:www\.)?(?:hf|huggingface)\.co\//i;
const SHORT = new RegExp(String.raw`^(${REPOSITORY})(?::([\w.-]+)|/(.+\.gguf)|/)?$`);
const PAGE = new RegExp(`^(${REPOSITORY})/(?:blob|resolve|tree)/((?:refs/pr/)?[^/]+)(?:/(.*?))?/?$`);

export const isRepository = (text: string): boolean => new RegExp(`^${REPOSITORY}$`).test(text);

/** Whether a server's name for a file stays inside the folder that it is joined to, and can be shown. */
export function isPlainPath(path: string): boolean {
  return path.split("/").every((part) => !/^\.{0,2}$|[\\\p{Cc}]/u.test(part));
}

const decoded = (text: string): string => attempt(() => decodeURIComponent(text)) ?? text;

function parseShort(text: string): HubRef | undefined {
  const [, repository, quantization, path] = SHORT.exec(text) ?? [];
  return repository ? { repository, revision: "main", quantization, path } : undefined;
}

function parseAddress(rest: string): HubRef | undefined {
  const [, page = "", query] = /^([^?#]*)\??([^#]*)/.exec(rest) ?? [];
  const [, repository, revision = "", path = ""] = PAGE.exec(page) ?? [];
  const ref = repository
    ? { repository, revision: decoded(revision), path: decoded(path) || undefined }
    : parseShort(decoded(page));
  // The address of a model's page while it shows one of its files.
  const shown = new URLSearchParams(query).get("show_file_info");
  return ref && shown ? { ...ref, path: shown } : ref;
}

export function parseHubRef(text: string): HubRef | undefined {
  const words = text.trim();
  if (SITE.test(words)) return parseAddress(words.replace(SITE, ""));
  const ref = parseShort(words);
  // `models/small.gguf` is a file on this machine.
  return ref?.repository.endsWith(".gguf") ? undefined : ref;
}

/** Judged by its form alone: a relative path or the id of a local model can look the same, so try those first. */
export const isHubRef = (text: string): boolean => parseHubRef(text) !== undefined;
