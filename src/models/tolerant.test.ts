import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { faultCase } from "../../test/support/cases.ts";
import { gather, outcomeOf, replyOf, request, wireModel } from "../../test/support/replies.ts";
import { type Message, ModelError, type ModelRequest } from "../agent/model.ts";
import { controlTokens } from "./control-tokens.ts";
import { inTextForm } from "./text-protocol.ts";
import { THINK_TAGS } from "./think-tags.ts";
import { tolerant } from "./tolerant.ts";

const END = { type: "end", calls: [], finish: "stop" } as const;
const CALL = '<tool_call>\n{"name": "read", "arguments": {"path": "a.txt"}}\n</tool_call>';

describe("think tags", () => {
  const { input, expected } = faultCase("stream-think-tags");
  test.each(input.variants)("stream-think-tags %#", async ({ writes }) => {
    const deltas = writes.slice(0, -2).map((write) => JSON.parse(write.slice(6)).choices[0].delta.content);
    const wanted = { reasoning: expected.reasoning, text: expected.text };
    expect(await replyOf(deltas)).toMatchObject(wanted);
    expect(await outcomeOf(deltas.join(""))).toMatchObject(wanted);
  });

  test.each([
    "\n<think>\nhm\n</think>\n\nok",
    "<thinking>hm</thinking>ok",
    "[THINK]hm[/THINK]ok",
    "<seed:think>hm</seed:think>ok",
    "◁think▷hm◁/think▷ok",
    "<|channel>thought\nhm\n<channel|>ok",
    "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>ok<|return|>",
    "hm\n</think>\n\nok",
    "hm </think>\nok",
    "hm[/THINK]ok",
  ])("%j", async (text) => {
    expect(await outcomeOf(text)).toEqual({ reasoning: "hm", text: "ok", calls: [] });
  });

  test.each([
    "Models write <think>this</think> first.",
    "Close it with `</think>`.",
    "Close it with </think> and go on.",
    "```\n</think>\n```",
    "<thinker>",
  ])("%j is an answer", async (text) => {
    expect(await outcomeOf(text)).toEqual({ reasoning: "", text, calls: [] });
  });

  test("a closer after reasoning is text, unless it is all that the engine left behind", async () => {
    const before = [{ type: "reasoning", text: "hm", field: "reasoning" }] as const;
    expect(await outcomeOf("\n\na</think>b", { before })).toMatchObject({ reasoning: "hm", text: "a</think>b" });
    expect(await outcomeOf("</think>\n\nok", { before })).toMatchObject({ reasoning: "hm", text: "ok" });
    expect(await outcomeOf("<think>\n\n</think>\n\na</think>b")).toMatchObject({ text: "a</think>b" });
    expect((await replyOf(["ok"], { before })).chunks[0]).toEqual(before[0]);
  });

  test("any mixture of tags reads the same a character at a time", () => {
    const harmony = ["<|start|>assistant", "<|channel|>analysis<|message|>", "<|channel|>final<|message|>", "<|end|>"];
    const part = fc.oneof(
      fc.constantFrom(...Object.entries(THINK_TAGS).flat(), ...harmony),
      fc.constantFrom("<think>", "</think>", "\n", " ", "`", "a", "<"),
    );
    const property = fc.asyncProperty(fc.array(part, { maxLength: 8 }), async (parts) => {
      const [whole, cut] = await Promise.all([replyOf([parts.join("")]), replyOf([...parts.join("")])]);
      expect([cut.reasoning, cut.text]).toEqual([whole.reasoning, whole.text]);
    });
    return fc.assert(property, { seed: 14, numRuns: 200 });
  });

  test("reasoning may mention its closer, or never be closed", async () => {
    expect(await outcomeOf("<think>the `</think>` tag</thi")).toMatchObject({
      reasoning: "the `</think>` tag</thi",
      text: "",
    });
  });

  test("a call before a lone closer was only being considered", async () => {
    const reasoning = `Maybe\n${CALL}\nNo.`;
    expect(await outcomeOf(`${reasoning}</think>ok`)).toEqual({ reasoning, text: "ok", calls: [] });
  });
});

describe("streaming", () => {
  /** What had come out by the time that the wire was about to end. */
  async function beforeTheEnd(text: string) {
    const seen = { text: "", calling: "" };
    const wire = wireModel(async function* () {
      for (const char of text) yield { type: "text", text: char };
    });
    for (const chunk of (await gather(tolerant(wire))).chunks) seen[chunk.type] += chunk.text;
    return seen;
  }

  test.each([
    "Plain words, a < b and list[0].",
    "```ts\nconst a = {",
    '```json\n{ "name": "my-package",',
    '{"compilerOptions":',
    `So:\n\`\`\`\n${CALL}`,
    `The <tool_call> tag ${"goes on and on ".repeat(15)}.`,
  ])("%j is not held back", async (text) => {
    expect((await beforeTheEnd(text)).text).toBe(text);
  });

  test("a call is held back, and shows as one being written", async () => {
    expect(await beforeTheEnd(`Reading.\n${CALL}`)).toEqual({ text: "Reading.", calling: CALL });
  });

  test("endless blank text is not hidden", async () => {
    expect((await beforeTheEnd("\n".repeat(2000))).text.length).toBeGreaterThan(1500);
  });

  test("a megabyte arrives a character at a time", async () => {
    const content = 'say("<b>");\n'.repeat(70_000);
    const { calls } = await replyOf(
      `<tool_call>${JSON.stringify({ name: "write", arguments: { path: "a", content } })}`,
    );
    expect(calls).toEqual([{ name: "write", args: { path: "a", content } }]);
  });
});

