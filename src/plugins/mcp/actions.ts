import { existsSync, readFileSync, rmSync } from "node:fs";
import type { Dialog } from "../../agent/dialog.ts";
import type { Thread } from "../../agent/thread.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { CommandOutcome, SubcommandOutcome } from "../../protocol/methods.ts";
import { cleanText, count, oneLine } from "../../protocol/text.ts";
import type { Servers, Status } from "./contract.ts";
import type { Pool } from "./pool.ts";
import { hintOf, runPrompt } from "./prompts.ts";
import type { Server } from "./server.ts";
import { type Scope, untrustedFiles } from "./sources.ts";
import { survey } from "./status.ts";
import { toolsOf } from "./tools.ts";

const NONE = "No MCP servers are configured. Add one with: hearth mcp add NAME -- COMMAND ARGS";

const toolCount = ({ tools }: Pick<Status, "tools">): string => (tools === undefined ? "" : count(tools, "tool"));

async function start(server: Server, dialog: Dialog): Promise<string> {
  dialog.progress({ label: `Starting ${server.name}` });
  server.failure = undefined;
  await server.connect(dialog.signal);
  await server.catchUp(dialog.signal);
  return toolCount({ tools: server.catalogue?.tools.length });
}

/** What can be done with one server, from the command line and by `/mcp` alike. */
export const ACTIONS = {
  async tools(server, dialog) {
    await start(server, dialog);
    const [, ...tools] = toolsOf(server);
    return {
      data: tools.map(({ name, description, schema }) => ({ name, description, schema })),
      rows: tools.map(({ name, description }) => [name, oneLine(description, 80)]),
      text: tools.length > 0 ? undefined : `${server.name} has no tools.`,
    };
  },
  async login(server, dialog) {
    await (await import("./login.ts")).logIn(server, dialog);
    return {
      data: { name: server.name },
      text: `Logged in to ${server.name}, which has ${await start(server, dialog)}.`,
    };
  },
  async logout(server) {
    const { name, login } = server;
    const { tokens } = login.read();
    await server.stop();
    rmSync(login.path, { force: true });
    return { data: { name }, text: tokens ? `Logged out of ${name}.` : `You were not logged in to ${name}.` };
  },
  async log({ name, logPath: path }) {
    const text = existsSync(path) ? cleanText(readFileSync(path, "utf8")).trimEnd() : "";
    return { data: { path, text }, text: text || `${name} has not run yet.` };
  },
  async restart(server, dialog) {
    await server.stop();
    return { data: { name: server.name }, text: `${server.name} runs, with ${await start(server, dialog)}.` };
  },
} satisfies Record<string, (server: Server, dialog: Dialog) => Promise<SubcommandOutcome>>;

export async function list(pool: Pool, scope: Scope): Promise<SubcommandOutcome & { data: Servers }> {
  const { servers, problems } = await survey(pool, scope);
  const unused = [...problems, ...untrustedFiles(scope)];
  const remarks = [...servers.flatMap(({ problem }) => problem ?? []), ...unused];
  return {
    data: { servers, unused },
    rows: servers.map((server) => [server.name, server.state, toolCount(server), server.source]),
    text: remarks.join("\n") || (servers.length > 0 ? undefined : NONE),
  };
}

function menuOf(server: Server): CommandOutcome {
  const { name } = server;
  const remote = server.definition.type !== "stdio";
  const rows = { tools: "Tools", prompt: "Prompts", log: "Log", restart: "Restart" };
  return {
    text: name,
    choices: Object.entries({ ...rows, ...(remote && { login: "Log in", logout: "Log out" }) }).map(
      ([verb, label]) => ({
        label,
        command: `/mcp ${verb} ${name}`,
      }),
    ),
  };
}

async function promptMenu(server: Server, dialog: Dialog): Promise<CommandOutcome> {
  await start(server, dialog);
  const choices = server.prompts.map((prompt) => ({
    label: `${prompt.name} ${hintOf(prompt)}`.trim(),
    detail: oneLine(prompt.description ?? ""),
    command: `/mcp prompt ${server.name} ${encodeURIComponent(prompt.name)}`,
  }));
  return { text: choices.length > 0 ? "Prompts" : `${server.name} has no prompts.`, choices };
}

/** `/mcp`, `/mcp NAME`, `/mcp VERB NAME` and `/mcp prompt NAME PROMPT ARGS`. */
export async function slash(pool: Pool, thread: Thread, line: string, dialog: Dialog): Promise<CommandOutcome> {
  const [, verb = "", name = "", prompt = "", typed = ""] = /^\s*(\S*)\s*(\S*)\s*(\S*)\s*(.*)$/s.exec(line) ?? [];
  if (!verb || verb === "list") {
    const { data, text = "MCP servers" } = await list(pool, thread);
    const choices = data.servers.map((server) => ({
      label: server.name,
      detail: [server.state, toolCount(server)].filter(Boolean).join(", "),
      command: `/mcp ${server.name}`,
    }));
    return { text, choices };
  }
  const known = verb === "prompt" || Object.hasOwn(ACTIONS, verb);
  if (!known && !name) return menuOf(await pool.named(thread, verb));
  if (!known || !name) throw badUsage(`Usage: /mcp [${Object.keys(ACTIONS).join("|")}|prompt] NAME`);
  const server = await pool.named(thread, name);
  if (verb === "prompt" && !prompt) return promptMenu(server, dialog);
  if (verb === "prompt") {
    await start(server, dialog);
    const found = server.prompts.find((one) => encodeURIComponent(one.name) === prompt);
    // Chosen from the menu, it has no arguments yet.
    if (!typed && found?.arguments?.some(({ required }) => required))
      return { text: `${found.name} takes: ${hintOf(found)}`, draft: `/mcp prompt ${name} ${prompt} ` };
    return runPrompt(server, found?.name ?? prompt, typed, dialog.signal);
  }
  const { rows, text }: SubcommandOutcome = await ACTIONS[verb as keyof typeof ACTIONS](server, dialog);
  return { text: text ?? rows?.map((row) => row.join(": ")).join("\n") };
}
