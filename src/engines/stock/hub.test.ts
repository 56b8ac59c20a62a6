import { expect, test } from "bun:test";
import { hubServer, scratchDepot, sha256 } from "../../../test/support/hub-server.ts";
import { scratch } from "../../../test/support/scratch.ts";
import { findOnHub } from "./hub.ts";
import { isHubRef } from "./hub-ref.ts";

const named = (...paths: string[]) => Object.fromEntries(paths.map((path) => [path, Buffer.from(`bytes of ${path}`)]));
const find = (hub: { url: string }, ref: string, env = {}) =>
  findOnHub(scratchDepot({ HF_ENDPOINT: `${hub.url}/`, ...env }), ref, new AbortController().signal);

const SPLIT = ["Q8_0/M-Q8_0-00001-of-00002.gguf", "Q8_0/M-Q8_0-00002-of-00002.gguf"];
const REPOSITORY = named(
  ...[
    "README.md",
    "M-BF16.gguf",
    "M-Q4_K_S.gguf",
    "M-Q4_K_M.gguf",
    "M-UD-Q4_K_XL.gguf",
    "M-Q6_K_L.gguf",
    "M-Q6_K.gguf",
  ],
  ...[...SPLIT.toReversed(), "mmproj-F32.gguf", "mmproj-BF16.gguf", "mmproj-F16.gguf", "odd #1 100%?.gguf"],
);

test.each([
  ["Own/M-GGUF", ["M-Q4_K_M.gguf"]],
  [" own/m-gguf\n", ["M-Q4_K_M.gguf"]],
  ["hf.co/Own/M-GGUF:q6_k", ["M-Q6_K.gguf"]],
  ["Own/M-GGUF:latest", ["M-Q4_K_M.gguf"]],
  ["Own/M-GGUF:Q4_K_XL", ["M-UD-Q4_K_XL.gguf"]],
  ["Own/M-GGUF:Q8_0", SPLIT],
  [`Own/M-GGUF/${SPLIT[1]}`, SPLIT],
  ["Own/M-GGUF/odd #1 100%?.gguf", ["odd #1 100%?.gguf"]],
  ["https://huggingface.co/Own/M-GGUF/?library=transformers#usage", ["M-Q4_K_M.gguf"]],
  ["https://huggingface.co/Own/M-GGUF/tree/main", ["M-Q4_K_M.gguf"]],
  ["https://huggingface.co/Own/M-GGUF/tree/main/Q8_0", SPLIT],
  ["https://huggingface.co/Own/M-GGUF?show_file_info=M-BF16.gguf", ["M-BF16.gguf"]],
  ["https://huggingface.co/Own/M-GGUF/resolve/main/M-Q6_K_L.gguf?download=true", ["M-Q6_K_L.gguf"]],
  ["huggingface.co/Own/M-GGUF/blob/main/odd%20%231%20100%25%3F.gguf", ["odd #1 100%?.gguf"]],
])("%j finds its files over several pages", async (ref, paths) => {
  using hub = hubServer({ "Own/M-GGUF": REPOSITORY }, { pageSize: 5 });
  const model = await find(hub, ref);
  expect(isHubRef(ref)).toBe(true);
  expect(model).toMatchObject({
    ref: `Own/M-GGUF/${paths[0]}`,
    repository: "Own/M-GGUF",
    files: paths.map((path) => ({ path, sha256: sha256(REPOSITORY[path]) })),
    projector: { path: "mmproj-F16.gguf" },
    bytes: [...paths, "mmproj-F16.gguf"].map((path) => REPOSITORY[path].length).reduce((a, b) => a + b),
  });
  expect(Buffer.from(await model.files[0].read(9, 1000)).toString()).toBe(paths[0]);
});

test.each([
  "",
  "qwen3:8b",
  "/a/b.gguf",
  "./a/b.gguf",
  "../a/b.gguf",
  "~/a/b.gguf",
  "dir/b.gguf",
  "a/b/c",
  "https://example.com/a/b",
])("%j is no reference", (text) => expect(isHubRef(text)).toBe(false));

