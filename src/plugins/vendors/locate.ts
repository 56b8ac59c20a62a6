import { existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Dialog } from "../../agent/dialog.ts";
import { HearthError } from "../../protocol/errors.ts";
import { installPackages, scriptStart } from "../../sdk/npm.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { attempt } from "../../workspace/look.ts";
import type { Adapter, Row } from "./rows.ts";

export type Site = Pick<PluginContext, "folder" | "env">;

/** How an agent is started. It runs in the workspace unless it has a `cwd`. */
export interface Start {
  argv: string[];
  env: Record<string, string>;
  cwd?: string;
}

const which = (command: string, { env }: Site): string | undefined =>
  Bun.which(command, { PATH: env.PATH ?? "" }) ?? undefined;

export const programOf = ({ command: [program = ""] }: Row, site: Site): string | undefined => which(program, site);

const folderOf = ({ command, version }: Adapter, site: Site): string => join(site.folder, `${command}-${version}`);

const scriptOf = ({ command }: Adapter): string => `node_modules/.bin/${command}`;

function installed(adapter: Adapter, site: Site): string | undefined {
  const script = join(folderOf(adapter, site), scriptOf(adapter));
  return existsSync(script) ? script : undefined;
}

/** Only in the version that a row is written for: in codex-acp 1.8 the mode "read-only" lets Codex edit unasked. */
function onPath(adapter: Adapter, site: Site): string | undefined {
  const found = which(adapter.command, site);
  const script = found && realpathSync(found);
  const manifest = script && attempt(() => JSON.parse(readFileSync(join(script, "../../package.json"), "utf8")));
  return manifest?.name === adapter.package && manifest.version === adapter.version ? script : undefined;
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
  if (!script) return undefined;
  const start = scriptStart(script);
  return { ...start, env: { [adapter.programEnv]: program, ...start.env } };
}

/** Leaves out the optional packages, which are the vendor's own program once more. */
export async function installAdapter(adapter: Adapter, site: Site, dialog: Dialog): Promise<string> {
  const folder = folderOf(adapter, site);
  const spec = `${adapter.package}@${adapter.version}`;
  const wanted = { title: spec, specs: [spec], folder, proof: scriptOf(adapter), code: "agent_absent" };
  await installPackages(wanted, site.env, dialog);
  return folder;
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
