import { basename, join } from "node:path";
import type { Bundle } from "../../sdk/bundle.ts";
import type { Command, Plugin } from "../../sdk/plugin.ts";
import { commandFrom, commandName, withShortNames } from "../../sdk/template.ts";
import { asCommand, asSubcommands, type Verb } from "../../sdk/verbs.ts";
import { readDocument } from "../../workspace/documents.ts";
import { bundleOf, readState } from "./state.ts";

const VERBS = [
  { verb: "list", summary: "the installed plugins and the marketplaces, with the commits that they are pinned to" },
  { verb: "add", takes: "SOURCE", summary: "add a marketplace from a git URL, OWNER/REPO or a folder" },
  { verb: "search", takes: "[WORDS]...", summary: "the plugins that your marketplaces offer" },
  {
    verb: "install",
    forUser: true,
    takes: "NAME|SOURCE",
    summary: "show what a plugin will run and, on a yes, install it",
  },
  { verb: "show", takes: "NAME", summary: "what an installed plugin adds and runs" },
  {
    verb: "update",
    forUser: true,
    takes: "[NAME]",
    summary: "fetch one or all again, and ask about each that has changed",
  },
  { verb: "remove", takes: "NAME", summary: "remove a plugin with its data, or a marketplace" },
  { verb: "uninstall", takes: "NAME", summary: "remove, as Claude Code spells it" },
  { verb: "marketplace", takes: "[VERB] [NAME]", summary: "list, add, update and remove, as Claude Code spells them" },
] as const;

function commandsOf(bundle: Bundle): Command[] {
  return bundle.commands.map((path) => {
    const usual = join(bundle.root, "commands/");
    const file = path.startsWith(usual) ? path.slice(usual.length) : basename(path);
    return commandFrom(
      `${commandName(bundle.name)}:${commandName(file.replace(/\.md$/i, ""))}`,
      path,
      readDocument,
      bundle,
    );
  });
}

/** Installs plugins in Claude Code's format, and hands them to the other plugins as bundles. */
export const marketplacePlugin: Plugin = {
  name: "marketplace",
  setup(plugin) {
    const { folder, host } = plugin;
    const verbs = VERBS.map(
      (row): Verb => ({
        ...row,
        run: async (words, context) => (await import("./manage.ts"))[row.verb](plugin, words, context),
      }),
    );
    return {
      subcommands: asSubcommands("plugins", verbs),
      commands: [asCommand("plugins", "List, search, install, update and remove plugins", verbs, host)],
      findCommands: async () => withShortNames((await plugin.bundles()).flatMap(commandsOf)),
      findBundles: async () => readState(folder).plugins.map((installed) => bundleOf(folder, installed)),
    };
  },
};
