import type { ModelChoice } from "../protocol/entries.ts";
import { HearthError } from "../protocol/errors.ts";
import { nearest, oneLine } from "../protocol/text.ts";
import type { Settings } from "../store/settings-table.ts";
import { type Choice, type Engine, placeOf } from "./backend.ts";
import type { Depot } from "./depot.ts";
import { isCloudModel } from "./ollama.ts";
import { rootUrl } from "./probe.ts";

export interface Known {
  /** What this thread used before. */
  own?: ModelChoice;
  /** What any thread used last. */
  last?: ModelChoice;
  /** Without it, Hearth neither runs a model itself nor looks at the hardware. */
  depot?: Depot;
}

export const isHttp = (url: string): boolean => /^https?:/.test(url);

/** For engines that do not say which of their models can chat. */
const NOT_FOR_CHAT = /embed|rerank|whisper|\btts\b|\bbge-|minilm|dall-e|moderation/i;

export const choicesOf = (engines: Engine[]): Choice[] =>
  engines.flatMap((engine) => engine.offers.filter((offer) => !offer.embedding).map((offer) => ({ engine, offer })));

export const mayChooseUnasked = ({ offer }: Choice): boolean =>
  !offer.remote && !offer.tooLarge && !(offer.embedding ?? NOT_FOR_CHAT.test(offer.id));

export function spellings(name: string): string[] {
  const plain = name.toLowerCase().replace(/:latest$|\.gguf$/, "");
  return [plain, plain.slice(plain.lastIndexOf("/") + 1)];
}

/** The model with that id, else the only one that goes by that name. */
export function byName(name: string, engines: Engine[]): Choice | undefined {
  const choices = choicesOf(engines);
  const [wanted = ""] = spellings(name);
  const alike = choices.filter(({ offer }) => [offer.id, ...(offer.aliases ?? [])].flatMap(spellings).includes(wanted));
  const unique = alike.every(({ offer }) => offer.id === alike[0]?.offer.id) ? alike[0] : undefined;
  const exact =
    choices.find(({ offer }) => offer.id === name) ?? choices.find(({ offer }) => offer.aliases?.includes(name));
  return exact ?? unique;
}

/** A model that is not listed, at a server whose list is not the last word. */
export function unlisted(id: string, engines: Engine[]): Choice | undefined {
  const remote = isCloudModel(id);
  const engine = engines.find(({ row, selfHosted, offers }) =>
    row.name === "ollama" ? remote || (!selfHosted && offers.length === 0) : row.name === "openai" || !selfHosted,
  );
  return engine && { engine, offer: { id, remote: remote || !!engine.hosted } };
}

/** Whether the settings name another engine than the thread's own. */
export function hasMoved(own: ModelChoice, { baseUrl, backend }: Settings): boolean {
  return (baseUrl !== undefined && rootUrl(baseUrl) !== own.baseUrl) || (backend ?? own.backend) !== own.backend;
}

export function unavailable({ id, baseUrl }: ModelChoice): HearthError {
  const place = isHttp(baseUrl) ? ` at ${baseUrl}` : "";
  const advice = "Make it available again, or choose another with /model or --model.";
  return new HearthError("model_unavailable", `This thread's model, ${id}${place}, is not available. ${advice}`);
}

/** The model that is named or remembered, if these engines have it. */
export function preferred(engines: Engine[], settings: Settings, { own, last }: Known): Choice | undefined {
  const { model } = settings;
  const at = (used: ModelChoice): Engine[] => engines.filter((engine) => engine.site.url === used.baseUrl);
  const listed = (used: ModelChoice, among: Engine[]): Choice | undefined => {
    const { id, file } = used;
    const choices = choicesOf(among);
    if (!file || hasMoved(used, settings)) return choices.find(({ offer }) => offer.id === id);
    const byPath = choices.find(({ offer }) => offer.local?.files[0] === file.path);
    return byPath ?? choices.find(({ offer }) => offer.local?.stamp === file.stamp && offer.id === id);
  };
  if (model) return byName(model, engines);
  if (own) {
    const gateways = at(own).filter((engine) => !engine.selfHosted || engine.row.name === "ollama");
    const choice = listed(own, [...at(own), ...engines]) ?? unlisted(own.id, gateways);
    if (choice || !hasMoved(own, settings)) return choice;
  }
  const choice = last && listed(last, at(last));
  return choice?.offer.remote ? undefined : choice;
}

export function unknownModel(name: string, engines: Engine[]): HearthError {
  const ids = nearest(name, [...new Set(choicesOf(engines).map(({ offer }) => offer.id))]);
  const places = engines.map(placeOf).join(", ");
  const others = ids.length
    ? `The nearest: ${oneLine(ids.slice(0, 5).join(", "), 400)}`
    : "There are none to chat with";
  return new HearthError("unknown_model", `No model "${oneLine(name)}" on ${places}. ${others}.`);
}
