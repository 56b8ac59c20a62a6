import { join } from "node:path";
import type { Model } from "../agent/model.ts";
import type { Thread } from "../agent/thread.ts";
import { compose, type Kit, type Wrappers } from "../agent/turn.ts";
import { connect } from "../engines/connect.ts";
import { repairCall } from "../models/repair.ts";
import { ruleProblem } from "../policy/rules.ts";
import type { Bundle } from "../sdk/bundle.ts";
import type {
  Command,
  Contribution,
  ModelSearch,
  Plugin,
  PluginContext,
  PluginMethod,
  Storage,
  Tab,
  ToolLimit,
} from "../sdk/plugin.ts";
import { kinds, type Setting } from "../store/setting-kinds.ts";
import { coreSettings } from "../store/settings-table.ts";
import type { Store } from "../store/store.ts";
import { supervise } from "../workspace/processes.ts";

/** What the plugins have added, gathered by kind. */
export interface Registry {
  contributions: readonly Contribution[];
  kitFor(thread: Thread, signal: AbortSignal): Kit;
  connect(search: ModelSearch): Promise<Model>;
  place: NonNullable<Contribution["place"]>;
  commands(cwd?: string): Promise<Map<string, Command>>;
  tabs: ReadonlyMap<string, Tab>;
  methods: Readonly<Record<string, PluginMethod>>;
}

function rules(summary: string): Setting<string[]> {
  const problem = (list: string[]): string | undefined => list.map((rule) => ruleProblem(rule)).find(Boolean);
  return { ...kinds.list("RULE"), default: [], flag: true, addsUp: true, problem, summary };
}

export function settingsTable(plugins: readonly Pick<Plugin, "settings">[]): Record<string, Setting> {
  const restrains = (list: string[]): boolean => list.length > 0;
  const ruleSettings = {
    allow: rules("run without asking, as in 'bash(npm test *)'"),
    ask: { ...rules("always ask, even with --yes"), restrains },
    deny: { ...rules("never run, as in 'edit(vendor/**)'"), restrains },
  };
  return Object.assign({}, coreSettings, ruleSettings, ...plugins.map((plugin) => plugin.settings));
}

function storageFor(plugin: Plugin, store: Store): Storage {
  return {
    get: (key) => store.getState(`${plugin.name}:${key}`),
    list: (prefix) => store.listState(`${plugin.name}:${prefix}`),
    update: (key, change) => store.updateState(`${plugin.name}:${key}`, change),
  };
}

/** A later plugin's tool, command or method replaces an earlier one of the same name. */
export function register(
  plugins: readonly Plugin[],
  store: Store,
  handed: Pick<PluginContext, "paths" | "env" | "host" | "threads">,
): Registry {
  const bundles = async (): Promise<Bundle[]> =>
    (await Promise.all(contributions.map((contribution) => contribution.findBundles?.() ?? []))).flat();
  const contributions: Contribution[] = plugins.map((plugin) =>
    plugin.setup({
      storage: storageFor(plugin, store),
      folder: join(handed.paths.data, plugin.name),
      ...handed,
      bundles,
    }),
  );
  const byName = <Item extends { name: string }>(pick: (from: Contribution) => Item[] | undefined): Map<string, Item> =>
    new Map(contributions.flatMap((contribution) => pick(contribution) ?? []).map((item) => [item.name, item]));
  const around = <Place extends keyof Wrappers>(place: Place): Wrappers[Place][] =>
    contributions.flatMap((contribution: Partial<Wrappers>) => contribution[place] ?? []) as Wrappers[Place][];
  const tools = byName((contribution) => contribution.tools);
  const toolbox = compose(around("toolbox"), async () => tools);
  const limitOn = async (thread: Thread): Promise<ToolLimit> => {
    const limits = await Promise.all(contributions.map((contribution) => contribution.limitTools?.(thread)));
    return (tool) => limits.every((may) => !may || may(tool));
  };
  const shared: Omit<Kit, "tools" | "findTools" | "limit"> = {
    wrappers: {
      message: around("message"),
      prompt: around("prompt"),
      turn: around("turn"),
      step: around("step"),
      request: around("request"),
      send: around("send"),
      compact: around("compact"),
      propose: around("propose"),
      judge: around("judge"),
      call: around("call"),
    },
    launch: compose(around("process"), ({ argv, env, onOutput, turn }) =>
      supervise(argv, { cwd: turn.thread.cwd, env }, onOutput),
    ),
    async notes(thread, model) {
      const may = await limitOn(thread);
      return (
        await Promise.all(contributions.map((contribution) => contribution.notes?.(thread, model, may) ?? []))
      ).flat();
    },
    repair: repairCall,
  };
  return {
    contributions,
    async place(thread, options) {
      for (const { place } of contributions) {
        const found = place && (await place(thread, options));
        if (found) return found;
      }
      return undefined;
    },
    kitFor(thread, signal) {
      const findTools: Kit["findTools"] = async (names = [], byUser) => {
        const wanted = names.filter((name) => !kit.tools.has(name) || kit.tools.get(name)?.unopened);
        const found = await toolbox({ thread, signal, wanted });
        const may = await limitOn(thread);
        kit.tools = byUser ? found : new Map([...found].filter(([name]) => may(name)));
        return kit.tools;
      };
      const kit: Kit = { ...shared, tools, findTools, limit: () => limitOn(thread) };
      return kit;
    },
    connect: compose(
      contributions.flatMap((contribution) => contribution.connect ?? []),
      ({ settings, known, dialog }) => connect(settings, known, dialog.signal),
    ),
    async commands(cwd) {
      const commands = byName((contribution) => contribution.commands);
      const found = cwd
        ? await Promise.all(contributions.map((contribution) => contribution.findCommands?.(cwd) ?? []))
        : [];
      for (const command of found.flat()) if (!commands.has(command.name)) commands.set(command.name, command);
      return commands;
    },
    tabs: new Map([...byName((contribution) => contribution.tabs)].sort(([, a], [, b]) => +!!a.last - +!!b.last)),
    methods: Object.assign({}, ...contributions.map((contribution) => contribution.methods)),
  };
}
