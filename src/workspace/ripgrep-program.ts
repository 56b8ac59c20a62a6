import { mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { writeAtomic } from "../store/atomic.ts";

const OWNER_ONLY = 0o700;

let dataFolder: string | undefined;

/** ripgrep runs unconfined, and the data folder is hidden from the sandbox and protected from the tools. */
export function unpackRipgrepIn(data: string): void {
  dataFolder = data;
}

/** The bundler has put a hash of the content in the name, so two versions of Hearth never share a different file. */
function unpacked(embedded: string, data: string): string {
  const path = join(data, "programs", basename(embedded, "."));
  const found = statSync(path, { throwIfNoEntry: false });
  if (found?.size === statSync(embedded).size && (found.mode & 0o777) === OWNER_ONLY) return path;
  if (found) rmSync(path, { force: true });
  mkdirSync(dirname(path), { recursive: true, mode: OWNER_ONLY });
  writeAtomic(path, readFileSync(embedded), OWNER_ONLY);
  return path;
}

/** The compiled program holds ripgrep, and unpacks it on first use: see scripts/compile.ts. */
export async function ripgrepPath(): Promise<string> {
  const { rgPath } = await import("@vscode/ripgrep");
  return Bun.isStandaloneExecutable && dataFolder ? unpacked(rgPath, dataFolder) : rgPath;
}
