import { rmSync, writeFileSync } from "node:fs";
import { badUsage, toFailure } from "../protocol/errors.ts";

const OBSTACLES: Record<string, string> = {
  eexist: "it exists already, and an export never replaces a file",
  enoent: "its folder does not exist",
  eacces: "you may not write there",
};

export const namesJsonl = (file: string): boolean => /\.jsonl?$/i.test(file);

/** A new file that only its owner can read. Half of one is not left behind. */
export function writeExport(path: string, text: string, name = path): void {
  try {
    writeFileSync(path, text, { flag: "wx", mode: 0o600 });
  } catch (error) {
    const { code, message } = toFailure(error);
    if (code !== "disk_full") throw badUsage(`${name} was not written: ${OBSTACLES[code] ?? message}.`);
    rmSync(path, { force: true });
    throw error;
  }
}
