import * as z from "zod/mini";
import { anchorPath, PATH_ALIASES } from "../../sdk/paths.ts";
import { plannedTool } from "./planned-tool.ts";

export const editTool = plannedTool({
  name: "edit",
  description: "Replace exact text in a file.",
  listed: true,
  input: z.object({ path: z.string(), old: z.string(), new: z.string(), all: z.optional(z.boolean()) }),
  example: { path: "src/main.ts", old: "let total = 1;", new: "let total = 0;" },
  aliases: {
    tool: [
      ...["edit_file", "file_edit", "replace", "replace_in_file", "replace_string_in_file", "search_replace"],
      ...["search_and_replace", "str_replace", "str_replace_editor", "str_replace_based_edit_tool"],
    ],
    args: {
      path: PATH_ALIASES,
      old: ["old_string", "old_str", "old_text", "old_content", "search", "find", "original"],
      new: ["new_string", "new_str", "new_text", "new_content", "replace", "replacement"],
      all: ["replace_all", "allow_multiple", "global"],
    },
    reshape(args) {
      const { edits, ...rest } = args;
      const [only, ...others] = [edits].flat();
      if (!only || typeof only !== "object" || others.length > 0 || "old" in rest || "new" in rest) return args;
      const elsewhere = Object.entries(only).some(([key, value]) => /path|file/i.test(key) && value !== rest.path);
      return rest.path && elsewhere ? args : { ...rest, ...only };
    },
  },
  anchor: anchorPath,
  title: ({ path }) => path,
  paths: ({ path }) => ({ reads: [path], writes: [path] }),
  plan: ({ path, ...edit }, plan) => plan.edit(path, edit),
});
