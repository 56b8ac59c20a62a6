import type { Metadata, SizedModel } from "../library/model.ts";

/** Its `id` is the one that it has in the library once downloaded. */
export interface CatalogueModel extends SizedModel {
  /** OWNER/REPOSITORY:QUANTIZATION on Hugging Face. */
  ref: string;
  licence: string;
  summary: string;
  /** Where its shape and its size are published. */
  source: string[];
}

type Facts = SizedModel["facts"];

interface Entry extends Pick<CatalogueModel, "ref" | "bytes" | "summary" | "facts"> {
  /** The makers' own repository. */
  original: string;
}

type QwenSizes = [blocks: number, width: number, heads: number, cachedHeads: number, stateWidth: number];

function qwen(parameters: number, sizes: QwenSizes, more: Metadata, architecture = "qwen35"): Facts {
  const [blocks, width, heads, cachedHeads, stateWidth] = sizes;
  const shape = {
    block_count: blocks,
    embedding_length: width,
    vocab_size: 248_320,
    full_attention_interval: 4,
    "attention.head_count": heads,
    "attention.head_count_kv": cachedHeads,
    "attention.key_length": 256,
    "attention.value_length": 256,
    "ssm.conv_kernel": 4,
    "ssm.group_count": 16,
    "ssm.inner_size": stateWidth,
    "ssm.state_size": 128,
    ...more,
  };
  return { architecture, parameters, trainedWindow: 262_144, tools: true, shape };
}

const QWEN_27B = qwen(26.9e9, [64, 5120, 24, 4, 6144], { feed_forward_length: 17_408 });
const QWEN_EXPERTS = { expert_count: 256, expert_used_count: 8, expert_feed_forward_length: 512 };

const GRANITE_350M: Facts = {
  architecture: "granite",
  parameters: 0.35e9,
  trainedWindow: 32_768,
  tools: true,
  shape: {
    block_count: 28,
    embedding_length: 1024,
    feed_forward_length: 2048,
    vocab_size: 100_352,
    "attention.head_count": 16,
    "attention.head_count_kv": 4,
  },
};

const GPT_OSS_20B: Facts = {
  architecture: "gpt-oss",
  parameters: 20.9e9,
  trainedWindow: 131_072,
  tools: true,
  shape: {
    block_count: 24,
    embedding_length: 2880,
    vocab_size: 201_088,
    expert_count: 32,
    expert_used_count: 4,
    expert_feed_forward_length: 2880,
    "attention.head_count": 64,
    "attention.head_count_kv": 8,
    "attention.key_length": 64,
    "attention.value_length": 64,
    "attention.sliding_window": 128,
  },
};

/** A sum of bytes is the model's and its 16-bit projector's, which is downloaded with it. */
const ENTRIES: Entry[] = [
  {
    ref: "ibm-granite/granite-4.0-350m-GGUF:Q4_K_M",
    original: "ibm-granite/granite-4.0-350m",
    bytes: 236_985_760,
    summary: "Enough to try Hearth on a very small machine, not to work with",
    facts: GRANITE_350M,
  },
  {
    ref: "unsloth/Qwen3.5-0.8B-GGUF:Q4_K_M",
    original: "Qwen/Qwen3.5-0.8B",
    bytes: 532_517_120 + 204_987_232,
    summary: "For trying Hearth in 2 GiB of RAM",
    facts: qwen(0.75e9, [24, 1024, 8, 2, 2048], { feed_forward_length: 3584 }),
  },
  {
    ref: "unsloth/Qwen3.5-2B-GGUF:Q4_K_M",
    original: "Qwen/Qwen3.5-2B",
    bytes: 1_280_835_840 + 668_227_264,
    summary: "A small model for 4 GiB of RAM",
    facts: qwen(1.9e9, [24, 2048, 8, 2, 2048], { feed_forward_length: 6144 }),
  },
  {
    ref: "unsloth/Qwen3.5-4B-GGUF:Q4_K_M",
    original: "Qwen/Qwen3.5-4B",
    bytes: 2_740_937_888 + 672_423_616,
    summary: "For a laptop without a GPU, or a card of 6 or 8 GiB",
    facts: qwen(4.2e9, [32, 2560, 16, 4, 4096], { feed_forward_length: 9216 }),
  },
  {
    ref: "unsloth/Qwen3.5-9B-GGUF:Q4_K_M",
    original: "Qwen/Qwen3.5-9B",
    bytes: 5_680_522_464 + 918_166_080,
    summary: "For a card of 10 or 12 GiB, or a 16 GiB Mac",
    facts: qwen(9e9, [32, 4096, 16, 4, 4096], { feed_forward_length: 12_288 }),
  },
  {
    ref: "ggml-org/gpt-oss-20b-GGUF:MXFP4",
    original: "openai/gpt-oss-20b",
    bytes: 12_109_566_624,
    summary: "A reasoning model with few active parameters, for a 16 GiB card or 24 GiB of RAM",
    facts: GPT_OSS_20B,
  },
  {
    ref: "unsloth/Qwen3.6-27B-GGUF:Q4_K_M",
    original: "Qwen/Qwen3.6-27B",
    bytes: 16_817_244_384 + 927_607_360,
    summary: "A dense model for a 24 GiB card",
    facts: QWEN_27B,
  },
  {
    ref: "unsloth/Qwen3.6-35B-A3B-GGUF:UD-Q4_K_M",
    original: "Qwen/Qwen3.6-35B-A3B",
    bytes: 22_134_528_992 + 899_283_680,
    summary: "A large model with few active parameters, for a large Mac or 32 GiB of RAM",
    facts: qwen(34.7e9, [40, 2048, 16, 2, 4096], QWEN_EXPERTS, "qwen35moe"),
  },
  {
    ref: "unsloth/Qwen3.6-27B-GGUF:Q8_0",
    original: "Qwen/Qwen3.6-27B",
    bytes: 28_595_763_424 + 927_607_360,
    summary: "The dense model at 8 bits, for 48 GiB on one card or two",
    facts: QWEN_27B,
  },
];

export const CATALOGUE: CatalogueModel[] = ENTRIES.map(({ original, ...entry }) => ({
  ...entry,
  id: entry.ref.replace(/^.*\//, "").replace("-GGUF:", "-"),
  licence: "Apache-2.0",
  source: [`${original}/blob/main/config.json`, `${entry.ref.split(":")[0]}/tree/main`].map(
    (path) => `https://huggingface.co/${path}`,
  ),
}));
