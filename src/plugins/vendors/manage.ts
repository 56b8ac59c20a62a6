import type { Dialog } from "../../agent/dialog.ts";
import type { Thread } from "../../agent/thread.ts";
import { latest } from "../../protocol/entries.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { Check, CommandOutcome, SubcommandOutcome } from "../../protocol/methods.ts";
import type { CommandContext } from "../../sdk/plugin.ts";
import type { Settings } from "../../store/settings-table.ts";
import { installAdapter, notInstalled, programOf, type Site, startOf } from "./locate.ts";
import { rowNamed, rowsIn } from "./rows.ts";

interface Found {
  name: string;
  title: string;
  state: "ready" | "needs its adapter" | "not installed";
  program?: string;
  tried: boolean;
  fix?: string;
}

function survey(site: Site, settings: Settings): Found[] {
  return [...rowsIn(settings)].map(([name, row]) => {
    const program = programOf(row, site);
    const found = { name, title: row.title, program, tried: !!row.tried };
    if (!program) return { ...found, state: "not installed", fix: row.install };
    if (startOf(row, site)) return { ...found, state: "ready" };
    return { ...found, state: "needs its adapter", fix: `hearth vendors install ${name}` };
  });
}

/** For someone who has no engine, but has a vendor's program. */
export function withAgents(error: HearthError, site: Site, settings: Settings): HearthError {
  const agents = survey(site, settings).filter(({ program }) => program);
  const ways = agents.map(({ name, title }) => `${title} with \`hearth --backend ${name}\``).join(", ");
  return ways ? new HearthError(error.code, `${error.message} Or use your ${ways}.`) : error;
}

export function list(site: Site, settings: Settings): SubcommandOutcome {
  const data = survey(site, settings);
  const rows = data.map(({ name, title, state, program = "", fix = program, tried }) => [
    name,
    title,
    state,
    fix,
    tried ? "" : "untested",
  ]);
  return { data, rows, text: "Use one with: hearth --backend NAME" };
}

export async function install(
  site: Site,
  given: string,
  settings: Settings,
  dialog: Dialog,
): Promise<SubcommandOutcome> {
  const name = given.toLowerCase();
  const row = rowNamed(name, settings);
  if (!programOf(row, site)) throw notInstalled(row);
  const folder = row.adapter && (await installAdapter(row.adapter, site, dialog));
  const done = folder ? `The adapter is in ${folder}.` : `${row.title} needs no adapter.`;
  return { data: { name, folder }, text: `${done} Use it with: hearth --backend ${name}` };
}

/** The agent that is the backend stands in for the engine. Of the others, only those that are installed are named. */
export function checks(site: Site, settings: Settings): Check[] {
  return survey(site, settings).flatMap(({ name, title, state, program, fix }): Check | [] => {
    const chosen = name === settings.backend;
    if (!chosen && !program) return [];
    const row = { name: chosen ? "engine" : name, detail: `${title}${program ? ` at ${program}` : ""}: ${state}` };
    if (state === "ready") return { ...row, status: "ok", detail: `${row.detail}; its login is not checked` };
    if (chosen) return { ...row, status: "problem", fix: fix ? `Run: ${fix}` : "Correct the setting vendors." };
    return { ...row, status: "ok", detail: `${row.detail}, which --backend ${name} offers to install` };
  });
}

/** `models` are those of the agent that runs for this thread. */
export async function switchVendor(
  site: Site,
  thread: Thread,
  text: string,
  { useModel }: CommandContext,
  models: { value: string; name: string }[] = [],
): Promise<string | CommandOutcome> {
  const [name, model = null, ...rest] = text.split(/\s+/).filter(Boolean);
  if (rest.length > 0) throw badUsage("Usage: /vendor [NAME [MODEL]]");
  if (name) {
    const backend = name.toLowerCase();
    const { title, away } = rowNamed(backend, thread.settings);
    await useModel({ backend, baseUrl: null, model });
    return `Now using ${title}${model ? ` with ${model}` : ""}. The conversation goes to ${away}.`;
  }
  const now = latest(thread.entries, "model")?.backend;
  const agents = survey(site, thread.settings).map(({ name, title, state }) => ({
    label: title,
    detail: state,
    command: `/vendor ${name}`,
  }));
  const own = models.map(({ value, name }) => ({ label: name, detail: `${now}`, command: `/vendor ${now} ${value}` }));
  return { text: "Agent", choices: [...agents, ...own] };
}
