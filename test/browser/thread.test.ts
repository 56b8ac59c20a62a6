import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { BOTH, inspect, site } from "../support/browser.ts";
import { fedReply } from "../support/fed-reply.ts";
import { call, modelServer } from "../support/model-server.ts";
import { until } from "../support/program.ts";
import { called, ended, ranOn, replied, said, storeThreads } from "../support/stored-threads.ts";

const PICTURE = {
  mime: "image/png",
  base64: readFileSync(join(import.meta.dir, "../../docs/screenshot.png")).toBase64(),
};
const DIFF =
  "--- a/cart.ts\n+++ b/cart.ts\n@@ -11,3 +11,3 @@\n export function total(items) {\n-  return sum(items);\n+  return round(sum(items), 2);\n }\n";
const CODE = 'const total = round(sum(items), 2); // "cents"';
const ANSWER = `## The total is fixed

It summed **floats**, so \`0.1 + 0.2\` showed too many digits. See [the standard](https://example.org/ieee).

| Case | Before | After |
|---|--:|--:|
| Two items | 0.30000000000000004 | 0.30 |

1. Round once:
   \`\`\`ts
   ${CODE}
   \`\`\`
2. Keep the prices as they are.

- [x] Tests pass
- [ ] Tell the shop

> שלום, הקוד \`total(x)\` תוקן.`;
const TODOS = [
  { text: "Find the cause", state: "done" },
  { text: "Release it", state: "doing" },
];

const talk = (page: Page) => page.getByRole("region", { name: "Transcript" });
const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name });
const clipboard = (page: Page) => page.evaluate<string>("navigator.clipboard.readText()");

async function menu(page: Page, name: string) {
  await button(page, "Thread actions").click();
  await page.getByRole("dialog").getByRole("button", { name }).click();
}

test.each(BOTH)("%s: a stored thread shows all that it holds, and looking opens nothing", async (size) => {
  using model = modelServer([]);
  await using hearth = await site({}, [model.url]);
  const drafts = [
    ranOn({ baseUrl: `${model.url}/v1`, away: "openrouter.ai", id: "qwen/qwen3-32b" }),
    { kind: "mode", data: { mode: "plan" } },
    said("The cart shows a wrong total.\nמה הבעיה?", { images: [PICTURE] }),
    replied("I will look at the cart.", { reasoning: "Floats are the likely cause.", calls: [{}] }),
    ...called("a", "code", "read the cart", { data: { summary: "1 call" } }).toSpliced(
      1,
      0,
      ...called("b", "read", "cart.ts", { text: "the file's text", data: { summary: "42 lines" } }, "a"),
    ),
    ...called("c", "edit", "cart.ts", { data: { diff: DIFF, summary: "+1 -1" } }),
    ...called("d", "bash", "npm test", {
      text: "first line\n2\n3\n4\n5\n6\n\x1b[32m12 passed\x1b[0m",
      data: { exitCode: 0 },
    }),
    ...called("e", "bash", "rm -rf build", { status: "refused", data: { refusal: "You said no." } }),
    ...called("f", "bash", "git push", { status: "unknown" }),
    ...called("p", "submit_plan", "", { data: { plan: "1. Round *every* price." } }),
    { kind: "plan", data: { text: "1. Round *the sum* alone.", state: "edited" } },
    { kind: "notice", data: { level: "info", text: "Your version of the plan is approved." } },
    ...called("g", "todo", "", { data: { todos: TODOS } }),
    {
      kind: "compaction",
      data: { summary: "What came before.", notes: [], method: "model", tokensBefore: 30720, tokensAfter: 4096 },
    },
    replied(ANSWER),
    ended({ status: "failed", error: { code: "engine", message: "The engine has gone." } }),
  ];
  await storeThreads(hearth.home, [{ id: "cart", title: "Fix the cart's total", cwd: hearth.cwd, drafts }]);
  const page = await hearth.open(size, "#/thread/cart");
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const header = page.locator("header");
  const place = header.getByText("sent to openrouter.ai");
  await place.waitFor();
  expect(await place.evaluate((badge) => badge.getBoundingClientRect().right <= innerWidth)).toBe(true);
  expect(await header.textContent()).toMatch(/plan.*qwen3-32b.*28% of 32k/);
  await talk(page).getByText("Failed: The engine has gone.").waitFor();
  await talk(page).locator(".hljs-keyword").waitFor();
  expect(await talk(page).getByRole("cell").allTextContents()).toEqual(["Two items", "0.30000000000000004", "0.30"]);
  expect(await talk(page).getByRole("checkbox", { checked: true }).count()).toBe(1);
  expect(await talk(page).locator("ol").last().getAttribute("start")).toBe("2");
  const direction = (text: string) =>
    talk(page)
      .getByText(text)
      .evaluate((element) => getComputedStyle(element).direction);
  expect([await direction("שלום"), await direction("total(x)"), await direction("It summed")]).toEqual([
    "rtl",
    "ltr",
    "ltr",
  ]);
  await inspect(page, "thread-end");
  await button(page, "Copy the code").click();
  await until(async () => (await clipboard(page)) === CODE);
  await button(page, "Copy the reply as Markdown").last().click();
  await until(async () => (await clipboard(page)) === ANSWER);
  await menu(page, "Copy the thread as Markdown");
  await until(async () => (await clipboard(page)).startsWith("# Fix the cart's total"));
  await button(page, "Dismiss").click();

  await menu(page, "Go to the start");
  await talk(page).getByText("Started 20").waitFor();
  const text = await talk(page).innerText();
  for (const shown of [
    "Thought · 5 words",
    "42 lines",
    "12 passed",
    "You said no.",
    "Round every price.",
    "Round the sum alone.",
    "outcome unknown",
    "1 of 2 done",
    "Compacted from 30k to 4.0k",
  ])
    expect(text).toContain(shown);
  for (const folded of ["Floats are", "first line", "the file's text", "What came before", "[32m"])
    expect(text).not.toContain(folded);
  const left = async (name: RegExp) => (await button(page, name).boundingBox())?.x ?? 0;
  expect(await left(/read cart.ts/)).toBeGreaterThan(await left(/read the cart/));
  await inspect(page, "thread-start");
  await button(page, /Thought/).click();
  await button(page, "2 more lines").click();
  await talk(page).getByText("Floats are the likely cause.").waitFor();
  await talk(page).getByText("first line").waitFor();
  await inspect(page, "thread-cards");
  await button(page, "to enlarge").click();
  const width = () => page.locator("dialog img").evaluate((image) => image.clientWidth);
  await until(width);
  const fitted = await width();
  await button(page, "Zoom").click();
  await until(async () => (await width()) > 1.5 * fitted);
  await page.keyboard.press("Escape");
  expect((await hearth.host.call("host.list", {})).flatMap(({ threads }) => threads)).toEqual([]);
  expect((await hearth.host.call("thread.read", { thread: "cart" })).entries).toHaveLength(drafts.length);

  await button(page, "It did not take effect").click();
  await talk(page).getByText("Resolved: you found that it did not take effect").waitFor();
});

