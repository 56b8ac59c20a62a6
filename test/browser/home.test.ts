import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BOTH, inspect, site } from "../support/browser.ts";
import { standInRow } from "../support/clis.ts";
import { calling, obedient, verbsOf } from "../support/fleet.ts";
import { until } from "../support/program.ts";
import { relay } from "../support/relay.ts";
import { portOf } from "../support/served.ts";
import { READY, terminal } from "../support/terminal.ts";
import { endTerminals } from "../support/terminals.ts";

const FIRST_PAGE_BYTES = 100_000;

async function busySite() {
  const model = obedient((line) =>
    line.startsWith("Why") ? "The cache key left out the locale. It is fixed." : undefined,
  );
  const hearth = await site({ "shop/README.md": "Shop\n" }, [model.url]);
  const clis = { agent: standInRow(), wary: standInRow("--distrust") };
  writeFileSync(join(hearth.home, "settings.json"), JSON.stringify({ clis }));
  return {
    ...{ ...hearth, ...verbsOf(hearth.host.call, join(hearth.cwd, "shop")) },
    modelUrl: model.url,
    async [Symbol.asyncDispose]() {
      await hearth[Symbol.asyncDispose]();
      model[Symbol.dispose]();
    },
  };
}

test.each(BOTH)("%s: a new user with no engine makes a project and opens a terminal there, once", async (size) => {
  await using hearth = await site();
  using link = await relay(portOf(hearth.url));
  mkdirSync(join(hearth.env.HOME, "work/<b>'old"), { recursive: true });
  const page = await hearth.open(size, "#/", link.url);
  await page.getByRole("heading", { name: "No model was found" }).waitFor();
  await inspect(page, "welcome");
  await page.getByRole("button", { name: "Open a terminal" }).click();
  await page.getByLabel("Folder").click();
  await page.getByRole("button", { name: "Browse the folders" }).click();
  await page.getByRole("button", { name: "work", exact: true }).click();
  await page.getByRole("button", { name: "<b>'old" }).waitFor();
  await inspect(page, "browse");
  await page.getByLabel("Path").fill("~/nowhere");
  await page.getByRole("button", { name: "Choose", exact: true }).click();
  await page.getByText("There is no folder").waitFor();
  await page.getByRole("button", { name: "New project" }).click();
  await page.getByLabel("Project name").fill("notes");
  await inspect(page, "new-project");
  await page.keyboard.press("Enter");
  await page.getByLabel("Folder").getByText("notes").waitFor();
  await page.getByLabel("First message").fill("echo once >> ran");
  await page.getByText("Name, model and worktree").click();
  await inspect(page, "start");

  // The server's answers are lost, so the page cannot know that it has started.
  link.passes = (bytes, toServer) => (toServer ? bytes.length : -1);
  await page.getByRole("button", { name: "Start", exact: true }).dblclick({ force: true });
  const ran = join(hearth.env.HOME, "projects/notes/ran");
  await until(() => existsSync(ran));
  link.passes = (bytes) => bytes.length;
  if (size === "desk") link.cutAll();
  else {
    await page.reload();
    await page.getByRole("button", { name: "New", exact: true }).click();
    expect(await page.getByLabel("First message").inputValue()).toBe("echo once >> ran");
    await page.getByRole("button", { name: "Start", exact: true }).click();
  }
  await page.waitForURL(/#\/terminal\//);
  expect(await hearth.host.call("fleet.list", {})).toMatchObject([{ cli: "shell" }]);
  expect(readFileSync(ran, "utf8")).toBe("once\n");
});

test.each(BOTH)(
  "%s: the inbox is answered in place, and the fleet is sent to, interrupted and stopped",
  async (size) => {
    await using hearth = await busySite();
    await hearth.spawn("cache-bug", { prompt: "Why is the price stale?" });
    await hearth.wait("cache-bug");
    await hearth.call("fleet.post", { to: ["user"], text: "The <b>migration</b> can be run once you are back." });
    await hearth.spawn("tests", { prompt: "hang", options: { localOnly: true } });
    await hearth.spawn("changelog", {
      prompt: calling("write", { path: "CHANGES.md", content: "# 1.2\n\n- Faster\n" }),
    });
    await hearth.wait("changelog");
    await hearth.spawn("reviewer", { cli: "agent", prompt: "ask" });
    await hearth.wait("reviewer");
    await hearth.spawn("newcomer", { cli: "wary" });
    await hearth.wait("newcomer", { for: "blocked" });
    const page = await hearth.open(size);
    const [inbox, fleet] = ["Inbox", "Fleet"].map((name) => page.getByRole("region", { name, exact: true }));
    const [changelog, reviewer, newcomer] = ["changelog", "reviewer", "newcomer"].map((name) =>
      inbox.getByRole("article", { name }),
    );
    await changelog.getByText("Faster").waitFor();
    expect(await fleet.getByRole("link").allTextContents()).toEqual([
      "changelog",
      "reviewer",
      "newcomer",
      "cache-bug",
      "tests",
    ]);
    expect(await newcomer.getByRole("button").count()).toBe(0);
    expect(await newcomer.getByRole("link", { name: "Open the terminal" }).getAttribute("href")).toStartWith(
      "#/terminal/",
    );
    await inspect(page, "inbox");

    await changelog.getByRole("button", { name: "Yes, once" }).click();
    await changelog.waitFor({ state: "detached" });
    await until(() => existsSync(join(hearth.cwd, "CHANGES.md")));
    for (const name of [/Never/, /Sure/]) await reviewer.getByRole("button", { name }).click();
    await reviewer.waitFor({ state: "detached" });
    await hearth.wait("reviewer");
    expect(await hearth.read("reviewer")).toBe("picked 2,1");
    await inbox.getByText("The <b>migration</b>").waitFor();
    await page.getByRole("region", { name: "While you were away" }).getByText("left out the locale").waitFor();
    await page.getByRole("button", { name: "Mark as seen" }).scrollIntoViewIfNeeded();
    await inspect(page, "away");
    await page.getByRole("button", { name: "Mark as read" }).click();
    await inbox.getByText("migration").waitFor({ state: "detached" });
    await page.getByRole("button", { name: "Mark as seen" }).click();
    await page.getByText("left out the locale").waitFor({ state: "detached" });

    await page.getByRole("button", { name: "Send to cache-bug" }).click();
    await fleet.getByRole("textbox").fill("thanks");
    await fleet.getByRole("button", { name: "Send", exact: true }).click();
    await until(async () => (await hearth.read("cache-bug")) === "THANKS");
    const rows = /cache-bugidle · <?1mhearth · shopscripted\d+%.*testsworking.*local only/;
    await fleet.filter({ hasText: rows }).waitFor();
    await inspect(page, "fleet");
    await page.getByRole("button", { name: "Interrupt tests" }).click();
    await until(async () => (await hearth.kinds("tests")).includes("interrupted"));
    await page.getByRole("button", { name: "Stop tests" }).click();
    await page.getByRole("button", { name: "Stop it" }).click();
    await page.getByRole("region", { name: "Recent" }).getByText("tests").waitFor();
    await hearth.call("fleet.post", { to: ["user"], text: "One more thing" });
    await inbox.getByText("One more thing").waitFor();
  },
);

test("by keyboard alone: a thread is started, and a call of one that runs in a terminal is approved", async () => {
  await using hearth = await busySite();
  await using tui = terminal(hearth, [calling("write", { path: "made.txt", content: "x" })]);
  await tui.sees(READY);
  const page = await hearth.open("desk", "#/threads");
  await page.getByRole("link", { name: "Home 1 waiting" }).waitFor();
  await page.keyboard.press("?");
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).waitFor();
  await inspect(page, "shortcuts");
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await page.locator("main").press("a");
  await page.locator("article:focus").waitFor();
  await page.getByRole("button", { name: "Yes, once", disabled: false }).waitFor();
  while ((await page.locator(":focus").textContent()) !== "Yes, once") await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await tui.sees("Called.");
  await page.getByRole("article").waitFor({ state: "detached" });
  expect(await page.getByText("no longer open").count()).toBe(0);

  await page.getByRole("link", { name: "Tiles" }).press("Enter");
  await page.locator("main:focus-within").waitFor();
  await page.locator("main").press("n");
  await page.getByLabel("Folder").getByText("shop").waitFor();
  await page.keyboard.type("go ahead?");
  await page.keyboard.press("Enter");
  await page.getByText("GO AHEAD?", { exact: true }).waitFor();
  await page.locator("main").press("g");
  await page.keyboard.press("h");
  await page.getByRole("region", { name: "Fleet" }).getByText("hearth · shop · go ahead?").waitFor();
});

