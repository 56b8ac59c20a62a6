import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { dayBefore } from "../../src/plugins/spending/ledger.ts";
import { SqliteStore } from "../../src/store/sqlite-store.ts";
import { site } from "../support/browser.ts";
import { sit } from "../support/host.ts";
import { manageLink, managing } from "../support/manage-page.ts";
import { call, modelServer } from "../support/model-server.ts";
import { until } from "../support/program.ts";

test("phone: a schedule is made in a time zone, run, paused and removed, and a webhook is tried", async () => {
  using model = modelServer(() => "All is well.");
  const posts: string[] = [];
  using receiver = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request) => new Response(`${posts.push(new URL(request.url).pathname)}`),
  });
  await using hearth = await site({}, [model.url]);
  const page = await hearth.open("phone", manageLink("schedules", hearth.cwd));
  const { press, sees, fill, dialog, item, visit, look } = managing(page);
  await press("New schedule");
  await dialog.getByLabel("When").selectOption("cron");
  await fill({
    Name: "morning",
    Prompt: "Review what was merged.",
    Pattern: "30 7 1 1 *",
    "Time zone": "Mars/Olympus",
  });
  await press("Create");
  await sees("is no time zone");
  await look("schedule-add");
  await fill({ "Time zone": "Asia/Tokyo" });
  await press("Create");
  await sees(/next Jan 1, \d+, 7:30\sAM · Asia\/Tokyo/);
  expect(await hearth.host.call("schedule.list", {})).toMatchObject([{ zone: "Asia/Tokyo", cwd: hearth.cwd }]);
  await press("Run morning now");
  await page.getByText("History: 1 run").click();
  expect(await item("morning").getByRole("link").getAttribute("href")).toStartWith("#/thread/");
  await look("schedules");
  await press("Pause morning");
  await sees("Paused");
  await press("Remove morning");
  await press("Remove");
  await sees("No schedules yet");

  await visit("Webhooks");
  await press("New webhook");
  await fill({ Name: "chat", Address: `${receiver.url.origin}/hidden-path` });
  await dialog.getByLabel("has finished").uncheck();
  await press("Add");
  await press("Test chat");
  await sees("chat took the message");
  expect(posts).toEqual(["/hidden-path"]);
  expect(await page.evaluate("document.body.innerHTML + JSON.stringify(localStorage)")).not.toContain("hidden-path");
  await look("webhooks");
  await press("Remove chat");
  await press("Remove");
  await sees("No webhooks yet");
});

test("a read-only token sees usage, with unknown costs as unknown, and the audit of every thread", async () => {
  const bash = (command: string) => call("bash", { command });
  using model = modelServer([
    bash("touch built"),
    bash("rm -r src"),
    "Done.",
    call("read", { path: "a.txt" }),
    "Read.",
  ]);
  await using hearth = await site({ "a.txt": "a" }, [model.url]);
  const first = await sit(hearth.host, { cwd: hearth.cwd, options: { ask: ["bash"] } });
  await first.send("Build and tidy up");
  await first.answer("once");
  await first.answer("no", { note: "Keep the sources" });
  await first.ended();
  await (await sit(hearth.host, { cwd: hearth.cwd })).exchange("Read the notes");
  const store = new SqliteStore(join(hearth.home, "threads.db"));
  for (const back of [1, 2, 3, 6, 7, 8, 9, 13, 14, 20]) {
    const day = dayBefore(back);
    const tokens = { input: 100_000 * (1 + (back % 5)), cached: 80_000 * (1 + (back % 5)), output: 20_000 };
    const priced =
      back === 2
        ? { model: "unpriced", usage: { ...tokens, costAtLeast: 0 } }
        : { model: "priced", usage: { ...tokens, cost: 0.25 } };
    await store.updateState(`spending:day:${day}:`, () => [
      { day, thread: "", provider: "example.test", requests: 40, ...priced },
    ]);
  }
  await store.close();

  const token = (await hearth.run(["tokens", "add", "watcher", "--read-only"])).stdout.trim();
  const page = await hearth.visit("desk", "#/manage");
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  const { press, sees, visit, look } = managing(page);
  await visit("Usage");
  await sees("$2.25 + unknown");
  expect(await page.getByRole("navigation", { name: "Manage" }).getByRole("link").count()).toBe(2);
  const cells = (name: RegExp) => page.getByRole("row", { name }).getByRole("cell").allInnerTexts();
  expect(await cells(/^unpriced/)).toEqual(["40", "320K", "80%", "unknown cost"]);
  await page.getByRole("img", { name: /^Tokens by day.* The most is 520K/ }).waitFor();
  await look("usage");
  await press("7 days");
  await press("Cost");
  await sees("$0.75 + unknown");
  await sees("Some cost is unknown");

  await visit("Audit");
  const deeds = page.locator(".manage-deed");
  await deeds.first().waitFor();
  expect(await deeds.locator(".badge").allInnerTexts()).toEqual(["Ran", "Refused", "Declined", "Ran", "Approved"]);
  await look("audit");
  await press("Answers");
  await page.getByRole("searchbox").fill("rm -r");
  await until(async () => (await deeds.count()) === 1);
  expect(await deeds.innerText()).toMatch(/Declined\s+bash rm -r src\s.*by the user · Keep the sources/s);
  expect(await deeds.getByRole("link", { name: "Build and tidy up" }).getAttribute("href")).toBe(
    `#/thread/${first.thread}`,
  );
});