test("a thread that another process runs is followed live, from reading the prompt to its subagent", async () => {
  const reply = fedReply();
  const command = "after() { until [ -e $1 ]; do sleep 0.05; done; }; after begin; echo begun; after go; seq 1 30000";
  using model = modelServer([
    call("bash", { command }),
    call("use", { tool: "task", args: { prompt: "Count the carts" } }),
    "There are three carts.",
    reply.response,
  ]);
  await using hearth = await site({}, [model.url]);
  await using run = hearth.start(["-p", "Look around", "--yes"]);
  await until(() => model.requests.length);
  const [{ id }] = await hearth.host.call("thread.list", {});
  const page = await hearth.open("desk", `#/thread/${id}`);
  await page.locator("header").getByText(`in process ${run.pid}`).waitFor();
  await Bun.write(join(hearth.cwd, "begin"), "");
  await talk(page).getByText("begun", { exact: true }).waitFor();
  await Bun.write(join(hearth.cwd, "go"), "");

  await until(() => model.requests.length === 4);
  reply.read(1000, 4000);
  await page.getByRole("progressbar", { name: "Reading" }).waitFor();
  expect(await page.locator(".talk-activity").innerText()).toMatch(/25%\s+6s left/);
  await inspect(page, "thread-reading");
  reply.think("Three is not many.");
  await talk(page).getByText("Three is not many.").waitFor();
  reply.say("First paragraph.\n\n```js\nconst open = 1;\n");
  await talk(page).getByText("const open = 1;").waitFor();
  expect(await talk(page).locator("[class^=hljs]").count()).toBe(0);
  const first = await talk(page).getByText("First paragraph.").elementHandle();
  reply.say(`\`\`\`\n\n${"Another line.\n\n".repeat(60)}`);
  await talk(page).locator(".hljs-keyword").waitFor();
  const below = () => talk(page).evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
  expect(await below()).toBeLessThan(2);
  await talk(page).hover();
  await page.mouse.wheel(0, -400);
  await until(async () => (await below()) >= 399);
  const top = await talk(page).evaluate((box) => box.scrollTop);
  reply.say(`${"A later line.\n\n".repeat(20)}The last.`);
  await talk(page).getByText("The last.").waitFor();
  reply.end();
  expect(await run.exited).toBe(0);
  await button(page, "Copy the reply as Markdown").waitFor();
  expect(await talk(page).evaluate((box) => box.scrollTop)).toBe(top);
  expect(await first?.evaluate((element) => element.isConnected)).toBe(true);

  await menu(page, "Go to the start");
  await button(page, /bash after/).click();
  expect(await talk(page).textContent()).not.toContain("\n15000\n");
  await button(page, "Show the whole output").click();
  await until(async () => (await talk(page).textContent())?.includes("\n15000\n"));
  await page.getByRole("link", { name: "Open the subagent" }).click();
  await talk(page).getByText("There are three carts.").waitFor();
  await page.getByRole("link", { name: "Back to the parent thread" }).click();
  await button(page, "1 subagent").click();
  await page.getByRole("link", { name: /Count the carts.*done/ }).waitFor();
  await inspect(page, "thread-subagents");
  expect((await hearth.host.call("host.list", {})).flatMap(({ threads }) => threads)).toEqual([]);
});

