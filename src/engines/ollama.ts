import { isLoopback } from "../models/http.ts";
import { amountOf, type Fields, fieldsOf, listOf, textOf, textsOf } from "../models/loose-json.ts";
import type { Env } from "../store/paths.ts";
import type { Settings } from "../store/settings-table.ts";
import { ASSUMED_WINDOW, type BackendRow, EFFORTS, type Offer } from "./backend.ts";
import { configOf } from "./controls/config.ts";
import type { ModelFacts } from "./library/model.ts";
import { nameOf, ollamaLoader } from "./ollama-loader.ts";
import { fitHere, hardwareOf } from "./planning.ts";
import { type Ask, asker, command } from "./probe.ts";

/** A model that is loaded with at least this window is used as it is, since any other would load it again. */
const WORKABLE_WINDOW = 16384;
/** A finished reply waits for this answer. */
const LOADED_WINDOW_MS = 2000;
/** The versions before 0.30. One that was built from source calls itself 0.0.0. */
const HAS_OWN_RUNNER = /^0\.(?:[1-9]|[12]\d)\./;

export const isCloudModel = (id: string): boolean => /:(?:.*-)?cloud$/i.test(id);
const keepsLoadedWindow = (offer: Offer): boolean => offer.loaded === true && (offer.window ?? 0) >= WORKABLE_WINDOW;

