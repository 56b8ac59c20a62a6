import type { Model } from "../../agent/model.ts";
import { rootUrl } from "../../engines/probe.ts";
import { hostAway, keepLocal, type Where, whereIs } from "../../engines/where.ts";
import type { ModelChoice } from "../../protocol/entries.ts";
import { badUsage, type HearthError } from "../../protocol/errors.ts";
import type { ModelSearch } from "../../sdk/plugin.ts";
import type { Values } from "../../store/settings-file.ts";
import { ENGINE_BACKENDS } from "../../store/settings-table.ts";

const NAMING = ["model", "baseUrl", "backend"] as const;

/** What is certain to go elsewhere is refused before its server is contacted, or its program started. */
function refuseEarly({ settings, known: { own } }: ModelSearch): void {
  const { baseUrl, backend, model } = settings;
  const elsewhere = !baseUrl && !ENGINE_BACKENDS.some((engine) => engine === backend) ? backend : undefined;
  keepLocal(settings, model ?? "the model", { away: hostAway(baseUrl) ?? elsewhere });
  if (own?.away && !NAMING.some((key) => settings[key])) keepLocal(settings, `this thread's model, ${own.id},`, own);
}

const asksForOther = ({ model, baseUrl, backend }: Values, own: ModelChoice): boolean =>
  (model ?? own.id) !== own.id ||
  (backend ?? own.backend) !== own.backend ||
  rootUrl(`${baseUrl ?? own.baseUrl}`) !== own.baseUrl;

function byChance(own: ModelChoice, id: string, { away }: Where): HearthError {
  const advice = `Choose with /model, or with --model and --base-url or --backend. It used ${own.id} at ${own.baseUrl}.`;
  return badUsage(`This thread ran on this machine, and ${id} would send it to ${away}. ${advice}`);
}

/** Finds the model, says where it runs, and refuses one that the thread must not go to. */
export async function connectPlaced(
  search: ModelSearch,
  next: (search: ModelSearch) => Promise<Model>,
): Promise<Model> {
  const { settings, options, asked = options, known } = search;
  refuseEarly(search);
  const here = (choice?: ModelChoice): ModelChoice | undefined => (choice?.away ? undefined : choice);
  const model = await next(
    settings.localOnly ? { ...search, known: { ...known, own: here(known.own), last: here(known.last) } } : search,
  );
  const where = whereIs(model, settings);
  Object.assign(model.info, where);
  keepLocal(settings, model.info.id, where);
  // Settings change and engines go, and neither says that this history may be sent away.
  const stayed = here(known.own);
  if (stayed && where.away && !asksForOther(asked, stayed)) throw byChance(stayed, model.info.id, where);
  return model;
}
