// What vendors' own programs talk to in tests: one script, spoken as Anthropic Messages or as OpenAI Responses.

export interface VendorReply {
  thinking?: string;
  text?: string;
  /** Text as the arguments is the input of a free-form tool, such as Codex's `apply_patch`. */
  calls?: [tool: string, args: object | string, namespace?: string][];
  headers?: Record<string, string>;
}

type Answer = VendorReply | Response;
export type VendorStep = Answer | ((body: string) => Answer | Promise<Answer>);

let serial = 0;
const event = (type: string, fields: object = {}): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

export function asMessages({ thinking, text, calls = [] }: VendorReply, model: string): string[] {
  const blocks: [start: object, ...deltas: object[]][] = [];
  if (thinking) {
    const signed = { type: "signature_delta", signature: "c2lnbmVk" };
    blocks.push([{ type: "thinking", thinking: "" }, { type: "thinking_delta", thinking }, signed]);
  }
  if (text) {
    blocks.push([
      { type: "text", text: "" },
      { type: "text_delta", text },
    ]);
  }
  for (const [name, args] of calls) {
    const delta = { type: "input_json_delta", partial_json: JSON.stringify(args) };
    blocks.push([{ type: "tool_use", id: `toolu_${++serial}`, name, input: {} }, delta]);
  }
  const usage = { input_tokens: 600, cache_read_input_tokens: 400, cache_creation_input_tokens: 0, output_tokens: 20 };
  const message = { id: `msg_${++serial}`, type: "message", role: "assistant", model, content: [], usage };
  return [
    event("message_start", { message }),
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      event("content_block_start", { index, content_block }),
      ...deltas.map((delta) => event("content_block_delta", { index, delta })),
      event("content_block_stop", { index }),
    ]),
    event("message_delta", { delta: { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" }, usage }),
    event("message_stop"),
  ];
}

export function asResponses({ thinking, text, calls = [] }: VendorReply, model: string): string[] {
  const response = { id: `resp_${++serial}`, model, created_at: 0 };
  const events = [event("response.created", { response })];
  let items = 0;
  const add = (start: object, end: object, ...deltas: [type: string, fields: object][]): void => {
    const [id, output_index] = [`item_${++serial}`, items++];
    events.push(
      event("response.output_item.added", { output_index, item: { id, ...start } }),
      ...deltas.map(([type, fields]) => event(`response.${type}`, { item_id: id, output_index, ...fields })),
      event("response.output_item.done", { output_index, item: { id, ...start, ...end, status: "completed" } }),
    );
  };
  if (thinking) {
    add(
      { type: "reasoning", summary: [] },
      { summary: [{ type: "summary_text", text: thinking }] },
      ["reasoning_summary_part.added", { summary_index: 0 }],
      ["reasoning_summary_text.delta", { summary_index: 0, delta: thinking }],
    );
  }
  if (text) {
    const content = [{ type: "output_text", text, annotations: [] }];
    add({ type: "message", role: "assistant", content: [] }, { content }, [
      "output_text.delta",
      { content_index: 0, delta: text },
    ]);
  }
  for (const [name, args, namespace] of calls) {
    const call = { call_id: `call_${++serial}`, name, namespace };
    if (typeof args === "string") add({ type: "custom_tool_call", ...call, input: "" }, { input: args });
    else add({ type: "function_call", ...call, arguments: "" }, { arguments: JSON.stringify(args) });
  }
  const usage = { input_tokens: 1000, input_tokens_details: { cached_tokens: 400 }, output_tokens: 20 };
  return [
    ...events,
    event("response.completed", { response: { ...response, usage: { ...usage, total_tokens: 1020 } } }),
  ];
}

/** Takes one step for each request that offers tools. Any other, as for a title, gets a word and is not kept. */
export function vendorMock(...script: VendorStep[]) {
  /** The bodies of the steps, as they came. */
  const requests: string[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const { pathname } = new URL(request.url);
      const speak = { "/v1/messages": asMessages, "/v1/responses": asResponses }[pathname];
      if (!speak || request.method !== "POST") return new Response("not found", { status: 404 });
      const body = await request.text();
      const { tools, model, text } = JSON.parse(body);
      // Codex gives its newer models their tools among the input.
      const isStep = (tools?.length > 0 || body.includes('"additional_tools"')) && !text?.format;
      if (isStep) requests.push(body);
      const step = isStep ? (script.shift() ?? { text: "The script has ended." }) : { text: "Aside" };
      const answer = typeof step === "function" ? await step(body) : step;
      if (answer instanceof Response) return answer;
      const headers = { "content-type": "text/event-stream", ...answer.headers };
      return new Response(speak(answer, model).join(""), { headers });
    },
  });
  return { url: server.url.origin, requests, script, [Symbol.dispose]: () => void server.stop(true) };
}
