import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { casesOfKind } from "../../../test/support/cases.ts";
import { outcomeOf, replyOf } from "../../../test/support/replies.ts";

const seeded = { seed: 7, numRuns: 60 };
const json = JSON.stringify;
const READ = { name: "read", args: { path: "a.txt" } };
const HERMES = '<tool_call>{"name":"read","arguments":{"path":"a.txt"}}</tool_call>';
const each = (args, render, separator = "") =>
  Object.entries(args)
    .map(([k, v]) => render(k, v))
    .join(separator);

const RENDER = {
  hermes: (name, args) => `<tool_call>\n${json({ name, arguments: args })}\n</tool_call>`,
  qwen: (name, args) =>
    `<tool_call>\n<function=${name}>\n${each(args, (k, v) => `<parameter=${k}>\n${v}\n</parameter>\n`)}</function>\n</tool_call>`,
  glm: (name, args) =>
    `<tool_call>${name}\n${each(args, (k, v) => `<arg_key>${k}</arg_key>\n<arg_value>${v}</arg_value>\n`)}</tool_call>`,
  mistral: (name, args) => `[TOOL_CALLS]${name}[ARGS]${json(args)}`,
  mistralList: (name, args) => `[TOOL_CALLS] [${json({ name, arguments: args, id: "abcdefghi" })}]`,
  llama: (name, args) => `<|python_tag|>${json({ type: "function", name, parameters: args })}<|eom_id|>`,
  llamaFunction: (name, args) => `<function=${name}>${json(args)}</function>`,
  gemma: (name, args) => `<|tool_call>call:${name}{${each(args, (k, v) => `${k}:<|"|>${v}<|"|>`, ",")}}<tool_call|>`,
  functionGemma: (name, args) =>
    `<start_function_call>call:${name}{${each(args, (k, v) => `${k}:<escape>${v}<escape>`, ",")}}<end_function_call>`,
  harmony: (name, args) =>
    `<|channel|>commentary to=functions.${name} <|constrain|>json<|message|>${json(args)}<|call|>`,
  harmonyRoleFirst: (name, args) =>
    `<|start|>assistant to=functions.${name}<|channel|>commentary json<|message|>${json(args)}<|call|>`,
  deepseekV3: (name, args) =>
    `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>${name}\n\`\`\`json\n${json(args)}\n\`\`\`<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  dsml: (name, args) =>
    `<｜DSML｜function_calls>\n<｜DSML｜invoke name="${name}">\n${each(args, (k, v) => `<｜DSML｜parameter name="${k}" string="true">${v}</｜DSML｜parameter>\n`)}</｜DSML｜invoke>\n</｜DSML｜function_calls>`,
  minimax: (name, args) =>
    `<minimax:tool_call>\n<invoke name="${name}">\n${each(args, (k, v) => `<parameter name="${k}">${v}</parameter>\n`)}</invoke>\n</minimax:tool_call>`,
  kimi: (name, args) =>
    `<|tool_calls_section_begin|><|tool_call_begin|>functions.${name}:0<|tool_call_argument_begin|>${json(args)}<|tool_call_end|><|tool_calls_section_end|>`,
  pythonic: (name, args) =>
    `<|tool_call_start|>[${name}(${each(args, (k, v) => `${k}=${json(v)}`, ", ")})]<|tool_call_end|>`,
};

const AWKWARD = [
  '"',
  "'",
  "\\",
  "\n",
  " ",
  "{",
  "}",
  "]",
  ")",
  ",",
  ":",
  "```",
  "`",
  "$&",
  "§0§",
  "...",
  "&amp;",
  "é🙂",
];
const contents = fc
  .array(fc.oneof(fc.constantFrom(...AWKWARD, "</think>", "</tool_call>x", "<b>", HERMES), fc.string()), {
    maxLength: 12,
  })
  .map((parts) => parts.join(""));

