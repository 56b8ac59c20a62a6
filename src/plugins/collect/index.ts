import * as z from "zod/mini";
import { defineTool } from "../../agent/tool.ts";
import { count } from "../../protocol/text.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { absolutePath } from "../../workspace/files.ts";
import type { Collector } from "./collector.ts";

const MOST_FILES = 1000;

const input = z.object({
  query: z.optional(z.string().check(z.maxLength(1000))),
  paths: z.optional(z.array(z.string()).check(z.maxLength(MOST_FILES))),
  glob: z.optional(z.string()),
  limit: z.optional(z.int().check(z.maximum(MOST_FILES))),
});

/** Finds and reads many files in one call. */
export const collectPlugin: Plugin = {
  name: "collect",
  setup() {
    let collector: Promise<Collector> | undefined;
    const collect = defineTool({
      name: "collect",
      description:
        "Excerpts of the files that best match the words of query, or the text of many paths (files or folders) " +
        "at once. limit: how many files. In code, data.files is [{path, hash, excerpts: [{line, text}]}].",
      input,
      example: { query: "retry delay" },
      aliases: {
        tool: ["context_collect", "read_many_files", "read_multiple_files", "read_files"],
        args: {
          query: ["pattern", "text", "words", "keywords", "q"],
          paths: ["path", "files", "file_paths", "folder", "dir", "directory"],
          glob: ["include"],
          limit: ["max_files", "max", "count"],
        },
      },
      title: ({ query, paths = [], glob }) => {
        const places = paths.length > 3 ? count(paths.length, "path") : paths.join(", ");
        return [query, glob, places && (query || glob ? `in ${places}` : places)].filter(Boolean).join(" ");
      },
      effects: ({ paths }, { cwd }) =>
        (paths?.length ? paths : ["."]).map((path) => ({ kind: "read", path: absolutePath(cwd, path) })),
      async run(request, context) {
        collector ??= import("./collector.ts").then(({ Collector }) => new Collector());
        return (await collector).collect(request, context);
      },
    });
    return { tools: [collect] };
  },
};