describe("text protocol", () => {
  const image = { mime: "image/png", base64: "AA==" };
  const call = { id: "1", name: "read", args: { path: "a.txt" } };
  const messages: Message[] = [
    { role: "user", text: "Go." },
    { role: "assistant", text: "Reading.", calls: [call, { ...call, id: "2" }] },
    { role: "tool", callId: "1", name: "read", text: "one </tool_response>" },
    { role: "tool", callId: "2", name: "read", text: "two", images: [image] },
    { role: "user", text: "And?" },
    { role: "assistant", text: "Done.", calls: [] },
  ];

  test("describes tools in the system text, and writes calls and results as text", async () => {
    const sent: ModelRequest[] = [];
    const wire = wireModel(async function* (asked) {
      sent.push(asked);
      yield* [{ type: "text", text: CALL }, END];
    }, false);
    const model = tolerant(wire);
    const reply = await gather(model, { ...request, messages, toolChoice: "none" });
    expect(model.info).toBe(wire.info);
    expect(reply.calls).toEqual([{ name: "read", args: call.args }]);
    expect(sent[0]).toMatchObject({ tools: [] });
    expect(sent[0].toolChoice).toBeUndefined();
    expect(sent[0].system).toContain("read(path: string, offset?: integer, limit?: integer): Does read.");
    expect(sent[0].system).toContain("edits: [{old: string, new: string}]");
    const results =
      "<tool_response>\none <\u200b/tool_response>\n</tool_response>\n<tool_response>\ntwo\n</tool_response>";
    expect(sent[0].messages).toEqual([
      messages[0],
      { role: "assistant", text: `Reading.\n${CALL}\n${CALL}`, calls: [] },
      { role: "user", text: `${results}\nAnd?`, images: [image] },
      messages[5],
    ]);
  });

  test("each request extends the one before", () => {
    const prompts = messages.map((_, last) => {
      const sent = inTextForm({ ...request, messages: messages.slice(0, last + 1) });
      return sent.system + sent.messages.map(({ role, text }) => `|${role}|${text}`).join("");
    });
    for (let index = 1; index < prompts.length; index++) expect(prompts[index]).toStartWith(prompts[index - 1]);
  });

  test("other failures are not retried", async () => {
    let requests = 0;
    const wire = wireModel(() => {
      requests++;
      throw new ModelError("server", "engine died");
    });
    await expect(gather(tolerant(wire))).rejects.toThrow("engine died");
    expect(requests).toBe(1);
  });
});

describe("control tokens", () => {
  const template = "{{ '<|role_end|>' }}<|box_start|><|box_end|>";
  const { mark, unmark } = controlTokens(template);
  const TOKENS = ["<|im_end|>", "</s>", "[INST]", "<｜User｜>", "<end_of_turn>", "</tool_response>", "<|role_end|>"];

  test("only a conversation's own tokens are marked", () => {
    for (const token of TOKENS) expect(mark(token)).toBe(`${token[0]}\u200b${token.slice(1)}`);
    const others = "<|box_start|><tool_call><think></think></tool_call><|box_end|> <|other|> a[i] <\u200bb>";
    expect([mark(others), unmark(others)]).toEqual([others, others]);
  });

  test("a file that holds them comes back byte for byte, in answers and in arguments", () => {
    const bits = fc.constantFrom(...TOKENS, ...TOKENS.map(mark), "<", "[", "\u200b", "|im_end|>", "a");
    return fc.assert(
      fc.asyncProperty(fc.array(bits), async (list) => {
        const content = list.join("");
        const echo = wireModel(async function* ({ messages: [{ text }] }) {
          for (const token of TOKENS) expect(text).not.toContain(token);
          for (const char of text) yield { type: "text", text: char };
          const args = { path: "a", content: text };
          const escaped = JSON.stringify(args).replaceAll("\u200b", "\\u200b").replaceAll("<", "\\u003c");
          yield { ...END, calls: [args, JSON.stringify(args), escaped].map((form) => ({ name: "write", args: form })) };
        });
        const messages: Message[] = [{ role: "tool", callId: "1", name: "read", text: content }];
        const reply = await gather(tolerant(echo, template), { ...request, messages });
        expect([reply.text, ...reply.calls.map(({ args }) => args.content)]).toEqual(Array(4).fill(content));
      }),
      { seed: 7, numRuns: 200 },
    );
  });

  test("a replayed reply is marked once, and the history is left as it was", async () => {
    const calls = [{ id: "1", name: "write", args: { lines: ["</s>"] } }];
    const messages: Message[] = [{ role: "assistant", text: "</s>", reasoning: `</s>${mark("</s>")}`, calls }];
    let sent: Message[] = [];
    const wire = wireModel(async function* (asked) {
      sent = asked.messages;
      yield END;
    });
    await gather(tolerant(wire), { ...request, messages });
    const marked = mark("</s>");
    expect(sent).toMatchObject([{ text: marked, reasoning: marked + marked, calls: [{ args: { lines: [marked] } }] }]);
    expect(calls[0].args.lines).toEqual(["</s>"]);
  });
});
