import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { BOTH, inspect, site } from "../support/browser.ts";
import { call, modelServer } from "../support/model-server.ts";
import { button, field, holds, say, threadOf } from "../support/page-thread.ts";
import { until } from "../support/program.ts";
import { scratch } from "../support/scratch.ts";
import { READY, terminal } from "../support/terminal.ts";

const CART =
  "export function total(items) {\n  let sum = 1;\n  for (const item of items) sum += item.price;\n  return sum;\n}\n";
const write = (path: string, content = "x\n") => call("write", { path, content });
const ready = (page: Page, name: string) => button(page, name).click({ trial: true });

test.each(BOTH)("%s: a call of a thread that runs in a terminal is approved from the page", async (size) => {
  using model = modelServer([
    call("read", { path: "cart.js" }),
    call("edit", { path: "cart.js", old: "sum = 1", new: "sum = 0" }),
    "The sum starts at 0 now.",
    write("notes.txt"),
    "Left alone.",
  ]);
  await using hearth = await site({ "cart.js": CART }, [model.url]);
  await using tui = terminal(hearth);
  await tui.send("fix the cart");
  await tui.sees(READY);
  const [{ id: thread }] = await hearth.host.call("thread.list", {});
  const page = await hearth.open(size, `#/thread/${thread}`);
  const question = page.getByRole("region", { name: "Allow edit?" });
  await question.getByText("let sum = 0;").waitFor();
  await ready(page, "Yes, once");
  await page.getByRole("img", { name: "waiting" }).waitFor();
  await inspect(page, "approval");
  await button(page, "Yes, once").click();
  await tui.sees("The sum starts at 0 now.");
  expect(readFileSync(join(hearth.cwd, "cart.js"), "utf8")).toContain("sum = 0");

  // A message from the page leaves the thread with the terminal, and an answer there takes the question from the page.
  await say(page, "take notes");
  await button(page, "Yes, once").waitFor();
  const holder = (await hearth.host.call("host.list", {})).find(({ threads }) =>
    threads.some((held) => held.thread === thread),
  );
  expect(holder?.pid).toBe(tui.child.pid);
  await tui.sees(READY);
  tui.press("n");
  await button(page, "Yes, once").waitFor({ state: "detached" });
  await tui.sees("Left alone.");
  expect(existsSync(join(hearth.cwd, "notes.txt"))).toBe(false);
});

test("an approval is edited field by field, refused with a note, or granted once all of it has been seen", async () => {
  const long = Array.from({ length: 80 }, (_, line) => `line ${line}\n`).join("");
  using model = modelServer([
    write("a.txt", "one\r\ntwo\r\n"),
    call("bash", { command: `rm -r ../elsewhere\u202e${" ".repeat(90)}# tidy` }),
    write("long.txt", long),
    write("free.txt"),
    "Done.",
  ]);
  await using hearth = await site({}, [model.url]);
  const { hash, stored, ended } = await threadOf(hearth);
  const page = await hearth.open("phone", hash);
  await say(page, "go");
  await button(page, "Edit, then run").tap();
  await page.getByLabel("path").fill("b.txt");
  await page.getByLabel("content").fill("one\nthree\n");
  await page.reload();
  await ready(page, "Run");
  await inspect(page, "arguments");
  await button(page, "Run").tap();

  await page.locator(".ask").getByText("$ rm -r ../elsewhere<U+202E> <90 spaces> # tidy").waitFor();
  expect(readFileSync(join(hearth.cwd, "b.txt"), "utf8")).toBe("one\r\nthree\r\n");
  expect(existsSync(join(hearth.cwd, "a.txt"))).toBe(false);
  await button(page, "No, with a note").tap();
  await page.getByLabel("What should the model do instead?").fill("leave it there");
  await button(page, "Say no").tap();

  await page.getByRole("region", { name: "Allow write?" }).getByText("Stop asking for such calls").tap();
  await page.getByText("edits to any file in this folder").waitFor();
  await ready(page, "Yes, once");
  expect(await button(page, "Yes, for this thread").isDisabled()).toBe(true);
  await page.locator(".ask").getByText("line 79").scrollIntoViewIfNeeded();
  await button(page, "Yes, for this thread").tap();
  await ended(1);
  expect(await stored("answer")).toMatchObject([
    { decision: "once" },
    { decision: "no", note: "leave it there" },
    { decision: "thread" },
  ]);
  expect(existsSync(join(hearth.cwd, "free.txt"))).toBe(true);
});

