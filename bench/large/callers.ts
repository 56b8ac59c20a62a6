// The interfaces that other programs call, each through its protocol's own client.
import * as acp from "@agentclientprotocol/sdk";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import type { Workplace } from "../peers.ts";
import { within } from "../scenario.ts";
import { type Face, holds, type Opening } from "./faces.ts";
import { LIMIT_MS, type Stopwatch } from "./timings.ts";

export class Editor implements Face {
  private agent!: acp.ClientContext;
  private child?: Bun.Subprocess;
  private sessionId = "";
  private said: string[] = [];

  constructor(
    private readonly place: Workplace,
    private readonly watch: Stopwatch,
    private readonly opening?: Opening,
  ) {}

  async open(): Promise<void> {
    const { harness, cwd, env } = this.place;
    const child = Bun.spawn([...harness.command, "acp", "--yes"], { cwd, env, stdin: "pipe" });
    [this.child, this.watch.hearth] = [child, child.pid];
    const write = async (bytes: Uint8Array): Promise<void> => {
      child.stdin.write(bytes);
      await child.stdin.flush();
    };
    const client = acp.client().onNotification("session/update", ({ params: { update } }) => {
      if (update.sessionUpdate === "agent_message_chunk" && update.content.type === "text")
        this.said.push(update.content.text);
    });
    const { agent } = client.connect(acp.ndJsonStream(new WritableStream({ write }), child.stdout));
    this.agent = agent;
    await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION });
    const where: acp.NewSessionRequest = { cwd, mcpServers: [] };
    this.sessionId = this.opening?.thread ?? (await agent.request("session/new", where)).sessionId;
    if (!this.opening) return;
    await agent.request("session/load", { ...where, sessionId: this.sessionId });
    await this.hears(this.opening.last);
  }

  list(cursor?: string): Promise<acp.ListSessionsResponse> {
    return this.agent.request("session/list", { cursor });
  }

  async say(text: string, shown: string): Promise<void> {
    this.said = [];
    await this.agent.request("session/prompt", { sessionId: this.sessionId, prompt: [{ type: "text", text }] });
    await this.hears(shown);
  }

  /** The client may hand over an update after the response that followed it. */
  private hears(text: string): Promise<void> {
    return within(LIMIT_MS / 2, `"${text}"`, () => this.said.join("").includes(text));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.child?.kill();
    await this.child?.exited;
  }
}

export class McpCaller implements Face {
  private readonly client = new Client({ name: "bench", version: "1" });

  constructor(
    private readonly place: Workplace,
    private readonly watch: Stopwatch,
    private thread?: string,
  ) {}

  async open(): Promise<void> {
    const { harness, cwd, env } = this.place;
    const [command = "", ...args] = [...harness.command, "mcp", "serve", "--yes", "--mcp-serve-read-all"];
    const transport = new StdioClientTransport({ command, args, cwd, env });
    await this.client.connect(transport);
    this.watch.hearth = transport.pid ?? undefined;
  }

  async call(name: string, args: Record<string, unknown>): Promise<Record<string, string>> {
    const { isError, content, structuredContent } = await this.client.callTool({ name, arguments: args });
    if (isError) throw new Error(JSON.stringify(content));
    return structuredContent as Record<string, string>;
  }

  async say(text: string, shown: string): Promise<void> {
    if (this.thread) await this.call("send", { thread: this.thread, message: text });
    else this.thread = (await this.call("start_task", { task: text })).thread;
    holds(await this.call("wait", { thread: this.thread }), shown);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.client.close();
  }
}