test("settings are changed and reset, a bad value stays at its field, and a backup mends a broken file", async () => {
  await using hearth = await site({}, [], [], { HEARTH_MAX_TOKENS: "900" });
  const file = join(hearth.home, "settings.json");
  const saved = () => JSON.parse(readFileSync(file, "utf8"));
  writeFileSync(file, JSON.stringify({ mcpServers: { shop: { command: "shop", env: { KEY: "not-to-be-seen" } } } }));
  const page = await hearth.open("desk", manageLink("settings", hearth.cwd));
  const { press, sees, dialog, visit, look } = managing(page);
  const row = (key: string) => page.getByRole("form", { name: key, exact: true });
  await row("maxSteps").getByRole("textbox").fill("lots");
  expect(await page.getByRole("form").count()).toBe((await hearth.host.call("settings.describe", {})).length);
  expect(await page.content()).not.toContain("not-to-be-seen");
  await page.reload();
  await row("maxSteps").getByRole("textbox").press("Enter");
  expect(await row("maxSteps").getByRole("alert").innerText()).toMatch(/must be a whole number.*"lots"/);
  await page.getByRole("searchbox").fill("max");
  await row("think").waitFor({ state: "detached" });
  await row("maxTokens").getByText("Set by HEARTH_MAX_TOKENS").waitFor();
  await look("settings");
  await row("maxSteps").getByRole("textbox").fill("2k");
  await page.keyboard.press("Enter");
  await row("maxSteps").getByText("Set in your settings").waitFor();
  await page.getByRole("searchbox").fill("");
  await row("think").getByRole("combobox").selectOption("low");
  await row("think").getByText("Set in your settings").waitFor();
  await row("startEngine").getByRole("checkbox").click();
  await row("startEngine").getByText("Set in your settings").waitFor();
  await row("deny").getByRole("textbox").fill("bash(git push *)\n\nedit(vendor/**)");
  await press("Save");
  await row("deny").getByText("Set in your settings").waitFor();
  expect(saved()).toMatchObject({
    maxSteps: 2048,
    think: "low",
    startEngine: true,
    deny: ["bash(git push *)", "edit(vendor/**)"],
  });
  await row("startEngine").getByRole("button", { name: "Reset" }).click();
  await row("startEngine").getByText("Default").waitFor();
  expect(saved()).not.toHaveProperty("startEngine");

  await press("For this project");
  await row("deny").getByRole("textbox").fill("bash(make *)");
  await press("Save");
  await row("deny").getByText("Set in this project's settings").waitFor();
  expect(JSON.parse(readFileSync(join(hearth.cwd, ".hearth/settings.json"), "utf8"))).toEqual({
    deny: ["bash(make *)"],
  });

  const good = readFileSync(file, "utf8");
  writeFileSync(file, good.replace('"low"', '"low" oops'));
  await page.reload();
  await page.getByRole("link", { name: "Restore a backup" }).click();
  await sees("does not parse");
  await look("backups");
  await page
    .getByRole("button", { name: /^Compare/ })
    .first()
    .click();
  await dialog.locator(".diff").waitFor();
  expect(await page.content()).not.toContain("not-to-be-seen");
  await press("Close");
  await page
    .getByRole("button", { name: /^Restore/ })
    .first()
    .click();
  await dialog.waitFor();
  expect(readFileSync(file, "utf8")).toContain("oops");
  await press("Restore");
  await sees("Restored settings.json");
  expect(readFileSync(file, "utf8")).toBe(good);

  await visit("Tokens");
  await press("New token");
  await dialog.getByLabel("Name").fill("tablet");
  await press("Create");
  await sees("shown only this once");
  await press("Close");
  await look("tokens");
  await press("Revoke tablet");
  await press("Revoke");
  await sees("Revoked tablet");
  await visit("Doctor");
  await page.locator(".manage-item").first().waitFor();
  expect(await page.locator("main").innerText()).not.toContain("`");
  await look("doctor");
});