/** Reads OLLAMA_HOST as Ollama's own client does. */
function usualUrl(env: Env): string {
  const given = (env.OLLAMA_HOST ?? "").trim().replace(/^["']|["']$/g, "");
  const schemeless = !given.includes("://");
  const host = given === "::" ? "[::]" : given.replace(/^(?=:\d+$|$)/, "127.0.0.1");
  const url = URL.parse(schemeless ? `http://${host}` : given) ?? new URL("http://127.0.0.1");
  if (schemeless && !/:\d+(?:\/|$)/.test(host)) url.port = "11434";
  url.hostname = { "0.0.0.0": "127.0.0.1", "[::]": "[::1]" }[url.hostname] ?? url.hostname;
  return url.origin + url.pathname.replace(/\/$/, "");
}

/** Only newer versions list capabilities without being asked about the model. */
function abilities({ capabilities }: Fields): Partial<Offer> {
  if (!Array.isArray(capabilities)) return {};
  const has = (name: string): boolean => textsOf(capabilities).includes(name);
  const embedding = !has("completion") && (has("embedding") || has("image"));
  return { embedding, tools: has("tools"), vision: has("vision"), thinks: has("thinking") };
}

const askedWindow = ({ id }: Offer, settings: Settings): number | undefined =>
  settings.context ?? configOf(settings, id).window;

/** Lists with a number for each layer come only in the long answer, with the whole vocabulary. */
async function wholeFacts(facts: ModelFacts, model: string, ask: Ask): Promise<ModelFacts> {
  if (!Object.values(facts.shape).includes(null)) return facts;
  const { model_info } = (await ask("/api/show", { model, verbose: true })).body;
  return model_info ? (await import("./library/facts.ts")).factsOf(fieldsOf(model_info)) : facts;
}

/** Sent with every request, since one without them would load the model again. */
async function loadOptions(offer: Offer, settings: Settings): Promise<Fields> {
  if (!settings.models) return {};
  return (await import("./controls/fields.ts")).loadFields("ollama", configOf(settings, offer.id), offer);
}

export const ollama: BackendRow = {
  name: "ollama",
  title: "Ollama",
  usualUrl,

  async list(ask) {
    const [tags, ps] = await Promise.all([ask("/api/tags"), ask("/api/ps")]);
    const models = listOf(tags.body.models);
    if (!Array.isArray(tags.body.models) || !models.every(nameOf)) return undefined;
    // Ollama's hosted service has the same API, but no running models to show.
    const selfHosted = "models" in ps.body;
    const offers = models.map((model): Offer => {
      const id = nameOf(model);
      const running = listOf(ps.body.models).find((other) => nameOf(other) === id);
      return {
        id,
        loaded: running !== undefined,
        remote: Boolean(model.remote_host) || isCloudModel(id),
        bytes: amountOf(model.size),
        window: amountOf(running?.context_length),
        trainedWindow: amountOf(fieldsOf(model.details).context_length),
        slots: amountOf(Number(process.env.OLLAMA_NUM_PARALLEL)) ?? 1,
        ...abilities(model),
      };
    });
    return { offers, selfHosted };
  },

  async inspect(offer, { site }, ask, settings, depot) {
    const asked = askedWindow(offer, settings);
    const windowSettled = asked ? offer.trainedWindow !== undefined : keepsLoadedWindow(offer);
    // The answer takes Ollama hundreds of milliseconds.
    if (windowSettled && offer.tools !== undefined && !settings.models) return offer;
    const [{ body }, about] = await Promise.all([ask("/api/show", { model: offer.id }), ask("/api/version")]);
    const metadata = fieldsOf(body.model_info);
    const facts = (await import("./library/facts.ts")).factsOf(metadata);
    const trained = Object.entries(metadata).find(([key]) => /^[^.]+\.context_length$/.test(key))?.[1];
    const fromModelfile = amountOf(Number(/^num_ctx\s+(\d+)/m.exec(textOf(body.parameters))?.[1]));
    const remote = offer.remote || Boolean(body.remote_host);
    const stated = keepsLoadedWindow(offer) ? offer.window : fromModelfile;
    // The hardware of another machine is unknown.
    const { id, bytes, slots } = offer;
    const plannable = !asked && !stated && !remote && isLoopback(site.url) && "general.architecture" in metadata;
    const sized = plannable && depot && bytes && { id, bytes, facts: await wholeFacts(facts, id, ask) };
    const planned = depot && sized ? await fitHere(depot, sized, { slots }) : undefined;
    return {
      ...offer,
      facts,
      ownRunner: HAS_OWN_RUNNER.test(textOf(about.body.version)),
      remote,
      window: stated ?? planned?.window,
      trainedWindow: amountOf(trained) ?? offer.trainedWindow,
      template: textOf(body.template) || undefined,
      ...abilities(body),
    };
  },

  // Ollama lowers a window that exceeds the trained one, without saying so.
  chooseWindow: (offer, settings) =>
    Math.min(askedWindow(offer, settings) ?? offer.window ?? ASSUMED_WINDOW, offer.trainedWindow ?? Infinity),

  loader({ engine: { site, selfHosted }, offer }, info, settings, depot) {
    if (!selfHosted || offer.remote) return undefined;
    const { window: num_ctx } = info;
    const preload = async (): Promise<Fields> => ({
      keep_alive: settings.keepAlive,
      // Since 0.30 this is fixed at loading, and the first real request would load the model again.
      shift: false,
      options: { ...(await loadOptions(offer, settings)), num_ctx },
    });
    const wantsGpu = async (): Promise<boolean> =>
      !!depot &&
      isLoopback(info.baseUrl) &&
      configOf(settings, offer.id).gpuLayers !== 0 &&
      (await hardwareOf(depot)).gpus.length > 0;
    return ollamaLoader(site, info, preload, wantsGpu);
  },

  async unload({ site }, model, signal) {
    await command(site, "/api/chat", signal, { model, messages: [], stream: false, keep_alive: 0 });
  },

  async wire({ site }, offer, info, settings) {
    const { ollamaChat } = await import("../models/ollama.ts");
    return ollamaChat({ url: `${site.url}/api/chat`, key: site.key }, info, {
      keepAlive: settings.keepAlive,
      options: await loadOptions(offer, settings),
      async loadedWindow(signal) {
        const { body } = await asker(site, LOADED_WINDOW_MS, signal)("/api/ps");
        return amountOf(listOf(body.models).find((model) => nameOf(model) === info.id)?.context_length);
      },
      think: (level) => (offer.thinks === false ? undefined : level !== "off" && EFFORTS[level]),
    });
  },
};