describe("fault cases", () => {
  for (const { id, input, expected } of casesOfKind("leak")) {
    test.each(input.text_variants as string[])(`${id} %#`, async (text) => {
      const ending = { type: input.field === "content" ? "text" : "reasoning" } as const;
      const outcome = await outcomeOf(text, ending);
      expect(outcome.calls).toEqual(expected.calls.map((call) => ({ name: call.name, args: call.arguments })));
      const answer = expected.text_unchanged ? text : (expected.text ?? "");
      expect(outcome.text).toBe(answer);
      const { chunks } = await replyOf(text, ending);
      expect(chunks.map((chunk) => (chunk.type === "text" ? chunk.text : "")).join("")).toBe(answer);
    });
  }
});

describe.each(Object.entries(RENDER))("%s", (_, render) => {
  test("carries any content, however it is split", () =>
    fc.assert(
      fc.asyncProperty(contents, fc.integer({ min: 1, max: 40 }), async (content, size) => {
        const args = { path: "a.txt", content };
        const text = `Writing.\n${render("write", args)}`;
        const reply = await replyOf(text.match(new RegExp(`[^]{1,${size}}`, "g")));
        expect([reply.text, reply.calls]).toEqual(["Writing.", [{ name: "write", args }]]);
      }),
      seeded,
    ));

  test("reads several calls, and one without arguments", async () => {
    const outcome = await outcomeOf(`${render("read", READ.args)}\n${render("ping", {})}\n`);
    expect([outcome.text, outcome.calls]).toEqual(["", [READ, { name: "ping", args: {} }]]);
  });

  test("never completes a call that was cut off", async () => {
    const args = { path: "a.txt", content: "one } two" };
    const text = render("write", args);
    for (let length = 1; length < text.length; length++) {
      for (const finish of ["length", "stop"] as const) {
        const reply = await replyOf([text.slice(0, length)], { finish });
        for (const call of reply.calls.filter((one) => !one.problem)) expect(call.args).toEqual(args);
        if (length > text.indexOf("a.txt") && length < text.indexOf("two")) {
          expect([reply.text, reply.calls]).toEqual([
            "",
            [
              {
                name: "write",
                args: {},
                problem: expect.stringContaining(finish === "length" ? "cut off" : "not complete"),
              },
            ],
          ]);
        }
      }
    }
  });

  test("is recovered from a fence that is the whole reply, if the tool is offered", async () => {
    const fenced = (name) => `\`\`\`xml\n${render(name, READ.args)}\n\`\`\`\n`;
    expect(await outcomeOf(fenced("read"))).toMatchObject({ text: "", calls: [READ] });
    expect(await outcomeOf(fenced("other"))).toMatchObject({ text: fenced("other"), calls: [] });
  });

  test("stays text when quoted", async () => {
    const call = render("read", READ.args);
    const quoted = [
      `\`\`\`\n${call}\n\`\`\`\nLike that.`,
      `So:\n~~~xml\n${call}\n~~~\n`,
      call.replace(/^/gm, "> "),
      `Write ${call}, then stop.`,
    ];
    for (const text of quoted.filter((one) => !one.startsWith("```") || !call.includes("```"))) {
      expect(await outcomeOf(text)).toEqual({ text, reasoning: "", calls: [] });
    }
  });
});

