import type { ControlKey, ModelConfig } from "./config.ts";
import { decimal, file, fileOrNone, oneOf, onOff, schema, type ValueKind, whole } from "./values.ts";

/** The kinds of engine, by what can be driven on them. `llamacpp` is a server that someone else started. */
export const TARGETS = {
  managed: "Hearth's llama.cpp",
  llamacpp: "llama-server",
  ollama: "Ollama",
  lmstudio: "LM Studio",
  vllm: "vLLM, SGLang",
  other: "Other servers",
  openrouter: "OpenRouter",
  anthropic: "Anthropic",
  responses: "Responses",
};

export type Target = keyof typeof TARGETS;

export interface Control<Value = unknown> {
  tab: "Load" | "Inference";
  label: string;
  help: string;
  kind: ValueKind<Value>;
  /** What each engine that can be told calls it. */
  names: Partial<Record<Target, string>>;
  /** The variable of `ollama serve` that sets it for all models. */
  ollamaVariable?: string;
}

type Controls = { [Key in ControlKey]-?: Control<NonNullable<ModelConfig[Key]>> };

const rowOf =
  (tab: Control["tab"]) =>
  <Value>(label: string, kind: ValueKind<Value>, help: string, names: Control["names"]): Control<Value> => ({
    tab,
    label,
    kind,
    help,
    names,
  });
const load = rowOf("Load");
const inference = rowOf("Inference");

const local = (name: string): Control["names"] => ({
  managed: name,
  llamacpp: name,
  ollama: name,
  lmstudio: name,
  vllm: name,
});
const everywhere = (name: string): Control["names"] => ({ ...local(name), other: name, openrouter: name });

const cacheType = oneOf("f16", "bf16", "f32", "q8_0", "q5_1", "q5_0", "q4_1", "q4_0", "iq4_nl");

/** The panel, the checking of settings, the engines' fields and the manual's table all come from here. */
export const CONTROLS: Controls = {
  window: load("Window", whole(1024), "Tokens that one request may hold; 32768 and 32k are the same.", {
    managed: "ctx-size",
    ollama: "num_ctx",
    lmstudio: "context_length",
  }),
  gpuLayers: load("GPU layers", whole(0, 999), "Layers kept on the GPU; 0 is none and 999 is all.", {
    managed: "n-gpu-layers",
    ollama: "num_gpu",
  }),
  threads: load("Threads", whole(1, 512), "CPU threads.", { managed: "threads", ollama: "num_thread" }),
  batch: load("Batch", whole(32), "Prompt tokens that are read in one go.", {
    managed: "batch-size",
    ollama: "num_batch",
    lmstudio: "eval_batch_size",
  }),
  microBatch: load("Micro-batch", whole(32), "The part of a batch that is computed at once.", {
    managed: "ubatch-size",
  }),
  slots: {
    ...load("Slots", whole(1, 256), "Requests that are served at once.", { managed: "parallel" }),
    ollamaVariable: "OLLAMA_NUM_PARALLEL",
  },
  flashAttention: {
    ...load("Flash attention", onOff, "Attention that needs less memory.", {
      managed: "flash-attn",
      lmstudio: "flash_attention",
    }),
    ollamaVariable: "OLLAMA_FLASH_ATTENTION",
  },
  cacheTypeK: {
    ...load("K cache type", cacheType, "How keys are stored; q8_0 takes about half of f16.", {
      managed: "cache-type-k",
    }),
    ollamaVariable: "OLLAMA_KV_CACHE_TYPE",
  },
  cacheTypeV: {
    ...load("V cache type", cacheType, "How values are stored; a quantised type needs flash attention.", {
      managed: "cache-type-v",
    }),
    ollamaVariable: "OLLAMA_KV_CACHE_TYPE",
  },
  mmap: load("Map the file", onOff, "Map the weights (mmap) instead of copying them into memory.", {
    managed: "mmap",
    ollama: "use_mmap",
  }),
  mlock: load("Lock in memory", onOff, "Keep the weights from being swapped out (mlock).", { managed: "mlock" }),
  ropeScaling: load("RoPE scaling", oneOf("none", "linear", "yarn"), "How positions are stretched.", {
    managed: "rope-scaling",
  }),
  ropeBase: load("RoPE base", decimal(1, 1e10), "The base frequency of positions.", { managed: "rope-freq-base" }),
  ropeScale: load("RoPE scale", decimal(1, 1024), "The factor by which positions are stretched.", {
    managed: "rope-scale",
  }),
  loadSeed: load("Default seed", whole(0), "The seed of requests that name none.", { managed: "seed" }),
  projector: load(
    "Projector",
    fileOrNone,
    "The GGUF that lets the model see images. Unset, one beside the model is loaded for the first image.",
    { managed: "mmproj" },
  ),
  template: load("Chat template", file, "A Jinja file to use instead of the model's own.", {
    managed: "chat-template-file",
  }),
  speculation: load(
    "Speculation",
    oneOf("off", "draft", "heads"),
    "Guess tokens ahead with a draft model or the model's embedded heads. It is not always faster.",
    { managed: "spec-type" },
  ),
  draftModel: load("Draft model", file, "A small GGUF with the same vocabulary.", { managed: "spec-draft-model" }),
  draftTokens: load("Draft tokens", whole(1, 256), "The most tokens that are guessed at once.", {
    managed: "spec-draft-n-max",
  }),

  temperature: inference("Temperature", decimal(0, 2), "0 always takes the likeliest token; more is more varied.", {
    ...everywhere("temperature"),
    responses: "temperature",
  }),
  topK: inference("Top-k", whole(1), "Choose among this many of the likeliest tokens.", {
    ...local("top_k"),
    openrouter: "top_k",
  }),
  topP: inference("Top-p", decimal(0.01, 1), "Choose among the likeliest tokens that add up to this share.", {
    ...everywhere("top_p"),
    responses: "top_p",
  }),
  minP: inference("Min-p", decimal(0, 1), "Drop tokens below this share of the likeliest one's chance.", {
    ...local("min_p"),
    lmstudio: undefined,
    openrouter: "min_p",
  }),
  repeatPenalty: inference("Repeat penalty", decimal(0.01, 2), "Above 1, recent tokens become less likely.", {
    ...local("repeat_penalty"),
    vllm: "repetition_penalty",
    openrouter: "repetition_penalty",
  }),
  presencePenalty: inference(
    "Presence penalty",
    decimal(-2, 2),
    "Above 0, a token that has appeared becomes less likely.",
    everywhere("presence_penalty"),
  ),
  frequencyPenalty: inference(
    "Frequency penalty",
    decimal(-2, 2),
    "Above 0, a token becomes less likely each time that it appears.",
    everywhere("frequency_penalty"),
  ),
  seed: inference("Seed", whole(0), "Makes the random choices repeatable.", everywhere("seed")),
  jsonSchema: inference("JSON schema", schema, "Each turn ends with JSON that fits this schema. Tools still work.", {
    ...everywhere("response_format"),
    ollama: "format",
    anthropic: "output_config.format",
    responses: "text.format",
  }),
};

export const CONTROL_KEYS = Object.keys(CONTROLS) as ControlKey[];

export const keysOn = (tab: Control["tab"]): ControlKey[] => CONTROL_KEYS.filter((key) => CONTROLS[key].tab === tab);
