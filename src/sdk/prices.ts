import type { Model, Price } from "../agent/model.ts";
import { choiceBehind } from "../engines/connect.ts";
import { whereIs } from "../engines/where.ts";
import type { Usage } from "../protocol/entries.ts";
import { Stop } from "../protocol/errors.ts";
import { oneLine } from "../protocol/text.ts";
import type { Settings } from "../store/settings-table.ts";

declare module "../store/settings-table.ts" {
  interface Settings {
    /** By model id. */
    prices?: Record<string, Price>;
  }
}

/** `none`: nobody charges for a request, since the model runs here or on an engine of the user's. */
export type Tariff = Price | "none" | "unknown";

export function tariffOf(model: Model, settings: Settings): Tariff {
  const { away, via } = whereIs(model, settings);
  if (!away && !via) return "none";
  const id = model.info.id.toLowerCase();
  const price = Object.entries(settings.prices ?? {}).findLast(([name]) => name.toLowerCase() === id)?.[1];
  const { engine, offer } = choiceBehind(model) ?? {};
  const own = engine?.selfHosted && !offer?.remote;
  return price ?? model.info.price ?? (own ? "none" : "unknown");
}

export const isFree = (tariff: Tariff): boolean =>
  tariff === "none" || (tariff !== "unknown" && Object.values(tariff).every((amount) => !amount));

/** The usage with its cost: the one that the server has stated, else by the tariff. */
export function priced(usage: Usage, tariff: Tariff): Usage {
  if (usage.cost !== undefined || tariff === "none") return usage;
  if (tariff === "unknown") return { ...usage, costAtLeast: 0 };
  const { input, cached, output, cacheWritten = 0 } = usage;
  const millionths =
    Math.max(0, input - cached - cacheWritten) * tariff.input +
    cached * (tariff.cached ?? tariff.input) +
    cacheWritten * (tariff.cacheWritten ?? tariff.input) +
    output * tariff.output;
  const guessed =
    (cached > 0 && tariff.cached === undefined) || (cacheWritten > 0 && tariff.cacheWritten === undefined);
  return { ...usage, cost: millionths / 1e6, ...(guessed && millionths > 0 && { estimated: true }) };
}

/** A limit on what cannot be counted would never be reached. */
export function requirePrice(model: Model, settings: Settings, limit: string): void {
  if (tariffOf(model, settings) !== "unknown") return;
  const { via } = whereIs(model, settings);
  const id = oneLine(model.info.id);
  const example = `{${JSON.stringify(id)}: {"input": N, "output": N}}`;
  const subscription = model.info.agent ? " (0 and 0 for a subscription)" : "";
  const local = via?.includes(":") ? ` If it runs on this machine, add http://${via} to localServers instead.` : "";
  const advice = `Give it in dollars for a million tokens${subscription}, in the setting prices: ${example}.${local}`;
  throw new Stop(
    "unpriced",
    `The price of ${id} is unknown, so ${limit} cannot be kept, and nothing was sent. ${advice}`,
  );
}
