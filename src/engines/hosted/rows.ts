import type { Price } from "../../agent/model.ts";
import type { Dialect } from "../../models/chat-completions.ts";
import type { Endpoint } from "../../models/http.ts";
import { amountOf, type Fields, fieldsOf, flagOf, listOf, textOf, textsOf } from "../../models/loose-json.ts";
import { SERVICES, serviceAt } from "../../store/services.ts";
import type { HostedBackend } from "../../store/settings-table.ts";
import { type BackendRow, type Engine, type Listing, type Offer, templateDialect } from "../backend.ts";
import { listed as plainOffer } from "../openai.ts";
import { unknownModel } from "../prefer.ts";
import type { Ask, Site } from "../probe.ts";

export interface HostedRow extends BackendRow {
  name: HostedBackend;
  /** Sent with every request. */
  headers?(site: Site): Record<string, string>;
  /** Costs nothing, so it may be chosen unasked. */
  freeModel?: string;
  /** Where the list of models is public, a question that only a good key gets an answer to. */
  keyPath?: string;
}

const MOST_PAGES = 20;
const PER_MILLION = 1e6;

const service = (name: HostedBackend): Pick<HostedRow, "name" | "title" | "usualUrl"> => ({
  name,
  title: SERVICES[name].title,
  usualUrl: () => SERVICES[name].url,
});

/** Undefined where the server has no list, as some gateways have none. `next` gives the query for another page. */
async function pages(
  ask: Ask,
  first: string,
  offerOf: (model: Fields) => Offer,
  next: (page: Fields, listed: number) => string | false = () => false,
): Promise<Listing | undefined> {
  const offers: Offer[] = [];
  let query: string | false = first;
  for (let page = 0; query !== false && page < MOST_PAGES; page++) {
    const { status, body, error } = await ask(`/v1/models${query}`);
    // A key may be allowed to chat and not to list.
    if (page === 0 && [403, 404, 405].includes(status)) return undefined;
    if (error) throw error;
    const models = listOf(body.data).filter((model) => textOf(model.id));
    offers.push(...models.map((model) => ({ ...offerOf(model), loaded: undefined, remote: true })));
    query = models.length > 0 && next(body, offers.length);
  }
  return { offers, selfHosted: false };
}

const endpointOf = ({ site }: Engine, path: string): Endpoint => ({ ...site, url: `${site.url}/v1/${path}` });

const engineDialect = ({ selfHosted }: Engine): Dialect | undefined => (selfHosted ? templateDialect(true) : undefined);

/** Listed as text, in dollars for one token. A router's is -1, since it depends on the model that is picked. */
function priceOf({ prompt, completion, input_cache_read, input_cache_write }: Fields): Price | undefined {
  const [input, output, cached, cacheWritten] = [prompt, completion, input_cache_read, input_cache_write].map(
    (text) => {
      const dollars = Number.parseFloat(`${text}`);
      return dollars >= 0 ? Number((dollars * PER_MILLION).toPrecision(12)) : undefined;
    },
  );
  return input === undefined || output === undefined ? undefined : { input, output, cached, cacheWritten };
}

function routedOffer(model: Fields): Offer {
  const { context_length, max_completion_tokens } = fieldsOf(model.top_provider);
  const { supported_efforts, mandatory } = fieldsOf(model.reasoning);
  const takes = textsOf(model.supported_parameters);
  const efforts = supported_efforts ? textsOf(supported_efforts) : ["minimal", "low", "medium", "high", "xhigh"];
  return {
    id: textOf(model.id),
    window: amountOf(context_length) ?? amountOf(model.context_length),
    maxOutput: amountOf(max_completion_tokens),
    price: priceOf(fieldsOf(model.pricing)),
    tools: takes.length > 0 ? takes.includes("tools") : undefined,
    vision: textsOf(fieldsOf(model.architecture).input_modalities).includes("image"),
    thinks: takes.includes("reasoning"),
    efforts: mandatory ? efforts.filter((effort) => effort !== "none") : ["none", ...efforts],
  };
}

const openrouter: HostedRow = {
  ...service("openrouter"),
  freeModel: "openrouter/free",
  keyPath: "/v1/key",
  // Without a limit the list comes whole. The link to a next page is not followed, so the key stays at this address.
  list: (ask) => pages(ask, "", routedOffer, (page, listed) => !!fieldsOf(page.links).next && `?offset=${listed}`),
  // A suffix such as :nitro names a way to route a listed model.
  async inspect(offer, engine) {
    const { offers } = engine;
    if (offers.includes(offer) || offers.length === 0 || offer.id.includes("@preset/")) return offer;
    const base = offers.find(({ id }) => id === offer.id.replace(/(?::\w+)+$/, ""));
    if (!base) throw unknownModel(offer.id, [engine]);
    return { ...base, ...offer };
  },
  wire: async (engine, offer) =>
    (await import("../../models/openrouter.ts")).openRouterWire(endpointOf(engine, "chat/completions"), offer),
};

const supported = (capability: unknown): boolean | undefined => flagOf(fieldsOf(capability).supported);
const allSupported = (group: unknown): string[] =>
  Object.entries(fieldsOf(group)).flatMap(([name, capability]) => (supported(capability) ? name : []));

function claudeOffer(model: Fields): Offer {
  const { image_input, thinking, effort, structured_outputs } = fieldsOf(model.capabilities);
  const { id, window } = plainOffer(model);
  return {
    id,
    window: amountOf(model.max_input_tokens) ?? window,
    maxOutput: amountOf(model.max_tokens),
    tools: model.capabilities ? true : undefined,
    vision: supported(image_input),
    thinks: supported(thinking),
    thinking: thinking ? allSupported(fieldsOf(thinking).types) : undefined,
    efforts: allSupported(effort),
    schemas: supported(structured_outputs),
  };
}

const anthropic: HostedRow = {
  ...service("anthropic"),
  // Anthropic takes the key as a bearer token. Many other servers of this API read only its older header.
  headers: ({ url, key }) => ({
    "anthropic-version": "2026-10-21",
    ...(key && serviceAt(url) !== "anthropic" && { "x-api-key": key }),
  }),
  list: (ask) =>
    pages(
      ask,
      "?limit=1000",
      claudeOffer,
      ({ has_more, last_id }) => !!has_more && `?limit=1000&after_id=${encodeURIComponent(textOf(last_id))}`,
    ),
  // An alias is not in the list, but can be asked for.
  async inspect(offer, engine, ask) {
    if (engine.offers.includes(offer)) return offer;
    const { body, error } = await ask(`/v1/models/${encodeURIComponent(offer.id)}`);
    if (error?.code === "unknown_model") throw unknownModel(offer.id, [engine]);
    return error ? offer : { ...claudeOffer(body), ...offer };
  },
  async wire(engine, offer, info) {
    const { messagesWire } = await import("../../models/messages.ts");
    return messagesWire(endpointOf(engine, "messages"), info, { ...offer, engine: engineDialect(engine) });
  },
};

const responses: HostedRow = {
  ...service("responses"),
  list: (ask) => pages(ask, "", plainOffer),
  async wire(engine, { id }) {
    const { responsesWire } = await import("../../models/responses.ts");
    return responsesWire(endpointOf(engine, "responses"), id, engineDialect(engine));
  },
};

/** None of them is looked for: each is asked only once it has been chosen. */
export const HOSTED_ROWS: Record<HostedBackend, HostedRow> = { openrouter, anthropic, responses };
