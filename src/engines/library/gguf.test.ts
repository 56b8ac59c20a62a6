import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { fakeGguf } from "../../../test/support/gguf-fixture.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { factsOf, remoteModel } from "./facts.ts";
import { readHeader } from "./gguf.ts";

const write = (overrides = {}) => fakeGguf(join(scratch(), "model.gguf"), overrides);
const bytesOf = async (overrides = {}) => readFileSync(await write(overrides));
const served = (data: Uint8Array, bytes = data.length) => ({
  bytes,
  async read(offset: number, length: number) {
    expect(offset + length).toBeLessThanOrEqual(bytes);
    const chunk = new Uint8Array(length);
    chunk.set(data.subarray(offset, offset + length));
    return chunk;
  },
});

describe("a header", () => {
  test("is read past a vocabulary of several chunks, which is counted and left out", async () => {
    const tokens = Array.from({ length: 30_000 }, (_, index) => "é".repeat(index % 90));
    const path = await write({ "tokenizer.ggml.tokens": tokens, "llama.attention.head_count_kv": [0, 2], last: true });
    const metadata = await readHeader(path);
    expect(metadata).toMatchObject({
      "llama.vocab_size": 30_000,
      "llama.attention.head_count_kv": [0, 2],
      "general.parameter_count": 256,
      last: true,
    });
    expect(metadata["tokenizer.ggml.tokens"]).toBeUndefined();
    expect(await readHeader(served(readFileSync(path)))).toEqual(metadata);
  });

  test("of a file that is cut anywhere says so", async () => {
    const whole = await bytesOf();
    for (let length = 4; length < whole.length; length += 7) {
      await expect(readHeader(served(whole.subarray(0, length)))).rejects.toThrow("is incomplete");
    }
  });

  test.each([
    ["is not a GGUF file", (data) => data.write("<htm")],
    ["has GGUF version 1", (data) => data.writeUInt32LE(1, 4)],
    ["too many entries", (data) => data.writeBigUInt64LE(2n ** 60n, 8)],
    ["too many entries", (data) => data.writeBigUInt64LE(2n ** 60n, 16)],
    ["it is too long", (data) => data.writeBigUInt64LE(2n ** 60n, 24)],
    ["unknown type 99", (data) => data.writeUInt32LE(99, 52)],
    ["corrupt header", (data) => data.writeBigUInt64LE(2n ** 60n, data.indexOf("ggml.tokens") + 19)],
  ])("is refused: %s", async (reason, damage) => {
    const data = await bytesOf();
    damage(data);
    await expect(readHeader(served(data, 2 ** 40))).rejects.toThrow(reason);
  });

  test("with any byte changed gives facts or a bad_model error", async () => {
    const whole = await bytesOf();
    await fc.assert(
      fc.asyncProperty(fc.nat(whole.length - 1025), fc.nat(255), async (at, byte) => {
        const reading = readHeader(served(whole.with(at, byte))).then(factsOf);
        await reading.catch((error) => expect(error.code).toBe("bad_model"));
      }),
      { numRuns: 500 },
    );
  });
});

describe("facts", () => {
  const facts = async (overrides) => factsOf(await readHeader(await write(overrides)));

  test("of a chat model", async () => {
    const thinking = { "tokenizer.chat_template": "{{ tools }}<think>", "llama.nextn_predict_layers": 1 };
    expect(await facts(thinking)).toMatchObject({
      kind: "chat",
      quantization: "Q4_K_M",
      trainedWindow: 32768,
      tools: true,
      thinks: true,
      draftHeads: true,
      shape: { block_count: 2, vocab_size: 4 },
    });
    const plain = await facts({ "tokenizer.chat_template": "{{ messages }}" });
    expect(plain).toMatchObject({ tools: false, thinks: false, draftHeads: false });
  });

  test.each([
    ["embedding", { "general.architecture": "nomic-bert" }],
    ["embedding", { "llama.pooling_type": 4 }],
    ["embedding", { "llama.attention.causal": false }],
    ["embedding", { "general.tags": ["sentence-similarity"] }],
    ["voice", { "general.architecture": "wavtokenizer-dec" }],
    ["voice", { "general.tags": ["text-to-speech"] }],
    ["chat", { "general.tags": ["automatic-speech-recognition", "text-generation"] }],
    ["chat", { "general.architecture": "pangu-embedded", "pangu-embedded.pooling_type": 0 }],
    ["projector", { "general.architecture": "clip" }],
    ["other", { "general.type": "adapter" }],
    ["other", { "general.architecture": "eagle3", "eagle3.block_count": 1 }],
    ["other", { "general.architecture": "dflash", "dflash.block_count": 5, "dflash.attention.causal": false }],
    ["other", { "general.architecture": "llada", "llada.attention.causal": false }],
    ["other", { "general.architecture": "flux", "flux.block_count": undefined }],
  ])("the kind is %s for %j", async (kind, overrides) => {
    expect((await facts(overrides)).kind).toBe(kind);
  });

  test("prediction heads without their model are not a chat model", async () => {
    const data = await bytesOf({ "llama.nextn_predict_layers": 1 });
    data.write("blk.1.", data.indexOf("blk.0."));
    expect(factsOf(await readHeader(served(data))).kind).toBe("other");
  });

  test("of a remote model add up its parts", async () => {
    const parts = [await bytesOf(), await bytesOf({ "general.architecture": undefined })];
    const sources = parts.map((part) => served(part));
    expect(await remoteModel("a/b", sources, 10)).toMatchObject({
      bytes: parts[0].length + parts[1].length + 10,
      facts: { architecture: "llama", parameters: 512 },
    });
    await expect(remoteModel("a/b", [served(Buffer.from("<html>"))])).rejects.toThrow("a/b is not a GGUF file");
    const embedder = served(await bytesOf({ "llama.pooling_type": 1 }));
    await expect(remoteModel("a/b", [embedder])).rejects.toThrow("a/b is an embedding");
  });
});