test("a setting that may hold secrets reaches the page only to be edited, and never a project's file", async () => {
  await using hearth = await site();
  const row = { command: "shop", env: { KEY: "not-to-be-seen" } };
  const settings = {
    mcpServers: { shop: row },
    clis: { shop: row },
    vendors: { shop: { ...row, command: ["shop"] } },
    hooks: { Stop: [{ hooks: [{ type: "command", command: "true not-to-be-seen" }] }] },
    serverCommand: ["false", "--api-key", "not-to-be-seen"],
  };
  const file = join(hearth.home, "settings.json");
  writeFileSync(file, JSON.stringify(settings));
  const opened = await hearth.host.call("thread.open", { cwd: hearth.cwd, attended: false });
  expect(JSON.stringify(opened)).not.toContain("not-to-be-seen");
  const page = await hearth.open("desk", "#/manage/settings");
  const received: string[] = [];
  page.on("websocket", (socket) => socket.on("framereceived", ({ payload }) => received.push(`${payload}`)));
  await page.reload();
  const { press, sees, visit, look } = managing(page);
  await page.getByRole("button", { name: "Folder:" }).click();
  await press("Browse");
  await page.getByLabel("Path").fill(hearth.cwd);
  await press("Choose");
  await page.waitForURL(/cwd=/);
  await visit("MCP servers");
  await page.locator(".manage-item", { hasText: "shop" }).waitFor();
  await visit("Settings");
  await page.getByRole("searchbox").fill("serverCommand");
  await page.getByRole("form", { name: "think", exact: true }).waitFor({ state: "detached" });
  await sees("Set in your settings");
  expect(received.join()).toContain("serverCommand");
  expect(received.join()).not.toContain("not-to-be-seen");

  const field = page.getByRole("form", { name: "serverCommand" }).getByRole("textbox");
  await press("Edit as JSON: serverCommand");
  expect(JSON.parse(await field.inputValue())).toEqual(settings.serverCommand);
  expect(received.join().match(/not-to-be-seen/g)).toHaveLength(1);
  await field.fill('["false", oops');
  await press("Save");
  await sees("must be");
  await look("json");
  await field.fill('["false", "changed"]');
  await press("Save");
  await sees("Saved.");
  expect(JSON.parse(readFileSync(file, "utf8"))).toEqual({ ...settings, serverCommand: ["false", "changed"] });
  await press("For this project");
  await press("Edit as JSON: serverCommand");
  expect(await field.inputValue()).toBe("");
});

test("the audit goes back page by page, to its first row", async () => {
  await using hearth = await site();
  const store = new SqliteStore(join(hearth.home, "threads.db"));
  await store.createThread({ id: "long", title: "Long", cwd: hearth.cwd, created: 0, updated: 0 });
  await store.lease("long");
  const titles = Array.from({ length: 250 }, (_, at) => `step-${at}`);
  const entries = titles.map((title, at) => ({
    ...{ id: `e${at}`, parent: null, seq: at + 1, time: at + 1, kind: "result" },
    data: { call: { id: title, tool: "bash", title }, status: "ok", text: "" },
  }));
  await store.append("long", entries.at(-1), { earlier: entries.slice(0, -1) });
  await store.close();
  const page = await hearth.open("desk", "#/manage/audit");
  const rows = page.locator(".manage-deed .mono");
  for (let shown = 0; shown < titles.length; shown = await rows.count()) {
    if (shown > 0) await managing(page).press("Show older");
    await rows.nth(shown).waitFor();
  }
  expect(await rows.allInnerTexts()).toEqual(titles.toReversed().map((title) => `bash ${title}`));
});
