import type { Tool } from "../../agent/tool.ts";
import type { ToolSearch } from "../../agent/turn.ts";
import { findTool } from "../../models/repair-names.ts";
import { toFailure } from "../../protocol/errors.ts";
import type { Server } from "./server.ts";
import { plainName } from "./sources.ts";
import { group, signpost, toolsOf } from "./tools.ts";

type Tools = ReadonlyMap<string, Tool>;

/** Whether one of the words is the server's name or a tool's of it, with or without `mcp__`. */
function names(words: string, { name }: Server): boolean {
  const own = `${plainName(name)}__`;
  return words.split(/\s+/).some((word) => {
    const plain = `${plainName(word.replace(/[.:/]/g, "__"))}__`;
    return plain.startsWith(own) || plain.replace(/^mcp_+/, "").startsWith(own);
  });
}

/** A child is held to its parent's mode too. */
const modeOf = ({ mode, parent }: ToolSearch["thread"]): string => (mode === "build" && parent ? modeOf(parent) : mode);

function lacks(tools: Tools, name: string): boolean {
  const tool = findTool(name, tools);
  return !tool || Boolean(tool.unopened);
}

function gather(others: Tools, servers: readonly Server[]): Map<string, Tool> {
  const all = group("mcp", "The MCP servers.");
  return new Map([...[all, ...servers.flatMap(toolsOf)].map((tool) => [tool.name, tool] as const), ...others]);
}

/**
 * Adds the servers' tools, after starting those that a wanted name points to in vain. `asked` are the names that were
 * wanted so far in this turn: one whose server cannot be had gets a tool that says why.
 */
export async function withServers(
  others: Tools,
  servers: readonly Server[],
  { thread, wanted, signal }: ToolSearch,
  asked: ReadonlySet<string>,
): Promise<Tools> {
  await Promise.all(servers.map((server) => server.catchUp(signal)));
  const cached = gather(others, servers);
  const unknown = wanted.filter((name) => lacks(cached, name));
  // Keywords beside a server's name are answered from its catalogue.
  const due = servers.filter((server) =>
    unknown.some((name) => names(name, server) && (!server.catalogue || name.includes("__"))),
  );
  const mode = modeOf(thread);
  const mayStart = mode === "build";
  const start = (server: Server): Promise<unknown> =>
    server.connect(signal).catch((error: unknown) => {
      signal.throwIfAborted();
      thread.emit({ type: "toast", level: "warning", text: toFailure(error).message });
    });
  if (mayStart) await Promise.all(due.filter(({ failure }) => !failure).map(start));
  const tools = due.length > 0 ? gather(others, servers) : cached;
  for (const server of servers) {
    const held = !mayStart && !server.catalogue && `MCP server ${server.name} is not started in ${mode} mode.`;
    const reason = server.failure?.message ?? held;
    if (!reason) continue;
    for (const name of asked) if (names(name, server) && lacks(tools, name)) tools.set(name, signpost(name, reason));
  }
  return tools;
}
