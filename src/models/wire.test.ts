import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { casesOfKind, faultCase } from "../../test/support/cases.ts";
import { until } from "../../test/support/program.ts";
import { tools } from "../../test/support/replies.ts";
import { delta, greeting, hear, type Script, sse, wireServer } from "../../test/support/wire-server.ts";
import { type Message, ModelError, type ModelRequest } from "../agent/model.ts";
import { framesOf, REPLY_LIMIT } from "./frames.ts";
import { repairCall } from "./repair.ts";

const STOP = delta({}, "stop");
const ollama = (...frames: unknown[]): Script => ({
  api: "ollama",
  writes: frames.map((frame) => `${JSON.stringify(frame)}\n`),
});
const promptOf = (tokens: number) => ({ messages: [{ role: "user" as const, text: "1".repeat(tokens) }] });

async function reply(script: Script | string[], request?: Partial<ModelRequest>) {
  using server = await wireServer(Array.isArray(script) ? { writes: script } : script);
  return await hear(server.model, request);
}

async function failure(...args: Parameters<typeof reply>): Promise<ModelError> {
  const error = await reply(...args).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ModelError);
  expect(error.message).toMatch(/^[^\n]*http:\/\/127\.0\.0\.1:\d+[^\n]*$/);
  return error;
}

describe("fault cases", () => {
  const faults = [...casesOfKind("stream"), ...casesOfKind("overflow")].filter(({ id }) => id !== "stream-think-tags");
  for (const { id, input, expected } of faults) {
    test.each<[number, typeof input]>([...(input.variants ?? [input]).entries()])(`${id} %d`, async (_, variant) => {
      using server = await wireServer(variant, { window: variant.loaded_window ?? 8192 });
      const request = { ...promptOf(variant.prompt_estimate ?? 10), maxTokens: variant.request_max_tokens };
      const outcome = await hear(server.model, request).catch((error) => error);
      expect(outcome.code).toBe(expected.error);
      if (expected.error) {
        const { window, prompt, retryable } = outcome.details;
        const stated = variant.writes.join("").includes("8192");
        expect(window).toBe(stated ? 8192 : undefined);
        expect(retryable ?? false).toBe(["server", "incomplete_stream"].includes(expected.error));
        expect(outcome.message).toContain(expected.message_contains ?? server.url);
        if (expected.prompt) expect(prompt).toBe(expected.prompt);
        if (id === "overflow-vllm") expect(prompt).toBeUndefined();
        if (expected.retry_max_tokens_at_most) expect(window - prompt).toBe(expected.retry_max_tokens_at_most);
        return;
      }
      const { text, reasoning, calls, usage, chunks, finish } = outcome as Awaited<ReturnType<typeof hear>>;
      const runnable = calls.filter((call) => !call.cutOff);
      expect(runnable.map(({ name, args }) => ({ name, arguments: JSON.parse(`${args}`) }))).toEqual(
        expected.calls ?? [],
      );
      expect({ text, reasoning }).toEqual({ text: expected.text ?? "", reasoning: expected.reasoning ?? "" });
      if (id === "stream-cut-off-call")
        expect({ calls, finish }).toMatchObject({ calls: [{ cutOff: true }], finish: "length" });
      if (expected.usage) expect(usage).toMatchObject(expected.usage);
      if (expected.cached) {
        expect(usage).toEqual({ input: expected.context_used - 2, cached: expected.cached, output: 2 });
        expect(chunks[0]).toEqual({ type: "prefill", done: 200, total: 400, cached: 600, ms: 500 });
      }
    });
  }
});