test.each([
  '<tool_call>{"name":"read","arguments":{"path":"a.txt"}}',
  '<tool_call>{"name":"read","arguments":{"path":"a.txt"}</tool_call>',
  '<tool_call>{"name":"read","arguments":{"path":"a.txt"}}}</tool_call>',
  '<tool_call>{"arguments":"{\\"path\\":\\"a.txt\\"}","name":"read"}</tool_call>',
  "<tool_call>{'name': 'read', 'arguments': {'path': 'a.txt',}}</tool_call>",
  '<tool_call>\n```json\n{"name":"read","path":"a.txt"}\n```\n</tool_call>',
  "<tool_call>\n<function=read>\n<parameter=path>\na.txt\n</function>\n</tool_call>",
  "<function=read>\r\n<parameter=path>\r\na.txt\r\n</parameter>\r\n</function>",
  `\n\n    ${HERMES}`,
  "<function=read><parameter=path>a.txt</parameter></function>",
  '<function_calls>read("a.txt")</function_calls>',
  '[TOOL_CALLS]read{"path":"a.txt"}',
  '[TOOL_REQUEST]{"name":"read","arguments":{"path":"a.txt"}}[END_TOOL_REQUEST]',
  '\n{"type":"function","function":{"name":"functions.Read","arguments":{"path":"a.txt"}}}\n',
  '```\n[{"name":"read_file","arguments":{"path":"a.txt"}}]\n```\n',
  "```python\n[read(path=r'a.txt', limit=None)]\n```",
  `${HERMES}\n<tool_response>\nmade up\n</tool_response>\nIt says made up.`,
  `<think>So:\n${HERMES}`,
  '```tool_code\nread(path="a.txt")\n```',
  '```tool_code\nprint(default_api.read(path="a.txt"))\n```\n',
])("recovers %j", async (text) => {
  expect(await outcomeOf(text)).toMatchObject({ text: "", calls: [READ] });
});

test.each([
  `Use \`${HERMES}\` here.`,
  `Use \`\` \` ${HERMES} \`\``,
  `\`\`\`\`md\n\`\`\`\n${HERMES}\n\`\`\`\n\`\`\`\``,
  "The <tool_call> tag opens a call, and <function=name> names it.",
  `Example:\n\n    ${HERMES}\n    ${HERMES}\n`,
  "It begins with <tool_call>",
  "<tools>\n<tool>hammer</tool>\n</tools>",
  '<tools>\n{"type":"function","function":{"name":"read","parameters":{"type":"object","properties":{}}}}\n</tools>',
  '{"name":"read","version":"1.0.0"}',
  '{"name":"read","description":"Reads.","parameters":{"path":"a"}}',
  '{"name":"read","parameters":{"path":"a.txt"}} is what I would send.',
  'I would send {"name":"read","parameters":{"path":"a.txt"}}',
  "[print(end='x')]",
  "[read(path=name) for name in names]",
  "[read](https://example.com) it",
  "commentary to=the editor",
  `Use **${HERMES}** for it.`,
  `Write <code>${HERMES}</code> there.`,
  `The tag ${HERMES} (Hermes) is used.`,
  `The syntax ${HERMES} — is Hermes.`,
  `例如${HERMES}就是一个调用。`,
  `| a | b |\n|-|-|\n| Hermes | ${HERMES} |\n`,
  `Two are ${HERMES} ${HERMES} And so on.`,
  `Write ${HERMES} or ${HERMES}`,
  `${HERMES} is a call.`,
  `A call looks like this:\n\n${HERMES}\n${HERMES}\n\nAny questions?`,
  `Here.\n${HERMES}\nI have not run it.`,
  `You would send\n${HERMES}\nand wait.`,
  `For example:\n${HERMES}`,
  '```tool_code\nprint("hi")\n```',
  '```tool_code\nprint(other(path="a.txt"))\n```',
  '```tool_code\nread(path="a.txt")\n```\nThat is how Gemma calls.',
  '```python\nread(path="a.txt")\n```',
])("leaves %j as it is", async (text) => {
  expect(await outcomeOf(text)).toEqual({ text, reasoning: "", calls: [] });
});

test.each([
  `Let me check.\n${HERMES}\nI'll wait for the result.`,
  `Let me see what the format looks like:\n${HERMES}\nThen I will fix the syntax.`,
  `There is a syntax error in examples/format.ts.\n${HERMES}\nWaiting.`,
  `Checking the format:\n${HERMES}`,
  `Reading. ${HERMES}<tool_response>an example</tool_response>`,
])("makes the call in %j", async (text) => {
  expect((await outcomeOf(text)).calls).toEqual([READ]);
});

