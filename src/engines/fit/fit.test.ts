import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { factsOf } from "../library/facts.ts";
import { CATALOGUE } from "./catalogue.ts";
import { capacityOf, fitOf, rankModels } from "./fit.ts";
import { needOf } from "./need.ts";

const [MIB, GIB] = [2 ** 20, 2 ** 30];
const listed = (id: string) => CATALOGUE.find((entry) => entry.id === id);

/** Each of its layers caches 4 KiB a token, so 16 MiB in a window of 4,096. */
function model(architecture: string, shape = {}, gibibytes = 4) {
  const own = {
    context_length: 131_072,
    block_count: 12,
    embedding_length: 4096,
    "attention.head_count": 32,
    "attention.head_count_kv": 8,
    ...shape,
  };
  const metadata = Object.fromEntries(Object.entries(own).map(([key, value]) => [`${architecture}.${key}`, value]));
  const facts = { ...factsOf({ "general.architecture": architecture, ...metadata }), tools: true };
  return { id: `${gibibytes}`, bytes: gibibytes * GIB, facts };
}
const sized = (gibibytes: number, shape = {}) => model("llama", shape, gibibytes);

const machine = (ram: number, vram?: number, gpu = {}) => ({
  memory: ram * GIB,
  availableMemory: GIB,
  cores: 8,
  gpus: vram ? [{ vendor: "nvidia", name: "card", memory: vram * GIB, ...gpu }] : [],
});
const mac = (ram: number, gpu: number) => machine(ram, gpu, { vendor: "apple", integrated: true, shared: true });

describe("the cache", () => {
  const sliding = { "attention.sliding_window": 512 };
  const mamba = { "ssm.inner_size": 2048, "ssm.state_size": 128, "ssm.conv_kernel": 1 };
  const alternating = { block_count: 4, "attention.head_count_kv": [0, 8, 0, 0], ...mamba };

  test.each([
    ["llama", {}, 12 * 16],
    ["llama", { "attention.head_count_kv": undefined }, 12 * 64],
    ["llama", { "attention.key_length": 256, "attention.value_length": 256 }, 12 * 32],
    ["deci", { block_count: 3, "attention.head_count_kv": [8, 0, 4] }, 16 + 8],
    ["phi3", sliding, 12 * 16],
    ["gemma3", sliding, 2 * 16 + 10 * 4],
    ["gemma3", { ...sliding, "attention.sliding_window_pattern": 2 }, 6 * 16 + 6 * 4],
    ["gpt-oss", sliding, 6 * 16 + 6 * 4],
    ["gemma3n", { ...sliding, block_count: 30 }, 4 * 16 + 16 * 4],
    [
      "gemma4",
      {
        ...sliding,
        block_count: 4,
        "attention.shared_kv_layers": 2,
        "attention.sliding_window_pattern": [true, false, true, false],
        "attention.key_length_swa": 64,
        "attention.value_length_swa": 64,
      },
      16 + 2,
    ],
    ["glm4moe", { nextn_predict_layers: 1 }, 11 * 16],
    ["deepseek2", { "attention.head_count_kv": 1, "attention.key_length": 576, "attention.key_length_mla": 192 }, 54],
    ["granitehybrid", alternating, 16 + 3],
    ["nemotron_h", { ...alternating, feed_forward_length: [0, 0, 99, 0] }, 16 + 2],
    ["falcon-h1", mamba, 12 * 17],
    ["mamba2", { ...mamba, "attention.head_count": 0, "attention.head_count_kv": undefined }, 12],
    ["qwen35", { ...mamba, "attention.head_count_kv": null }, 3 * 8 + 9],
    [
      "gemma4",
      { ...sliding, "attention.head_count_kv": [], "attention.sliding_window_pattern": null },
      2 * 16 + 10 * 4,
    ],
  ])("of %s with %j is %d MiB", (architecture, shape, mebibytes) => {
    expect(needOf(model(architecture, shape), { window: 4096 }).cache / MIB).toBe(mebibytes);
  });

  test("of Qwen3.5 2B is what llama.cpp logs for it", () => {
    const { cache } = needOf(listed("Qwen3.5-2B-Q4_K_M"), { window: 65_536, slots: 4 });
    expect(cache / MIB).toBeCloseTo(3072 + 77.06, 1);
  });

  test("shrinks with its type, and the overhead grows without flash attention", () => {
    const usual = needOf(sized(4), { window: 4096 });
    const other = needOf(sized(4), { window: 4096, cacheTypeK: "q8_0", cacheTypeV: "q4_0", flashAttention: false });
    expect(other.cache / MIB).toBe(51 + 27);
    expect(other.overhead - usual.overhead).toBe(256 * MIB);
  });

  test("is a finite size whatever a header holds", async () => {
    const { facts } = listed("Qwen3.5-2B-Q4_K_M");
    const junk = fc.dictionary(fc.constantFrom(...Object.keys(facts.shape)), fc.oneof(fc.double(), fc.jsonValue()));
    await fc.assert(
      fc.asyncProperty(junk, async (shape) => {
        const { total } = needOf(model("qwen35", { ...facts.shape, ...shape }), { window: 4096 });
        expect(total).toBeWithin(4 * GIB, Number.POSITIVE_INFINITY);
      }),
    );
  });
});

