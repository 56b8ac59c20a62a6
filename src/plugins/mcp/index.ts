import * as z from "zod/mini";
import { noteOn } from "../../agent/prompt.ts";
import { type Thread, worksApart } from "../../agent/thread.ts";
import { fits } from "../../agent/tokens.ts";
import { spell } from "../../policy/shell/patterns.ts";
import type { Note } from "../../protocol/entries.ts";
import type { Plugin, ToolLimit } from "../../sdk/plugin.ts";
import { attempt } from "../../workspace/look.ts";
import { mcpCommand, promptCommands, subcommands } from "./commands.ts";
import { Pool, type Roster } from "./pool.ts";
import { HOLDS_SERVERS, PROJECT_FILES, settings } from "./settings.ts";
import { namedByFlag } from "./sources.ts";

const NAME_TOKENS = 45;

/** Names the servers and none of their tools, so it stays the same however many those are. */
function noteFor(thread: Thread, { servers }: Roster, may: ToolLimit): Note[] {
  const note = { topic: "mcp", pinned: true };
  const names = servers.map(({ name }) => name).filter((name) => may(`mcp__${name}`));
  if (!names[0]) return noteOn(thread.entries, note.topic) ? [{ ...note, text: "No MCP servers are left." }] : [];
  const shown = names.filter((_, at) => fits(names.slice(0, at + 1).join(", "), NAME_TOKENS));
  const more = shown.length < names.length ? [`${names.length - shown.length} more under "mcp"`] : [];
  const how = `To list one's tools: use {"tool":"mcp__${shown[0] ?? "NAME"}"}`;
  return [{ ...note, text: `MCP servers: ${[...shown, ...more].join(", ")}. ${how}` }];
}

interface Seen {
  roster?: Roster;
  /** Catalogues are read only once the thread has wanted a tool that it did not have. */
  searched: boolean;
  asked: Set<string>;
  reported: Set<string>;
}

/** The tools, resources and prompts of MCP servers, each started on first use. */
export const mcpPlugin: Plugin = {
  name: "mcp",
  settings,
  projectFiles: PROJECT_FILES.map((path) => ({ path, holds: HOLDS_SERVERS })),
  setup(context) {
    const pool = new Pool(context);
    const threads = new WeakMap<Thread, Seen>();
    const newestIn = new Map<string, Thread>();
    const seenBy = (thread: Thread): Seen =>
      threads.getOrInsertComputed(thread, () => ({ searched: false, asked: new Set(), reported: new Set() }));
    const look = async (thread: Thread): Promise<Roster> => {
      const roster = await pool.roster(thread);
      seenBy(thread).roster = roster;
      return roster;
    };
    return {
      commands: [mcpCommand(pool)],
      subcommands: subcommands(pool),
      methods: {
        "mcp.tasks": {
          summary: "The threads that `hearth mcp serve` has started from a folder, once `add` is among them.",
          params: z.object({ folder: z.string(), list: z.optional(z.string()), add: z.optional(z.string()) }),
          reach: "local",
          run: async ({ folder, list = "tasks", add }: { folder: string; list?: string; add?: string }) =>
            add
              ? context.storage.update<string[]>(`${list}:${folder}`, (known = []) => [...known, add])
              : ((await context.storage.get(`${list}:${folder}`)) ?? []),
        },
      },
      async open(thread) {
        await Promise.all(thread.settings.mcpConfig?.map(namedByFlag) ?? []);
        if (!thread.parent) newestIn.set(thread.cwd, thread);
      },
      async findCommands(cwd) {
        const thread = newestIn.get(cwd);
        return thread ? promptCommands(pool, (await look(thread)).servers) : [];
      },
      findUnconfined: async (thread) =>
        (seenBy(thread).roster ?? (await look(thread))).servers.flatMap((server) => {
          const { type, cwd = "", argv = [] } = attempt(() => server.definition) ?? {};
          return type === "stdio" ? `cd ${spell([cwd])} && ${spell(argv)}` : [];
        }),
      notes: async (thread, _, may) => noteFor(thread, await look(thread), may),
      async turn(turn, next) {
        const { roster, asked, reported } = seenBy(turn.thread);
        for (const problem of new Set(roster?.problems).difference(reported)) {
          reported.add(problem);
          turn.dialog.warn(problem);
        }
        // Each turn gives a server that failed to start another chance.
        for (const server of roster?.servers ?? []) server.failure = undefined;
        asked.clear();
        await turn.kit.findTools();
        await next(turn);
      },
      async toolbox(search, next) {
        const others = await next(search);
        const seen = seenBy(search.thread);
        for (const name of search.wanted) seen.asked.add(name);
        seen.searched ||= search.wanted.length > 0;
        if (!seen.searched) return others;
        const { servers } = seen.roster ?? (await look(search.thread));
        if (servers.length === 0) return others;
        return (await import("./toolbox.ts")).withServers(others, servers, search, seen.asked);
      },
      async checks(given, project) {
        return (await import("./status.ts")).checks(pool, { ...project, settings: given, env: context.env });
      },
      closed: async (thread) => (worksApart(thread) ? pool.leave(thread.cwd) : undefined),
      close: () => pool.close(),
    };
  },
};