test("after a reboot the page offers to restore, but not to a read-only session; the first page is small", async () => {
  await using hearth = await busySite();
  await hearth.spawn("reviewer", { cli: "agent", prompt: "say kept" });
  await hearth.wait("reviewer");
  await hearth.kill();
  endTerminals(hearth.home);
  await hearth.restart();
  const token = (await hearth.run(["tokens", "add", "wall", "--read-only"])).stdout.trim();
  const page = await hearth.visit();
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByText("A reboot ended reviewer").waitFor();
  await page.getByText("While you were away").waitFor();
  expect(await page.getByRole("main").getByRole("button").count()).toBe(0);
  const sizes = await page.evaluate(() => performance.getEntries().map((entry) => entry.encodedBodySize ?? 0));
  const bytes = sizes.reduce((sum, size) => sum + size);
  console.log(`The first page is ${bytes} bytes gzipped.`);
  expect(bytes).toBeWithin(10_000, FIRST_PAGE_BYTES);

  await page.goto(`${hearth.url}/#/?code=${await hearth.call("access.invite", {})}`);
  await page.getByRole("button", { name: "Restore" }).waitFor();
  await inspect(page, "restore");
  await page.getByRole("button", { name: "Restore" }).click();
  await page.getByText("Restored reviewer.").waitFor();
  await hearth.send("reviewer", "recall");
  await hearth.wait("reviewer");
  expect(await hearth.read("reviewer")).toBe("before: say kept");
});