test.each([
  [["m.Q8_0.gguf", "m.Q4_0.gguf", "m.Q4_K_S.gguf", "m.Q2_K.gguf"], "m.Q4_K_S.gguf", undefined],
  [["m-f16.gguf", "m-q8_0.gguf", "m-IQ1_S.gguf", "mtp-m-Q4_K_M.gguf"], "m-q8_0.gguf", undefined],
  [["m-Q8_0.gguf", "eagle3-m-Q4_K_M.gguf", "dflash-m-Q4_0.gguf", "dspark-m-Q5_0.gguf"], "m-Q8_0.gguf", undefined],
  [["imatrix.gguf", "plain-model.gguf", "other/mmproj-F16.gguf"], "plain-model.gguf", undefined],
  [["a-Q4_K_M-imatrix-x.gguf", "a-Q8_0.gguf"], "a-Q4_K_M-imatrix-x.gguf", undefined],
  [["m-2b-Q4_0.gguf", "mmproj-m-9b-f16.gguf", "mmproj-m-2b-Q8_0.gguf"], "m-2b-Q4_0.gguf", "mmproj-m-2b-Q8_0.gguf"],
  [["../up-Q4_K_M.gguf", "/root-Q4_K_M.gguf", "m-Q8_0.gguf", "../mmproj.gguf"], "m-Q8_0.gguf", undefined],
])("among %j the default is %s", async (paths, first, projector) => {
  using hub = hubServer({ "o/r": named(...paths) });
  const model = await find(hub, "o/r");
  expect([model.files[0].path, model.projector?.path]).toEqual([first, projector]);
});

test.each([
  ["o/r:Q5_K_M", "unknown_model", "It has BF16, Q4_K_S, Q4_K_M, UD-Q4_K_XL, Q6_K_L, Q6_K, Q8_0, odd"],
  ["o/r/nope.gguf", "unknown_model", "It has M-BF16.gguf, "],
  ["hf.co/o/r/tree/branch", "unknown_model", "no such branch"],
  ["o/absent", "unknown_model", "has no repository o/absent"],
  ["o/tensors", "no_gguf", "only model.safetensors"],
  ["o/half", "incomplete_model", "lacks Q8_0/M-Q8_0-00002-of-00002.gguf"],
  ["words", "unknown_model", "OWNER/REPO:QUANT"],
])("%s is explained", async (ref, code, words) => {
  using hub = hubServer({ "o/r": REPOSITORY, "o/tensors": named("model.safetensors"), "o/half": named(SPLIT[0]) });
  await expect(find(hub, ref)).rejects.toMatchObject({ code, message: expect.stringContaining(words) });
});

test("a gated repository is refused at once, and opened by a token from a variable or a file", async () => {
  using hub = hubServer({ "o/r": REPOSITORY }, { gatedBy: "hf_key" });
  await expect(find(hub, "o/r")).rejects.toMatchObject({ code: "gated", message: expect.stringContaining("HF_TOKEN") });
  const cache = scratch({ "huggingface/token": "\ufeffhf_key\r\n" });
  await expect(find(hub, "o/r", { HF_TOKEN: "other", XDG_CACHE_HOME: cache })).rejects.toThrow("account of your token");
  await expect(find(hub, "o/r", { HF_TOKEN: "hf\nkey" })).rejects.toThrow(
    /^HF_TOKEN holds characters that no token has.$/,
  );
  await find(hub, "o/r", { HF_TOKEN: "hf_key" });
  await find(hub, "o/r", { XDG_CACHE_HOME: cache });
  await find(hub, "o/r", { HF_HOME: `${cache}/huggingface` });
  await find(hub, "o/r", { HF_TOKEN_PATH: `${cache}/huggingface/token` });
  expect(hub.downloads().map(({ authorization }) => authorization)).toEqual(Array(4).fill(undefined));
});

test("reads are of one commit, and right even where Range is ignored", async () => {
  using hub = hubServer({ "o/r": named("m.gguf") });
  const [file] = (await find(hub, "o/r")).files;
  hub.faults.push({ ignoreRange: true });
  expect(Buffer.from(await file.read(6, 2)).toString()).toBe("of");
  expect(await file.read(file.bytes, 10)).toHaveLength(0);
  expect(hub.downloads()).toMatchObject([
    { path: expect.stringMatching(/resolve\/[0-9a-f]{40}\//), range: "bytes=6-7" },
  ]);
});

test("an endpoint that is no hub is named", async () => {
  await expect(find({ url: "hub.example" }, "o/r")).rejects.toThrow("HF_ENDPOINT must be");
  using page = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("<html>") });
  await expect(find({ url: page.url.origin }, "o/r")).rejects.toThrow(`${page.url.host} did not answer in JSON`);
});
