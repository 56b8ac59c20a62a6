import { timingSafeEqual } from "node:crypto";
import type { McpServer } from "@agentclientprotocol/sdk/unstable";
import { type CallToolResult, createMcpHandler, Server, type Tool } from "@modelcontextprotocol/server";
import { specOf } from "../../agent/tool-spec.ts";
import type { Turn } from "../../agent/turn.ts";
import type { Args, EntryKinds } from "../../protocol/entries.ts";
import { LENT, SERVER } from "./deeds.ts";

export interface Borrower {
  /** Makes a call of one of Hearth's own tools, through the gate. */
  borrow(tool: string, args: Args): Promise<Pick<EntryKinds["result"], "status" | "text" | "images">>;
}

export interface Lending {
  server: McpServer;
  close(): void;
}

function toolsOf({ kit, thread }: Turn): Tool[] {
  const models = thread.settings.taskModels.join(", ");
  const more: Record<string, string> = {
    task: ` With the model "local", it runs on the user's own machine.${models && ` Other models: ${models}.`}`,
    use: " These are the tools of Hearth, in which you run: the user's skills, memory and MCP servers too.",
  };
  return LENT.flatMap((name) => kit.tools.get(name) ?? []).map((tool) => {
    const { name, description, parameters } = specOf(tool);
    return { name, description: description + more[name], inputSchema: parameters as Tool["inputSchema"] };
  });
}

/** Offers an agent `task` and `use`, as an MCP server on loopback that only the holder of its key can call. */
export function lend(turn: Turn, borrower: () => Borrower | undefined): Lending {
  const tools = toolsOf(turn);
  const handler = createMcpHandler(() => {
    const server = new Server({ name: SERVER, version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools }));
    server.setRequestHandler("tools/call", async ({ params }): Promise<CallToolResult> => {
      const result = await borrower()?.borrow(params.name, params.arguments ?? {});
      const { status, text, images = [] } = result ?? { status: "refused", text: "No turn is running." };
      const pictures = images.map(({ mime, base64 }) => ({ type: "image" as const, mimeType: mime, data: base64 }));
      return { content: [{ type: "text", text }, ...pictures], isError: status !== "ok" };
    });
    return server;
  });
  const key = Buffer.from(`Bearer ${crypto.randomUUID()}`);
  const http = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch(request) {
      const given = Buffer.from(request.headers.get("authorization") ?? "");
      const known = given.length === key.length && timingSafeEqual(given, key);
      return known ? handler.fetch(request) : new Response(null, { status: 401 });
    },
  });
  const headers = [{ name: "Authorization", value: key.toString() }];
  return { server: { type: "http", name: SERVER, url: http.url.href, headers }, close: () => void http.stop(true) };
}
