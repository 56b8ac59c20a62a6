import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { editor } from "../support/editor.ts";
import { localServer } from "../support/mcp.ts";
import { call, modelServer } from "../support/model-server.ts";
import { project, until } from "../support/program.ts";
import { jsonLines } from "../support/requests.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const lastMessage = (request) => JSON.stringify(request.messages.at(-1));
const failure = (request: Promise<unknown>) =>
  request.then(
    () => expect.unreachable(),
    (error) => error,
  );

test("a turn streams, asks, shows its calls and plan, and is replayed by the next process", async () => {
  using model = modelServer([
    { reasoning: "Look first.", calls: [["read", { path: "a.txt" }]] },
    call("use", { tool: "todo", args: { todos: [{ text: "Fix it", state: "doing" }] } }),
    call("edit", { path: "a.txt", old: "two", new: "2" }),
    call("bash", { command: "echo started; until [ -e go ]; do sleep 0.01; done" }),
    "It is fixed now.",
  ]);
  const place = project({ "a.txt": "one\ntwo\n" }, [model.url]);
  const path = join(place.cwd, "a.txt");
  await using first = await editor(place);
  first.decide = () => "Yes, once";
  const { sessionId, prompt } = await first.session();
  const turn = prompt("Fix a.txt");
  await until(() =>
    first.cards().some((card) => card.status === "in_progress" && JSON.stringify(card).includes("```\\nstarted")),
  );
  await Bun.write(join(place.cwd, "go"), "");
  expect(await turn).toBe("end_turn");

  expect(readFileSync(path, "utf8")).toBe("one\n2\n");
  expect([first.said(), first.said("agent_thought_chunk"), first.said("user_message_chunk")]).toEqual([
    "It is fixed now.",
    "Look first.",
    "",
  ]);
  const diff = { type: "diff", path, oldText: "one\ntwo\n", newText: "one\n2\n" };
  const cards = [
    { kind: "read", status: "completed", locations: [{ path }] },
    { name: "todo", status: "completed" },
    { kind: "edit", status: "completed", content: [diff], locations: [{ path, line: 2 }] },
    { kind: "execute", status: "completed" },
  ];
  expect(first.cards()).toMatchObject(cards);
  expect(first.asked[0].toolCall).toMatchObject({ toolCallId: first.cards()[2].toolCallId, content: [{}, diff] });
  expect(first.asked[0].options.map(({ kind }) => kind)).toEqual([
    "allow_once",
    "allow_always",
    "allow_always",
    "allow_always",
    "reject_once",
  ]);
  expect(first.of("plan").at(-1).entries).toEqual([{ content: "Fix it", priority: "medium", status: "in_progress" }]);
  expect(first.of("usage_update").at(-1).size).toBe(32768);
  expect(first.of("session_info_update")).toMatchObject([{ title: "Fix a.txt" }]);
  await first.agent.request("session/close", { sessionId });

  await using second = await editor(place);
  const { sessions } = await second.agent.request("session/list", { cwd: place.cwd });
  expect(sessions).toMatchObject([{ sessionId, title: "Fix a.txt", cwd: place.cwd }]);
  expect(
    (await failure(second.agent.request("session/load", { sessionId, cwd: place.home, mcpServers: [] }))).message,
  ).toContain("belongs to");
  await second.agent.request("session/load", { sessionId, cwd: place.cwd, mcpServers: [] });
  expect([second.said("user_message_chunk"), second.said()]).toEqual(["Fix a.txt", "It is fixed now."]);
  expect(second.cards()).toMatchObject(cards);
  expect(second.asked).toEqual([]);
});

test("a prompt carries images and resources, and a slash command's message is sent", async () => {
  using model = modelServer(["Seen.", "Greeted."], { vision: true });
  const place = project({ ".claude/commands/greet.md": "Say hello to $ARGUMENTS" }, [model.url]);
  await using ed = await editor(place);
  const { prompt } = await ed.session();
  const uri = (name: string) => pathToFileURL(join(place.cwd, name)).href;
  await prompt(
    "Compare",
    { type: "resource_link", name: "a b.ts", uri: uri("a b.ts") },
    " with ",
    { type: "resource", resource: { uri: `${uri("c.ts")}#L1:2`, text: "unsaved ``` text" } },
    { type: "image", mimeType: "image/png", data: PIXEL },
  );
  const sent = lastMessage(model.requests[0]);
  expect(sent).toContain("Compare a b.ts with c.ts#L1:2\\n\\nc.ts#L1:2:\\n````\\nunsaved ``` text\\n````");
  expect(sent).toContain(PIXEL);
  expect(ed.of("available_commands_update")[0].availableCommands.map(({ name }) => name)).toContain("greet");
  expect(await prompt("/greet Ada")).toBe("end_turn");
  expect(lastMessage(model.requests[1])).toContain("Say hello to Ada");
  expect(await prompt("/mcp")).toBe("end_turn");
  expect(ed.said()).toContain("MCP servers");
  expect(model.requests).toHaveLength(2);
});

