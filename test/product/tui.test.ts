import { expect, test } from "bun:test";
import { call, modelServer } from "../support/model-server.ts";
import { project } from "../support/program.ts";
import { IDLE, KEY, terminal } from "../support/terminal.ts";

const paragraphs = (count) => Array.from({ length: count }, (_, index) => `Paragraph ${index}.`);

test("a reply is drawn as Markdown, with its thinking folded and its controls spelled out", async () => {
  const text = "# Title\n\nSome **bold** &#27;[2J \u202e\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n```py\nreturn 1\n```";
  using server = modelServer([{ reasoning: "private musing", text }]);
  await using ui = terminal(project({}, [server.url]), ["hello"], { rows: 30 });
  await ui.sees("return 1");
  const screen = await ui.sees(IDLE);
  expect(screen).toContain("› hello\n\n▸ Thought · 2 words\n\n  Title\n\n  Some bold <U+001B>[2J <U+202E>");
  expect(screen).toContain("  a   b\n  ──  ──\n  1   2");
  expect(screen).toMatch(/build · scripted · \d+% of 32k/);
  expect(ui.cell("bold").isBold()).toBeTruthy();
  expect(ui.cell("return").isFgDefault()).toBe(false);
  ui.press(KEY.ctrl("t"));
  await ui.sees("private musing");
  expect(ui.cell("private").isDim()).toBeTruthy();
});

