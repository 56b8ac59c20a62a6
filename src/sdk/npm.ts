import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import type { Dialog } from "../agent/dialog.ts";
import { HearthError } from "../protocol/errors.ts";
import { oneLine } from "../protocol/text.ts";
import type { Env } from "../store/paths.ts";
import { type Place, supervise, waitFor } from "../workspace/processes.ts";

const MOST_MS = 10 * 60_000;

/** Runs a script on Hearth's own runtime, since the user's Node may be too old for it. */
export function scriptStart(script: string): { argv: string[]; env: Record<string, string>; cwd: string } {
  // What it starts may be a compiled Bun program too, and would then take itself for Bun.
  const run = `delete process.env.BUN_BE_BUN; await import(${JSON.stringify(script)})`;
  const argv = [process.execPath, "--no-env-file", "--config=/dev/null", "--no-install", "-e", run];
  return { argv, env: { BUN_BE_BUN: "1" }, cwd: dirname(script) };
}

/** Runs a step of an install, and gives the reason if it fails. */
export async function failureOf(
  argv: string[],
  place: Place,
  signal = new AbortController().signal,
): Promise<string | undefined> {
  const said: Uint8Array[] = [];
  const running = await supervise(argv, place, (part) => said.push(part));
  const ending = await waitFor(running, MOST_MS, signal);
  await running.stop();
  if (ending.how === "timeout") return "It took too long.";
  if (ending.code === 0) return undefined;
  return oneLine(Buffer.concat(said).toString(), 400) || `It ended with code ${ending.code}.`;
}

/** Makes a folder that appears whole or not at all. `proof` is a path in it that a whole one has. */
export async function fillOnce(folder: string, proof: string, fill: (staging: string) => Promise<void>): Promise<void> {
  const isWhole = (): boolean => existsSync(`${folder}/${proof}`);
  // In this order, so that what another Hearth has just put there is not taken for a damaged one.
  const stood = existsSync(folder);
  if (isWhole()) return;
  if (stood) rmSync(folder, { recursive: true, force: true });
  mkdirSync(dirname(folder), { recursive: true, mode: 0o700 });
  const staging = mkdtempSync(`${folder}.part-`);
  try {
    await fill(staging);
    renameSync(staging, folder);
  } catch (error) {
    // Another Hearth may have been quicker.
    if (!isWhole()) throw error;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

export interface Wanted {
  /** What messages call it. */
  title: string;
  specs: string[];
  folder: string;
  proof: string;
  /** The code of a failure. */
  code: string;
}

/** Installs npm packages in a folder of their own, without their scripts and their optional packages. */
export function installPackages(
  { title, specs, folder, proof, code }: Wanted,
  env: Env,
  dialog?: Dialog,
): Promise<void> {
  return fillOnce(folder, proof, async (cwd) => {
    const npm = Bun.which("npm", { PATH: env.PATH ?? "" });
    if (!npm) throw new HearthError(code, `${title} cannot be installed, because npm is not on the PATH.`);
    dialog?.progress({ label: `Installing ${title}` });
    const flags = ["--prefix", cwd, "--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund"];
    const argv = [npm, "install", "--loglevel=error", ...flags, ...specs];
    const why = await failureOf(argv, { cwd, env }, dialog?.signal);
    if (why) throw new HearthError(code, `npm could not install ${title}. ${why}`);
  });
}
