import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Dialog } from "../../agent/dialog.ts";
import { HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { attempt } from "../../workspace/disk.ts";
import { supervise, waitFor } from "../../workspace/processes.ts";
import type { Adapter, Row } from "./rows.ts";

export type Site = Pick<PluginContext, "folder" | "env">;

/** How an agent is started. It runs in the workspace unless it has a `cwd`. */
export interface Start {
  argv: string[];
  env: Record<string, string>;
  cwd?: string;
}

const INSTALL_MS = 10 * 60_000;

const which = (command: string, { env }: Site): string | undefined =>
  Bun.which(command, { PATH: env.PATH ?? "" }) ?? undefined;

export const programOf = ({ command: [program = ""] }: Row, site: Site): string | undefined => which(program, site);

const folderOf = ({ command, version }: Adapter, site: Site): string => join(site.folder, `${command}-${version}`);

function installed(adapter: Adapter, site: Site): string | undefined {
  const script = join(folderOf(adapter, site), "node_modules/.bin", adapter.command);
  return existsSync(script) ? script : undefined;
}

/** Only in the version that a row is written for: in codex-acp 1.8 the mode "read-only" lets Codex edit unasked. */
function onPath(adapter: Adapter, site: Site): string | undefined {
  const found = which(adapter.command, site);
  const script = found && realpathSync(found);
  const manifest = script && attempt(() => JSON.parse(readFileSync(join(script, "../../package.json"), "utf8")));
  return manifest?.name === adapter.package && manifest.version === adapter.version ? script : undefined;
}

/** On Hearth's own runtime, since the user's Node may be too old for it. */
function startScript(script: string, env: Start["env"]): Start {
  // The agent may be a compiled Bun program too, and would then take itself for Bun.
  const run = `delete process.env.BUN_BE_BUN; await import(${JSON.stringify(script)})`;
  const argv = [process.execPath, "--no-env-file", "--config=/dev/null", "--no-install", "-e", run];
  return { argv, env: { ...env, BUN_BE_BUN: "1" }, cwd: dirname(script) };
}

export function notInstalled({ title, command, install }: Row): HearthError {
  const how = install ? `Install it with: ${install}` : "Correct its command in the setting vendors.";
  return new HearthError("agent_absent", `${title} is not installed: ${command[0]} is not on the PATH. ${how}`);
}

/** Undefined when only the adapter is missing. */
export function startOf(row: Row, site: Site): Start | undefined {
  const program = programOf(row, site);
  if (!program) throw notInstalled(row);
  const { adapter } = row;
  if (!adapter) return { argv: [program, ...row.command.slice(1)], env: {} };
  const script = installed(adapter, site) ?? onPath(adapter, site);
  return script ? startScript(script, { [adapter.programEnv]: program }) : undefined;
}

/** Leaves out the optional packages, which are the vendor's own program once more. */
export async function installAdapter(adapter: Adapter, site: Site, dialog: Dialog): Promise<string> {
  const folder = folderOf(adapter, site);
  if (installed(adapter, site)) return folder;
  const spec = `${adapter.package}@${adapter.version}`;
  const npm = which("npm", site);
  if (!npm) throw new HearthError("agent_absent", `${spec} cannot be installed, because npm is not on the PATH.`);
  dialog.progress({ label: `Installing ${spec}` });
  mkdirSync(site.folder, { recursive: true, mode: 0o700 });
  const staging = mkdtempSync(`${folder}.part-`);
  try {
    const flags = ["--prefix", staging, "--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund"];
    const said: Uint8Array[] = [];
    const place = { cwd: staging, env: site.env };
    const running = await supervise([npm, "install", "--loglevel=error", ...flags, spec], place, (part) =>
      said.push(part),
    );
    const ending = await waitFor(running, INSTALL_MS, dialog.signal);
    await running.stop();
    if (ending.how === "timeout" || ending.code !== 0) {
      const why = ending.how === "timeout" ? "It took too long." : oneLine(Buffer.concat(said).toString(), 400);
      throw new HearthError("agent_absent", `npm could not install ${spec}. ${why}`);
    }
    // Another Hearth may have been quicker.
    if (installed(adapter, site)) return folder;
    rmSync(folder, { recursive: true, force: true });
    renameSync(staging, folder);
    return folder;
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}

/** Offers to install an adapter that is missing. */
export async function findStart(name: string, row: Row, site: Site, dialog: Dialog): Promise<Start> {
  const { title, adapter, command } = row;
  let start = startOf(row, site);
  const other = !start && adapter && which(adapter.command, site);
  const unfit = other ? ` Hearth needs version ${adapter.version}, and cannot tell that ${other} is that.` : "";
  if (!start && adapter) {
    const text =
      `Hearth drives your own ${command[0]}, with its own login, through an adapter.${unfit}\n\n` +
      `npm downloads ${adapter.package} ${adapter.version} into ${site.folder}.`;
    const answer = await dialog.choose?.({
      title: `Install the adapter for ${title}?`,
      text,
      options: ["Install", "No"],
    });
    if (answer === "Install") await installAdapter(adapter, site, dialog);
    start = startOf(row, site);
  }
  if (start) return start;
  throw new HearthError(
    "agent_absent",
    `${title} needs an adapter.${unfit} Install it with: hearth vendors install ${name}`,
  );
}