test("with NO_COLOR at 40 columns there is no colour, and wide text wraps whole", async () => {
  const text = "日本語の文章".repeat(8);
  using server = modelServer([`${text}\n\n\`\`\`js\nconst a = 1\n\`\`\``]);
  await using ui = terminal(project({}, [server.url]), ["hello"], { columns: 40, env: { NO_COLOR: "1" } });
  expect((await ui.sees("const a")).replace(/\s/g, "")).toContain(text);
  expect(ui.output().replaceAll("\x1b", "^")).not.toMatch(/\^\[(\d+;)*(3\d|9[0-7])(;\d+)*m/);
  ui.resize(120, 24);
  await ui.sees(text);
});

test("a paste, marked or not, stays one message until Enter", async () => {
  using server = modelServer(["Got it."]);
  await using ui = terminal(project({}, [server.url]));
  await ui.sees(IDLE);
  ui.press("one\rtwo\r");
  await ui.sees("› one\n  two");
  ui.paste("three\r\n\tfour\r\n");
  await ui.sees("  three\n      four");
  ui.press(KEY.enter);
  await ui.sees("Got it.");
  expect(server.requests).toHaveLength(1);
  expect(server.requests[0].messages.at(-1).content).toEndWith("one\ntwo\nthree\n\tfour\n");
  ui.press(KEY.up);
  await ui.sees("─\n› one\n  two");
});

test("during a turn Enter steers and Tab queues", async () => {
  const gate = Promise.withResolvers<void>();
  using server = modelServer(async (_body, index) => {
    await gate.promise;
    return [call("read", { path: "a.txt" }), "First answer.", "Second answer."][index];
  });
  await using ui = terminal(project({ "a.txt": "a\n" }, [server.url]), ["start"]);
  await ui.waitFor("the first request", () => server.requests.length > 0);
  await ui.send("afterwards", KEY.tab);
  await ui.send("right now");
  expect(await ui.sees("↳ next step: right now")).toContain("↳ queued: afterwards");
  gate.resolve();
  expect(await ui.sees("Second answer.")).toMatch(/✓ read a\.txt.*› right now.*First answer.*› afterwards/s);
});

test("Esc interrupts, keeps the partial reply and gives waiting messages back", async () => {
  using server = modelServer([{ text: "Half a thought", hang: true }]);
  await using ui = terminal(project({}, [server.url]), ["start"]);
  await ui.sees("Half a");
  await ui.send("later", KEY.tab);
  ui.press("draft");
  await ui.sees("› draft");
  ui.press(KEY.escape);
  const screen = await ui.sees("Interrupted");
  expect(screen).toContain("Half a thought");
  expect(screen).toContain("─\n› later\n\n  draft\n─");
  expect(server.requests).toHaveLength(1);
});

test("full screen scrolls by key and wheel, and is silent when idle", async () => {
  using server = modelServer([paragraphs(60).join("\n\n")]);
  await using ui = terminal(project({}, [server.url]), ["hello"]);
  await ui.sees("Paragraph 59.");
  await ui.sees(IDLE);
  ui.press(KEY.wheelUp);
  expect(await ui.sees("more below")).not.toContain("Paragraph 59.");
  ui.press(KEY.ctrlHome);
  await ui.sees("› hello");
  ui.press(KEY.ctrlEnd);
  await ui.sees("Paragraph 59.");
  const written = ui.output().length;
  await Bun.sleep(200);
  expect(ui.output().length).toBe(written);
});

test("inline, output reaches the scrollback once and outlives a resize and the exit", async () => {
  const lines = [...paragraphs(40), "The end."];
  using server = modelServer([{ text: lines.join("\n\n"), hang: true }, "Second answer."]);
  await using ui = terminal(project({}, [server.url]), ["--inline", "hello"], { before: "earlier output\r\n" });
  await ui.sees("The end");
  expect(ui.history()).toContain("Paragraph 0.");
  ui.resize(42, 16);
  await ui.sees(/─\n› Enter steers.*\n─{42}\n {2}local · build/);
  ui.press(KEY.escape);
  await ui.sees("Interrupted");
  ui.resize(100, 30);
  await ui.send("again");
  await ui.sees("Second answer.");
  await ui.sees(IDLE);
  ui.press(KEY.ctrl("d"));
  await ui.sees("hearth --resume");
  const history = ui.history();
  expect(history).toStartWith("earlier output\n▲ Hearth");
  expect(history.match(/Paragraph \d+\./g)).toEqual(paragraphs(40));
  expect(history).toMatch(/Interrupted\n\n› again\n\n {2}Second answer\.\n\nResume with/);
});

test("inline, narrowing leaves no copy of the composer", async () => {
  using server = modelServer(["The answer."]);
  await using ui = terminal(project({}, [server.url]), ["--inline", "hello"], { columns: 120 });
  await ui.sees(/The answer.*Ask for anything/s);
  // Rows that were printed just now make the UI leave what is above the cursor alone.
  await Bun.sleep(250);
  ui.resize(40, 24);
  await ui.sees(/\n {2}The answer\.\n\n─{40}\n› Ask for anything\n─{40}\n {2}local · build[^\n]*$/);
});

test("with no engine it says what to run, and stays usable", async () => {
  await using ui = terminal(project(), [], { rows: 40 });
  await ui.sees("--demo");
  await ui.send("/quit");
  expect(await ui.child.exited).toBe(0);
  await ui.waitFor("the terminal to be restored", ui.restored);
  expect(ui.screen()).not.toContain("--resume");
});

test.each([
  ["Ctrl+C twice", 130],
  ["SIGTERM", 143],
  ["SIGHUP", 129],
])("%s restores the terminal and prints the resume command", async (way, code) => {
  using server = modelServer([{ text: "Working on it", hang: true }]);
  const place = project({}, [server.url]);
  await using ui = terminal(place, ["hello"]);
  await ui.sees("Working on");
  ui.press("a draft");
  await ui.sees("› a draft");
  expect(ui.restored()).toBe(false);
  if (way.startsWith("SIG")) ui.child.kill(way);
  else ui.press(KEY.ctrl("c").repeat(3));
  expect(await ui.child.exited).toBe(code);
  const screen = await ui.sees(/hearth --resume \w+/);
  expect(ui.restored()).toBe(true);
  expect(screen).toContain("Your draft is kept");
  await using resumed = terminal(place, screen.split("hearth ").at(-1).split(" "));
  await resumed.sees(/› hello.*Working on.*Interrupted.*─\n› a draft\n─/s);
});

test("quitting during a turn asks again, ends the turn and keeps what was waiting", async () => {
  using server = modelServer([{ text: "Half a thought", hang: true }]);
  const place = project({}, [server.url]);
  await using ui = terminal(place, ["--inline", "hello"]);
  await ui.sees("Half a");
  await ui.send("later", KEY.tab);
  ui.press(KEY.ctrl("d"));
  await ui.sees("Ctrl+D again to interrupt and quit");
  ui.press(KEY.ctrl("d"));
  expect(await ui.sees("hearth --resume")).toMatch(/Half a thought\n\n· Interrupted\n\nYour draft is kept/);
  await using next = terminal(place);
  await next.sees("─\n› later\n─");
  expect(server.requests).toHaveLength(1);
});

test("the title shows the state, and only a terminal that has lost focus is notified", async () => {
  const gate = Promise.withResolvers<string>();
  using server = modelServer((_body, index) => [gate.promise, call("bash", { command: "touch x" })][index]);
  await using ui = terminal(project({}, [server.url]), ["hello"]);
  await ui.waitFor("the title", () => ui.told.title === "Working · hello · Hearth");
  gate.resolve("Done.");
  await ui.waitFor("the title", () => ui.told.title === "hello · Hearth");
  ui.press(KEY.focusLost);
  await ui.send("more");
  await ui.sees("Allow bash?");
  expect(ui.told).toMatchObject({
    title: "Waiting for you · hello · Hearth",
    notifications: ["Hearth needs you: hello"],
  });
});

test("a drag copies the text without its margin", async () => {
  using server = modelServer(["```\nif a:\n    b()\nend\n```"]);
  await using ui = terminal(project({}, [server.url]), ["hello"]);
  await ui.sees(/end.*Ask for anything/s);
  ui.drag("if a", "b()");
  await ui.sees("Copied 13 characters");
  expect(ui.told.clipboard).toBe("if a:\n    b()");
});

test.each([[[]], [["--inline"]]])("find walks the matches and marks them %p", async (flags) => {
  using server = modelServer([["A needle first.", ...paragraphs(30), "A **Needle** last."].join("\n\n")]);
  await using ui = terminal(project({}, [server.url]), [...flags, "hello"]);
  await ui.sees(/last\..*Ask for anything/s);
  ui.press(KEY.ctrl("f"));
  await ui.sees("Text in this thread");
  ui.press("a needle");
  await ui.sees("1 of 2");
  expect([ui.cell("Needle").isInverse(), ui.cell("last").isInverse()].map(Boolean)).toEqual([true, false]);
  ui.press(KEY.enter);
  expect(await ui.sees("2 of 2")).toContain("A needle first.");
  ui.press("x");
  await ui.sees("No match");
  ui.press(KEY.escape);
  await ui.sees(IDLE);
  expect(ui.history().match(/needle first/g)).toHaveLength(1);
});

test("a long thread opens at its end, in its mode, and is then all there", async () => {
  const step = (index) => ({ text: `Step ${index}.`, calls: [["read", { path: `f${index}` }]] });
  using server = modelServer((_, index) => (index < 100 ? step(index) : "The last word."));
  const place = project({}, [server.url]);
  await place.run(["-p", "the first words", "--mode", "plan"]);
  await using ui = terminal(place, ["-c"]);
  await ui.sees("The last word.");
  await ui.sees("plan · scripted ·");
  ui.press(KEY.ctrlHome);
  expect(await ui.sees("› the first words")).toContain("Step 0.");
});

test("an answer's key and its Enter may arrive together", async () => {
  using server = modelServer([call("bash", { command: "touch made" }), "Made it."]);
  await using ui = terminal(project({}, [server.url]), ["go"]);
  await ui.sees("Enter confirms");
  ui.press("y\r");
  expect(await ui.sees("Made it.")).toContain("✓ bash touch made");
});
