import type { Choice, Engine, Offer } from "../../engines/backend.ts";
import { byName, choicesOf, unknownModel } from "../../engines/prefer.ts";
import { rootUrl } from "../../engines/probe.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { oneLine, size } from "../../protocol/text.ts";
import type { SubcommandContext } from "../../sdk/plugin.ts";
import { isHosted } from "../../store/services.ts";
import type { Values } from "../../store/settings-file.ts";
import { MANAGED } from "../../store/settings-table.ts";

export function abilitiesOf({ tools, vision, thinks }: Pick<Offer, "tools" | "vision" | "thinks">): string[] {
  const words = [tools && "tools", tools === false && "no tools", vision && "vision", thinks && "thinks"];
  return words.filter((word) => typeof word === "string");
}

export const tokens = (amount?: number): string => (amount ? `${Math.round(amount / 1024)}k` : "");

export const noneWith = (words: string[]): string => `No model has "${oneLine(words.join(" "))}".`;

export function priceText({ price }: Offer): string {
  if (!price) return "";
  const dollars = (amount: number): string => `$${Number(amount.toPrecision(3))}`;
  return price.input + price.output === 0 ? "free" : `${dollars(price.input)} in, ${dollars(price.output)} out`;
}

export function describe({ engine, offer }: Choice): string {
  if (engine.hosted) return [priceText(offer), tokens(offer.window), ...abilitiesOf(offer)].filter(Boolean).join(" · ");
  const facts = [offer.bytes && size(offer.bytes), offer.loaded && "loaded", offer.remote && "leaves this machine"];
  return [engine.row.title, ...facts, ...abilitiesOf(offer)].filter(Boolean).join(" · ");
}

/** A hosted API is never recognised by its answers, so it has to be named. */
const placeOptions = ({ row, site }: Engine): Values => ({
  baseUrl: site.url,
  ...(isHosted(row.name) && { backend: row.name }),
});

/** The options that name a model, on whichever engine has it. The engine at `current` is looked at first. */
export function optionsFor(name: string, engines: Engine[], current?: string): Values {
  const here = engines.filter(({ site }) => site.url === current);
  const choice = byName(name, here) ?? byName(name, engines);
  if (choice) return { model: choice.offer.id, ...placeOptions(choice.engine) };
  // A file, or a model that a server has without listing it.
  return /\.gguf$/i.test(name) ? { model: name, baseUrl: MANAGED } : { model: name };
}

/** The loaded model of that name, or the only one that can be unloaded. */
export function loadedAmong(engines: Engine[], name?: string): Choice {
  const inMemory = engines.map((engine) => ({ ...engine, offers: engine.offers.filter(({ loaded }) => loaded) }));
  if (name) {
    const choice = byName(name, inMemory);
    if (choice) return choice;
    throw byName(name, engines) ? new HearthError("not_loaded", `${name} is not loaded.`) : unknownModel(name, engines);
  }
  const [only, ...others] = choicesOf(inMemory);
  if (!only) throw new HearthError("not_loaded", "No model is loaded.");
  if (others.length === 0) return only;
  throw badUsage(`Name one of: ${[only, ...others].map(({ offer }) => offer.id).join(", ")}.`);
}

/** The engines that `--backend` and `--base-url` leave, where they were given to this very command. */
export function narrowed(engines: Engine[], { settings, options }: SubcommandContext): Engine[] {
  const baseUrl = options.baseUrl && settings.baseUrl && rootUrl(settings.baseUrl);
  if (baseUrl && !engines.some(({ site }) => site.url === baseUrl))
    throw new HearthError("unreachable", `No engine answers at ${baseUrl}.`);
  return engines.filter(
    ({ row, site }) => (!baseUrl || site.url === baseUrl) && (!options.backend || row.name === settings.backend),
  );
}