test("a page that wakes with a dead link does not call an open question over, and finds it at once", async () => {
  await using hearth = await busySite();
  using link = await relay(portOf(hearth.url));
  const page = await hearth.open("phone", "#/", link.url);
  await page.getByText("Welcome to Hearth").waitFor();
  link.stopReading();
  const { id } = await hearth.spawn("fix", { prompt: calling("write", { path: "a.md", content: "x" }) });
  const ask = await hearth.seen(({ asks }) => asks[0]);
  await page.goto(`${link.url}/#/?ask=${ask.id}&member=${id}`);
  await page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))");
  expect(await page.getByText("no longer open").count()).toBe(0);
  const reconnected = page.waitForEvent("websocket", { timeout: 10_000 });
  await page.clock.setSystemTime(Date.now() + 60_000);
  await page.evaluate('document.dispatchEvent(new Event("visibilitychange"))');
  await reconnected;
  // The connections that the browser keeps for files are dead too.
  link.cutAll();
  await page.locator("article:focus").getByText("Allow write?").waitFor();
});

test("the picker links a folder and clones a repository, in which a named thread starts in a worktree", async () => {
  await using hearth = await busySite();
  const { cwd } = hearth;
  await Bun.$`git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first`
    .cwd(cwd)
    .env(hearth.env);
  const page = await hearth.open();
  const folder = page.getByRole("dialog", { name: "New thread" }).getByLabel("Folder");
  await page.getByRole("button", { name: "Start a thread" }).click();
  await folder.click();
  await page.getByRole("button", { name: "Browse", exact: true }).click();
  await page.getByLabel("Path").fill(cwd);
  await page.getByRole("button", { name: "Make it a project" }).click();
  await page.getByRole("button", { name: "Link" }).click();
  await folder.getByText("shop").click();
  await page.getByRole("button", { name: /shop.*project/ }).waitFor();
  await inspect(page, "projects");
  await page.getByRole("button", { name: "New project" }).click();
  await page.getByLabel("From").selectOption("clone");
  await page.getByLabel("URL").fill(cwd);
  await page.keyboard.press("Enter");
  await page.getByRole("alert").getByText("There is a project shop already").waitFor();
  await page.getByLabel("Project name").fill("copy");
  await page.keyboard.press("Enter");
  await folder.getByText("copy").waitFor();
  await page.getByText("Name, model and worktree").click();
  await page.getByLabel("Name", { exact: true }).fill("no good");
  await page.getByLabel("Model").fill(await page.locator("datalist option").getAttribute("value"));
  await page.getByLabel("git worktree").check();
  await page.getByLabel("First message").press("Enter");
  await page.getByRole("alert").getByText("cannot be a name").waitFor();
  await page.getByLabel("Name", { exact: true }).fill("fix");
  await page.keyboard.press("Enter");
  await page.waitForURL(/#\/thread\//);
  const member = await hearth.member("fix");
  expect([!!member.worktree, readFileSync(join(member.cwd, "README.md"), "utf8")]).toEqual([true, "Shop\n"]);
});

test("a row names its spawner and who gets its text, and [ and ] go on stepping until something else is typed", async () => {
  await using hearth = await busySite();
  const lead = await hearth.spawn("lead", { prompt: calling("task", { prompt: "hang" }) });
  await hearth.seen(({ members }) => members.find(({ parent }) => parent === lead.id));
  await hearth.spawn("far", {
    prompt: "hi",
    options: { model: "big:cloud", baseUrl: hearth.modelUrl, backend: "openai" },
  });
  await hearth.spawn("shell", { cli: "shell" });
  const page = await hearth.open();
  await page.getByText("subagent of lead").waitFor();
  await page.getByText("sent to Ollama's cloud").waitFor();
  await inspect(page, "lineage");
  await hearth.wait("far");
  const current = page.locator(".running [aria-current=true]");
  const seen = new Set<string>();
  const step = async (key: string) => {
    const before = await current.allInnerTexts();
    await page.keyboard.press(key);
    await until(async () => `${await current.allInnerTexts()}` !== `${before}`);
    const name = await current.innerText();
    if (["lead", "far", "shell"].includes(name)) await page.locator("textarea:focus").waitFor();
    return name;
  };
  while (seen.size < 4) seen.add(await step("]"));
  while ((await step("[")) !== "far");
  await page.keyboard.type("a[0]");
  expect(await page.locator("textarea:focus").inputValue()).toBe("a[0]");
});

test("a thread that finds no engine leaves the way to a model on Home, and a view says that it waits for the server", async () => {
  await using hearth = await site();
  await hearth.host.call("fleet.spawn", { cwd: hearth.cwd, prompt: "hello" });
  const page = await hearth.open("phone");
  await page.getByRole("region", { name: "Fleet" }).waitFor();
  await page.getByRole("link", { name: "Get a model" }).waitFor();
  await inspect(page, "no-model");
  await page.goto(`${hearth.url}/#/manage/usage`);
  await page.getByText("No model was asked").waitFor();
  await hearth.kill();
  await page.getByRole("button", { name: "7 days" }).click();
  await page.getByText("Waiting for Hearth").waitFor();
  await page.goto(`${hearth.url}/#/manage/audit`);
  await page.getByText("could not be loaded").waitFor();
  // A reload would now give the browser's own error page.
  expect(await page.getByRole("button", { name: "Try again" }).count()).toBe(0);
});
