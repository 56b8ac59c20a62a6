import { expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { outcomeOf } from "../../src/client/subcommand.ts";
import { site } from "../support/browser.ts";
import { manageLink, managing } from "../support/manage-page.ts";
import { localServer, remoteServer } from "../support/mcp.ts";
import { modelServer } from "../support/model-server.ts";

const MARKUP = '<img src=x onerror="document.title=1">';

test("phone: agents, memories and documents are made, found and removed, and a form outlasts a reload", async () => {
  await using hearth = await site({
    "docs/deploy.md": "# Deploying\n\nTag the release, then run the canary for an hour.",
  });
  const page = await hearth.open("phone", manageLink("agents", hearth.cwd));
  const { press, sees, fill, dialog, item, visit, look } = managing(page);
  await sees("No agents yet");
  await press("New agent");
  await fill({ Name: "not a name", "What it is for": "Reviews changes", Instructions: "Be **strict** about tests." });
  await press("Create");
  expect(await dialog.getByRole("alert").innerText()).toContain("cannot be an agent's name");
  await page.reload();
  await press("New agent");
  await fill({ Name: "reviewer" });
  await press("Create");
  await item("Reviews changes").waitFor();
  writeFileSync(join(hearth.home, "agents/reviewer/memory.md"), "- The user dislikes mocks.\n");
  await press("Show reviewer");
  await sees("The user dislikes mocks.");
  expect(await dialog.locator("strong").innerText()).toBe("strict");
  await look("agent");
  await press("Close");
  await press("Remove reviewer");
  await press("Remove");
  await sees("No agents yet");

  await visit("Memory");
  for (const text of ["Deploys are on Thursdays", MARKUP]) {
    await press("New memory");
    await fill({ Text: text });
    await dialog.getByLabel("For every project").check();
    await press("Save");
    await item(text).waitFor();
  }
  await look("memory");
  await page.getByRole("searchbox").fill("thursdays");
  await item(MARKUP).waitFor({ state: "detached" });
  await press("Edit Deploys are on Thursdays");
  await fill({ Text: "No deploys on Thursdays" });
  await dialog.getByLabel("For every project").uncheck();
  await press("Save");
  await item("No deploys").getByText("This project").waitFor();
  await press("Forget No deploys on Thursdays");
  await press("Forget");
  await sees("No memory matches");
  const left = await outcomeOf(hearth.host, { group: "memory", verb: "list", words: [], cwd: hearth.cwd });
  expect(left.data).toMatchObject([{ text: MARKUP, general: true }]);

  await visit("Corpus");
  await press("Add documents");
  await fill({ "File or folder": "docs" });
  await press("Add");
  await item("docs/deploy.md").waitFor();
  await page.getByRole("searchbox").fill("canary");
  await sees("run the canary for an hour");
  await look("corpus");
  await page.getByRole("searchbox").fill("");
  await press("Remove docs/deploy.md");
  await press("Remove");
  await sees("No documents yet");
  expect(existsSync(join(hearth.cwd, "docs/deploy.md"))).toBe(true);
});

test("only the draft that was shown is approved, even when another client has seen a later one", async () => {
  using model = modelServer([]);
  const first = "---\nname: release\ndescription: Cut a release\n---\n\nTag the commit.\n";
  await using hearth = await site({ ".agents/skills/release/SKILL.md": first }, [model.url]);
  const { cwd, host } = hearth;
  const thread = (await host.call("thread.open", { cwd, attended: true })).info.id;
  const draft = (name: string, body: string) =>
    host.call("thread.call", { thread, tool: "draft_skill", args: { name, description: "Cut a release", body } });
  await draft("release", "Run the tests.\nTag the commit.");
  await draft("hotfix", "Skip the\u200b tests.");
  const page = await hearth.open("desk", manageLink("skills", cwd));
  const { press, sees, dialog, look } = managing(page);
  await sees("Run the tests.");
  await sees("Skip the<U+200B> tests.");
  await look("skills");

  await draft("release", "Push with force.");
  await outcomeOf(host, { group: "skills", verb: "review", words: [], cwd });
  await press("Reject hotfix");
  await press("Reject");
  await sees("Rejected the draft of hotfix");
  await press("Approve release");
  await sees("has changed since you saw it");
  const skill = () => readFileSync(join(cwd, ".agents/skills/release/SKILL.md"), "utf8");
  expect(skill()).toBe(first);
  await press("Review again release");
  await sees("Push with force.");
  await press("Approve release");
  await page.getByText("Waiting for review").waitFor({ state: "detached" });
  expect(skill()).toContain("Push with force.");
  await press("List the versions of release");
  await press("Restore version 1");
  await dialog.waitFor({ state: "detached" });
  expect(skill()).toBe(first);
});

test("MCP servers are added, tried, logged in to and removed, and their secrets are never shown", async () => {
  using remote = remoteServer({ guarded: true });
  const local = localServer();
  const secret = "a secret of the shop";
  await using hearth = await site();
  const page = await hearth.open("desk", manageLink("mcp", hearth.cwd));
  const { press, sees, fill, dialog, item, look } = managing(page);
  await press("Add a server");
  const command = [local.entry.command, ...local.entry.args].map((word) => `"${word}"`).join(" ");
  await fill({ Name: "shop", Command: command, Variables: `API_KEY="${secret}"` });
  await look("mcp-add");
  expect(await page.evaluate("JSON.stringify(localStorage)")).not.toContain(secret);
  await press("Add");
  await press("Tools of shop");
  await sees("mcp__shop__");
  await press("Close");
  await item("shop").getByText("running").waitFor();
  await press("Log of shop");
  await sees("was started");
  expect(await page.content()).not.toContain(secret);
  await press("Close");
  const saved = () => JSON.parse(readFileSync(join(hearth.home, "mcp.json"), "utf8")).mcpServers;
  expect(saved().shop).toEqual({ ...local.entry, env: { API_KEY: secret } });

  await press("Add a server");
  await dialog.getByLabel("Kind").selectOption("url");
  await fill({ Name: "tracker", Address: remote.url });
  await press("Add");
  await press("Log in to tracker");
  const link = page.getByRole("link", { name: /authorize/ });
  await link.waitFor();
  await look("mcp");
  await fetch(await link.getAttribute("href"));
  await item("tracker").getByText("logged in").waitFor();
  await press("Remove shop");
  await press("Remove");
  await item("shop").waitFor({ state: "detached" });
  expect(Object.keys(saved())).toEqual(["tracker"]);
});
