import type { SubcommandOutcome, SubcommandRow } from "../../protocol/methods.ts";
import { count } from "../../protocol/text.ts";
import type { Subcommand, SubcommandContext } from "../../sdk/plugin.ts";
import type { Library } from "./library.ts";

interface Row extends SubcommandRow {
  run(library: Library, words: string[], context: SubcommandContext): Promise<SubcommandOutcome>;
}

export const memories = (): Promise<typeof import("./memories.ts")> => import("./memories.ts");
const corpus = (): Promise<typeof import("./corpus.ts")> => import("./corpus.ts");

const ROWS: Row[] = [
  {
    group: "memory",
    verb: "list",
    summary: "this project's memories and the general ones",
    run: async (library) => (await memories()).list(library),
  },
  {
    group: "memory",
    verb: "add",
    takes: "TEXT...",
    summary: "save a memory",
    run: async (library, words, { settings }) => (await memories()).add(library, words.join(" "), settings.general),
  },
  {
    group: "memory",
    verb: "search",
    takes: "TEXT...",
    summary: "find memories",
    run: async (library, words, context) => (await memories()).find(library, ["memory"], words.join(" "), context),
  },
  {
    group: "memory",
    verb: "edit",
    takes: "ID TEXT...",
    summary: "replace a memory's text",
    run: async (library, [id = "", ...words], { settings, options }) =>
      (await memories()).edit(
        library,
        id,
        words.join(" "),
        options.general === false ? false : settings.general || undefined,
      ),
  },
  {
    group: "memory",
    verb: "forget",
    takes: "ID...",
    summary: "delete memories",
    run: async (library, ids) => (await memories()).forget(library, ids),
  },
  {
    group: "corpus",
    verb: "list",
    summary: "the documents that recall searches",
    run: async (library) => (await corpus()).list(library),
  },
  {
    group: "corpus",
    verb: "add",
    takes: "PATH...",
    summary: "add or renew files and folders of text, Markdown, HTML and PDF",
    run: async (...given) => (await corpus()).add(...given),
  },
  {
    group: "corpus",
    verb: "search",
    takes: "TEXT...",
    summary: "find passages",
    run: async (library, words, context) => (await memories()).find(library, ["document"], words.join(" "), context),
  },
  {
    group: "corpus",
    verb: "remove",
    takes: "PATH...",
    summary: "take documents out; their files stay",
    run: async (library, words) => (await corpus()).remove(library, words),
  },
  {
    group: "corpus",
    verb: "embed",
    summary: "make the vectors that passages and memories lack",
    async run(library, _words, context) {
      const made = await (await corpus()).embedAll(library, context);
      return { data: { made }, text: `Made ${count(made, "vector")}; none is missing.` };
    },
  },
];

export const subcommands = (libraryOf: (cwd: string) => Promise<Library>): Subcommand[] =>
  ROWS.map((row) => ({ ...row, run: async (words, context) => row.run(await libraryOf(context.cwd), words, context) }));
