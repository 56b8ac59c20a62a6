// An MCP server made with the SDK. Run as a program, it takes only revision 2026-07-28.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

export function modernServer(): McpServer {
  const server = new McpServer({ name: "modern", version: "1" });
  server.registerTool("ping", {}, async () => ({ content: [{ type: "text", text: "pong" }] }));
  return server;
}

if (import.meta.main) serveStdio(modernServer, { legacy: "reject" });
