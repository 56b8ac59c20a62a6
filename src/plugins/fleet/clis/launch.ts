import { isLoopback } from "../../../models/http.ts";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import { PASS_VARIABLE } from "../../../protocol/pass.ts";
import type { PluginContext } from "../../../sdk/plugin.ts";
import type { Values } from "../../../store/settings-file.ts";
import type { Launch } from "../driver.ts";
import type { Endpoint } from "./endpoint.ts";
import type { Finder } from "./find.ts";
import type { Folder, Started } from "./folder.ts";
import { type Filling, fill, fillArgument, fillJson } from "./placeholders.ts";
import type { Part, Row } from "./row.ts";
import { amendmentsIn, merge, rowOf } from "./table.ts";

/** All that starting a member takes. */
export interface Plan {
  started: Started;
  row: Row;
  program: string;
  endpoint?: Endpoint;
  inherit: Record<string, string>;
}

const NAMING_A_MODEL = ["model", "baseUrl", "backend"];
/** To drop one of these in silence would give the program more than the user meant to. */
const RESTRAINTS = ["mode", "deny", "ask", "maxCost"];
const MOST_OUTPUT = 32_768;

/** At another place, the login's PATH finds it. */
async function programAt({ host }: PluginContext, finder: Finder, row: Row, { place, cli }: Launch): Promise<string> {
  const { programs, probe } = row;
  for (const program of programs) {
    const ran = probe && (await host.call("terminal.run", { argv: [program, ...probe.args], place }));
    if (!ran || (await finder.isIt(row, `${ran.stdout}\n${ran.stderr}`))) return program;
  }
  throw new HearthError("not_installed", `${row.title ?? cli} was not found at ${place}. Install it there.`);
}

async function programHere(finder: Finder, row: Row, { cli }: Launch): Promise<string> {
  const program = await finder.find(row);
  if (program) return program;
  const [namesake] = finder.candidates(row);
  const cause = namesake
    ? `${namesake} is another program, or does not start`
    : `${row.programs[0]} is not on the PATH`;
  const advice = `Install it, or give its path in the setting clis.${cli}.programs.`;
  throw new HearthError("not_installed", `${row.title ?? cli} was not found: ${cause}. ${advice}`);
}

async function modelFor(
  context: PluginContext,
  row: Row,
  launch: Launch,
  cwd: string,
  options: Values,
): Promise<Endpoint | undefined> {
  const { cli, place } = launch;
  if (row.literal || !NAMING_A_MODEL.some((key) => options[key])) return undefined;
  if (!row.local)
    throw badUsage(`${row.title ?? cli} cannot be pointed at a model. Leave out --model, --base-url and --backend.`);
  if (place && row.local.files)
    throw badUsage(
      `At ${place}, ${row.title ?? cli} cannot be pointed at a model from here. Set it up there, and name none.`,
    );
  const endpoint = await (await import("./endpoint.ts")).endpointFor(context, cwd, options);
  if (place && isLoopback(endpoint.url))
    throw badUsage(`At ${place}, ${endpoint.url} is not this machine. Give --base-url an address that both can reach.`);
  return endpoint;
}

export async function plan(context: PluginContext, servers: Finder, { env, ...launch }: Launch): Promise<Plan> {
  const finder = servers.with(env);
  // A folder at another place is not the folder of the same name here.
  const cwd = launch.place ? context.paths.home : launch.cwd;
  // Rows come from the user's files, never from whoever spawns.
  const { clis: _, ...options } = launch.options;
  const settings = await context.host.call("settings.list", { cwd, options });
  const amendments = amendmentsIn(settings).get(launch.cli) ?? [];
  const row = rowOf(launch.cli, amendments);
  if (settings.some(({ key, value }) => key === "localOnly" && value)) {
    const why = `${row.title ?? launch.cli} runs outside the sandbox, so nothing keeps it off the network`;
    throw new HearthError("local_only", `With --local-only, only Hearth's own threads can be spawned: ${why}.`);
  }
  const restraint = RESTRAINTS.find((key) => [options[key] ?? []].flat().some((value) => value !== "build"));
  if (restraint)
    throw badUsage(
      `Hearth cannot hold ${row.title ?? launch.cli} to the setting ${restraint}. Leave it out, and use that program's own.`,
    );
  const program = await (launch.place ? programAt(context, finder, row, launch) : programHere(finder, row, launch));
  const endpoint = await modelFor(context, row, launch, cwd, options);
  const inherit: Plan["inherit"] = env?.PATH ? { ...env, PATH: finder.env.PATH ?? "" } : { ...env };
  const names = ["PATH", "SHELL", ...(row.transcript?.globs ?? []).map((glob) => /^\$(\w+)/.exec(glob)?.[1])];
  const lasting = Object.fromEntries(Object.entries(inherit).filter(([name]) => names.includes(name)));
  return { started: { launch, amendments, away: endpoint?.away, lasting }, row, program, endpoint, inherit };
}

function fillingOf({ url, model, window, key = "none" }: Endpoint): Filling {
  const output = Math.min(MOST_OUTPUT, Math.floor(window / 4));
  return { url, model, window, output, input: window - output, key };
}

/** Writes the row's files, and gives the command. `conversation` is the id of a new one, unless it is to `resume`. */
export function commandOf(
  { started: { launch }, row, program, endpoint }: Plan,
  folder: Folder,
  conversation: string,
  resume: boolean,
): { argv: string[]; env: Record<string, string> } {
  const here = !launch.place;
  if (!here && row.files)
    throw badUsage(`${row.title ?? launch.cli} needs files, which cannot be put at ${launch.place}.`);
  const values = { folder: folder.setup, conversation, ...(endpoint && fillingOf(endpoint)) };
  const opening = { args: resume ? row.resume : row.fresh };
  const parts: Part[] = [row, (here && row.hooks) || {}, (endpoint && row.local) || {}, opening];
  const argv = [program, ...parts.flatMap(({ args = [] }) => args.map((arg) => fillArgument(arg, values)))];
  const env = parts.flatMap(({ env = {} }) => Object.entries(env).map(([name, text]) => [name, fill(text, values)]));
  const files = parts.reduce<unknown>((all, part) => merge(all, part.files ?? {}), {}) as Values;
  for (const [name, content] of Object.entries(files))
    folder.give(name, typeof content === "string" ? content : JSON.stringify(fillJson(content, values)));
  const own = { [PASS_VARIABLE]: launch.pass, ...(here && { HEARTH_EVENTS: folder.events }) };
  return { argv, env: { ...Object.fromEntries(env), ...own } };
}