test("neither typing nor a press that began too soon answers a question, and a read-only session only sees it", async () => {
  using model = modelServer([write("a.txt"), write("b.txt"), "Done."]);
  await using hearth = await site({}, [model.url]);
  const { hash, stored, ended } = await threadOf(hearth);
  const page = await hearth.open("desk", hash);
  await page.clock.install();
  await say(page, "go");
  await ready(page, "Yes, once");
  await page.keyboard.type("y a t");
  await holds(page, "y a t");

  const made = { id: "t", group: "tokens", verb: "add", words: ["wall"], cwd: hearth.cwd, attended: false };
  const { text: token = "" } = await hearth.host.call("subcommand.run", { ...made, options: { readOnly: true } });
  const wall = await hearth.visit("desk", hash);
  await wall.getByLabel("Token").fill(token);
  await wall.keyboard.press("Enter");
  const seen = wall.getByRole("region", { name: "Allow write?" });
  await seen.waitFor();
  expect([await seen.getByRole("button").count(), await field(wall).count()]).toEqual([0, 0]);

  // The second question comes to lie where the first was, while the page's time stands still.
  await page.clock.pauseAt(Date.now() + 1000);
  await button(page, "Yes, once").hover();
  await page.mouse.down();
  await page.mouse.up();
  await until(() => page.clock.runFor(16).then(() => page.locator(".ask").getByText("b.txt").count()));
  await button(page, "Yes, once").click({ force: true });
  await page.mouse.down();
  await page.clock.runFor(600);
  await page.mouse.up();
  await button(page, "No").press("Enter");
  await page.keyboard.press("Enter");
  await page.clock.resume();
  await ended(1);
  expect((await stored("answer")).map(({ decision }) => decision)).toEqual(["once", "no"]);
  await page.keyboard.type("!");
  await holds(page, "y a t!");
});

test("trust, the model's own questions, a subagent's call and a plan are answered", async () => {
  using model = modelServer([
    call("ask", { question: "Which database should the shop use?", choices: ["SQLite", "PostgreSQL"] }),
    call("ask", { question: "What is the shop called?" }),
    call("use", { tool: "task", args: { prompt: "Write the schema", write: true } }),
    write("schema.sql"),
    "Written.",
    "Noted.",
    call("submit_plan", {
      plan: "## Checkout\n\n1. Add a `carts` table.\n2. Sum the prices in `cart.js`.\n3. Run the tests.",
    }),
    "Built.",
  ]);
  await using hearth = await site({ ".hearth/settings.json": '{\n  "allow": ["bash(make *)"]\n}\n' }, [model.url]);
  const { thread, hash, stored, ended } = await threadOf(hearth, { deny: ["bash(curl *)"] });
  const page = await hearth.open("desk", hash);
  await page.getByRole("region", { name: "Trust this project?" }).getByText("bash(make *)").waitFor();
  await ready(page, "Yes, use these settings");
  await inspect(page, "trust");
  await button(page, "Yes, use these settings").click();
  await page.getByText("Trust this project?").waitFor({ state: "detached" });
  const rules = (await hearth.host.call("permissions.list", { thread })).map(({ rule }) => rule);
  expect(rules).toEqual(expect.arrayContaining(["bash(make *)", "bash(curl *)"]));

  await say(page, "set up the shop");
  await ready(page, "SQLite");
  await inspect(page, "choice");
  await button(page, "PostgreSQL").click();
  await page.getByLabel("Your answer").fill("Crumbs");
  await page.keyboard.press("Enter");
  await page.locator(".ask").getByText("From the subagent").waitFor();
  await button(page, "Yes, once").click();
  await ended(1);
  expect(existsSync(join(hearth.cwd, "schema.sql"))).toBe(true);
  expect((await stored("answer")).map(({ note }) => note)).toEqual(["PostgreSQL", "Crumbs", undefined]);

  await page.getByLabel("Mode", { exact: true }).selectOption("plan");
  await say(page, "plan the checkout");
  await ready(page, "Yes, build it");
  await inspect(page, "plan");
  await button(page, "Edit, then build").click();
  await page.getByLabel("Your plan").fill("1. Only run the tests.");
  await button(page, "Build this version").click();
  await ended(2);
  expect(await stored("plan")).toMatchObject([{ state: "edited", text: "1. Only run the tests." }]);
});

