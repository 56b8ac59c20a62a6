import type { Dialog } from "../agent/dialog.ts";
import { badUsage, type HearthError } from "../protocol/errors.ts";
import type { CommandOutcome, Host, SubcommandOutcome, SubcommandRow } from "../protocol/methods.ts";
import { wordsOf } from "../protocol/text.ts";
import type { Command, Subcommand } from "./plugin.ts";

export interface VerbContext {
  cwd: string;
  dialog: Dialog;
  /** The user has agreed beforehand to what the verb would ask. */
  yes: boolean;
  /** `--project` was given. */
  project?: boolean;
}

/** `choices` take the place of `rows` in a thread. */
export type VerbOutcome = SubcommandOutcome & Pick<CommandOutcome, "choices" | "diff">;

/** One piece of work that is both `hearth GROUP VERB` and `/GROUP VERB`. The first is what the group alone runs. */
export interface Verb extends Pick<SubcommandRow, "takes" | "summary" | "forUser"> {
  verb: string;
  run(words: string[], context: VerbContext): Promise<VerbOutcome>;
}

export function asSubcommands(group: string, verbs: readonly Verb[]): Subcommand[] {
  return verbs.map((row) => ({
    ...row,
    group,
    async run(words, { cwd, dialog, options, project }) {
      // Only the flag counts: a setting that approves the model's edits says nothing about this.
      const { data, rows, text, diff, failed } = await row.run(words, { cwd, dialog, project, yes: !!options.yes });
      return { data, rows, failed, text: [diff?.trimEnd(), text].filter(Boolean).join("\n\n") };
    },
  }));
}

export function asCommand(name: string, summary: string, verbs: readonly Verb[], host: Host): Command {
  const usage = (rows: readonly Verb[]): HearthError =>
    badUsage(`Usage: /${name} ${rows.map((row) => `${row.verb} ${row.takes ?? ""}`.trim()).join(" | ")}`);
  return {
    name,
    summary,
    hint: "[VERB]",
    exclusive: true,
    async run(thread, typed, { dialog }) {
      const [verb = verbs[0]?.verb, ...words] = wordsOf(typed);
      const row = verbs.find((each) => each.verb === verb?.toLowerCase());
      if (!row) throw usage(verbs);
      const takes = row.takes?.split(" ") ?? [];
      const tooMany = words.length > takes.length && !row.takes?.endsWith("...");
      if (tooMany || words.length < takes.filter((word) => !word.startsWith("[")).length) throw usage([row]);
      const yes = !dialog.choose && thread.settings.yes;
      const { rows = [], choices, text, diff } = await row.run(words, { cwd: thread.cwd, dialog, yes });
      // The thread's settings may follow from what was changed.
      await host.call("thread.configure", { thread: thread.id, options: {} });
      if (choices?.length) return { text, choices };
      return {
        diff,
        text: [...rows.map((cells) => cells.filter(Boolean).join("  ")), text].filter(Boolean).join("\n"),
      };
    },
  };
}
