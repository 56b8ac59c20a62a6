import { join } from "node:path";
import { markdownIn, readProjectDocument } from "../../sdk/documents.ts";
import type { Command, Plugin } from "../../sdk/plugin.ts";
import { commandFrom, commandName } from "../../sdk/template.ts";
import { readDocument } from "../../workspace/documents.ts";

/** With `workspace`, the folder is that project's. */
function commandsIn(folder: string, workspace?: string): Command[] {
  const read = (path: string): string => (workspace ? readProjectDocument(workspace, path) : readDocument(path));
  return markdownIn(folder, workspace).map((file) =>
    commandFrom(commandName(file.slice(0, -3)), join(folder, file), read),
  );
}

/** Slash commands from Markdown files, each a message to send. They run nothing, so a project's need no trust. */
export const promptsPlugin: Plugin = {
  name: "prompts",
  setup: ({ paths }) => ({
    findCommands: async (cwd) => [
      ...commandsIn(join(paths.config, "commands")),
      ...[".hearth", ".claude"].flatMap((folder) => commandsIn(join(cwd, folder, "commands"), cwd)),
    ],
  }),
};
