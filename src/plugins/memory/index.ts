import type { Database } from "bun:sqlite";
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { noteOn } from "../../agent/prompt.ts";
import { defineTool, type Tool } from "../../agent/tool.ts";
import type { Wrappers } from "../../agent/turn.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";
import type { Library } from "./library.ts";
import { memories, subcommands } from "./subcommands.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    embeddingUrl?: string;
    embeddingModel?: string;
    embeddingKeyEnv?: string;
    general: boolean;
  }
}

const TOPIC = "memory";

const toolsOn = (libraryOf: (cwd: string) => Promise<Library>): Tool[] => [
  defineTool({
    name: "remember",
    description: "Save one fact for later threads in this project. Set general only if it holds in every project.",
    input: z.object({ text: z.string(), general: z.optional(z.boolean()) }),
    example: { text: "The tests need a running Postgres." },
    aliases: {
      tool: ["save_memory", "add_memory", "store_memory", "memory_save", "memorize"],
      args: { text: ["fact", "content", "memory", "note"], general: ["global"] },
    },
    title: ({ text }) => text,
    effects: () => [{ kind: "other" }],
    async run({ text, general = false }, { thread }) {
      const id = (await libraryOf(thread.cwd)).remember(text, general);
      const summary = `${general ? "general " : ""}memory ${id}`;
      return { text: `Saved as ${summary}.`, data: { summary, id } };
    },
  }),
  defineTool({
    name: "recall",
    description: "Search the saved memories and the user's documents.",
    input: z.object({ query: z.string() }),
    example: { query: "test database" },
    aliases: {
      tool: ["search_memory", "memory_search", "search_documents", "search_corpus"],
      args: { query: ["q", "text", "search", "question", "topic"] },
    },
    title: ({ query }) => query,
    effects: () => [],
    run: async ({ query }, context) =>
      (await import("./for-model.ts")).recall(await libraryOf(context.thread.cwd), query, context),
  }),
];

/** Saving is a change, so plan mode refuses it. Unless a rule says otherwise, only a general memory asks. */
const judge: Wrappers["judge"] = async (call, next) => {
  const verdict = await next(call);
  const asksByDefault = call.tool.name === "remember" && verdict.decision === "ask" && verdict.grants.length > 0;
  if (!asksByDefault) return verdict;
  if (call.args.general) return { ...verdict, reason: "A general memory reaches the model in every project." };
  return { ...verdict, decision: "allow", reason: "It stays with this project.", grants: [] };
};

/** Memories and documents, kept for each project and found by their words or their meaning. */
export const memoryPlugin: Plugin = {
  name: "memory",
  settings: {
    embeddingUrl: { ...kinds.url(), summary: "a server with /v1/embeddings, so that recall also finds by meaning" },
    embeddingModel: { ...kinds.text("ID"), summary: "the model to ask there" },
    embeddingKeyEnv: {
      ...kinds.text("VAR"),
      problem: (name) => (/^[a-z_]\w*$/i.test(name) ? undefined : "it takes the name of a variable, not the key."),
      summary: "the variable that holds the key for that server",
    },
    general: {
      ...kinds.switch(),
      default: false,
      flagOnly: true,
      summary: "with memory and corpus, save for every project",
    },
  },
  setup({ folder, paths }) {
    const file = join(folder, "memory.db");
    let database: Database | undefined;
    const libraryOf = async (cwd: string): Promise<Library> => {
      const { Library, openMemory, projectRoot } = await import("./library.ts");
      database ??= openMemory(file);
      return new Library(database, cwd, projectRoot(cwd, paths.home));
    };
    return {
      tools: toolsOn(libraryOf),
      judge,
      subcommands: subcommands(libraryOf),
      commands: [
        {
          name: "memory",
          hint: "[add|search|edit|forget]",
          summary: "View, edit and forget memories",
          run: async ({ cwd, settings }, text, { dialog }) =>
            (await memories()).slash(await libraryOf(cwd), text, { settings, dialog }),
        },
      ],
      async notes(thread, model, may) {
        const given = noteOn(thread.entries, TOPIC);
        if (given) return [given];
        if (!may("recall") || !existsSync(file)) return [];
        try {
          const { introduction } = await import("./for-model.ts");
          const text = introduction(await libraryOf(thread.cwd), model.info.window, may("remember"));
          return text ? [{ topic: TOPIC, pinned: true, text }] : [];
        } catch (error) {
          thread.emit({
            type: "toast",
            level: "warning",
            text: `No memories were loaded. ${toFailure(error).message}`,
          });
          return [];
        }
      },
      close: async () => database?.close(),
    };
  },
};