const SHOP_MOD = `import { defineTool, z } from "hearth-agent";
const order = defineTool({
  name: "order", description: "Order.", listed: true, example: { rush: false, lines: [] }, title: () => "",
  input: z.object({ rush: z.boolean(), lines: z.array(z.object({ item: z.string(), amount: z.number() })) }),
  effects: () => [{ kind: "other" }],
  run: async (args) => ({ text: JSON.stringify(args) }),
});
const run = async (_thread, _text, { dialog }) =>
  "Chose " + (await dialog.choose({ title: "Empty the cart?", text: "It has two lines.", options: ["No", "Yes, empty it"] }));
export default { name: "shop", setup: () => ({ tools: [order], commands: [{ name: "empty", summary: "Empty", run }] }) };`;

test("nested arguments keep their types, and a choice of Hearth's own is answered", async () => {
  const lines = [
    { item: "flour", amount: 2 },
    { item: "salt", amount: 1 },
  ];
  using model = modelServer([call("order", { rush: false, lines }), "Ordered."]);
  await using hearth = await site({}, [model.url], ["--mod", join(scratch({ "shop.ts": SHOP_MOD }), "shop.ts")]);
  const { hash, stored, ended } = await threadOf(hearth);
  const page = await hearth.open("phone", hash);
  await say(page, "order");
  await button(page, "Edit, then run").tap();
  await ready(page, "Run");
  await inspect(page, "nested");
  await page.getByLabel("rush").check();
  await button(page, "Remove item 1").tap();
  expect(await page.getByLabel("amount").inputValue()).toBe("1");
  await page.getByLabel("amount").fill("7");
  await button(page, "Run").tap();
  await ended(1);
  expect((await stored("result"))[0].text).toContain('{"rush":true,"lines":[{"item":"salt","amount":7}]}');
  await say(page, "/empty");
  await ready(page, "Yes, empty it");
  await inspect(page, "own-choice");
  await button(page, "Yes, empty it").tap();
  await page.getByText("Chose Yes, empty it").waitFor();
});

test("a page loaded on a question says that it waits, and keys alone answer with always, auto and a model's choice", async () => {
  const asks = call("ask", { question: "Round the tax?", choices: ["yes", "no"] });
  using model = modelServer([write("a.txt"), call("bash", { command: "touch b" }), asks, "Done."]);
  await using hearth = await site({}, [model.url]);
  const { hash, thread, stored, ended } = await threadOf(hearth);
  await hearth.host.call("thread.send", { thread, text: "go" });
  await until(async () => (await stored("question")).length);
  const page = await hearth.open("desk", hash);
  await page.getByText("Waiting for an answer").waitFor();
  for (const [title, name] of [
    ["Allow write?", "Yes, always"],
    ["Allow bash?", "Yes, and turn on auto"],
    ["A question for you", "yes"],
  ]) {
    const answer = page.getByRole("region", { name: title }).getByRole("button", { name, exact: true });
    await answer.click({ trial: true });
    await until(() => page.keyboard.press("Shift+Tab").then(() => answer.evaluate((it) => it.matches(":focus"))));
    await page.keyboard.press("Enter");
  }
  await ended(1);
  expect(await stored("answer")).toMatchObject([{ decision: "always" }, { decision: "auto" }, { note: "yes" }]);
});
