import type { ControlKey, ModelConfig } from "./config.ts";
import { CONTROLS, keysOn, type Target } from "./table.ts";

type Value = string | number | boolean;

/** What is known of the model, where it decides what an engine can be told. */
export interface ModelContext {
  facts?: { architecture: string };
  ownRunner?: boolean;
}

/** Before 0.30, Ollama runs these on its own runner (`OllamaEngineRequired`), which takes some options and ignores them. */
const OWN_RUNNER = new Set(
  `deepseek2 deepseekocr gemma3 gemma3n gemma4 glm4moelite glmocr gpt-oss gptoss laguna lfm2 lfm2moe llama4 mistral3
  mllama nemotron_h nemotron_h_moe nemotron_h_omni olmo3 qwen25vl qwen3 qwen35 qwen35moe qwen3moe qwen3next qwen3vl
  qwen3vlmoe`.split(/\s+/),
);
const IGNORED_BY_OWN_RUNNER: ControlKey[] = ["mmap", "repeatPenalty", "presencePenalty", "frequencyPenalty"];

export const SPEC_TYPES = { off: "none", draft: "draft-simple", heads: "draft-mtp" };

const notIn =
  (api: string) =>
  (key: ControlKey): string =>
    CONTROLS[key].tab === "Load" ? "The provider runs this model." : `${api} has no field for this.`;

/** Where to set a control that the engine has no field for. */
const ELSEWHERE: Record<Exclude<Target, "managed">, (key: ControlKey) => string> = {
  llamacpp: (key) => `Hearth did not start this llama-server. Start it with --${CONTROLS[key].names.managed}.`,
  ollama(key) {
    const variable = CONTROLS[key].ollamaVariable;
    if (variable) return `Ollama sets this for all models. Start it with ${variable}.`;
    if (key === "template" || key === "projector") return "Ollama takes this only from the model's Modelfile.";
    return key === "loadSeed"
      ? "Ollama has a seed only for each request: see Inference."
      : "Ollama has no such option.";
  },
  lmstudio: () => "LM Studio's API has no documented field for this. Set it in LM Studio, under My Models.",
  vllm: () => "This is fixed when the server starts. Set it on its command line.",
  other: (key) =>
    CONTROLS[key].tab === "Load"
      ? "This server loads its models itself. Set it there."
      : "This is not part of Chat Completions, so the server may ignore it. Set it there.",
  openrouter: notIn("OpenRouter"),
  anthropic: notIn("The Messages API"),
  responses: notIn("The Responses API"),
};

/** Why the engine cannot be told this control, and where to set it instead. Undefined when it can. */
export function whyNot(target: Target, key: ControlKey, { facts, ownRunner }: ModelContext = {}): string | undefined {
  const architecture = facts?.architecture ?? "";
  if (ownRunner && OWN_RUNNER.has(architecture) && IGNORED_BY_OWN_RUNNER.includes(key)) {
    return `Ollama ignores this for ${architecture} models before version 0.30. Upgrade it.`;
  }
  return target === "managed" || CONTROLS[key].names[target] ? undefined : ELSEWHERE[target](key);
}

function named(target: Target, keys: ControlKey[], values: Record<string, unknown>, context?: ModelContext): object {
  const sent = keys.filter((key) => values[key] !== undefined && !whyNot(target, key, context));
  return Object.fromEntries(sent.map((key) => [CONTROLS[key].names[target], values[key]]));
}

/** A draft model with no mode named is meant to be used. */
export function speculationOf({ speculation, draftModel }: ModelConfig): ModelConfig["speculation"] {
  return speculation ?? (draftModel ? "draft" : undefined);
}

function inLlamaWords(config: ModelConfig): Record<string, unknown> {
  const mode = speculationOf(config);
  return {
    ...config,
    flashAttention: config.flashAttention === undefined ? undefined : config.flashAttention ? "on" : "off",
    speculation: mode && SPEC_TYPES[mode],
    // llama-server would load a draft that it does not use.
    draftModel: mode === "draft" ? config.draftModel : undefined,
    draftTokens: mode && mode !== "off" ? config.draftTokens : undefined,
  };
}

/**
 * The Load controls as keys of a llama-server preset, Ollama's `options`, or the body of LM Studio's load request.
 * The window and the slots are left out, since they are planned together with the memory.
 */
export function loadFields(
  target: "managed" | "ollama" | "lmstudio",
  config: ModelConfig,
  context?: ModelContext,
): Record<string, Value> {
  const keys = keysOn("Load").filter((key) => key !== "window" && key !== "slots");
  const values = target === "managed" ? inLlamaWords(config) : { ...config };
  return named(target, keys, values, context) as Record<string, Value>;
}

export function samplingFields(target: Target, config: ModelConfig, context?: ModelContext): Record<string, number> {
  const keys = keysOn("Inference").filter((key) => key !== "jsonSchema");
  return named(target, keys, { ...config }, context) as Record<string, number>;
}

/** Values that llama.cpp takes one by one but not together. */
export function conflictIn(config: ModelConfig): string | undefined {
  const { flashAttention, cacheTypeV = "f16", batch = 2048, microBatch = 0, speculation, draftModel } = config;
  if (flashAttention === false && cacheTypeV.includes("q")) {
    return `A ${cacheTypeV} V cache needs flash attention. Leave that on, or choose f16.`;
  }
  if (microBatch > batch) return `The micro-batch of ${microBatch} is larger than the batch of ${batch}.`;
  if (config.ropeScaling === "none" && config.ropeScale) return "A RoPE scale has no effect with RoPE scaling at none.";
  return speculation === "draft" && !draftModel ? "Speculation by draft needs a draft model. Choose one." : undefined;
}

/** A preset for the builds that have replaced `--mmap` and `--mlock`, and refuse a file that names either. */
export function withLoadMode({ mmap, mlock, ...others }: Record<string, Value>): Record<string, Value> {
  if (mmap === undefined && !mlock) return others;
  const modes = [mmap !== false && "mmap", mlock && "mlock"].filter(Boolean);
  return { ...others, "load-mode": modes.join("+") || "none" };
}
