import { existsSync, mkdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname } from "node:path";
import type { Node, ParseError } from "jsonc-parser";
import { HearthError, toFailure } from "../protocol/errors.ts";
import { writeAtomic } from "./atomic.ts";
import type { Paths } from "./paths.ts";

export type Values = Record<string, unknown>;

/** A JSON file that people edit, so comments and trailing commas are allowed, and are kept when it is changed. */
export interface SettingsFile {
  path: string;
  text: string;
  values: Values;
  /** Where in the text the value at a path of keys is. */
  offsetOf(at: string[]): number;
}

/** `baseUrl`, `base-url` and `BASE_URL` are one key. */
export const foldKey = (key: string): string => (/^[\w-]+$/.test(key) ? key.toLowerCase().replace(/[-_]/g, "") : key);

export function isRecord(value: unknown): value is Values {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const MOST_BYTES = 4 * 1024 * 1024;

/** Empty when there is no such file. */
export function readSettingsText(path: string): string {
  if (!existsSync(path)) return "";
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MOST_BYTES) throw new Error("it is not a file of at most 4 MiB.");
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new HearthError(
      "bad_settings",
      `Cannot read ${path}: ${error instanceof TypeError ? "it is not saved as UTF-8." : toFailure(error).message}`,
    );
  }
}

/** An error that points at the line of the offset. */
export function settingsError(file: Pick<SettingsFile, "path" | "text">, offset: number, problem: string): HearthError {
  const line = file.text.slice(0, Math.max(0, offset)).split("\n").length;
  return new HearthError("bad_settings", `${file.path}, line ${line}: ${problem}`);
}

/** The second of two equal keys in one object, which would silently replace the first. */
function repeatedKey({ type, children = [] }: Node, fold = foldKey): Node | undefined {
  const seen = new Set<string>();
  for (const [key, value] of type === "object" ? children.map((property) => property.children ?? []) : []) {
    if (seen.has(fold(key?.value))) return key;
    seen.add(fold(key?.value));
    // http_proxy and HTTP_PROXY are two variables.
    const inner = value && repeatedKey(value, key?.value === "env" ? String : foldKey);
    if (inner) return inner;
  }
  return undefined;
}

function parseWith(jsonc: typeof import("jsonc-parser"), path: string, text: string): SettingsFile {
  const errors: ParseError[] = [];
  const tree = jsonc.parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const problem = jsonc
      .printParseErrorCode(error.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    throw settingsError({ path, text }, error.offset, `${problem}. The file was left as it is.`);
  }
  const repeated = tree && repeatedKey(tree);
  if (repeated) throw settingsError({ path, text }, repeated.offset, `"${repeated.value}" is set twice. Keep one.`);
  const values: unknown = tree ? jsonc.getNodeValue(tree) : {};
  if (!isRecord(values)) throw settingsError({ path, text }, 0, 'settings must be an object, as in { "model": "x" }.');
  return { path, text, values, offsetOf: (at) => (tree && jsonc.findNodeAtLocation(tree, at)?.offset) ?? 0 };
}

/** An empty file parses, but is what an editor leaves when the disk is full. */
export function isUsable(jsonc: typeof import("jsonc-parser"), bytes: Uint8Array): boolean {
  try {
    return parseWith(jsonc, "", new TextDecoder("utf-8", { fatal: true }).decode(bytes)).text.trim() !== "";
  } catch {
    return false;
  }
}

export async function parseSettings(path: string, text: string): Promise<SettingsFile> {
  return text ? parseWith(await import("jsonc-parser"), path, text) : { path, text, values: {}, offsetOf: () => 0 };
}

/**
 * Changes one value and nothing else in the file; undefined removes it. `change` sees the file as it is under the
 * lock, so two running copies keep each other's changes. A file that does not parse is never written.
 */
export async function editSettings(
  path: string,
  paths: Paths,
  change: (values: Values) => { at: string[]; value: unknown },
): Promise<void> {
  const jsonc = await import("jsonc-parser");
  const { SettingsHistory } = await import("./settings-history.ts");
  new SettingsHistory(paths, (bytes) => isUsable(jsonc, bytes)).around(() => {
    const { text, values } = parseWith(jsonc, path, readSettingsText(path));
    const { at, value } = change(values);
    if (value === undefined && !text.trim()) return;
    const formattingOptions = { insertSpaces: true, tabSize: 2 };
    const before = text.trim() ? text : "{}\n";
    const after = jsonc.applyEdits(before, jsonc.modify(before, at, value, { formattingOptions }));
    parseWith(jsonc, path, after);
    mkdirSync(dirname(path), { recursive: true });
    // People keep settings in a dotfiles folder behind a link.
    writeAtomic(existsSync(path) ? realpathSync(path) : path, after, 0o600);
  });
}
