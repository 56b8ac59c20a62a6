import { amountOf, type Fields, fieldsOf, listOf, textOf } from "../models/loose-json.ts";
import { type BackendRow, chatWire, type Offer, templateDialect } from "./backend.ts";

const SELF_HOSTED = /^(?:vllm|sglang)$/;

export function listed(model: Fields): Offer {
  const window = model.max_model_len ?? model.context_length ?? model.context_window ?? fieldsOf(model.meta).n_ctx;
  const owner = textOf(model.owned_by);
  const forcesTool = owner === "vllm" || undefined;
  return { id: textOf(model.id), window: amountOf(window), loaded: SELF_HOSTED.test(owner), forcesTool };
}

/** Any other Chat Completions server. It may be a gateway to a paid API, unless it says that it is vLLM or SGLang. */
export const openai: BackendRow = {
  name: "openai",
  title: "Chat Completions server",
  usualUrl: () => "http://127.0.0.1:8000",

  async list(ask) {
    const answers = await Promise.all(
      ["/v1", ""].map(async (prefix) => ({ prefix, answer: await ask(`${prefix}/models`) })),
    );
    for (const { prefix, answer } of answers) {
      const { object, data } = answer.body;
      const models = listOf(data).filter((model) => textOf(model.id));
      // Many web apps have a list called `data`; outside /v1, it has to say more for itself.
      if (!Array.isArray(data) || (object !== "list" && (prefix === "" || models.length === 0))) continue;
      const offers = models.map(listed);
      return { offers, selfHosted: offers.some((offer) => offer.loaded), prefix };
    }
    return undefined;
  },

  wire(engine, { id }) {
    if (engine.selfHosted) return chatWire(engine, id, templateDialect(true));
    return chatWire(engine, id, ({ think }) => (think ? { reasoning_effort: think === "off" ? "none" : think } : {}));
  },
};
