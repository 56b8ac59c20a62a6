import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { hostedServer, KEY, refusal } from "../../test/support/hosted-server.ts";
import { event, messageStream, responseStream, STREAMS, USAGE } from "../../test/support/hosted-streams.ts";
import { scratch } from "../../test/support/scratch.ts";
import { greeting, hear, sse, wireServer } from "../../test/support/wire-server.ts";
import { connect } from "../engines/connect.ts";
import { depotOf } from "../engines/depot.ts";
import { HOSTED_BACKENDS } from "../store/settings-table.ts";
import { messagesWire } from "./messages.ts";
import { openRouterWire } from "./openrouter.ts";
import { responsesWire } from "./responses.ts";
import { exchange } from "./wire.ts";

const WIRES = {
  anthropic: (url, info) => messagesWire({ url }, info, {}),
  responses: (url) => responsesWire({ url }, "m"),
  openrouter: (url) => openRouterWire({ url }, { id: "m" }),
};

/** Plays the writes on a raw socket. `again` gives the next request, which holds the reply. */
async function play(backend, writes) {
  using server = await wireServer({ writes }, { hosted: true });
  const { info } = server.model;
  const wire = WIRES[backend](server.url, info);
  const reply = await hear({ stream: (...args) => exchange(wire, info, ...args) });
  const calls = reply.calls.map(({ id, name, args }) => ({
    id,
    name,
    args: reply.finish === "stop" && JSON.parse(args),
  }));
  const messages = [...greeting.messages, { role: "assistant", text: reply.text, calls, sealed: reply.sealed }];
  const again = () => wire.encode({ ...greeting, messages: wire.sealer({ ...greeting, messages }).messages });
  return { ...reply, parsed: calls, again };
}

function modelAt(server, more = {}) {
  const depot = depotOf({ home: scratch(), data: scratch() }, { TEST_KEY: KEY });
  return connect({ toolCalls: "auto", ...server.options, ...more }, { depot }, new AbortController().signal);
}

const words = fc.string({ unit: fc.constantFrom(...'ab {}[]":,\\\n\r\0é😀\u2028', "data: ", "<|im_end|>") });
const block = fc.oneof(
  fc.record({ text: words.map((text) => `x${text}`) }),
  fc.record({ thinking: words, proof: fc.base64String({ minLength: 4 }) }),
  fc.record({
    name: fc.constantFrom("read", "write"),
    args: fc.dictionary(words, fc.oneof(words, fc.record({ a: fc.record({ a: words }) })), { noNullPrototype: true }),
    late: fc.constantFrom(undefined, undefined, "arguments", "item", "response"),
  }),
);
const sizes = (most) => fc.array(fc.integer({ min: 1, max: most }), { minLength: 1 });

function cutBy(lengths, whole) {
  const pieces = [];
  for (let at = 0; at < whole.length; at += pieces.at(-1).length)
    pieces.push(whole.slice(at, at + lengths[pieces.length % lengths.length]));
  return pieces;
}

test.each(["anthropic", "responses"])(
  "%s: any cut of the deltas and the bytes gives the same reply, and it goes back in order",
  (backend) =>
    fc.assert(
      fc.asyncProperty(fc.array(block, { maxLength: 5 }), sizes(9), sizes(700), async (given, deltas, bytes) => {
        const blocks = [...given, { text: "end" }].map((each, at) =>
          "name" in each ? { ...each, id: `c${at}` } : each,
        );
        const events = STREAMS[backend](blocks, { cut: (text) => cutBy(deltas, text) });
        const reply = await play(backend, cutBy([...bytes, 400], Buffer.from(events.join(""))));
        const all = (field) => blocks.map((each) => each[field] ?? "").join("");
        expect([reply.text, reply.reasoning, reply.finish]).toEqual([all("text"), all("thinking"), "stop"]);
        expect(reply.parsed).toEqual(blocks.flatMap(({ id, name, args }) => (name ? { id, name, args } : [])));
        expect(reply.usage).toEqual(USAGE);
        if (!blocks.some((each) => each.proof)) return expect(reply.sealed).toBeUndefined();
        const body = reply.again();
        const sent = body.messages?.[1].content ?? body.input.slice(1);
        const gist = (item) => [
          item.signature ?? item.encrypted_content ?? item.name,
          item.thinking ?? item.summary?.[0].text ?? item.text ?? item.content?.[0].text,
        ];
        expect(sent.map(gist)).toEqual(blocks.map((each) => [each.proof ?? each.name, each.thinking ?? each.text]));
      }),
      { seed: 10, numRuns: 120 },
    ),
);