describe("calls", () => {
  type Piece = [index: number | null, id: string | null, name: string | null, args?: unknown];
  const frames = (pieces: Piece[]) =>
    pieces.map(([index, id, name, args]) =>
      delta({ tool_calls: [{ index, id, function: { name, arguments: args } }] }),
    );
  const [A, B] = ['{"p":"a"}', '{"p":"b"}'];
  const [one, two] = [[`read ${A}`], [`read ${A}`, `read ${B}`]];

  // biome-ignore format: one row a line
  const rows: [string, Piece[], string[]][] = [
    ["an index reused, with new ids", [[0, "x", "read", A], [0, "y", "read", B]], two],
    ["an index reused, with no ids", [[0, null, "read", A], [0, null, "read", ""], [0, null, null, '{"p":'], [0, null, null, '"b"}']], two],
    ["an index and an id reused", [[0, "x", "read", A], [0, "x", "read", B]], two],
    ["an id reused", [[0, "x", "read", ""], [1, "x", "read", ""], [0, "x", null, A], [1, "x", null, B]], two],
    ["interleaved by id alone", [[null, "x", "read", '{"p":'], [null, "y", "read", '{"p":'], [null, "x", null, '"a"}'], [null, "y", null, '"b"}']], two],
    ["a new id on every fragment", [[0, "x", "read", '{"p":'], [0, "y", "read", '"a'], [0, "z", null, '"}']], one],
    ["a new index on every fragment", [[0, "x", "read", ""], [1, null, null, '{"p":'], [2, null, null, '"a"}']], one],
    ["the name on every fragment", [[0, "x", "read", '{"p":'], [0, "x", "read", '"a"}'], [0, "x", "read", ""]], one],
    ["the name in pieces", [[0, "x", "re"], [0, null, "ad"], [0, null, null, A]], one],
    ["the name after the arguments", [[0, "x", null, A], [0, null, "read"]], one],
    ["cumulative arguments", [[0, "x", "read", '{"p'], [0, "x", "read", '{"p":"a'], [0, "x", "read", A]], one],
    ["all arguments again at the end", [[0, "x", "read", '{"p":'], [0, null, null, '"a"}'], [0, "x", "read", { p: "a" }]], one],
    ["an empty object first", [[0, "x", "read", {}], [0, null, null, '{"p":'], [0, null, null, '"a"}']], one],
    ["a growing object", [[0, "x", "read", { p: "" }], [0, null, null, { p: "a" }]], one],
    ["nesting that looks like a resend", [[0, "x", "read", '{"p":'], [0, null, null, '{"p":1}'], [0, null, null, "}"]], ['read {"p":{"p":1}}']],
    ["the same call twice", [[0, "x", "read", A], [1, "y", "read", A]], [...one, ...one]],
    ["no arguments, then another tool", [[0, null, "ping", ""], [0, null, "read", A]], ["ping {}", ...one]],
    ["braces inside a string", [[0, "x", "read", '{"p":"}\\"'], [0, "x", "read", '{"}']], ['read {"p":"}\\"{"}']],
  ];
  test.each(rows)("%s", async (_, pieces, expected) => {
    const { calls } = await reply([...frames(pieces), STOP]);
    expect(calls.map(({ name, args, cutOff }) => `${name} ${args}${cutOff ? " cut" : ""}`)).toEqual(expected);
    const ids = calls.flatMap((call) => call.id ?? []);
    expect(new Set(ids).size).toBe(ids.length);
  });

  test.each([
    ['{"p":"a"', "tool_calls", undefined],
    ["", "length", true],
    ['{"p":"a",}', "length", true],
    ['{"p":"a",}', "stop", undefined],
    [A, "length", undefined],
  ])("arguments %p that finish with %s are cut off: %p", async (args, finish, cutOff) => {
    const { calls } = await reply([
      ...frames([
        [0, "x", "read", B],
        [1, "y", "read", args],
      ]),
      delta({}, finish),
    ]);
    expect(calls.map((call) => call.cutOff)).toEqual([undefined, cutOff]);
  });

  test.each([
    ['{"command":"echo hi"', 20, /not complete.*Example: /],
    ['{"command":"echo 5" wide"}', 20, /not complete.*Example: /],
    ['{"command":"ls"} {', 20, /not complete.*Example: /],
    ['{"command":"echo hi"', 192, /output limit/],
  ])("%p after %d tokens is not run, and the advice fits", async (args, completion_tokens, advice) => {
    const usage = sse({ usage: { prompt_tokens: 8000, completion_tokens } });
    const { calls } = await reply([...frames([[0, "x", "bash", args]]), delta({}, "tool_calls"), usage]);
    expect(calls.map((call) => repairCall(call, tools).problem)).toEqual([expect.stringMatching(advice)]);
  });

  test("a call that Ollama dropped is an error, unless the limit cut it or the tokens are accounted for", async () => {
    const end = (eval_count: number, done_reason = "stop") => ({
      done: true,
      done_reason,
      eval_count,
      prompt_eval_count: 90,
    });
    const thought = Array(30).fill({ message: { thinking: " so" } });
    expect((await failure(ollama(end(20)))).code).toBe("model_output_unparsed");
    expect((await failure(ollama(...thought, end(55)))).code).toBe("model_output_unparsed");
    expect((await reply(ollama(end(20, "length")))).finish).toBe("length");
    expect((await reply(ollama(...thought, end(34)))).reasoning).toHaveLength(90);
    expect((await reply(ollama(end(1)))).finish).toBe("stop");
  });

  test("Ollama's calls stay apart under one index, and its counts become usage and timings", async () => {
    const call = { message: { tool_calls: [{ function: { index: 0, name: "read", arguments: { p: "a" } } }] } };
    const end = { done: true, prompt_eval_count: 90, prompt_eval_duration: 5e6, eval_count: 20, eval_duration: 2e9 };
    expect(await reply(ollama(call, call, end))).toMatchObject({
      calls: [{ args: A }, { args: A }],
      usage: { input: 90, cached: 0, output: 20 },
      timings: { prefillMs: 5, tokensPerSecond: 10 },
    });
  });
});

