import type { Turn } from "../../agent/turn.ts";
import { chooseAmong } from "../../engines/choose.ts";
import { depotOf } from "../../engines/depot.ts";
import { byName } from "../../engines/prefer.ts";
import { enginesFor } from "../../engines/search.ts";
import { hostAway, whereOffered } from "../../engines/where.ts";
import { HearthError } from "../../protocol/errors.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { Values } from "../../store/settings-file.ts";
import type { Settings } from "../../store/settings-table.ts";

type Named = Pick<Settings, "model" | "baseUrl" | "backend" | "apiKeyEnv" | "context">;

/** What a child on another server must not take from its parent. */
export const NOT_INHERITED = { model: null, baseUrl: null, backend: null, apiKeyEnv: null, context: null };

const UNNAMED: Named = Object.fromEntries(Object.keys(NOT_INHERITED).map((key) => [key, undefined]));

/**
 * The options for a model that is known to run on this machine. It is sought where the thread was before, where the
 * user's `saved` settings point, and then as for a new thread.
 */
export async function findLocal(
  { paths, env }: PluginContext,
  { thread, signal }: Turn,
  saved: Named,
  id?: string,
): Promise<Values | undefined> {
  const before = thread.entries
    .flatMap(({ kind, data }) => (kind === "model" && !data.away && !data.via ? data : []))
    .at(-1);
  const { model, baseUrl, apiKeyEnv, context } = saved;
  const tries: Named[] = [
    ...(before ? [{ model: before.id, baseUrl: before.baseUrl, apiKeyEnv: before.apiKeyEnv }] : []),
    ...(baseUrl && !hostAway(baseUrl) ? [{ model, baseUrl, apiKeyEnv, context }] : []),
    ...(model && !baseUrl && !id ? [{ model, context }] : []),
    {},
  ];
  const known = { depot: depotOf(paths, env) };
  for (const named of tries) {
    const settings = { ...thread.settings, ...UNNAMED, ...named, model: id ?? named.model, localOnly: true };
    try {
      const engines = (await enginesFor(settings, known, signal)).map((engine) => ({
        ...engine,
        offers: engine.offers.filter((offer) => Object.keys(whereOffered(engine, offer, settings)).length === 0),
      }));
      if (settings.model && !byName(settings.model, engines)) continue;
      const { engine, offer } = await chooseAmong(engines, settings, known, signal);
      if (!offer.remote) return { ...NOT_INHERITED, ...withValues(named), model: offer.id, baseUrl: engine.site.url };
    } catch (error) {
      if (!(error instanceof HearthError)) throw error;
    }
  }
  return undefined;
}

const withValues = (named: Named): Values => Object.fromEntries(Object.entries(named).filter(([, value]) => value));
