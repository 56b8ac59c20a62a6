import { badUsage } from "../../protocol/errors.ts";
import type { Command, Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { labelsOf, withShortNames } from "../../sdk/template.ts";
import { asCommand, asSubcommands, type Verb } from "../../sdk/verbs.ts";
import { guardedFolders, judgeCall } from "./access.ts";
import { Library, type Skill } from "./library.ts";
import { instructionsOf, isWithdrawal, skillNotes } from "./notes.ts";
import { skillTools } from "./tools.ts";

const VERBS = [
  { verb: "list", summary: "the skills of this folder, with drafts and those that cannot be read" },
  { verb: "show", takes: "NAME [VERSION]", summary: "print a skill, or an earlier version of it" },
  { verb: "review", forUser: true, takes: "[NAME]", summary: "see what the agent's drafts would change, and decide" },
  {
    verb: "approve",
    forUser: true,
    takes: "NAME [DIGEST]",
    summary: "put a draft to use; with --project, a new skill is the project's",
  },
  { verb: "reject", takes: "NAME [DIGEST]", summary: "throw a draft away" },
  { verb: "versions", takes: "NAME", summary: "the versions that were kept of a skill" },
  { verb: "restore", takes: "NAME VERSION", summary: "go back to one of them" },
] as const;

const manage = (): Promise<typeof import("./manage.ts")> => import("./manage.ts");

function commandFor(skill: Skill): Command {
  const { name, error } = skill;
  if (error) return { name, summary: error, run: () => Promise.reject(badUsage(error)) };
  return { name, ...labelsOf(skill), run: async (thread, typed) => ({ send: instructionsOf(skill, thread, typed) }) };
}

function setup(plugin: PluginContext): Contribution {
  const verbs = VERBS.map(
    (row): Verb => ({ ...row, run: async (words, context) => (await manage())[row.verb](plugin, words, context) }),
  );
  const warned = new Set<string>();
  return {
    tools: skillTools(plugin),
    subcommands: asSubcommands("skills", verbs),
    commands: [
      {
        name: "skill",
        hint: "[NAME [off]]",
        summary: "Pin a skill for this thread, or unpin it",
        exclusive: true,
        run: async (thread, typed) => (await manage()).pin(plugin, thread, typed),
      },
      asCommand("skills", "List skills, review the agent's drafts, restore a version", verbs, plugin.host),
    ],
    async findCommands(cwd) {
      const skills = (await Library.open(plugin, cwd)).skills();
      return withShortNames(skills.filter(({ forUser }) => forUser).map(commandFor));
    },
    async findSettings(cwd) {
      const allow = (await guardedFolders(plugin, cwd)).map((folder) => `read(${folder}/**)`);
      return allow.length > 0 ? [{ source: "skills and plugins", values: { allow } }] : [];
    },
    async notes(thread, model, may) {
      return skillNotes(await Library.open(plugin, thread.cwd), thread, model.info.window, may("skill"), (text) => {
        if (!warned.has(thread.id + text)) thread.emit({ type: "toast", level: "warning", text });
        warned.add(thread.id + text);
      });
    },
    compact: (compaction, next) =>
      next({ ...compaction, notes: compaction.notes.filter((note) => !isWithdrawal(note)) }),
    judge: judgeCall,
    checks: async (_, { cwd }) => (await manage()).checks(plugin, cwd),
  };
}

/** Folders of instructions that the model loads when it needs them. */
export const skillsPlugin: Plugin = { name: "skills", setup };