describe("a fit", () => {
  test.each([
    [4, machine(16), "good", "cpu", 32_768],
    [9, machine(16), "good", "cpu", 16_384],
    [11, machine(16), "tight", "cpu", 12_288],
    [12, machine(16), "no", "cpu", 8192],
    [5.7, machine(32, 8), "good", "gpu", 8192],
    [12, machine(32, 8), "spills", "split", 32_768],
    [40, machine(32, 8), "no", "split", 8192],
    [23, mac(32, 21), "spills", "split", 32_768],
    [30, mac(32, 21), "no", "split", 8192],
  ])("of %d GiB on %j is %s on the %s with %d", (gibibytes, hardware, verdict, where, window) => {
    expect(fitOf(sized(gibibytes), hardware)).toMatchObject({ verdict, where, window });
  });

  test("keeps a given window, plans none above the trained one, and says why not", () => {
    expect(fitOf(sized(4, { context_length: 2048 }), machine(16)).window).toBe(2048);
    expect(fitOf(sized(4), machine(16), { window: 262_144 }).reason).toBe(
      "It needs about 16.1 GiB with a window of 262,144, and this machine has room for 11.8 GiB.",
    );
  });

  test("counts shared memory once", () => {
    expect([machine(32, 8), mac(32, 21)].map(capacityOf)).toEqual([35.5 * GIB, 28 * GIB]);
  });
});

describe("ranking", () => {
  const order = (models, hardware) => rankModels(models, hardware).map(({ model }) => model.id);

  test("puts tools first, then the GPU, then size, and what does not fit last", () => {
    const toolless = { ...sized(15), facts: { ...sized(15).facts, tools: false } };
    const models = [sized(90), sized(70), toolless, sized(30), sized(2), sized(12)];
    expect(order(models, machine(32, 24))).toEqual(["12", "2", "30", "15", "70", "90"]);
    expect(order([sized(12), sized(2)], machine(32))).toEqual(["2", "12"]);
  });

  test("excludes a download that the disk has no room for", () => {
    const [here, there] = rankModels([sized(3), { ...sized(2), files: ["a"] }], { ...machine(32), freeDisk: GIB });
    expect(here.fit.verdict).toBe("good");
    expect(there.fit).toMatchObject({
      verdict: "no",
      reason: "Its download is about 3.0 GiB, and the disk has 1.0 GiB free.",
    });
  });

  test.each([
    [undefined, machine(0.5)],
    ["granite-4.0-350m-Q4_K_M", machine(1)],
    ["Qwen3.5-0.8B-Q4_K_M", machine(2)],
    ["Qwen3.5-2B-Q4_K_M", machine(4)],
    ["Qwen3.5-4B-Q4_K_M", machine(16)],
    ["Qwen3.5-4B-Q4_K_M", { ...machine(64), freeDisk: 5 * GIB }],
    ["Qwen3.5-9B-Q4_K_M", machine(32, 10)],
    ["Qwen3.5-9B-Q4_K_M", mac(16, 10.6)],
    ["gpt-oss-20b-MXFP4", machine(32, 16)],
    ["Qwen3.6-27B-Q4_K_M", machine(32, 24)],
    ["Qwen3.6-35B-A3B-UD-Q4_K_M", machine(32)],
    ["Qwen3.6-35B-A3B-UD-Q4_K_M", mac(64, 48)],
    ["Qwen3.6-27B-Q8_0", machine(64, 48)],
  ])("recommends %s for %j", (id, hardware) => {
    expect(rankModels(CATALOGUE, hardware).find(({ fit }) => fit.verdict === "good")?.model.id).toBe(id);
  });
});
