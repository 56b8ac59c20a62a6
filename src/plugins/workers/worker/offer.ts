import { hostname } from "node:os";
import { badUsage } from "../../../protocol/errors.ts";
import type { Host } from "../../../protocol/methods.ts";
import type { SubcommandContext } from "../../../sdk/plugin.ts";
import type { Offer } from "../contract.ts";
import { NAME } from "../settings.ts";

const MOST_SLOTS = 256;

export function nameOf({ flags }: SubcommandContext): string {
  const name =
    flags.name?.toString() ??
    hostname()
      .replace(/[^\w.-]/g, "-")
      .slice(0, 64);
  if (!NAME.test(name)) throw badUsage("--name takes up to 64 letters, digits, dots and dashes.");
  return name.toLowerCase();
}

/** The models that were named, or all that this machine has, with the one that it would choose itself first. */
async function modelsOf(host: Host, { cwd, flags, options, settings }: SubcommandContext): Promise<string[]> {
  const named = [flags.serves ?? options.model ?? []].flat().map(String);
  const find = async (model?: string): Promise<string> =>
    (await host.call("model.find", { cwd, options: { ...options, ...(model && { model }) } })).id;
  if (named.length > 0) return [...new Set(await Promise.all(named.map(find)))];
  const usual = await find(settings.model);
  const listing = { id: crypto.randomUUID(), group: "models", verb: "list", words: [], cwd, options, attended: false };
  const { data } = await host.call("subcommand.run", listing);
  // Files are listed also where no llama.cpp could run them.
  const usable = (data as { id: string; files?: string[]; loadable: boolean }[]).filter(
    (row) => !row.files || row.loadable,
  );
  return [...new Set([usual, ...usable.map(({ id }) => id)])];
}

export async function offerOf(host: Host, given: SubcommandContext): Promise<Offer> {
  const slots = Number(given.flags.slots ?? 1);
  if (!Number.isInteger(slots) || slots < 1 || slots > MOST_SLOTS)
    throw badUsage(`--slots takes a number from 1 to ${MOST_SLOTS}.`);
  const labels = given.settings.label.map((label) => label.toLowerCase());
  return { name: nameOf(given), slots, labels, models: await modelsOf(host, given) };
}
