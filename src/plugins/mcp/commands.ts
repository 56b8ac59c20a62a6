import { oneLine } from "../../protocol/text.ts";
import type { Command, Subcommand } from "../../sdk/plugin.ts";
import type { Pool } from "./pool.ts";
import { hintOf, runPrompt } from "./prompts.ts";
import type { Server } from "./server.ts";

const actions = (): Promise<typeof import("./actions.ts")> => import("./actions.ts");
const editing = (): Promise<typeof import("./editing.ts")> => import("./editing.ts");

export function mcpCommand(pool: Pool): Command {
  return {
    name: "mcp",
    hint: "[VERB NAME]",
    summary: "See MCP servers, their tools, prompts and logs; log in or restart",
    // It runs beside a turn, so the status line is not its to write on.
    run: async (thread, text, { dialog }) => (await actions()).slash(pool, thread, text, { ...dialog, progress() {} }),
  };
}

export function promptCommands(pool: Pool, servers: readonly Server[]): Command[] {
  return servers.flatMap(({ name: server, prompts }) =>
    prompts.map((prompt) => ({
      name: `mcp__${server}__${prompt.name.replace(/[^\w-]/g, "_")}`,
      hint: oneLine(hintOf(prompt), 40) || undefined,
      summary: oneLine(prompt.description ?? `A prompt of ${server}`, 80),
      run: async (thread, text, { dialog }) =>
        runPrompt(await pool.named(thread, server), prompt.name, text, dialog.signal),
    })),
  );
}

export function subcommands(pool: Pool): Subcommand[] {
  const onServer = (verb: "tools" | "login" | "logout" | "log", summary: string): Omit<Subcommand, "group"> => ({
    verb,
    takes: "NAME",
    summary,
    run: async ([name = ""], scope) => (await actions()).ACTIONS[verb](await pool.named(scope, name), scope.dialog),
  });
  const rows: Omit<Subcommand, "group">[] = [
    {
      verb: "list",
      summary: "the MCP servers; starts none",
      run: async (_, scope) => (await actions()).list(pool, scope),
    },
    {
      verb: "add",
      forUser: true,
      takes: "NAME URL|COMMAND...",
      summary: "add a server; put -- before a command",
      run: async (words, scope) => (await editing()).add(pool.context, words, scope),
    },
    {
      verb: "remove",
      takes: "NAME",
      summary: "remove a server",
      run: async ([name = ""], scope) => (await editing()).remove(pool.context, name, scope),
    },
    onServer("tools", "start a server and list its tools"),
    onServer("login", "log in to a server, in the browser"),
    onServer("logout", "forget a server's tokens"),
    onServer("log", "what a server has logged"),
  ];
  return rows.map((row) => ({ group: "mcp", ...row }));
}
