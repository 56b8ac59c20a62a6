// Nothing here makes a request.
import { expect, test } from "bun:test";
import { scratch } from "../../../test/support/scratch.ts";
import { memoryPlugin } from "../../plugins/memory/index.ts";
import { routingPlugin } from "../../plugins/routing/index.ts";
import { SettingsSources } from "../../store/settings.ts";
import { coreSettings } from "../../store/settings-table.ts";
import { depotOf } from "../depot.ts";
import { placesToLook } from "../find.ts";
import { requireKey } from "./find.ts";
import { hostedSite } from "./keys.ts";
import { HOSTED_ROWS } from "./rows.ts";
import { hostedAddress } from "./wanted.ts";

const env = { ANTHROPIC_API_KEY: " ant\r\n", OPENAI_API_KEY: "oai", OPENROUTER_API_KEY: "", MINE: "mine" };
const siteFor = (settings, own) =>
  hostedSite(hostedAddress(settings, own), depotOf({ home: "", data: scratch() }, env));

test.each([
  [{ backend: "anthropic" }, "https://api.anthropic.com", "ant"],
  [{ backend: "anthropic", baseUrl: "managed" }, "https://api.anthropic.com", "ant"],
  [{ baseUrl: "https://api.anthropic.com/v1/messages" }, "https://api.anthropic.com", "ant"],
  [{ backend: "responses" }, "https://api.openai.com", "oai"],
  [{ backend: "responses", apiKeyEnv: "MINE" }, "https://api.openai.com", "mine"],
  [{ baseUrl: "https://openrouter.ai/api/v1" }, "https://openrouter.ai/api", undefined],
  [{ backend: "anthropic", baseUrl: "https://openrouter.ai/api" }, "https://openrouter.ai/api", undefined],
  [{ backend: "anthropic", baseUrl: "http://api.anthropic.com" }, "http://api.anthropic.com", undefined],
  [{ backend: "anthropic", baseUrl: "https://api.anthropic.com:444" }, "https://api.anthropic.com:444", undefined],
  [{ backend: "anthropic", baseUrl: "https://api.anthropic.com.test" }, "https://api.anthropic.com.test", undefined],
])("%j leads to %s with the key %p", (settings, url, key) => {
  expect(siteFor(settings)).toMatchObject({ url, key });
});

test("no hosted API is looked for or taken unless it is named, or is the thread's own", () => {
  expect(placesToLook({}).filter((url) => url.startsWith("https:"))).toEqual([]);
  const own = { backend: "anthropic", baseUrl: "https://gateway.test", id: "m", apiKeyEnv: "MINE" };
  expect([{}, { model: "anthropic/claude" }].map((settings) => hostedAddress(settings))).toEqual([
    undefined,
    undefined,
  ]);
  for (const settings of [{ backend: "ollama" }, { baseUrl: "managed" }, { baseUrl: "http://127.0.0.1:1" }])
    expect(hostedAddress(settings, own)).toBeUndefined();
  expect(siteFor({}, own)).toMatchObject({ url: "https://gateway.test", key: "mine" });
  expect(siteFor({ backend: "responses" }, own)).toMatchObject({ url: "https://api.openai.com", key: "oai" });
});

test("a missing key and a key over plain http are refused with the way out", () => {
  expect(() => requireKey(siteFor({ backend: "openrouter" }))).toThrow(
    "OpenRouter needs a key. Set OPENROUTER_API_KEY, or run `hearth keys set openrouter`.",
  );
  const lan = { backend: "responses", baseUrl: "http://box.test", apiKeyEnv: "MINE" };
  expect(() => siteFor(lan)).toThrow("Use https, or pass --key-over-http");
  expect(siteFor({ ...lan, keyOverHttp: true }).key).toBe("mine");
});

const table = { ...coreSettings, ...routingPlugin.settings, ...memoryPlugin.settings };

async function keyWith(user, project, flags = {}, key = "apiKeyEnv") {
  const config = scratch({ "settings.json": JSON.stringify(user) });
  const sources = new SettingsSources(table, { home: config, config, data: config }, {});
  const cwd = scratch({ ".hearth/settings.json": JSON.stringify(project) });
  return (await sources.load(cwd, { trust: true, ...flags })).settings[key];
}

const other = { baseUrl: "https://other.test" };
const mine = { backend: "anthropic", apiKeyEnv: "MINE" };
test.each([
  [mine, {}, {}, "MINE"],
  [mine, { model: "m" }, { baseUrl: "https://api.anthropic.com/v1" }, "MINE"],
  [mine, other, {}, undefined],
  [mine, { backend: "openrouter" }, {}, undefined],
  [mine, {}, { backend: "openrouter" }, undefined],
  [mine, other, { apiKeyEnv: "MINE" }, "MINE"],
  [{ apiKeyEnv: "MINE" }, other, {}, undefined],
  [{ apiKeyEnv: "MINE" }, {}, other, "MINE"],
  [mine, { ...other, apiKeyEnv: "TEAM" }, {}, "TEAM"],
  [{}, { backend: "anthropic", apiKeyEnv: "ANTHROPIC_API_KEY" }, {}, "ANTHROPIC_API_KEY"],
])("with the user's %j, the project's %j and the flags %j, the key is %p", async (user, project, flags, key) => {
  expect(await keyWith(user, project, flags)).toBe(key);
});

test.each(Object.keys(table).filter((key) => key.endsWith("KeyEnv")))("%s stays with its address", async (key) => {
  const url = key.replace("apiKeyEnv", "baseUrl").replace("KeyEnv", "Url");
  const [own, moved] = [{ [url]: "https://mine.test", [key]: "MINE" }, { [url]: "https://other.test" }];
  expect(await keyWith(own, { [url]: "https://mine.test/v1" }, {}, key)).toBe("MINE");
  expect(await keyWith(own, moved, {}, key)).toBeUndefined();
  expect(await keyWith(own, {}, moved, key)).toBeUndefined();
  expect(await keyWith({ [key]: "MINE" }, moved, {}, key)).toBeUndefined();
  await expect(keyWith({}, { ...moved, [key]: "OPENAI_API_KEY" }, {}, key)).rejects.toThrow(
    "would send OPENAI_API_KEY to https://other.test, which is not OpenAI",
  );
});

test("Anthropic's own address gets the headers that its SDK sends", () => {
  const site = siteFor({ backend: "anthropic" });
  expect(HOSTED_ROWS.anthropic.headers(site)).toEqual({ "anthropic-version": "2026-10-21" });
});
