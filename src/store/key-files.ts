import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** The policy takes a file with this ending for a secret. */
const ENDING = ".key";

export const keysFolder = (data: string): string => join(data, "keys");

/** A key is stored under the scheme, host and port that it is for. */
export function keyFile(data: string, url: string): string {
  return join(keysFolder(data), encodeURIComponent(new URL(url).origin).replace(/(?:%3A|%2F)+/g, "+") + ENDING);
}

/** Editors add line ends and a byte order mark, and PowerShell writes UTF-16. */
export function keyIn(file: string): string {
  const bytes = readFileSync(file);
  return bytes.toString(bytes[0] === 0xff ? "utf16le" : "utf8").trim();
}

export function keyFiles(data: string): { file: string; origin: string }[] {
  const folder = keysFolder(data);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(ENDING)) : [];
  return names.sort().map((name) => ({
    file: join(folder, name),
    origin: name
      .slice(0, -ENDING.length)
      .replace("+", "://")
      .replaceAll("+", ":")
      .replace("%5B", "[")
      .replace("%5D", "]"),
  }));
}