test("a value may hold its own format's markup", async () => {
  for (const render of [RENDER.qwen, RENDER.glm, RENDER.minimax]) {
    const args = { path: "a.md", content: `Example:\n${render("read", READ.args)}\nThe end.` };
    const text = render("write", args);
    expect((await outcomeOf(text)).calls).toEqual([{ name: "write", args }]);
    const { calls } = await outcomeOf(text.slice(0, text.indexOf("The end")));
    expect(calls.map((call) => call.problem)).toEqual([expect.stringContaining("not complete")]);
  }
  const args = { path: "a.md", content: "Open with <parameter=key> and go on." };
  expect((await outcomeOf(RENDER.qwen("write", args))).calls).toEqual([{ name: "write", args }]);
});

test("Python literals are parsed, and expressions refused", async () => {
  const text = `[multi_edit(path='it\\'s', edits=[{'old': """a\n"b" """, 'new': '\\x41\\d'}]), bash(command="ls", background=True)]`;
  expect((await outcomeOf(text)).calls.map((call) => call.args)).toEqual([
    { path: "it's", edits: [{ old: 'a\n"b" ', new: "A\\d" }] },
    { command: "ls", background: true },
  ]);
  const { calls } = await outcomeOf("<|tool_call_start|>[bash(command=input())]<|tool_call_end|>");
  expect(calls[0].problem).toContain("not complete, valid JSON");
});

test("prose around calls is kept, and a marked call may name any tool", async () => {
  const outcome = await outcomeOf(`\`\`\`sh\nls\n\`\`\`\nFirst. ${HERMES}\nThen.\n${RENDER.glm("todo", { a: "b" })}\n`);
  expect(outcome.text).toBe("```sh\nls\n```\nFirst.\nThen.");
  expect(outcome.calls.map((call) => call.name)).toEqual(["read", "todo"]);
});

test("a call in reasoning counts only when it ends a reply that holds nothing else", async () => {
  const considered = `Maybe\n${RENDER.hermes("bash", { command: "rm a" })}\nNo.`;
  expect((await outcomeOf(considered, { type: "reasoning" })).calls).toEqual([]);
  const decided = await outcomeOf(`${considered}\n${HERMES}\n`, { type: "reasoning" });
  expect(decided).toEqual({ text: "", reasoning: considered, calls: [READ] });
  expect((await outcomeOf("Done.", { before: [{ type: "reasoning", text: HERMES }] })).calls).toEqual([]);
});

test("native calls win, and their duplicate markup is dropped", async () => {
  const outcome = await outcomeOf(`Reading.\n${HERMES}`, { calls: [{ name: "ping", args: "{}" }] });
  expect(outcome).toMatchObject({ text: "Reading.", calls: [{ name: "ping", args: {} }] });
});

test("any chunking of any mix of markup gives the same result", () => {
  const whole = Object.values(RENDER).map((render) => render("read", READ.args));
  const bits = [
    "<think>",
    "</think>",
    "<tool_call>",
    '{"name":"read",',
    '"arguments":{}}',
    "<\u200b|im_end|>",
    "> ",
    "x".repeat(190),
  ];
  const parts = fc.oneof(fc.constantFrom(...whole), fc.constantFrom(...bits, ...AWKWARD), fc.constantFrom(...bits));
  return fc.assert(
    fc.asyncProperty(fc.array(parts, { maxLength: 8 }), fc.constantFrom("stop", "length"), async (list, finish) => {
      const { text, reasoning, calls } = await replyOf(list, { finish });
      expect({ text, reasoning, calls }).toEqual(await outcomeOf(list.join(""), { finish }));
    }),
    { seed: 7, numRuns: 400 },
  );
});

test("prose is never changed", () => {
  const words = fc.oneof(
    fc.string(),
    fc.constantFrom(...AWKWARD, "\n\n", "<tool", "[TOOL", "<think", "\u200b", "<", "["),
  );
  return fc.assert(
    fc.asyncProperty(fc.array(words), async (list) => {
      const text = list.join("");
      fc.pre(!text.includes("<think>"));
      expect(await outcomeOf(text)).toEqual({ text, reasoning: "", calls: [] });
    }),
    { seed: 7, numRuns: 400 },
  );
});