test.each(BOTH)(
  "%s: a message is edited, its versions browsed, and the thread rewound, renamed, forked and deleted",
  async (size) => {
    using model = modelServer((body) => `Echo ${JSON.stringify(body.messages.at(-1)).match(/Colour \w+/)}`);
    await using hearth = await site({}, [model.url]);
    const { id: thread } = (await hearth.host.call("thread.open", { cwd: hearth.cwd, attended: true })).info;
    const page = await hearth.open(size, `#/thread/${thread}`);
    await page.getByText("Nothing has been said yet").waitFor();
    await inspect(page, "thread-empty");
    const field = page.getByLabel("Message", { exact: true });
    const send = async (text: string) => {
      await field.fill(text);
      await button(page, /^Send$/).click();
      await talk(page).getByText(`Echo ${text}`).waitFor();
      await hearth.host.call("thread.wait", { thread });
    };
    await send("Colour red");
    await send("Colour green");
    await page.getByRole("heading", { name: "Colour red" }).waitFor();
    await button(page, "Edit the message").last().click();
    await until(async () => (await field.inputValue()) === "Colour green");
    await send("Colour blue");
    await talk(page).getByText("2 of 2").waitFor();
    await page.reload();
    await button(page, "Earlier version").click();
    await talk(page).getByText("Echo Colour green").waitFor();
    await talk(page).getByText("1 of 2").waitFor();
    expect(await talk(page).textContent()).not.toContain("blue");
    await inspect(page, "thread-versions");
    await button(page, "Dismiss").click();

    await button(page, "Rewind to before the message").last().click();
    await page.getByText("Conversation only").click();
    await talk(page).getByText("Echo Colour green").waitFor({ state: "detached" });
    await page.getByRole("dialog").getByRole("button", { name: "Close" }).click();
    await page.getByRole("heading").getByRole("button").click();
    await page.keyboard.type("Paints");
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Paints" }).waitFor();
    await menu(page, "Fork the thread");
    await page.getByRole("link", { name: "as a copy of another thread" }).waitFor();
    await button(page, "Dismiss").click();
    await menu(page, "Delete the thread");
    await button(page, "Cancel").click();
    expect(await hearth.host.call("thread.list", {})).toHaveLength(2);
    await menu(page, "Delete the thread");
    await button(page, /^Delete$/).click();
    await page.getByText("1 thread", { exact: true }).waitFor();
    expect(await hearth.host.call("thread.list", {})).toMatchObject([{ id: thread, title: "Paints" }]);
    await page.goto(`${hearth.url}/#/thread/gone`);
    await page.getByText("There is no such thread").waitFor();
  },
);

test("what a model writes stays text, and makes the browser contact nobody", async () => {
  const heard: string[] = [];
  using listener = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ url }) => new Response(`${heard.push(new URL(url).pathname)}`),
  });
  const at = listener.url.origin;
  const html = `<img src="${at}/tag" onerror="document.title='ran'"><script>document.title='ran'</script><link rel="preconnect" href="${at}">`;
  const links = [
    "javascript:document.title='ran'",
    "JaVaScRiPt&#58;void(0)",
    "data:text/html,x",
    "file:///notes",
    "/sign-out",
    "#/manage",
    at.slice(5),
  ];
  const text = [
    `![chart](${at}/image)`,
    `[![](${at}/inner)](${at}/outer)`,
    `![a][b]\n[b]: ${at}/reference`,
    html,
    `Inline ${html}`,
    `| a |\n|---|\n| ${html} |`,
    `\`\`\`html\n${html}\n\`\`\``,
    ...links.map((link) => `[no link](${link})`),
    "<javascript:void(0)>",
    `${">".repeat(5000)} deep`,
    "&lt;b&gt; &amp; \u202eend",
  ].join("\n\n");
  await using hearth = await site();
  const drafts = [
    said(text),
    replied(text, { reasoning: text }),
    ...called("a", html, html, { status: "error", text: html }),
    ended(),
  ];
  await storeThreads(hearth.home, [{ id: "odd", title: html, cwd: hearth.cwd, drafts }]);
  const page = await hearth.open("phone", "#/thread/odd");
  await talk(page).locator(".hljs-name").first().waitFor();
  const reply = page.getByRole("article", { name: "Reply" });
  expect(await reply.textContent()).toContain(`Inline ${html}`);
  expect(await reply.textContent()).toContain("<b> & <U+202E>end");
  expect(await page.locator("main :is(img, script, link, iframe)").count()).toBe(0);
  const anchors = await reply
    .locator("a")
    .evaluateAll((all) => all.map((a) => `${new URL(a.href).origin} ${a.rel} ${a.target}`));
  expect(new Set(anchors)).toEqual(new Set([`${at} noreferrer noopener _blank`]));
  expect(await reply.getByRole("link", { name: "no link" }).count()).toBe(0);
  expect(await talk(page).evaluate((box) => box.scrollWidth)).toBe(360);
  expect(await page.title()).not.toBe("ran");
  expect(heard).toEqual([]);
  // The listener does hear the browser, once the user follows the link.
  await reply.getByRole("link", { name: "chart" }).click();
  await until(() => heard.length);
  expect(heard[0]).toBe("/image");
});