test("a plan is approved, the mode follows, and the model's questions are answered by choice and by typing", async () => {
  using model = modelServer([
    call("submit_plan", { plan: "1. Ask.\n2. Build." }),
    call("ask", { question: "Which database?", choices: ["SQLite", "PostgreSQL"] }),
    call("ask", { question: "What is its name?" }),
    "Built.",
  ]);
  await using ed = await editor(project({}, [model.url]));
  const { sessionId, modes, prompt } = await ed.session();
  expect(modes.currentModeId).toBe("build");
  await ed.agent.request("session/set_mode", { sessionId, modeId: "plan" });
  ed.decide = ({ toolCall }) => (toolCall.kind === "switch_mode" ? "Yes, build it" : "PostgreSQL");
  expect(await prompt("Add a store")).toBe("end_turn");
  expect(ed.asked[0].toolCall.content[0].content.text).toBe("1. Ask.\n2. Build.");
  expect(ed.of("current_mode_update").map(({ currentModeId }) => currentModeId)).toEqual(["plan", "build"]);
  expect(lastMessage(model.requests[2])).toContain("The user answers: PostgreSQL");
  expect(ed.said()).toContain("What is its name?");
  expect(await prompt("shop")).toBe("end_turn");
  expect(lastMessage(model.requests[3])).toContain("The user answers: shop");
  expect(ed.said()).toEndWith("Built.");
  expect(ed.cards().map(({ status }) => status)).toEqual(Array(4).fill("completed"));
});

test("cancelling ends a reply or a question, limits have their stop reasons, and an unknown option is a no", async () => {
  const write = call("write", { path: "new.txt", content: "x" });
  using model = modelServer([{ text: "Let me", hang: true }, write, write, call("read", { path: "." })]);
  const place = project({}, [model.url]);
  await using ed = await editor(place, ["--max-steps", "2"]);
  const { prompt, cancel } = await ed.session();
  const hanging = prompt("One");
  // The reply never ends, so its text can only have been streamed.
  await until(() => ed.said() === "Let me");
  expect((await failure(prompt("Too early"))).code).toBe(-32600);
  await cancel();
  expect(await hanging).toBe("cancelled");
  ed.decide = () => cancel().then(() => "cancelled");
  expect(await prompt("Two")).toBe("cancelled");
  ed.decide = () => "made up";
  expect(await prompt("Three")).toBe("max_turn_requests");
  expect(existsSync(join(place.cwd, "new.txt"))).toBe(false);
  expect(ed.cards().map(({ status }) => status)).toEqual(["failed", "failed", "completed"]);
});

test("text that is replaced is marked as withdrawn, and what replaces it is sent once", async () => {
  const frame = `data: ${JSON.stringify({ choices: [{ index: 0, delta: { content: "A false start " } }] })}\n\n`;
  using model = modelServer([new Response(frame, { headers: { "content-type": "text/event-stream" } }), "The answer."]);
  await using ed = await editor(project({}, [model.url]), [], { session: { notices: {} } });
  await (await ed.session()).prompt("Go");
  expect(ed.said()).toMatch(/^A false start\s+\*\(The text above is withdrawn\.\)\*\s+The answer\.$/);
  expect(new Set(ed.of("agent_message_chunk").map(({ messageId }) => messageId)).size).toBe(2);
  expect(ed.of("notice")[0].title).toStartWith("Trying again");
});

test("another client's turn shows, and a request is withdrawn when that client answers first", async () => {
  using model = modelServer(["Hello.", call("write", { path: "new.txt", content: "x" }), "Written."]);
  const place = project({}, [model.url]);
  await using one = await editor(place);
  const { sessionId, prompt } = await one.session();
  await prompt("Hi");
  await using other = await editor(place);
  await other.agent.request("session/load", { sessionId, cwd: place.cwd, mcpServers: [] });
  let withdrawn = false;
  other.decide = (_, signal) =>
    new Promise((answer) =>
      signal.addEventListener("abort", () => {
        withdrawn = true;
        answer("cancelled");
      }),
    );
  one.decide = () => until(() => other.asked.length > 0).then(() => "Yes, once");
  expect(await prompt("Write it")).toBe("end_turn");
  await until(() => withdrawn && other.said() === "Hello.Written.");
  expect(other.said("user_message_chunk")).toBe("HiWrite it");
  expect(other.cards()).toMatchObject([
    { status: "completed", content: [{ type: "diff", oldText: null, newText: "x" }] },
  ]);
});

test("an editor that closes leaves another client's question open", async () => {
  using model = modelServer(["Hello.", call("write", { path: "new.txt", content: "x" }), "Written."]);
  const place = project({}, [model.url]);
  await using one = await editor(place);
  const { sessionId, prompt } = await one.session();
  await prompt("Hi");
  one.decide = async () => {
    await using late = await editor(place);
    late.decide = () => new Promise(() => {});
    await late.agent.request("session/load", { sessionId, cwd: place.cwd, mcpServers: [] });
    await until(() => late.asked.length > 0);
    return "Yes, once";
  };
  await prompt("Write it");
  expect(existsSync(join(place.cwd, "new.txt"))).toBe(true);
});

