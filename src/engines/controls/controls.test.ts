import { expect, test } from "bun:test";
import { conflictIn, loadFields, whyNot, withLoadMode } from "./fields.ts";
import { CONTROL_KEYS, CONTROLS, TARGETS } from "./table.ts";

const manual = Bun.file(new URL("../../../docs/model-settings.md", import.meta.url));

test("the manual's table is that of the program; WRITE_MANUAL=1 makes it again", async () => {
  const line = (cells) => `| ${cells.join(" | ")} |\n`;
  const head = ["Key", "Meaning", "Value", ...Object.values(TARGETS)];
  const rows = CONTROL_KEYS.map((key) => {
    const { help, kind, names } = CONTROLS[key];
    const cells = Object.keys(TARGETS).map((target) => (whyNot(target, key) ? "–" : `\`${names[target]}\``));
    return line([`\`${key}\``, help, kind.expects, ...cells]);
  });
  const table = `${line(head)}|${"---|".repeat(head.length)}\n${rows.join("")}`;
  const text = await manual.text();
  if (process.env.WRITE_MANUAL) await manual.write(text.replace(/(?<=<!-- controls -->\n).*?(?=<!--)/s, () => table));
  else expect(text).toContain(`<!-- controls -->\n${table}<!-- /controls -->`);
});

test("each engine is told only the Load controls that it has, in its own words", () => {
  const config = { window: 4096, slots: 2, gpuLayers: 0, batch: 256, flashAttention: false, mmap: false, topK: 5 };
  expect(loadFields("managed", config)).toEqual({
    "n-gpu-layers": 0,
    "batch-size": 256,
    "flash-attn": "off",
    mmap: false,
  });
  expect(loadFields("ollama", config)).toEqual({ num_gpu: 0, num_batch: 256, use_mmap: false });
  const facts = { architecture: "qwen3" };
  expect(loadFields("ollama", config, { facts, ownRunner: true })).toEqual({ num_gpu: 0, num_batch: 256 });
  expect(loadFields("ollama", config, { facts })).toMatchObject({ use_mmap: false });
  expect(loadFields("lmstudio", config)).toEqual({ eval_batch_size: 256, flash_attention: false });
  expect(loadFields("managed", {})).toEqual({});
});

test("a draft model is loaded only when it is used", () => {
  const draft = { draftModel: "/m/small.gguf", draftTokens: 4 };
  expect(loadFields("managed", draft)).toEqual({
    "spec-type": "draft-simple",
    "spec-draft-model": "/m/small.gguf",
    "spec-draft-n-max": 4,
  });
  expect(loadFields("managed", { ...draft, speculation: "off" })).toEqual({ "spec-type": "none" });
  expect(loadFields("managed", { ...draft, speculation: "heads" })).toEqual({
    "spec-type": "draft-mtp",
    "spec-draft-n-max": 4,
  });
});

test.each([
  [{ flashAttention: false, cacheTypeV: "iq4_nl" }, "needs flash attention"],
  [{ batch: 256, microBatch: 512 }, "larger than the batch"],
  [{ ropeScaling: "none", ropeScale: 2 }, "no effect"],
  [{ speculation: "draft" }, "needs a draft model"],
])("%j is a conflict", (config, words) => {
  expect(conflictIn(config)).toContain(words);
});

test("a quantised K cache needs no flash attention", () => {
  expect(conflictIn({ flashAttention: false, cacheTypeK: "q8_0", cacheTypeV: "bf16" })).toBeUndefined();
});

test.each([
  [{ mlock: false }, undefined],
  [{ mmap: true }, "mmap"],
  [{ mmap: false }, "none"],
  [{ mlock: true }, "mmap+mlock"],
  [{ mmap: false, mlock: true }, "mlock"],
])("%j is the load mode %s", (config, mode) => {
  expect(withLoadMode(loadFields("managed", { ...config, threads: 2 }))).toEqual({ threads: 2, "load-mode": mode });
});
