import * as acp from "@agentclientprotocol/sdk";
import type { Body } from "./model-server.ts";
import type { project } from "./program.ts";

/** The official ACP client on the real program. `decide` answers permission requests with an option's name. */
export async function editor(place: ReturnType<typeof project>, flags: string[] = [], clientCapabilities = {}) {
  const child = place.start(["acp", ...flags], { stdin: "pipe" });
  const updates: Body[] = [];
  const asked: Body[] = [];
  const state = { decide: (_request: Body, _signal: AbortSignal): string | Promise<string> => "No", output: "" };
  const write = (bytes: Uint8Array | string) => {
    child.stdin.write(bytes);
    child.stdin.flush();
  };
  const decoder = new TextDecoder();
  const tap = new TransformStream({
    transform(bytes, stream) {
      state.output += decoder.decode(bytes, { stream: true });
      stream.enqueue(bytes);
    },
  });
  const { agent } = acp
    .client()
    .onNotification("session/update", ({ params }) => void updates.push(params.update))
    .onRequest("session/request_permission", async ({ params, signal }) => {
      asked.push(params);
      const name = await state.decide(params, signal);
      const optionId = params.options.find((option) => option.name.startsWith(name))?.optionId ?? name;
      return { outcome: name === "cancelled" ? { outcome: "cancelled" } : { outcome: "selected", optionId } };
    })
    .connect(acp.ndJsonStream(new WritableStream({ write }), child.stdout.pipeThrough(tap)));
  const hello = await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities });
  const of = (kind: string) => updates.filter(({ sessionUpdate }) => sessionUpdate === kind);
  return Object.assign(state, {
    ...{ agent, hello, updates, asked, write, of },
    said: (kind = "agent_message_chunk") =>
      of(kind)
        .map(({ content }) => content.text ?? "")
        .join(""),
    /** Each tool call as the editor would show it now. */
    cards: () =>
      of("tool_call").map((card) =>
        Object.assign({}, card, ...of("tool_call_update").filter(({ toolCallId }) => toolCallId === card.toolCallId)),
      ),
    async session(mcpServers: Body[] = []) {
      const { sessionId, modes } = await agent.request("session/new", { cwd: place.cwd, mcpServers });
      const prompt = async (...blocks: Body[]) => {
        const content = blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block));
        return (await agent.request("session/prompt", { sessionId, prompt: content })).stopReason;
      };
      return { sessionId, modes, prompt, cancel: () => agent.notify("session/cancel", { sessionId }) };
    },
    async [Symbol.asyncDispose]() {
      child.stdin.end();
      if ((await child.exited) !== 0) throw new Error(`exit ${child.exitCode}: ${await child.stderr.text()}`);
    },
  });
}