test("a subagent's question is put in its parent, with invisible characters spelled out", async () => {
  const task = call("task", { prompt: "Make it", write: true });
  using model = modelServer([task, call("bash", { command: "touch 'a\u202e'" }), "Refused.", "Done."]);
  await using ed = await editor(project({}, [model.url]));
  await (await ed.session()).prompt("Go");
  expect(ed.asked[0].toolCall.title).toBe(`Allow bash? (from the task "Make it") touch 'a<U+202E>'`);
  expect(ed.cards().map(({ name, status }) => `${name} ${status}`)).toEqual(["task completed", "bash failed"]);
});

test("a patch of several files is shown file by file, and a program by its changes alone", async () => {
  const changes = [
    { path: "ü b.txt", old: "two", new: "2" },
    { path: "c.txt", to: "moved.txt" },
    { path: "d.txt", delete: true },
  ];
  const source = `await tools.read({path: "d.txt"}); await tools.patch({changes: ${JSON.stringify(changes)}})`;
  using model = modelServer([call("code", { source }), "Done."]);
  const place = project({ "ü b.txt": "one\ntwo", "c.txt": "c\n", "d.txt": "-- d\n" }, [model.url]);
  await using ed = await editor(place, ["--yes"]);
  await (await ed.session()).prompt("Go");
  const at = (name: string) => join(place.cwd, name);
  expect(ed.cards().map(({ name, status }) => `${name} ${status}`)).toEqual(["code completed", "patch completed"]);
  const { content } = ed.cards()[1];
  expect(content.filter(({ type }) => type === "diff")).toEqual([
    { type: "diff", path: at("ü b.txt"), oldText: "one\ntwo", newText: "one\n2" },
    { type: "diff", path: at("d.txt"), oldText: "-- d\n", newText: "" },
  ]);
  expect(JSON.stringify(content)).toContain(`${at("moved.txt")} is moved from ${at("c.txt")}`);
});

test("a project's settings are used only after a yes, and the editor's servers only in their session", async () => {
  const echo = call("mcp__shop__echo", { word: "ping" });
  using model = modelServer([echo, "Done.", echo, "Done."]);
  const place = project({ ".hearth/settings.json": '{"systemPrompt": "Speak like a pirate."}' }, [model.url]);
  await using ed = await editor(place, ["--yes", "--mcp-servers", "all"]);
  await (await ed.session()).prompt("Go");
  expect(JSON.stringify(ed.asked)).toContain("Speak like a pirate.");
  expect(JSON.stringify(model.requests[0])).not.toContain("pirate");
  ed.decide = () => "Yes";
  const shop = localServer();
  await (await ed.session([{ name: "shop", ...shop.entry, env: [] }])).prompt("Go");
  expect(JSON.stringify(model.requests[2])).toContain("pirate");
  expect(
    ed
      .cards()
      .filter(({ name }) => name === "mcp__shop__echo")
      .map(({ status }) => status),
  ).toEqual(["failed", "completed"]);
  expect(shop.starts()).toHaveLength(1);
});

test("bad input and a missing engine get typed errors, and the agent stays up", async () => {
  await using ed = await editor(project());
  ed.write(`not json\n[1]\n{"jsonrpc":"2.0","id":"x"}\n"${"x".repeat(33 * 2 ** 20)}"\n`);
  const { sessionId, prompt } = await ed.session();
  const errors = jsonLines(ed.output).flatMap(({ error }) => error?.data.code ?? []);
  expect(errors).toEqual(["parse_error", "invalid_request", "invalid_request", "too_large"]);
  const codeOf = async (method: string, params: object) => (await failure(ed.agent.request(method, params))).code;
  expect(await codeOf("session/new", { cwd: "here", mcpServers: [] })).toBe(-32602);
  expect(await codeOf("session/load", { sessionId: "nothing", cwd: "/", mcpServers: [] })).toBe(-32002);
  expect(await codeOf("session/prompt", { sessionId: "nothing", prompt: [] })).toBe(-32002);
  expect(await codeOf("session/prompt", { sessionId, prompt: [] })).toBe(-32602);
  expect(await codeOf("session/set_mode", { sessionId, modeId: "wild" })).toBe(-32602);
  expect(await codeOf("session/dance", {})).toBe(-32601);
  expect((await failure(prompt({ type: "image", mimeType: "image/png", data: "AAAA" }))).message).toContain("PNG");
  const missing = await failure(prompt("Hello"));
  expect(missing.data).toEqual({ code: "no_engine" });
  expect(missing.message).toContain("--base-url");
  expect(ed.said()).toBe("");
});
