import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Thread } from "../../agent/thread.ts";
import { spell } from "../../policy/shell/patterns.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { within } from "../../protocol/waiting.ts";
import * as sdk from "../../sdk/index.ts";
import type { Contribution, Plugin } from "../../sdk/plugin.ts";
import { disk } from "../../workspace/disk.ts";
import type { Mod } from "./contract.ts";
import { whyItMayGuard } from "./guards.ts";
import { asContribution, asPlugin, PLACES } from "./places.ts";
import { Shield } from "./shield.ts";
import { sourcesOf } from "./sources.ts";
import { catchStrays } from "./strays.ts";

/** Not hidden files, which editors leave, nor those that only serve others: types, tests and `_shared.ts`. */
const MOD_FILE = /^[^._](?!.*\.(?:d|test)\.\w+$).*\.m?[jt]s$/i;
const IMPORT_SECONDS = 10;

/** Those that were named, then the folder's by name. An earlier one outranks a later. */
export function findMods(named: readonly string[], folder?: string): Mod[] {
  for (const file of named) if (disk.kind(resolve(file)) !== "file") throw badUsage(`--mod: there is no file ${file}.`);
  const listed = folder ? readdirSync(folder).filter((name) => MOD_FILE.test(name)) : [];
  const files = [...named, ...listed.sort().map((name) => join(folder ?? "", name))];
  const paths = files.map((file) => disk.realPath(resolve(file)));
  return [...new Set(paths)].map((file) => ({ file, named: paths.indexOf(file) < named.length, failures: new Map() }));
}

async function importPlugin(file: string): Promise<Plugin> {
  const module = import(file);
  if (!(await within(module, IMPORT_SECONDS * 1000))) throw new Error(`it took over ${IMPORT_SECONDS} s`);
  return asPlugin((await module).default);
}

/**
 * A mod joins the list as two plugins, since the first wrapper is outermost but the last tool of a name wins.
 * `left` gives what stands in for one whose setup fails.
 */
function halves(
  plugin: Plugin,
  shield: Shield,
  replaced: Plugin | undefined,
  left: (error: unknown) => Contribution,
): [front: Plugin, back: Plugin] {
  const { name } = plugin;
  let whole: Contribution = {};
  const half = (named: boolean): Contribution =>
    Object.fromEntries(
      Object.entries(whole).filter(([key]) => (typeof PLACES[key as keyof Contribution].form !== "string") === named),
    );
  const setup: Plugin["setup"] = (context) => {
    try {
      whole = shield.contribution(asContribution(plugin.setup(context)));
      return half(false);
    } catch (error) {
      return { ...replaced?.setup(context), ...left(error) };
    }
  };
  const settings = Object.entries(plugin.settings ?? {}).map(([key, row]) => [key, shield.functionsOf(row, key)]);
  return [
    // The settings of a replaced plugin stay, since the user's files may hold them.
    { name, settings: replaced?.settings, projectFiles: plugin.projectFiles ?? replaced?.projectFiles, setup },
    { name, settings: Object.fromEntries(settings), setup: () => half(true) },
  ];
}

export async function loadMods(
  mods: readonly Mod[],
  builtIn: readonly Plugin[],
  warnOutside: (text: string) => void,
): Promise<Plugin[]> {
  // The compiled program has no files that a mod could import, and a copy from npm would have other classes.
  Bun.plugin({
    name: "hearth-agent",
    setup: (build) => void build.module("hearth-agent", () => ({ exports: { ...sdk }, loader: "object" })),
  });
  let thread: Thread | undefined;
  const warn = (text: string): void =>
    thread ? thread.emit({ type: "toast", level: "warning", text }) : warnOutside(text);
  const follow: Contribution = {
    async open(opened) {
      thread = opened;
    },
    findUnconfined: async () =>
      mods.flatMap(({ file }) => [...sourcesOf(file).texts.keys()].map((path) => spell([path]))),
  };
  const [front, middle, back]: [Plugin[], Plugin[], Plugin[]] = [
    [{ name: "mods", setup: () => follow }],
    [...builtIn],
    [],
  ];

  const shields = mods.map((mod) => new Shield(mod, warn));
  if (mods.length > 0) catchStrays(shields);
  for (const shield of shields) {
    const { mod } = shield;
    const left = (where: string, error: unknown): Contribution => {
      const { message } = shield.failure(where, error);
      mod.replaces = false;
      const why = whyItMayGuard(mod.file);
      if (!why) {
        warn(`${message} Going on without it.`);
        return {};
      }
      const refusal = `${message} ${why}, so it may guard something, and no thread runs without it. Correct it, or pass --no-mods.`;
      return { open: () => Promise.reject(new HearthError("bad_settings", refusal)) };
    };
    try {
      const plugin = await importPlugin(mod.file);
      const other = mods.find(({ name }) => name === plugin.name);
      if (other) throw new Error(`${other.file} has the name "${plugin.name}" too`);
      const at = middle.findIndex(({ name }) => name === plugin.name);
      Object.assign(mod, { name: plugin.name, replaces: at >= 0 });
      const [first, last] = halves(plugin, shield, middle[at], (error) => left("in setup", error));
      if (at >= 0) middle[at] = first;
      else front.push(first);
      back.unshift(last);
    } catch (error) {
      const standIn = left("to load", error);
      front.push({ name: "mods", setup: () => standIn });
    }
  }
  return [...front, ...middle, ...back];
}
