/** One scripted reply: plain text, a description of one, or a whole HTTP response. */
export type Reply =
  | string
  | Response
  | { text?: string; reasoning?: string; calls?: [name: string, args: unknown][]; finish?: string; hang?: boolean };

// biome-ignore lint/suspicious/noExplicitAny: tests look into raw request bodies
export type Body = any;
export type Script = Reply[] | ((body: Body, index: number) => Reply | Promise<Reply>);

export const call = (name: string, args: unknown): Reply => ({ calls: [[name, args]] });

/** A stand-in tokenizer, so that the server can report usage and refuse what does not fit. */
export const promptTokens = (body: Body): number => Math.ceil(JSON.stringify([body.tools, body.messages]).length / 3.5);

const frame = (value: unknown): string => `data: ${JSON.stringify(value)}\n\n`;
const delta = (value: unknown, finish: string | null = null): string =>
  frame({ choices: [{ index: 0, delta: value, finish_reason: finish }] });

function respond(reply: Reply, body: Body, index: number): Response {
  if (reply instanceof Response) return reply;
  const { text, reasoning, calls = [], finish, hang } = typeof reply === "string" ? { text: reply } : reply;
  let frames = delta({ role: "assistant", content: null });
  if (reasoning) frames += delta({ reasoning_content: reasoning });
  for (const word of text?.match(/\s*\S+\s*/g) ?? []) frames += delta({ content: word });
  for (const [position, [name, args]] of calls.entries()) {
    const fn = { name, arguments: typeof args === "string" ? args : JSON.stringify(args) };
    frames += delta({ tool_calls: [{ index: position, id: `c${index}x${position}`, type: "function", function: fn }] });
  }
  const headers = { "content-type": "text/event-stream" };
  if (hang) return new Response(new ReadableStream({ start: (stream) => stream.enqueue(frames) }), { headers });
  frames += delta({}, finish ?? (calls.length ? "tool_calls" : "stop"));
  frames += frame({ choices: [], usage: { prompt_tokens: promptTokens(body), completion_tokens: 7 } });
  return new Response(`${frames}data: [DONE]\n\n`, { headers });
}

/**
 * A scripted Chat Completions server on a free loopback port, shaped like llama-server unless `plain`.
 * Requests for one token are warm-ups: they are recorded apart and take no reply from the script.
 */
export function modelServer(
  script: Script,
  { window = 32768, slots = 1, plain = false, vision = false, id = "scripted" } = {},
) {
  const requests: Body[] = [];
  const warmUps: Body[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const { pathname } = new URL(request.url);
      if (pathname === "/v1/models") {
        return Response.json({ data: [{ id, owned_by: plain ? "test" : "llamacpp" }] });
      }
      if (pathname === "/props" && !plain) {
        return Response.json({
          default_generation_settings: { n_ctx: window },
          total_slots: slots,
          modalities: { vision },
        });
      }
      if (pathname !== "/v1/chat/completions") return new Response("not found", { status: 404 });
      const body: Body = await request.json();
      if (body.max_tokens === 1) {
        warmUps.push(body);
        return respond({ text: "x", finish: "length" }, body, 0);
      }
      const index = requests.push(body) - 1;
      const tokens = promptTokens(body);
      if (tokens >= window) {
        const message = `request (${tokens} tokens) exceeds the available context size (${window} tokens), try increasing it`;
        const error = { code: 400, message, type: "exceed_context_size_error", n_prompt_tokens: tokens, n_ctx: window };
        return Response.json({ error }, { status: 400 });
      }
      const reply = typeof script === "function" ? await script(body, index) : script[index];
      return respond(reply ?? Response.json({ error: "the script has run out" }, { status: 400 }), body, index);
    },
  });
  return { url: `http://127.0.0.1:${server.port}`, requests, warmUps, [Symbol.dispose]: () => void server.stop(true) };
}
