import * as z from "zod/mini";
import { PATH_ALIASES } from "../../sdk/paths.ts";
import { plannedTool } from "./planned-tool.ts";

export const writeTool = plannedTool({
  name: "write",
  description: "Create a file.",
  listed: true,
  input: z.object({ path: z.string(), content: z.string() }),
  example: { path: "notes.txt", content: "first line\n" },
  aliases: {
    tool: ["write_file", "write_to_file", "file_write", "create", "create_file", "new_file", "save", "save_file"],
    args: { path: PATH_ALIASES, content: ["contents", "text", "file_text", "file_content", "data", "body", "code"] },
  },
  title: ({ path }) => path,
  paths: ({ path }) => ({ reads: [], writes: [path] }),
  plan: async ({ path, content }, plan) => plan.write(path, content),
});