describe("reasoning", () => {
  const details = [{ type: "reasoning.text", text: "hm" }];
  const part = { type: "thinking", thinking: [{ type: "text", text: "hm" }] };
  test.each([
    [{ reasoning_content: "hm" }],
    [{ reasoning: "hm" }],
    [{ reasoning_text: "hm" }],
    [{ thinking: "hm" }],
    [{ reasoning_details: details }],
    [{ content: [part] }],
  ])("%j is read, and replayed as it came", async (fields) => {
    using server = await wireServer({ writes: [delta(fields), STOP] });
    const { text, reasoning, field } = await hear(server.model);
    expect({ text, reasoning }).toEqual({ text: "", reasoning: "hm" });
    await hear(server.model, { messages: [{ role: "assistant", text, calls: [], reasoning, reasoningField: field }] });
    expect(server.lastBody().messages[1]).toEqual({ role: "assistant", content: "", ...fields });
  });

  test("is never doubled", async () => {
    const all = { reasoning: "hm", reasoning_details: details, content: [part, { type: "text", text: "ok" }] };
    const repeat = sse({ choices: [{ message: { reasoning: "hm", content: "ok" }, finish_reason: "stop" }] });
    expect(await reply([delta(all), repeat])).toMatchObject({ reasoning: "hm", text: "ok" });
  });
});

