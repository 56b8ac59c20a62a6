import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CATALOGUE } from "../../src/engines/fit/catalogue.ts";
import { findKept, letGo, stopKept } from "../../src/engines/keeper.ts";
import { site } from "../support/browser.ts";
import { ollamaServer } from "../support/fake-engines.ts";
import { fakeGguf } from "../support/gguf-fixture.ts";
import { hubServer, PLAIN_BUILD, releaseArchive, releaseServer } from "../support/hub-server.ts";
import { managing } from "../support/manage-page.ts";
import { FAKE_SERVER } from "../support/managed.ts";
import { scratch } from "../support/scratch.ts";

const MIB = 2 ** 20;
const gguf = async (name: string) => readFileSync(await fakeGguf(join(scratch(), name)));

test("on a bare machine, one yes sets up an engine and a model, and nothing is fetched before it", async () => {
  const repositories = {};
  for (const { ref, id } of CATALOGUE) {
    const [repository] = ref.split(":");
    repositories[repository] = { ...repositories[repository], [`${id}.gguf`]: await gguf(id) };
  }
  using hub = hubServer(repositories);
  using releases = releaseServer({ [PLAIN_BUILD]: releaseArchive(FAKE_SERVER) });
  const journal = join(scratch({ journal: "" }), "journal");
  const env = { HF_ENDPOINT: hub.url, HEARTH_RELEASES_URL: releases.url, FAKE_JOURNAL: journal, PATH: "/usr/bin:/bin" };
  await using hearth = await site({}, [], [], env);
  await using cleaning = new AsyncDisposableStack();
  cleaning.defer(async () => {
    const folder = join(hearth.home, "llama.cpp/server");
    const kept = findKept(folder);
    if (kept) await stopKept(kept);
    letGo(folder);
  });
  const page = await hearth.open("phone", "#/manage");
  const { press, sees, dialog, item, visit, look } = managing(page);
  await sees("What is installed, and what fits");
  await look("list");
  await visit("Models");
  await page
    .getByRole("img", { name: /^It needs about .* Weights .*, cache/ })
    .first()
    .waitFor();
  await press("Set up a local model");
  await dialog.waitFor();
  await page.goto(`${hearth.url}/#/manage`);
  await page.reload();
  await dialog.waitFor();
  const [, model] = /Model: (\S+)\. /.exec(await dialog.innerText());
  await look("setup");
  await page.keyboard.press("Enter");
  expect(hub.requests.length + releases.requests.length).toBe(0);
  await dialog.getByRole("button", { name: /^Yes, download/ }).click();
  await visit("Models");
  await item(model).getByText("Loaded").waitFor();

  await press(`Delete ${model}`);
  await press("Delete");
  await sees("is not deleted, since it is loaded");
  await press(`Unload ${model}`);
  await page.getByRole("button", { name: `Load ${model}`, exact: true }).waitFor();
  await press(`Delete ${model}`);
  await press("Delete");
  await page.getByRole("button", { name: `Download ${model}`, exact: true }).waitFor();
});

test("a download outlasts the section and a reload, and can be cancelled and resumed; a model loads with its settings", async () => {
  const whole = Buffer.concat([await gguf("tiny"), Buffer.alloc(24 * MIB)]);
  using hub = hubServer({ "me/tiny-GGUF": { "tiny-Q4_K_M.gguf": whole } });
  using ollama = ollamaServer(["qwen3:8b", "gemma3:4b"]);
  await using hearth = await site({}, [ollama.url], [], { HF_ENDPOINT: hub.url });
  const page = await hearth.open("desk", "#/manage/models");
  const { press, sees, fill, dialog, item, visit, look } = managing(page);

  await press("Download by name");
  await fill({ Model: "me/absent-GGUF" });
  await press("Download");
  await press("Dismiss: Download of me/absent-GGUF");

  // The first request reads only the header.
  hub.faults.push({}, { stallAfter: 16 * MIB });
  await press("Download by name");
  await fill({ Model: "me/tiny-GGUF" });
  await press("Download");
  await sees(/\d+ MiB of 25 MiB/);
  await visit("Usage");
  await page.reload();
  await sees(/\d+ MiB of 25 MiB/);
  await visit("Models");
  await sees("Catalogue");
  await look("models");
  expect(await page.getByText("Unfinished downloads").count()).toBe(0);
  await press("Cancel: Download of me/tiny-GGUF");
  await page.getByRole("progressbar").waitFor({ state: "detached" });
  const file = join(hearth.home, "models/me/tiny-GGUF/tiny-Q4_K_M.gguf");
  expect(existsSync(file)).toBe(false);
  await press("Resume me/tiny-GGUF/tiny-Q4_K_M.gguf");
  await sees("Your model files need an engine");
  expect(readFileSync(file).equals(whole)).toBe(true);
  expect(hub.downloads().at(-1).range).toMatch(/^bytes=[1-9]\d+-/);

  await press("Configure qwen3:8b");
  await dialog.getByRole("button", { name: "Load", exact: true }).click();
  const window = dialog.getByLabel("Window", { exact: true });
  await window.fill("plenty");
  await window.press("Enter");
  await sees(/must be .*plenty/);
  await window.fill("12k");
  await window.press("Enter");
  await sees(/is 12288/);
  await look("model-settings");
  expect(ollama.posts).toEqual([]);
  await press("Apply and reload");
  await item("qwen3:8b").getByText("Loaded").waitFor();
  expect(ollama.posts.at(-1)).toMatchObject({ model: "qwen3:8b", options: { num_ctx: 12288 } });
  expect(await hearth.host.call("thread.list", {})).toEqual([]);
});
