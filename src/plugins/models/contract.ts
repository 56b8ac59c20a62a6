/** A row of `models list`. */
export interface ListedModel {
  id: string;
  backend: string;
  baseUrl: string;
  /** The engine's name, or for a file the folder's. */
  place: string;
  bytes?: number;
  loaded: boolean;
  /** Whether Hearth can have its engine load and unload it. */
  loadable: boolean;
  quantization?: string;
  trainedWindow?: number;
  tools?: boolean;
  vision?: boolean;
  thinks?: boolean;
  files?: string[];
  /** Only what is Hearth's own can be deleted. */
  source?: "hearth" | "lmstudio" | "huggingface" | "custom";
}

/** Sizes are in bytes. */
export interface FittedModel {
  id: string;
  bytes: number;
  /** It is on this machine. */
  files?: string[];
  ref?: string;
  summary?: string;
  licence?: string;
  tools: boolean;
  verdict: "good" | "tight" | "spills" | "no";
  where: "gpu" | "cpu" | "split";
  window: number;
  need: Record<"weights" | "cache" | "overhead" | "total", number>;
  reason: string;
}

/** What `models fit` gives. */
export interface Fits {
  /** The hardware, in words. */
  machine: string;
  /** What a model may take on the GPU, or in RAM where there is none. */
  room: number;
  /** Whether there is a llama.cpp to run files with. */
  runnable: boolean;
  /** Engines of the user's own that `models start` can start. */
  startable: { backend: string; title: string }[];
  unfinished: { name: string; bytes: number }[];
  /** The best first. */
  models: FittedModel[];
}
