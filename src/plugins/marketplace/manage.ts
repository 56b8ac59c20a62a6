import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { badUsage, HearthError, Stop, toFailure } from "../../protocol/errors.ts";
import { count, hasWords, nearest, oneLine } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { VerbContext, VerbOutcome } from "../../sdk/verbs.ts";
import { disk } from "../../workspace/disk.ts";
import { Change } from "./change.ts";
import { describePlugin, pinOf, runsOf } from "./describe.ts";
import { MARKETPLACE_FILE, PLUGIN_FILE, readCatalogue } from "./manifest.ts";
import { describeSource, typedSource } from "./sources.ts";
import { type Copy, copyOf, type Installed, readState } from "./state.ts";

type Run = (plugin: PluginContext, words: string[], context: VerbContext) => Promise<VerbOutcome>;

interface Available {
  name: string;
  marketplace: Copy;
  description: string;
}

const NOTHING = "Nothing is installed. Start with: hearth plugins add GIT-URL|OWNER/REPO|FOLDER";

const fullName = ({ name, marketplace }: Installed): string => (marketplace ? `${name}@${marketplace}` : name);

function unknown(what: string, typed: string, names: string[]): HearthError {
  const [likely] = nearest(typed, names);
  return badUsage(`There is no ${what} "${oneLine(typed)}".${likely ? ` Did you mean ${likely}?` : ""}`);
}

const installedAs = (plugins: Installed[], typed: string): Installed | undefined =>
  plugins.find((plugin) => [plugin.name, fullName(plugin)].includes(typed.toLowerCase()));

async function available({ folder }: PluginContext, marketplaces: Copy[]): Promise<Available[]> {
  const lists = marketplaces.map(async (marketplace) =>
    (await readCatalogue(disk.realPath(copyOf(folder, marketplace)))).plugins.map(({ name, description }) => ({
      name,
      marketplace,
      description: oneLine(String(description ?? ""), 500),
    })),
  );
  return (await Promise.all(lists)).flat();
}

function offers(found: Available[], text?: string): VerbOutcome {
  const data = found.map((offer) => ({ ...offer, marketplace: offer.marketplace.name }));
  const named = data.map(({ name, marketplace, description }) => ({ label: `${name}@${marketplace}`, description }));
  return {
    data,
    text,
    rows: named.map(({ label, description }) => [label, oneLine(description, 70)]),
    choices: named.map(({ label, description }) => ({
      label,
      detail: description,
      command: `/plugins install ${label}`,
    })),
  };
}

function summary({ folder }: PluginContext): { plugins: object[]; marketplaces: object[] } {
  const { plugins, marketplaces } = readState(folder);
  const shown = (copy: Copy): object => ({
    ...copy,
    id: undefined,
    source: describeSource(copy.source),
    folder: copyOf(folder, copy),
  });
  return {
    plugins: plugins.map((each) => ({ ...shown(each), runs: runsOf(each.parts) })),
    marketplaces: marketplaces.map(shown),
  };
}

export const list: Run = async (plugin) => {
  const { plugins, marketplaces } = readState(plugin.folder);
  const rows = [
    ...plugins.map((each) => [fullName(each), each.version ?? "", pinOf(each), describeSource(each.source)]),
    ...marketplaces.map((each) => [each.name, "marketplace", pinOf(each), describeSource(each.source)]),
  ];
  const choices = rows.map(([label = "", ...rest], at) => ({
    label,
    detail: rest.filter(Boolean).join("  "),
    command: `/plugins ${at < plugins.length ? "show" : "search"} ${label}`,
  }));
  return { data: summary(plugin), rows, choices, text: rows.length > 0 ? undefined : NOTHING };
};

export const search: Run = async (plugin, words) => {
  const { marketplaces } = readState(plugin.folder);
  const found = (await available(plugin, marketplaces)).filter(({ name, marketplace, description }) =>
    hasWords(`${name}@${marketplace.name} ${description}`, words.join(" ")),
  );
  const none =
    marketplaces.length > 0 ? "No plugin matches." : "There is no marketplace. Add one with: hearth plugins add SOURCE";
  return offers(found, found.length > 0 ? undefined : none);
};

export const show: Run = async ({ folder }, [name = ""]) => {
  const { plugins } = readState(folder);
  const found = installedAs(plugins, name);
  if (!found) throw unknown("installed plugin", name, plugins.map(fullName));
  const data = { ...found, source: describeSource(found.source), runs: runsOf(found.parts) };
  return { data, text: `${describePlugin(found)}\n\nIts folder is ${copyOf(folder, found)}` };
};

/** A source may be a plugin, a marketplace or both. `wanted` decides for one that is both. */
async function take(
  plugin: PluginContext,
  typed: string,
  context: VerbContext,
  wanted: "plugin" | "marketplace",
): Promise<VerbOutcome> {
  const source = typedSource(typed, context.cwd, plugin.paths.home);
  using change = await Change.begin(plugin, context);
  const fetched = await change.fetch(source);
  const has = (file: string): boolean => existsSync(join(fetched.root, file));
  const installed = (text: string): VerbOutcome => ({ text, data: summary(plugin) });
  if (!has(MARKETPLACE_FILE) || (wanted === "plugin" && has(PLUGIN_FILE)))
    return installed(await change.install({ ...fetched, source }));
  const marketplace = await change.register(source, fetched);
  const found = await available(plugin, [marketplace]);
  const [only] = found;
  if (wanted === "plugin" && only && found.length === 1)
    return installed(await change.installListed(marketplace, only.name));
  const added = `Added the marketplace ${marketplace.name}, with ${count(found.length, "plugin")}.`;
  return offers(found, `${added} Install one with: hearth plugins install NAME`);
}

