import { HearthError } from "../../protocol/errors.ts";
import { type ByteSource, readHeader } from "./gguf.ts";
import type { Metadata, ModelFacts, SizedModel } from "./model.ts";

/** By llama.cpp's `llama_ftype`. */
// biome-ignore format: a table
const QUANTIZATIONS: Record<number, string> = {
  0: "F32", 1: "F16", 2: "Q4_0", 3: "Q4_1", 7: "Q8_0", 8: "Q5_0", 9: "Q5_1", 10: "Q2_K", 11: "Q3_K_S", 12: "Q3_K_M",
  13: "Q3_K_L", 14: "Q4_K_S", 15: "Q4_K_M", 16: "Q5_K_S", 17: "Q5_K_M", 18: "Q6_K", 19: "IQ2_XXS", 20: "IQ2_XS",
  21: "Q2_K_S", 22: "IQ3_XS", 23: "IQ3_XXS", 24: "IQ1_S", 25: "IQ4_NL", 26: "IQ3_S", 27: "IQ3_M", 28: "IQ2_S",
  29: "IQ2_M", 30: "IQ4_XS", 31: "IQ1_M", 32: "BF16", 36: "TQ1_0", 37: "TQ2_0", 38: "MXFP4", 39: "NVFP4", 40: "Q1_0",
};

const SHAPE_KEY =
  /^(block_count|vocab_size|embedding_length|feed_forward_length|full_attention_interval|nextn_predict_layers|token_shift_count|leading_dense_block_count|expert_(count|used_count|feed_forward_length)|(ssm|wkv|kda|shortconv)\.\w+|attention\.(head_count|key_length|value_length|sliding_window|shared_kv_layers)\w*)$/;

interface Signs {
  architecture: string;
  type: unknown;
  tagged(...tags: string[]): boolean;
  own(key: string): unknown;
}

/** The first that applies. Some speech and embedding models have a chat model's architecture, and only tags to tell. */
const KINDS: [ModelFacts["kind"], (signs: Signs) => boolean][] = [
  ["projector", ({ architecture, type }) => architecture === "clip" || type === "mmproj" || type === "projector"],
  ["other", ({ type }) => type === "adapter" || type === "imatrix"],
  ["other", ({ architecture }) => /^(dream|llada.*|rnd1|t5)$/.test(architecture)],
  // These only guess tokens for another model, and cannot run without it.
  ["other", ({ architecture }) => /^(eagle3|dflash|dspark|gemma4-assistant)/.test(architecture)],
  ["voice", ({ architecture }) => /tts|asr|whisper|wav|voice|kokoro|parakeet|orpheus/.test(architecture)],
  ["embedding", ({ architecture }) => /bert|encoder|embed(ding)?$/.test(architecture)],
  ["embedding", ({ own }) => Number(own("pooling_type")) > 0 || own("attention.causal") === false],
  ["other", ({ own }) => !positive(own("block_count"))],
  ["chat", ({ tagged }) => tagged("text-generation", "image-text-to-text", "any-to-any")],
  ["voice", ({ tagged }) => tagged("text-to-speech", "text-to-audio", "automatic-speech-recognition")],
  ["embedding", ({ tagged }) => tagged("sentence-similarity", "text-ranking")],
];

const NOT_CHAT = {
  embedding: "is an embedding or reranking model",
  voice: "is a voice model",
  projector: "is a projector, which only adds images or sound to a model",
  other: "is not a chat model",
};

export const positive = (value: unknown): number | undefined =>
  typeof value === "number" && value > 0 && Number.isSafeInteger(value) ? value : undefined;

/** Ollama's `model_info` has no chat template, so `tools` and `thinks` are false for it: its `capabilities` tell. */
export function factsOf(metadata: Metadata): ModelFacts {
  const named = metadata["general.architecture"];
  const architecture = typeof named === "string" && /^[\w.-]{1,64}$/.test(named) ? named : "unknown";
  const own = (key: string): unknown => metadata[`${architecture}.${key}`];
  const tags = [metadata["general.tags"]].flat();
  const tagged = (...wanted: string[]): boolean => wanted.some((tag) => tags.includes(tag));
  const signs = { architecture, type: metadata["general.type"], tagged, own };
  const template = `${metadata["tokenizer.chat_template"]} ${metadata["tokenizer.chat_template.tool_use"]}`;
  const keys = Object.keys(metadata).map((key) => key.slice(architecture.length + 1));
  return {
    architecture,
    kind: KINDS.find(([, applies]) => applies(signs))?.[0] ?? "chat",
    quantization: QUANTIZATIONS[Number(metadata["general.file_type"] ?? Number.NaN)],
    parameters: positive(metadata["general.parameter_count"]),
    trainedWindow: positive(own("context_length")),
    tools: /\btools\b|\btool_calls\b/.test(template),
    thinks: /<think>|\[THINK\]|enable_thinking|reasoning_(content|effort)|thinking_budget/.test(template),
    draftHeads: Number(own("nextn_predict_layers")) > 0,
    shape: Object.fromEntries(
      keys.filter((key) => SHAPE_KEY.test(key) && own(key) !== undefined).map((key) => [key, own(key)]),
    ),
  };
}

/** The facts of a model from those of its files. Only the first has its metadata, and each has some of the weights. */
export function joinFacts(first: ModelFacts, rest: readonly ModelFacts[]): ModelFacts {
  const parameters = rest.reduce((sum, part) => sum + (part.parameters ?? 0), first.parameters ?? 0);
  return parameters > 0 ? { ...first, parameters } : { ...first, kind: "other" };
}

export function requireChat(name: string, { kind }: ModelFacts): void {
  if (kind !== "chat") throw new HearthError("bad_model", `${name} ${NOT_CHAT[kind]}. Choose a chat model.`);
}

/** A chat model on a server, from its headers alone. `files` are its parts in order. Throws `bad_model` for any other. */
export async function remoteModel(
  id: string,
  files: readonly ByteSource[],
  projectorBytes = 0,
): Promise<SizedModel & { facts: ModelFacts }> {
  const named = (error: unknown): never => {
    if (!(error instanceof HearthError) || error.code !== "bad_model") throw error;
    throw new HearthError("bad_model", `${id} ${error.message}. Choose another file.`);
  };
  const [first = factsOf({}), ...rest] = (await Promise.all(files.map(readHeader)).catch(named)).map(factsOf);
  const facts = joinFacts(first, rest);
  requireChat(id, facts);
  return { id, bytes: files.reduce((sum, file) => sum + file.bytes, projectorBytes), facts };
}