describe("endings", () => {
  const call = { name: "read", args: { path: "a.txt" }, id: "c1" };

  test.each([
    ["anthropic", "max_tokens"],
    ["anthropic", "pause_turn"],
    ["anthropic", "model_context_window_exceeded"],
    ["responses", "max_output_tokens"],
  ])("%s: %s is a reply that was cut", async (backend, stop) => {
    expect(await play(backend, STREAMS[backend]([{ text: "so" }], { stop }))).toMatchObject({
      text: "so",
      finish: "length",
    });
  });

  test("a call that the limit cut is marked, and thinking that was never signed is not kept", async () => {
    const events = messageStream([{ thinking: "hm", proof: "" }, call], { stop: "max_tokens" });
    const reply = await play("anthropic", events.toSpliced(-5, 2));
    expect(reply.calls).toMatchObject([{ name: "read", cutOff: true }]);
    expect(reply.sealed).toBeUndefined();
  });

  test.each([
    ["anthropic", "refusal", "refusal: Not this."],
    ["anthropic", "schema_enforcement_failed", "schema_enforcement_failed"],
    ["responses", "content_filter", "content_filter"],
    ["openrouter", "content_filter", "content_filter"],
  ])("%s: after %s no call is released", async (backend, stop, reason) => {
    const error = await play(backend, STREAMS[backend]([call], { stop })).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "declined", message: expect.stringContaining(`(${reason})`) });
  });

  test("two accounts of a call's arguments that disagree fail the reply", async () => {
    const events = responseStream([call]);
    events.push(events.pop().replace("a.txt", "b.txt"));
    await expect(play("responses", events)).rejects.toThrow("two different sets of arguments");
  });

  test("a server that does not stream is understood, with redacted thinking and phases", async () => {
    const content = [
      { type: "redacted_thinking", data: "AAAA" },
      { type: "tool_use", id: "c1", name: "read", input: call.args },
    ];
    const message = await play("anthropic", [JSON.stringify({ type: "message", content, stop_reason: "tool_use" })]);
    expect(message.again().messages[1].content).toEqual(content);

    const last = responseStream([{ text: "First I look.", phase: "commentary" }, call]).at(-1);
    const response = await play("responses", [JSON.stringify(JSON.parse(last.split("data: ")[1]).response)]);
    expect(response.parsed).toEqual([call]);
    expect(response.again().input[1]).toMatchObject({ phase: "commentary", content: [{ text: "First I look." }] });
  });

  const overloaded = event("error", { error: { type: "overloaded_error", message: "Overloaded" } });
  const failed = (code) => event("response.failed", { response: { error: { code, message: "Its reason" } } });
  const routed = sse({ error: { code: 502, message: "Its reason" }, choices: [{ delta: {}, finish_reason: "error" }] });
  test.each([
    ["anthropic", overloaded, "unavailable", "Overloaded"],
    ["anthropic", "", "incomplete_stream", "ended before"],
    ["responses", failed("server_error"), "server", "Its reason"],
    ["responses", event("error", { code: "rate_limit_exceeded", message: "Its reason" }), "rate_limited", "Its reason"],
    ["openrouter", routed, "unavailable", "Its reason"],
  ])("%s: %j may be tried again only before any output", async (backend, ending, code, reason) => {
    const events = STREAMS[backend]([{ text: "Some words" }]);
    for (const [sent, retryable] of [
      [1, true],
      [4, false],
    ]) {
      const error = await play(backend, [...events.slice(0, sent), ending].filter(Boolean)).catch((thrown) => thrown);
      expect(error).toMatchObject({ code, message: expect.stringContaining(reason), details: { retryable } });
    }
  });
});