describe("endings", () => {
  const partial = delta({ content: "ok" });
  const message = { content: "ok", tool_calls: [{ function: { name: "ping" } }, { function: { name: "ping" } }] };

  test.each([0, 2])("an answer that is not streamed, indented by %d", async (indent) => {
    const { text, calls } = await reply([JSON.stringify({ choices: [{ message }], extra: [{}] }, null, indent)]);
    expect([text, calls.length]).toEqual(["ok", 2]);
  });

  test.each<[string, Script]>([
    ["[DONE] alone, on a connection left open", { writes: [partial, "data: [DONE]\n\n"], ending: "hang" }],
    ["a reset after the finish reason", { writes: [partial, STOP], ending: "reset" }],
    ["no last line break", { writes: [partial, STOP.trim()] }],
    ["no blank lines", { writes: [partial.slice(0, -1), STOP.slice(0, -1)] }],
    ["a BOM and a ping", { writes: [`\ufeff${partial}`, "event: ping\ndata: ping\n\n", STOP] }],
  ])("complete: %s", async (_, script) => {
    expect(await reply(script)).toMatchObject({ text: "ok", finish: "stop" });
  });

  test.each<[string, string, Script]>([
    ["incomplete_stream", "before it was complete", { writes: [partial], ending: "reset" }],
    [
      "incomplete_stream",
      "proxy error: Failed to read",
      { writes: [partial, "proxy error: Failed to read connection"] },
    ],
    ["incomplete_stream", "not valid JSON", { writes: [partial, 'data: {"choices":[{"del\n\n', STOP] }],
    ["incomplete_stream", "before it was complete", ollama({ message: { content: "ok" }, done: false })],
    ["server", "out of memory", { writes: [partial, 'error: {"code":500,"message":"out of memory"}\n\n'] }],
    ["server", "it broke", { writes: ["event: error\ndata: it broke\n\n"] }],
    ["server", '"error"', { writes: [partial, delta({}, "error")] }],
    ["rate_limited", "slow down", { writes: ['{"error":{"code":429,"message":"slow down"}}'] }],
  ])("%s: %s", async (code, words, script) => {
    expect(await failure(script)).toMatchObject({
      code,
      details: { retryable: true },
      message: expect.stringContaining(words),
    });
  });

  test("an empty reply or a short count is no overflow while the prompt fits", async () => {
    expect((await reply([STOP], promptOf(7000))).finish).toBe("stop");
    const end = { message: { content: "ok" }, done: true, prompt_eval_count: 20, eval_count: 2 };
    expect((await reply(ollama(end), promptOf(7000))).text).toBe("ok");
  });

  test("an empty reply to a long prompt is an overflow where the window is unknown", async () => {
    using server = await wireServer({ writes: [STOP] }, { windowKnown: false });
    expect((await hear(server.model, promptOf(3000))).finish).toBe("stop");
    await expect(hear(server.model, promptOf(5000))).rejects.toMatchObject({ code: "context_overflow" });
  });

  function* forever(text: string) {
    for (;;) yield text;
  }
  test.each([
    ["line", "x".repeat(1 << 18)],
    ["event", `data: ${"x".repeat(1 << 18)}\n`],
    ["reply", delta({ content: "x".repeat(1 << 18) })],
    [
      "list of calls",
      delta({ tool_calls: Array.from({ length: 600 }, (_, n) => ({ function: { name: "read", arguments: { n } } })) }),
    ],
  ])("an endless %s is stopped at the limit", async (_, text) => {
    const { message, details } = await failure({ writes: forever(text) });
    expect(message).toContain(`${REPLY_LIMIT} characters`);
    expect(details.retryable).toBeFalsy();
  });

  test.each<Script>(faultCase("stream-long-silence").input.variants)(
    "an abort ends a silence and the connection",
    async (script) => {
      using server = await wireServer(script);
      const stop = new AbortController();
      const outcome = hear(server.model, {}, stop.signal).catch((error) => error);
      await until(() => server.bodies.length);
      stop.abort();
      expect(await outcome).toBe(stop.signal.reason);
      await until(() => server.sockets.size === 0);
    },
  );

  test("a reader that leaves early closes the connection", async () => {
    using server = await wireServer({ writes: [partial], ending: "hang" });
    for await (const _ of server.model.stream(greeting, new AbortController().signal)) break;
    await until(() => server.sockets.size === 0);
    expect(server.bodies).toHaveLength(1);
  });
});

