import type { Dialect } from "../models/chat-completions.ts";
import { amountOf, type Fields, fieldsOf, flagOf, listOf, textOf, textsOf } from "../models/loose-json.ts";
import { badUsage, HearthError } from "../protocol/errors.ts";
import { type BackendRow, chatWire, type Offer, templateDialect } from "./backend.ts";
import { loadOnRouter, routedModel, unloadOnRouter } from "./router.ts";

const NAMES_A_MODEL = /^(?:-m|--model|-mu|--model-url|-hfr?|--hf-repo|-dr|--docker-repo)$/;

/** Adds what `/props` says of a loaded model. Its `n_ctx` is that of one slot. */
function withProps(offer: Offer, props: Fields): Offer {
  const caps = fieldsOf(props.chat_template_caps);
  return {
    ...offer,
    window: amountOf(fieldsOf(props.default_generation_settings).n_ctx) ?? offer.window,
    slots: amountOf(props.total_slots),
    tools: caps.supports_tools !== false && caps.supports_tool_calls !== false,
    vision: flagOf(fieldsOf(props.modalities).vision) ?? offer.vision,
    template: textOf(props.chat_template) || undefined,
  };
}

function listed(model: Fields): Offer {
  const meta = fieldsOf(model.meta);
  const sizes = { window: amountOf(meta.n_ctx), trainedWindow: amountOf(meta.n_ctx_train) };
  return { id: textOf(model.id), aliases: textsOf(model.aliases), bytes: amountOf(meta.size), ...sizes };
}

/** The window that a router's command line will give each slot. */
function plannedWindow(args: string[]): number | undefined {
  const value = (flag: string): number | undefined => amountOf(Number(args[args.indexOf(flag) + 1]));
  const total = value("--ctx-size");
  return total && Math.floor(total / (args.includes("--kv-unified") ? 1 : (value("--parallel") ?? 1)));
}

function routed(model: Fields): Offer[] {
  const status = fieldsOf(model.status);
  const args = textsOf(status.args);
  // A preset file's shared section is listed as a model, though it names no file.
  if (model.id === "default" && !args.some((arg) => NAMES_A_MODEL.test(arg))) return [];
  const inputs = fieldsOf(model.architecture).input_modalities;
  const offer = listed(model);
  return [
    {
      ...offer,
      aliases: [...(offer.aliases ?? []), ...args.filter((_, at) => /^(?:-m|--model)$/.test(args[at - 1] ?? ""))],
      loaded: ["loaded", "loading", "sleeping"].includes(textOf(status.value)),
      embedding: args.some((arg) => /^--(?:embeddings?|rerank(?:ing)?)$/.test(arg)) || undefined,
      window: offer.window ?? plannedWindow(args),
      vision: inputs ? textsOf(inputs).includes("image") : undefined,
    },
  ];
}

/**
 * For recurrent models. Their state is kept 4 tokens before a prompt's end, and the real message must part after that.
 * And b9222 aborts on a prompt that is all of a slot's content, as a repeated warm-up would be with one token of output.
 */
const WARM_UP = { add_generation_prompt: false, n_predict: 2, ignore_eos: true };

/** A router tells its model's template only once that is loaded. */
export function llamaDialect(template: string | undefined, router = false): Dialect {
  const dialect = templateDialect(template ? /(?:preserve|clear)_thinking/.test(template) : router);
  return (request) => ({
    return_progress: true,
    id_slot: request.slot,
    ...(request.warmUp && WARM_UP),
    ...dialect(request),
  });
}

export const llamacpp: BackendRow = {
  name: "llamacpp",
  title: "llama.cpp",
  usualUrl: () => "http://127.0.0.1:9931",
  formerUrl: "http://127.0.0.1:8080",

  async list(ask) {
    const [props, list] = await Promise.all([ask("/props"), ask("/v1/models")]);
    if ([props, list].some(({ status, error }) => status === 503 && /loading model/i.test(error?.message ?? ""))) {
      return { offers: [], selfHosted: true, loading: true };
    }
    const models = listOf(list.body.data);
    if (props.body.role === "router") {
      const manual = props.body.models_autoload === false;
      return { offers: models.flatMap(routed), selfHosted: true, router: true, manual };
    }
    if (!props.body.default_generation_settings) {
      // The list of models is public even when the server wants a key.
      if (props.status === 401 && models[0]?.owned_by === "llamacpp") throw props.error;
      return undefined;
    }
    const path = textOf(props.body.model_path);
    const offers = (models.length ? models : [{ id: textOf(props.body.model_alias) || path || "default" }]).map(listed);
    return {
      offers: offers.map((offer) =>
        withProps({ ...offer, aliases: [...(offer.aliases ?? []), path], loaded: true }, props.body),
      ),
      selfHosted: true,
    };
  },

  async inspect(offer, engine, ask) {
    if (!engine.router || !offer.loaded) return offer;
    // Without `autoload=false`, this question loads the model and may push another out.
    const { body, error } = await ask(`/props?model=${encodeURIComponent(offer.id)}&autoload=false`);
    return error ? offer : withProps(offer, body);
  },

  wire: (engine, { id, template }) => chatWire(engine, id, llamaDialect(template, engine.router)),

  loader({ engine: { site, router, manual }, offer: { id } }) {
    if (!router) return undefined;
    return {
      needed: manual === true,
      state: async (signal) => (await routedModel(site, id, signal)).state,
      async load({ signal }) {
        if ((await loadOnRouter(site, id, signal)).state === "ready") return;
        throw new HearthError("engine_failed", `${site.url} could not load ${id}. Its log says why.`);
      },
    };
  },

  async unload({ site, router }, id, signal) {
    if (router) return unloadOnRouter(site, id, signal);
    throw badUsage(`${site.url} was started with ${id}, and keeps it until it ends.`);
  },
};