describe("requests", () => {
  const image = { mime: "image/png", base64: "AAAA" };
  const foreign = [
    { role: "user", text: " ", images: [image] },
    {
      role: "assistant",
      text: "\n",
      reasoning: "local thoughts",
      reasoningField: "reasoning_content",
      sealed: { origin: "elsewhere", data: '[{"reasoning":{"type":"thinking"}}]' },
      calls: [
        { id: "functions.read:0", name: "read", args: {} },
        { id: "x".repeat(64), name: "no such.tool", args: {} },
      ],
    },
    { role: "tool", callId: "functions.read:0", name: "read", text: "", images: [image] },
    { role: "tool", callId: "x".repeat(64), name: "no such.tool", text: "" },
  ];

  test.each(HOSTED_BACKENDS)("%s takes another model's history, with every field of a request", async (backend) => {
    using server = hostedServer(backend);
    const model = await modelAt(server);
    const schema = { type: "object", properties: { a: { type: "object" } } };
    const sampling = backend === "anthropic" ? {} : { temperature: 0.5 };
    await hear(model, { messages: foreign, think: "xhigh", maxTokens: 2, toolChoice: "none", schema, sampling });
    await hear(model, { toolChoice: { name: "read" }, maxTokens: 1e6, think: "off" });
    await hear(model, { system: "", tools: [], toolChoice: "none" });
    expect(server.faults).toEqual([]);
    const [first, second, third] = server.requests;
    expect(JSON.stringify(first).match(/AAAA/g)).toHaveLength(2);
    expect(JSON.stringify(first)).not.toContain("local thoughts");
    expect([first, second]).toMatchObject(
      {
        anthropic: [
          { max_tokens: 2, tool_choice: { type: "none" }, output_config: { effort: "high", format: { schema } } },
          { max_tokens: 32_000, tool_choice: { type: "tool", name: "read" }, thinking: { type: "between_tools" } },
        ],
        responses: [
          {
            max_output_tokens: 16,
            temperature: 0.5,
            tool_choice: "none",
            reasoning: { effort: "xhigh" },
            text: { format: { schema } },
          },
          { tool_choice: { name: "read" }, reasoning: { effort: "none" } },
        ],
        openrouter: [
          {
            max_tokens: 16,
            temperature: 0.5,
            tool_choice: "none",
            reasoning: { effort: "high" },
            cache_control: {},
            response_format: { json_schema: { schema } },
          },
          { max_tokens: 8192, tool_choice: { function: { name: "read" } }, reasoning: { effort: "low" } },
        ],
      }[backend],
    );
    expect([third.thinking, third.reasoning, third.output_config]).toEqual([undefined, undefined, undefined]);
  });

  test("a budget fits the output limit, and waits for a new turn after another model's calls", async () => {
    using server = hostedServer("anthropic");
    const model = await modelAt(server, { model: "budgeted" });
    for (const request of [{}, { maxTokens: 5000 }, { maxTokens: 1500 }, { messages: foreign }])
      await hear(model, { think: "medium", ...request });
    await hear(await modelAt(server, { model: "always" }), { think: "off" });
    expect(server.requests.map(({ thinking }) => thinking?.budget_tokens)).toEqual([
      8192,
      2500,
      undefined,
      undefined,
      undefined,
    ]);
    expect(server.requests[4]).toMatchObject({ thinking: { type: "adaptive" }, output_config: { effort: "low" } });
    await expect(hear(model, { think: "low", toolChoice: { name: "read" } })).rejects.toThrow("Run /think off");
    await expect(hear(model, { sampling: { top_k: 1 } })).rejects.toThrow("has no field for top_k");
  });

  test("Anthropic's cache is marked after the system text and at the ends of the last two requests", async () => {
    using server = hostedServer("anthropic");
    const more = [
      { role: "assistant", text: "b", calls: [] },
      { role: "user", text: "c" },
    ];
    await hear(await modelAt(server), { messages: [...foreign, ...more] });
    const [{ system, messages }] = server.requests;
    const marks = [system, ...messages.map(({ content }) => content)].map((blocks) => !!blocks.at(-1).cache_control);
    expect(marks).toEqual([true, false, false, true, false, true]);
  });

  test("what a model or an organisation may not ask of Responses is left out from then on", async () => {
    const refuse = (message) => refusal(400, { type: "invalid_request_error", message });
    using server = hostedServer("responses", [
      refuse("Encrypted content is not supported with this model."),
      refuse("Your organization must be verified to generate reasoning summaries."),
      "Fine.",
    ]);
    expect((await hear(await modelAt(server), { think: "low" })).text).toBe("Fine.");
    expect(server.requests.map(({ include, reasoning }) => [!!include, !!reasoning.summary])).toEqual([
      [true, true],
      [false, true],
      [false, false],
    ]);
  });

  const raw = JSON.stringify({ error: { message: "The upstream reason" } });
  const spent = { error_code: "enforced_spend_limit_reached" };
  test.each([
    [401, { message: `Bad key ${KEY}` }, "unauthorized", false, "Bad key [key]. Check the key in TEST_KEY."],
    [403, { message: "Region not served" }, "unauthorized", false, "Region not served. Check what the key's account"],
    [402, { message: "This request requires more credits" }, "rate_limited", false, "more credits. Add credit"],
    [400, { message: "Your credit balance is too low." }, "rate_limited", false, "too low. Add credit"],
    [429, { code: "insufficient_quota", message: "Over quota" }, "rate_limited", false, "Over quota. Add credit"],
    [429, { type: "rate_limit_error", message: "No more", details: spent }, "rate_limited", false, "Add credit"],
    [429, { type: "rate_limit_error", message: "Slow down" }, "rate_limited", true, "Slow down. Wait and then"],
    [529, { type: "overloaded_error", message: "Overloaded" }, "unavailable", true, "Overloaded. Run /continue in"],
    [
      404,
      { type: "not_found_error", message: "model: x" },
      "unknown_model",
      false,
      "model: x. See `hearth models list",
    ],
    [400, { message: "x is not a valid model ID" }, "unknown_model", false, "See `hearth models list"],
    [400, { message: "prompt is too long: 210000 tokens > 200000 maximum" }, "context_overflow", false, "too long"],
    [
      400,
      { message: "Provider returned error", metadata: { raw, provider_name: "Acme" } },
      "bad_request",
      false,
      "(Acme): The upstream reason.",
    ],
  ])("%d %j gives the reason and the next step", async (status, error, code, retryable, words) => {
    using server = hostedServer("openrouter", [refusal(status, error)]);
    const thrown = await hear(await modelAt(server)).catch((failure) => failure);
    expect(thrown).toMatchObject({ code, message: expect.stringContaining(words), details: { retryable } });
  });
});