export const add: Run = (plugin, [source = ""], context) => take(plugin, source, context, "marketplace");

export const install: Run = async (plugin, [typed = ""], context) => {
  if (/^[.~]|[/:#]/.test(typed)) return take(plugin, typed, context, "plugin");
  const all = await available(plugin, readState(plugin.folder).marketplaces);
  const label = ({ name, marketplace }: Available): string => `${name}@${marketplace.name}`;
  const found = all.filter((offer) => [offer.name, label(offer)].includes(typed.toLowerCase()));
  const [offer] = found;
  if (!offer && existsSync(resolve(context.cwd, typed))) return take(plugin, typed, context, "plugin");
  if (!offer) throw unknown("folder, nor a plugin in your marketplaces,", typed, all.map(label));
  if (found.some(({ marketplace }) => marketplace !== offer.marketplace))
    throw badUsage(`Say which one: ${found.map(label).join(" or ")}.`);
  using change = await Change.begin(plugin, context);
  return { text: await change.installListed(offer.marketplace, offer.name), data: summary(plugin) };
};

/** One that fails or is refused leaves the others to go on. */
export const update: Run = async (plugin, [name], context) => {
  using change = await Change.begin(plugin, context);
  const all = change.state;
  const named = name === undefined ? undefined : installedAs(all.plugins, name);
  const plugins = name === undefined ? all.plugins : named ? [named] : [];
  const marketplaces = all.marketplaces.filter(
    (each) => !name || each.name === (named ? named.marketplace : name.toLowerCase()),
  );
  if (name && plugins.length + marketplaces.length === 0)
    throw unknown(
      "plugin or marketplace",
      name,
      [...all.plugins, ...all.marketplaces].map((each) => each.name),
    );
  const lines: string[] = [];
  const failures: { name: string; error: unknown }[] = [];
  const attempt = async ({ name }: Copy, work: () => Promise<string>): Promise<void> => {
    try {
      lines.push(await work());
    } catch (error) {
      if (context.dialog.signal.aborted) throw error;
      failures.push({ name, error });
    }
  };
  const stale = new Set(marketplaces.map((each) => each.name));
  for (const each of marketplaces) {
    await attempt(each, async () => {
      const fresh = await change.register(each.source, await change.fetch(each.source), each.name);
      stale.delete(each.name);
      return `Read the marketplace ${each.name} again (${pinOf(fresh)}).`;
    });
  }
  for (const each of plugins.filter(({ marketplace = "" }) => !stale.has(marketplace))) {
    const from = change.state.marketplaces.find((other) => other.name === each.marketplace);
    const { source } = each;
    await attempt(each, async () =>
      from
        ? change.installListed(from, each.name)
        : change.install({ ...(await change.fetch(source)), source }, each.name),
    );
  }
  if (failures.length === 0) return { data: summary(plugin), text: lines.join("\n") || NOTHING };
  for (const line of lines) context.dialog.warn(line);
  const reasons = failures.map(
    ({ name, error }) => `${error instanceof Stop ? "" : `${name}: `}${toFailure(error).message}`,
  );
  const refused = failures.every(({ error }) => error instanceof Stop);
  throw refused ? new Stop("refused", reasons.join(" ")) : new HearthError("update_failed", reasons.join(" "));
};

async function drop(plugin: PluginContext, name: string, context: VerbContext, plugins: boolean): Promise<VerbOutcome> {
  using change = await Change.begin(plugin, context);
  const { state } = change;
  const found = plugins ? installedAs(state.plugins, name) : undefined;
  const from = state.marketplaces.find((each) => each.name === name.toLowerCase());
  if (found) change.removePlugin(found);
  else if (from) change.removeMarketplace(from);
  else
    throw unknown(
      "plugin or marketplace",
      name,
      [...state.plugins, ...state.marketplaces].map((each) => each.name),
    );
  return {
    data: summary(plugin),
    text: found ? `Removed ${found.name} and its data.` : `Removed the marketplace ${from?.name}.`,
  };
}

export const remove: Run = (plugin, [name = ""], context) => drop(plugin, name, context, true);
export const uninstall = remove;

/** The form that plugins' own instructions use. */
export const marketplace: Run = async (plugin, [verb = "list", word], context) => {
  if (verb === "list") return list(plugin, [], context);
  if (verb === "update") return update(plugin, word ? [word] : [], context);
  if (verb === "add" && word) return add(plugin, [word], context);
  if (verb === "remove" && word) return drop(plugin, word, context, false);
  throw badUsage("Usage: plugins marketplace list | add SOURCE | update [NAME] | remove NAME");
};
