import { basename } from "node:path";
import type { Depot } from "../../engines/depot.ts";
import { CATALOGUE } from "../../engines/fit/catalogue.ts";
import { remoteModel } from "../../engines/library/facts.ts";
import type { Library, LocalModel, SizedModel } from "../../engines/library/model.ts";
import { stemOf } from "../../engines/library/parts.ts";
import { modelAt, refuseBroken } from "../../engines/library/scan.ts";
import { findOnHub } from "../../engines/stock/hub.ts";
import { isHubRef } from "../../engines/stock/hub-ref.ts";
import { HearthError } from "../../protocol/errors.ts";
import { isLike, nearest, oneLine } from "../../protocol/text.ts";

/** A model that is on this machine, or that can be fetched by its `ref`. */
export type Candidate = LocalModel | (SizedModel & { ref: string; licence?: string });

const sameId = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();

export const named = <Model extends SizedModel>(models: readonly Model[], name: string): Model | undefined =>
  models.find(({ id }) => sameId(id, name.replace(/\.gguf$/i, "")));

/** The library, and what the catalogue has beyond it. */
export function withCatalogue(library: LocalModel[]): Candidate[] {
  return [...library, ...CATALOGUE.filter(({ id }) => !named(library, id))];
}

export function noSuchModel(name: string, models: readonly SizedModel[], advice: string): HearthError {
  const [likely] = nearest(
    name,
    models.map(({ id }) => id),
  );
  const guess = likely && isLike(name, likely) ? ` Did you mean ${likely}?` : "";
  return new HearthError("unknown_model", `There is no model "${oneLine(name)}".${guess} ${advice}`);
}

/** A model by its id, its path, or its place on Hugging Face, of which only the header is read. */
export async function candidateNamed(
  depot: Depot,
  library: Library,
  name: string,
  signal: AbortSignal,
): Promise<Candidate> {
  const isPath = /^[.~/]/.test(name) || (await Bun.file(name).exists());
  if (isPath) return modelAt(depot, name);
  refuseBroken(library, name);
  const all = withCatalogue(library.models);
  const known = named(all, name);
  if (known) return known;
  if (!isHubRef(name))
    throw noSuchModel(name, all, "Give an id of `hearth models fit`, a file, or OWNER/REPO[:QUANT].");
  const { ref, files, projector } = await findOnHub(depot, name, signal);
  const id = basename(stemOf(ref));
  return { ...(await remoteModel(id, files, projector?.bytes)), ref };
}
