import type { Chunk, Model, ModelInfo } from "../agent/model.ts";
import { type Fallback, NO_IMAGES, NO_TOOLS, withFallbacks } from "../models/fallbacks.ts";
import { tolerant } from "../models/tolerant.ts";
import { exchange } from "../models/wire.ts";
import { serviceAt } from "../store/services.ts";
import type { Settings } from "../store/settings-table.ts";
import { ASSUMED_HOSTED_WINDOW, ASSUMED_WINDOW, type Choice, type Loader, type Offer } from "./backend.ts";
import { choose, inspector } from "./choose.ts";
import { isRecurrent } from "./library/model.ts";
import type { Known } from "./prefer.ts";
import { asker, PATIENT_MS } from "./probe.ts";

/** What stands behind a model that runs on an engine. */
export interface Connection extends Choice {
  loader?: Loader;
  /** Corrects the model's info from the engine, once it is loaded. */
  learn(signal: AbortSignal): Promise<void>;
}

const connections = new WeakMap<ModelInfo, Connection>();

/** Undefined for a model that a plugin supplies. */
export const choiceBehind = ({ info }: Model): Connection | undefined => connections.get(info);

type Window = Pick<ModelInfo, "window" | "windowKnown">;

function windowOf({ engine, offer }: Choice, settings: Settings, { own, last }: Known): Window {
  const stated =
    engine.row.chooseWindow?.(offer, settings) ?? Math.min(offer.window ?? Infinity, settings.context ?? Infinity);
  if (stated < Infinity) return { window: stated, windowKnown: true };
  const learned = [own, last].find((used) => used?.baseUrl === engine.site.url && used.id === offer.id)?.window;
  const assumed = serviceAt(engine.site.url) ? ASSUMED_HOSTED_WINDOW : ASSUMED_WINDOW;
  return { window: learned ?? Math.min(assumed, offer.trainedWindow ?? Infinity), windowKnown: false };
}

export function infoOf(choice: Choice, settings: Settings, known: Known = {}): ModelInfo {
  const { engine, offer } = choice;
  return {
    backend: engine.row.name,
    baseUrl: engine.site.url,
    id: offer.id,
    apiKeyEnv: engine.site.apiKeyEnv,
    file: offer.local && { path: offer.local.files[0] ?? "", stamp: offer.local.stamp },
    recurrent: offer.local && isRecurrent(offer.local.facts),
    ...windowOf(choice, settings, known),
    vision: offer.vision,
    nativeTools: settings.toolCalls === "auto" ? offer.tools !== false : settings.toolCalls === "native",
    forcesTool: offer.forcesTool,
    slots: offer.slots,
    hosted: engine.hosted,
    price: offer.price,
  };
}

async function offersNow({ engine }: Pick<Choice, "engine">, signal: AbortSignal): Promise<Offer[]> {
  const listing = await engine.row.list(asker(engine.site, PATIENT_MS, signal)).catch(() => undefined);
  return listing?.selfHosted ? listing.offers : [];
}

async function mayWarm(choice: Choice): Promise<boolean> {
  if (!choice.engine.selfHosted || choice.offer.remote) return false;
  const offers = await offersNow(choice, new AbortController().signal);
  const offer = offers.find(({ id }) => id === choice.offer.id);
  return offer !== undefined && (offer.loaded === true || !offers.some((other) => other.loaded));
}

/** An engine that loads on demand can tell the real window and slots only once a request has loaded the model. */
async function learnFromLoad(info: ModelInfo, choice: Choice, settings: Settings, signal: AbortSignal): Promise<void> {
  const offer = (await offersNow(choice, signal)).find(({ id, loaded }) => loaded && id === info.id);
  if (!offer) return;
  const loaded = await inspector(settings, signal)({ engine: choice.engine, offer });
  const { window, windowKnown, slots, nativeTools } = infoOf(loaded, settings);
  Object.assign(info, windowKnown && { window, windowKnown }, { slots, nativeTools: nativeTools && info.nativeTools });
}

/** Finds a thread's model: see docs/models.md for the order. */
export async function connect(settings: Settings, known: Known, signal: AbortSignal): Promise<Model> {
  const choice = await choose(settings, known, signal);
  const { engine, offer } = choice;
  const info = infoOf(choice, settings, known);
  const wire = await engine.row.wire(engine, offer, info, settings);
  let awaitsLoad = engine.selfHosted && !engine.row.chooseWindow && !(offer.loaded && offer.window);
  const learn = async (now: AbortSignal): Promise<void> => {
    awaitsLoad = false;
    if (!engine.row.chooseWindow) await learnFromLoad(info, choice, settings, now);
  };
  connections.set(info, { ...choice, learn, loader: engine.row.loader?.(choice, info, settings, known.depot) });

  const raw: Model = {
    info,
    mayWarm: () => mayWarm(choice),
    stream: (request, signal) => exchange(wire, info, request, signal),
  };
  const noImages = { refusal: NO_IMAGES, apply: () => Object.assign(info, { vision: false }) };
  const fallbacks: Fallback[] = [...(wire.fallbacks ?? []), noImages];
  if (settings.toolCalls === "auto") {
    fallbacks.push({ refusal: NO_TOOLS, apply: () => Object.assign(info, { nativeTools: false }) });
  }
  const model = withFallbacks(tolerant(raw, offer.template), fallbacks);
  return {
    ...model,
    async *stream(request, signal): AsyncGenerator<Chunk> {
      for await (const chunk of model.stream(request, signal)) {
        if (chunk.type === "end" && awaitsLoad) await learn(signal);
        yield chunk;
      }
    },
  };
}