describe("any split gives the same result", () => {
  test("of the bytes on a socket", async () => {
    const { writes } = faultCase("stream-comments-and-framing").input;
    const bytes = Buffer.from([...faultCase("stream-no-id").input.writes.slice(0, 3), ...writes].join(""));
    const { chunks: _, ...heard } = await reply({ writes: [bytes] });
    const whole = { ...heard, chunks: expect.any(Array) };
    expect(whole).toMatchObject({ text: "né 🙂", calls: [{}, {}] });
    expect(await reply({ writes: [...bytes].map((byte) => Uint8Array.of(byte)) })).toEqual(whole);
    const cuts = fc.uniqueArray(fc.integer({ min: 1, max: bytes.length - 1 }), { maxLength: 30 });
    const property = fc.asyncProperty(cuts, async (at) => {
      const starts = [0, ...at.sort((a, b) => a - b)];
      expect(await reply({ writes: starts.map((start, n) => bytes.subarray(start, starts[n + 1])) })).toEqual(whole);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  test("of any mixture of framings", async () => {
    const words = [
      "data: ",
      "error: ",
      "event: error",
      '{"a":1}',
      "{",
      "[DONE]",
      "proxy error",
      ":",
      "\n",
      "\r\n",
      "\r",
      "\n\n",
    ];
    const read = async (pieces: string[]) => (await Array.fromAsync(framesOf(ReadableStream.from(pieces)))).flat();
    const property = fc.asyncProperty(fc.array(fc.constantFrom(...words), { maxLength: 30 }), async (parts) => {
      expect(await read(parts.join("").split(""))).toEqual(await read([parts.join("")]));
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("refusals", () => {
  // biome-ignore format: one row a line
  const rows: [number, string, string, object?][] = [
    [500, "Failed to parse tool call arguments as JSON: [json.exception.parse_error.101]", "bad_request"],
    [500, "Jinja Exception: Conversation roles must alternate", "bad_request"],
    [500, "Failed to parse input at pos 12: the maximum context length", "model_output_unparsed"],
    [500, "model requires more system memory (9 GiB) than is available", "server"],
    [500, "runner process has terminated", "server", { retryable: true }],
    [503, "Loading model", "unavailable", { retryable: true }],
    [502, "<html><title>502 Bad Gateway</title></html>", "unavailable", { retryable: true }],
    [429, "Prompt is too long for this minute", "rate_limited", { retryable: true }],
    [429, "insufficient_quota", "rate_limited"],
    [401, "Invalid API Key", "unauthorized"],
    [400, "model 'nope' not found", "unknown_model"],
    [404, "The model `nope` does not exist.", "unknown_model"],
    [404, "File Not Found", "bad_request"],
    [500, "Context length exceeded", "context_overflow"],
    [400, "Please reduce the length of the messages or completion.", "context_overflow"],
    [400, "The input token count (8295) exceeds the maximum number of tokens allowed (8192).", "context_overflow", { window: 8192, prompt: 8295 }],
    [400, "litellm.ContextWindowExceededError: Max Input Tokens=8192, Got=9000", "context_overflow", { window: 8192, prompt: 9000 }],
    [400, "Prompt length 9000 is greater than max_seq_len 8192", "context_overflow", { window: 8192, prompt: 9000 }],
    [400, "Request length 7000 + 2048 is greater than max_seq_len 8192", "max_tokens_too_large", { window: 8192, prompt: 7000 }],
    [422, "Input validation error: `inputs` must have less than 8192 tokens. Given: 9000", "context_overflow", { window: 8192, prompt: 9000 }],
    [400, "Input length (9000 tokens) exceeds the maximum allowed length (8192 tokens).", "context_overflow", { window: 8192, prompt: 9000 }],
    [400, "Prompt contains 9000 tokens, too large for model with 8192 maximum context length", "context_overflow", { window: 8192, prompt: 9000 }],
    [500, "context deadline exceeded", "server", { retryable: true }],
    [400, "the input length exceeds the context length", "context_overflow"],
    [400, "The input (9000 tokens) is longer than the model's context length (8192 tokens).", "context_overflow", { window: 8192, prompt: 9000 }],
    [400, "This model's maximum context length is 8192 tokens. However, you requested 9092 tokens (900 in the messages, 8192 in the completion).", "max_tokens_too_large", { window: 8192, prompt: 900 }],
    [400, "'max_tokens' is too large: 9. This model's maximum context length is 8192 tokens and your request has 9000 input tokens", "context_overflow", { window: 8192, prompt: 9000 }],
  ];
  test.each(rows.map(([status, message, code, details = {}]) => ({ status, message, code, details })))(
    "$status $message",
    async ({ status, message, code, details }) => {
      const error = await failure({ status, writes: [JSON.stringify({ error: { message } })] });
      expect([error.code, error.details]).toEqual([code, { fault: error.message, retryable: false, ...details }]);
    },
  );

  test("Retry-After is read as seconds or as a date", async () => {
    const wait = async (value: string) =>
      (await failure({ status: 429, headers: { "retry-after": value }, writes: ["no"] })).details.retryAfterMs;
    expect(await wait("1.5")).toBe(1500);
    expect(await wait(new Date(Date.now() + 3_600_000).toUTCString())).toBeWithin(3_500_000, 3_600_001);
    expect(await wait("soon")).toBeUndefined();
  });

  test.each([200, 401])("a key that a %d echoes is hidden, and so are escape sequences", async (status) => {
    const writes = [JSON.stringify({ error: "bad\n\x1b[31mkey sk-a/b" }).replace("/", "\\/")];
    using server = await wireServer({ status, writes }, {}, "sk-a/b");
    await expect(hear(server.model)).rejects.toThrow(": bad key [key]");
  });

  test("a redirect is not followed", async () => {
    using other = await wireServer({ writes: [STOP] });
    const { message } = await failure({ status: 307, headers: { location: other.url }, writes: [] });
    expect(message).toContain(`a redirect to ${other.url}`);
    expect(other.bodies).toEqual([]);
  });
});

describe.each([
  ["Chat Completions", { writes: [STOP] }],
  ["Ollama", ollama({ done: true })],
])("requests in %s", (format, script) => {
  const images = [{ mime: "image/png", base64: "AAAA" }];
  const calls = ["a", "b"].map((id) => ({ id, name: "read", args: { path: id } }));
  const messages: Message[] = [
    { role: "user", text: "look", images },
    { role: "assistant", text: "", calls, reasoning: "hm", reasoningField: "reasoning_content" },
    { role: "tool", callId: "a", name: "read", text: "a.png", images },
    { role: "tool", callId: "b", name: "read", text: "b" },
    { role: "assistant", text: "done", calls: [] },
    { role: "user", text: "more" },
  ];

  test("extend each other byte for byte", async () => {
    using server = await wireServer(script);
    for (const length of [1, 4, 6]) await hear(server.model, { messages: messages.slice(0, length) });
    const [first = "", second = "", third = ""] = server.bodies;
    expect(second).toStartWith(first.slice(0, -2));
    expect(third).toStartWith(second.slice(0, -2));
  });

  test("carry the images of results where the format allows them", async () => {
    using server = await wireServer(script);
    await hear(server.model, { messages });
    const sent: { role: string }[] = server.lastBody().messages;
    const roles = sent.map((message) => message.role + (JSON.stringify(message).includes("AAAA") ? "+" : "")).join(" ");
    const results = format === "Ollama" ? "tool+ tool" : "tool tool assistant user+";
    expect(roles).toBe(`system user+ assistant ${results} assistant user`);
    const args = server.lastBody().messages[2].tool_calls[0].function.arguments;
    expect(args).toEqual(format === "Ollama" ? { path: "a" } : '{"path":"a"}');
  });

  test("say that an image was left out for a model that cannot see", async () => {
    using server = await wireServer(script, { vision: false });
    await hear(server.model, { messages });
    expect(server.bodies[0]).not.toContain("AAAA");
    expect(server.bodies[0]?.match(/1 image left out/g)).toHaveLength(2);
  });

  test("keep the tools when plain text is wanted, and set no sampling", async () => {
    using server = await wireServer(script);
    await hear(server.model, { toolChoice: "none", maxTokens: 9 });
    const { tools, messages: _, ...rest } = server.lastBody();
    expect(tools).toHaveLength(3);
    expect(rest).toEqual({
      model: "m",
      stream: true,
      ...(format === "Ollama"
        ? { truncate: false, shift: false, keep_alive: "30m", options: { num_ctx: 8192, num_predict: 9 } }
        : { stream_options: { include_usage: true }, max_tokens: 9, tool_choice: "none" }),
    });
  });
});
