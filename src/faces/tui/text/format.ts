import { resolve } from "node:path";
import { safeLine } from "./rows.ts";
import { style } from "./style.ts";

/** With ~ for the home folder. Of a long one, the end is kept. */
export function folder(path: string, width: number): string {
  const home = process.env.HOME;
  const short = home && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
  return Bun.sliceAnsi(safeLine(short), Math.min(-1, -width), undefined, "…");
}

/** The path that the user means, with ~ for the home folder. */
export function typedPath(cwd: string, typed: string): string {
  return resolve(
    cwd,
    typed.replace(/^~(?=\/|$)/, () => process.env.HOME ?? "~"),
  );
}

export function bar(share: number, whole: number, width: number): string {
  const filled = Math.round(width * Math.min(1, Math.max(0, share) / Math.max(1, whole)));
  return style.accent("█".repeat(filled)) + style.faint("░".repeat(width - filled));
}
