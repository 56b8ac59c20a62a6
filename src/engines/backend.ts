import type { Dialog } from "../agent/dialog.ts";
import type { ModelInfo, Price } from "../agent/model.ts";
import type { Dialect } from "../models/chat-completions.ts";
import type { Wire } from "../models/wire.ts";
import type { Env } from "../store/paths.ts";
import type { EngineBackend, HostedBackend, Settings, ThinkLevel } from "../store/settings-table.ts";
import type { Depot } from "./depot.ts";
import type { LocalModel, ModelFacts } from "./library/model.ts";
import type { Ask, Site } from "./probe.ts";

/** What an engine tells of one model. A missing field means that it does not tell. */
export interface Offer {
  id: string;
  aliases?: string[];
  loaded?: boolean;
  embedding?: boolean;
  /** Runs on someone else's machine. */
  remote?: boolean;
  /** The window of one request, as the model is or will be loaded. */
  window?: number;
  trainedWindow?: number;
  slots?: number;
  tools?: boolean;
  forcesTool?: boolean;
  vision?: boolean;
  thinks?: boolean;
  price?: Price;
  /** The most tokens of one reply. */
  maxOutput?: number;
  /** The efforts and the kinds of thinking that a hosted model takes, in its API's words. */
  efforts?: string[];
  thinking?: string[];
  /** It can be held to a JSON schema. */
  schemas?: boolean;
  template?: string;
  bytes?: number;
  facts?: ModelFacts;
  /** On an Ollama that runs some architectures itself, where later ones hand every GGUF to llama-server. */
  ownRunner?: boolean;
  /** Its files, where Hearth runs it itself. */
  local?: LocalModel;
  tooLarge?: boolean;
}

/** What one round of requests shows of a server. */
export interface Listing {
  offers: Offer[];
  /** Known to run its models itself, so that a request costs nothing and the list is complete. */
  selfHosted: boolean;
  /** Cannot say more until its model has loaded. */
  loading?: boolean;
  /** llama-server as a router, which loads models on demand. */
  router?: boolean;
  /** A router that loads a model only when it is told to. */
  manual?: boolean;
  /** Where Chat Completions are, when that is not under `/v1`. */
  prefix?: string;
}

export interface Engine extends Listing {
  row: BackendRow;
  site: Site;
  /** The llama.cpp that Hearth runs itself. */
  managed?: boolean;
  /** A hosted API, or a gateway to one. */
  hosted?: boolean;
}

export const placeOf = ({ row, site, managed }: Engine): string =>
  managed ? row.title : `${row.title} at ${site.url}`;

export interface Choice {
  engine: Engine;
  offer: Offer;
}

/** `different`: in memory, but not with the wanted settings. */
export type Residence = "absent" | "loading" | "ready" | "different";

/** Puts one model in memory, with the settings that it was made for. */
export interface Loader {
  /** False where a request would load the model just as well. */
  needed: boolean;
  /** Where each request says how to load the model: those that differ in this load it again for each other. */
  variant?(): Promise<string>;
  /** Told before a request that holds images. */
  expectImages?(): void;
  /** With `exactly`, settings count that a request would not apply. */
  state(signal: AbortSignal, exactly?: boolean): Promise<Residence>;
  /** Where Hearth decides what stays in memory, only the `spared` models do. */
  load(dialog: Dialog, spared: readonly string[]): Promise<void>;
  /** What the user should know of how it was loaded. */
  remarks?(signal: AbortSignal): Promise<string[]>;
}

/** One kind of engine. */
export interface BackendRow {
  name: EngineBackend | HostedBackend;
  title: string;
  usualUrl(env: Env): string;
  /** Where its older versions listen. */
  formerUrl?: string;
  /** Undefined when the server is not of this kind. Never loads a model. */
  list(ask: Ask): Promise<Listing | undefined>;
  /** Adds what takes a request of its own to learn. Never loads a model. */
  inspect?(offer: Offer, engine: Engine, ask: Ask, settings: Settings, depot?: Depot): Promise<Offer>;
  /** For an engine that loads a model with the window that a request names. */
  chooseWindow?(offer: Offer, settings: Settings): number;
  wire(engine: Engine, offer: Offer, info: ModelInfo, settings: Settings): Promise<Wire>;
  /** Undefined where the server has its models for life. */
  loader?(choice: Choice, info: ModelInfo, settings: Settings, depot?: Depot): Loader | undefined;
  unload?(engine: Engine, id: string, signal: AbortSignal): Promise<void>;
}

export const ASSUMED_WINDOW = 32768;
/** OpenAI does not list windows, and its models of recent years have at least this. */
export const ASSUMED_HOSTED_WINDOW = 128_000;

/** The three efforts that engines and chat templates agree on. */
export const EFFORTS: Record<ThinkLevel, string> = {
  off: "low",
  minimal: "low",
  low: "low",
  medium: "medium",
  high: "high",
  xhigh: "high",
};

export async function chatWire({ site, prefix = "/v1" }: Engine, model: string, dialect: Dialect): Promise<Wire> {
  const { chatCompletions } = await import("../models/chat-completions.ts");
  return chatCompletions({ url: `${site.url}${prefix}/chat/completions`, key: site.key }, model, dialect);
}

/**
 * For engines that hand variables to the model's chat template; a template ignores those that it does not know.
 * `keepReasoning` stops it from dropping earlier reasoning at a new user message, which would break the cached prefix.
 */
export function templateDialect(keepReasoning: boolean): Dialect {
  return ({ think }) => {
    const variables = {
      ...(keepReasoning && { preserve_thinking: true, clear_thinking: false }),
      ...(think && { enable_thinking: think !== "off", thinking: think !== "off", reasoning_effort: EFFORTS[think] }),
    };
    return keepReasoning || think ? { chat_template_kwargs: variables } : {};
  };
}