test("a read-only session reads and searches a thread, and is offered nothing that changes it", async () => {
  await using hearth = await site();
  const drafts = [
    ranOn(),
    said("Push it."),
    replied("At once."),
    ...called("a", "bash", "git push", { status: "unknown" }),
  ];
  await storeThreads(hearth.home, [{ id: "cut", cwd: hearth.cwd, drafts }]);
  const page = await hearth.visit("phone", "#/thread/cut");
  await page.getByLabel("Token").fill((await hearth.run(["tokens", "add", "watcher", "--read-only"])).stdout.trim());
  await page.keyboard.press("Enter");
  await page.getByText("This turn was cut off.").waitFor();
  await page.locator("header").getByText("qwen3-8b").waitFor();
  await inspect(page, "thread-read-only");
  await button(page, "Thread actions").click();
  const offered = await page.getByRole("dialog").getByRole("button").allTextContents();
  expect(offered.filter(Boolean)).toEqual(["Go to the start", "Show thinking", "Copy the thread as Markdown"]);
  await page.keyboard.press("Escape");
  expect(await button(page, /Edit|Rewind|effect|Send/).count()).toBe(0);
  await button(page, "Find").click();
  await page.keyboard.type("PUSH");
  await page.getByText("2 of 2").waitFor();
});

test("a thread that is renamed or deleted elsewhere says so", async () => {
  await using hearth = await site();
  await storeThreads(
    hearth.home,
    ["near", "far"].map((id) => ({ id, cwd: hearth.cwd, drafts: [said("Hi."), ended()] })),
  );
  const page = await hearth.open("desk", "#/thread/near");
  await page.locator(".talk-facts .badge").first().waitFor();
  await hearth.host.call("thread.rename", { thread: "near", title: " Another\nname" });
  await page.getByRole("heading", { name: "Another name" }).waitFor();
  await hearth.host.call("thread.delete", { thread: "near" });
  await page.getByText("There is no such thread").waitFor();
  await page.goto(`${hearth.url}/#/thread/far`);
  await page.locator(".talk-facts .badge").first().waitFor();
  expect((await hearth.run(["threads", "delete", "far"])).code).toBe(0);
  await page.evaluate("dispatchEvent(new Event('focus'))");
  await page.getByText("There is no such thread").waitFor();
});

test("megabytes of the Markdown that costs most are shown to their end", async () => {
  await using hearth = await site();
  const texts = [
    "**a ".repeat(1_250_000),
    ["[](", "- ", "> ", "~~a ", "a\n\n"].map((sign) => sign.repeat(10_000)).join("\n\n"),
    `${"|a".repeat(900)}\n${"|-".repeat(900)}\n${"b\n".repeat(1000)}\n`.repeat(5),
    `\`\`\`ini\n${"a".repeat(19_000)}\n\`\`\`\n`.repeat(60),
    `\`\`\`\n${"a".repeat(5_000_000)}\n\`\`\``,
  ];
  const threads = texts.map((text, at) => ({
    id: `t${at}`,
    cwd: hearth.cwd,
    drafts: [said("Go."), replied(`${text}\n\nEnd ${at}.`), ended()],
  }));
  await storeThreads(hearth.home, threads);
  const page = await hearth.open();
  for (const [at, { id }] of threads.entries()) {
    await page.goto(`${hearth.url}/#/thread/${id}`);
    await page.waitForFunction(
      (end) => document.querySelector(".md-group:last-child")?.textContent.endsWith(end),
      `End ${at}.`,
    );
  }
});
