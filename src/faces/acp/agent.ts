import { realpathSync } from "node:fs";
import { isAbsolute } from "node:path";
import * as acp from "@agentclientprotocol/sdk";
import { MODES, type Mode } from "../../protocol/entries.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import type { Host, Opened, ParamsOf } from "../../protocol/methods.ts";
import { Session } from "./session.ts";

const PAGE = 100;

const CAPABILITIES: acp.AgentCapabilities = {
  loadSession: true,
  promptCapabilities: { image: true, audio: false, embeddedContext: true },
  mcpCapabilities: { http: true, sse: true },
  sessionCapabilities: { list: {}, close: {} },
};

const MODE_ROWS: Record<Mode, Omit<acp.SessionMode, "id">> = {
  build: { name: "Build", description: "All tools" },
  plan: { name: "Plan", description: "Read-only tools, and a plan for you to approve" },
  chat: { name: "Chat", description: "No tools" },
};

const NUMBERS: Record<string, number> = { usage: -32602, unknown_thread: -32002, not_open: -32002, busy: -32600 };

/** Editors show an error's message, and the library would put "Internal error" there. */
function explained<Params, Result>(handle: (context: acp.AgentRequestContext<Params>) => Promise<Result>) {
  return (context: acp.AgentRequestContext<Params>): Promise<Result> =>
    handle(context).catch((error: unknown) => {
      const { code, message } = toFailure(error);
      throw new acp.RequestError(NUMBERS[code] ?? -32603, message, { code });
    });
}

function absolute(cwd: string): string {
  if (isAbsolute(cwd)) return cwd;
  throw badUsage(`cwd must be an absolute path, not "${cwd}".`);
}

function serverOptions(servers: acp.McpServer[]): Record<string, unknown> {
  const byName = (pairs: acp.EnvVariable[]): object =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const entries = servers.map(({ name, ...server }) => [
    name,
    "url" in server
      ? { type: server.type, url: server.url, headers: byName(server.headers) }
      : { command: server.command, args: server.args, env: byName(server.env) },
  ]);
  return entries.length > 0 ? { mcpServers: Object.fromEntries(entries) } : {};
}

/** The methods of ACP. A session is a thread, and has its id. */
export function hearthAgent(host: Host, version: string): acp.AgentApp {
  const sessions = new Map<string, Session>();
  let notices = false;

  const named = (id: string): Session => {
    const session = sessions.get(id);
    if (!session) throw new HearthError("not_open", `Session ${id} is not open. Make a new one, or load it.`);
    return session;
  };

  const begin = async (client: acp.AgentContext, opening: ParamsOf<"thread.open">, opened: Opened) => {
    const session = new Session(host, client, notices, opening, opened);
    await session.replay();
    sessions.get(opened.info.id)?.leave();
    sessions.set(opened.info.id, session);
    // An editor knows a new session only once it has the response.
    setImmediate(() => session.greet());
    const availableModes = MODES.map((id) => ({ id, ...MODE_ROWS[id] }));
    return { session, modes: { currentModeId: session.mode, availableModes } };
  };

  const create = async ({ params, client }: acp.AgentRequestContext<acp.NewSessionRequest>) => {
    const opening = { cwd: absolute(params.cwd), attended: true, options: serverOptions(params.mcpServers) };
    const opened = await host.call("thread.open", opening);
    return { sessionId: opened.info.id, modes: (await begin(client, opening, opened)).modes };
  };

  const load = async ({ params, client }: acp.AgentRequestContext<acp.LoadSessionRequest>) => {
    const { sessionId: thread, cwd } = params;
    const { info } = await host.call("thread.read", { thread, last: 1 });
    if (info.id !== thread) throw new HearthError("unknown_thread", `There is no thread ${thread}.`);
    if (realpathSync(absolute(cwd)) !== info.cwd)
      throw badUsage(`Thread ${thread} belongs to ${info.cwd}. Open that folder to go on with it.`);
    const opening = { cwd, thread, attended: true, options: serverOptions(params.mcpServers) };
    let withoutServers = false;
    const opened = await host.call("thread.open", opening).catch((error: unknown) => {
      if (toFailure(error).code !== "busy") throw error;
      withoutServers = true;
      return host.call("thread.open", { ...opening, options: {} });
    });
    const { session, modes } = await begin(client, opening, opened);
    if (withoutServers)
      session.warn("This thread is at work, so the editor's MCP servers are left out until you load it again.");
    return { modes };
  };

  const list = async ({ params: { cwd, cursor } }: acp.AgentRequestContext<acp.ListSessionsRequest>) => {
    if (!/^\d{0,9}$/.test(cursor ?? "")) throw badUsage("That cursor is not one of Hearth's.");
    const end = Number(cursor ?? 0) + PAGE;
    const threads = await host.call("thread.list", { cwd: cwd ? absolute(cwd) : undefined, limit: end + 1 });
    return {
      sessions: threads.slice(end - PAGE, end).map(({ id, cwd, title, updated }) => ({
        sessionId: id,
        cwd,
        title,
        updatedAt: new Date(updated).toISOString(),
      })),
      nextCursor: threads.length > end ? String(end) : undefined,
    };
  };

  return acp
    .agent({ name: "hearth" })
    .onRequest("initialize", ({ params }) => {
      notices = !!params.clientCapabilities?.session?.notices;
      const agentInfo = { name: "hearth", title: "Hearth", version };
      return { protocolVersion: acp.PROTOCOL_VERSION, agentCapabilities: CAPABILITIES, agentInfo, authMethods: [] };
    })
    .onRequest("session/new", explained(create))
    .onRequest("session/load", explained(load))
    .onRequest("session/list", explained(list))
    .onRequest(
      "session/prompt",
      explained(async ({ params, signal }) => ({
        stopReason: await named(params.sessionId).prompt(params.prompt, signal),
      })),
    )
    .onRequest(
      "session/set_mode",
      explained(async ({ params: { sessionId, modeId } }) => {
        const mode = MODES.find((known) => known === modeId);
        if (!mode) throw badUsage(`The modes are ${MODES.join(", ")}.`);
        await named(sessionId).setMode(mode);
      }),
    )
    .onRequest(
      "session/close",
      explained(async ({ params: { sessionId } }) => {
        const session = named(sessionId);
        sessions.delete(sessionId);
        await session.close();
      }),
    )
    .onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId)?.cancel());
}
