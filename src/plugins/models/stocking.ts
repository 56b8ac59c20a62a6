import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Dialog } from "../../agent/dialog.ts";
import { type Choice, placeOf } from "../../engines/backend.ts";
import type { Depot } from "../../engines/depot.ts";
import { CATALOGUE } from "../../engines/fit/catalogue.ts";
import { remoteModel } from "../../engines/library/facts.ts";
import type { LocalModel } from "../../engines/library/model.ts";
import { partsOf } from "../../engines/library/parts.ts";
import { listLibrary, modelAt } from "../../engines/library/scan.ts";
import { fitHere } from "../../engines/planning.ts";
import { choicesOf } from "../../engines/prefer.ts";
import { allEngines } from "../../engines/search.ts";
import { findOnHub, type HubModel } from "../../engines/stock/hub.ts";
import { chooseFiles } from "../../engines/stock/hub-choice.ts";
import { isHubRef, parseHubRef } from "../../engines/stock/hub-ref.ts";
import { partialDownloads, pullModel, removeDownload, removePartial } from "../../engines/stock/pull.ts";
import { downloadedFiles } from "../../engines/stock/record.ts";
import { HearthError } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { size } from "../../protocol/text.ts";
import type { SubcommandContext } from "../../sdk/plugin.ts";
import type { Settings } from "../../store/settings-table.ts";
import { named, noSuchModel } from "./candidates.ts";
import type { Yard } from "./yard.ts";

/** Downloads a model, unless its header shows that it is of no use, and gives it as the library has it. */
export async function fetchModel(
  depot: Depot,
  settings: Settings,
  found: HubModel,
  dialog: Dialog,
): Promise<LocalModel> {
  const fit = await fitHere(depot, await remoteModel(found.ref, found.files, found.projector?.bytes));
  if (fit.verdict === "no") dialog.warn(`${found.ref} will not fit this machine. ${fit.reason}`);
  const path = await pullModel(depot, found, dialog);
  const model = await modelAt(depot, path);
  const { models } = await listLibrary(depot, settings.modelRoots);
  // The library lists one of several copies, and the others go by their paths.
  return models.find(({ files }) => files[0] === model.files[0]) ?? { ...model, id: path };
}

export async function pull(
  { depot }: Yard,
  [name = ""]: string[],
  context: SubcommandContext,
): Promise<SubcommandOutcome> {
  const { settings, dialog } = context;
  const ref = named(CATALOGUE, name)?.ref ?? name;
  if (!isHubRef(ref)) {
    const advice = "Give an id of `hearth models fit`, or OWNER/REPO[:QUANT]. Ollama's own come from `ollama pull`.";
    throw noSuchModel(name, CATALOGUE, advice);
  }
  const { id, files, bytes } = await fetchModel(depot, settings, await findOnHub(depot, ref, dialog.signal), dialog);
  return { data: { id, files, bytes }, text: `${id} is here (${size(bytes)}). Use it with: hearth --model ${id}` };
}

/** By its id, its path, or the name that it was pulled by. */
async function deletable(depot: Depot, settings: Settings, name: string): Promise<{ id: string; files: string[] }> {
  const { models, broken } = await listLibrary(depot, settings.modelRoots);
  const damaged = broken.find(({ id }) => id.toLowerCase() === name.toLowerCase());
  const listed =
    named(models, name) ?? (damaged && { id: damaged.id, files: partsOf(damaged.path).filter(existsSync) });
  if (listed) return listed;
  if (await Bun.file(name).exists()) return modelAt(depot, name);
  const ref = parseHubRef(name);
  const within = `${ref?.repository}/`.toLowerCase();
  const inside = downloadedFiles(depot).flatMap(({ path }) =>
    path.toLowerCase().startsWith(within) ? path.slice(within.length) : [],
  );
  if (!ref || inside.length === 0)
    throw noSuchModel(name, models, "Hearth deletes only the GGUF files that it downloaded.");
  const { parts } = chooseFiles(ref, inside);
  const found = downloadedFiles(depot).find(({ path }) => path.toLowerCase() === within + parts[0]?.toLowerCase());
  return modelAt(depot, join(depot.models, found?.path ?? ""));
}

export async function remove(
  { depot, occupants }: Yard,
  [name = ""]: string[],
  { settings, dialog }: SubcommandContext,
): Promise<SubcommandOutcome> {
  const done = (id: string, freed: number): SubcommandOutcome => ({
    data: { id, freed },
    text: `Deleted ${id}, which frees ${size(freed)}.`,
  });
  if (partialDownloads(depot).some((partial) => partial.name === name)) return done(name, removePartial(depot, name));
  const { id, files } = await deletable(depot, settings, name);
  if ((await occupants.all()).some((occupant) => occupant.id === id))
    throw new HearthError("in_use", `${id} is not deleted, since a Hearth is working with it.`);
  // Another server may have been given a relative path, so the file's name is all that can be compared.
  const holds = ({ offer }: Choice): boolean =>
    !!offer.loaded &&
    (offer.local
      ? offer.local.files[0] === files[0]
      : !!offer.aliases?.some((path) => basename(path) === basename(files[0] ?? "")));
  const holder = choicesOf(await allEngines(settings, { depot }, dialog.signal)).find(holds);
  if (holder) {
    const advice = holder.engine.managed ? `First run: hearth models unload ${id}` : "Unload it there first.";
    throw new HearthError("in_use", `${id} is not deleted, since it is loaded on ${placeOf(holder.engine)}. ${advice}`);
  }
  return done(id, removeDownload(depot, files));
}
