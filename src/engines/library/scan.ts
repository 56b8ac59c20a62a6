import { realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import { attempt } from "../../workspace/look.ts";
import type { Depot } from "../depot.ts";
import { joinFacts, requireChat } from "./facts.ts";
import { Headers, type Summary } from "./headers.ts";
import { idGiver, plainId } from "./ids.ts";
import type { Library, LocalModel } from "./model.ts";
import { expand, type Place, placesOf } from "./places.ts";
import { type Described, projectorFor } from "./projectors.ts";
import { type FileSet, foldersOfProjectors, setsBeside, setsUnder, statOf } from "./walk.ts";

type Sound = Described & { summaries: Summary[] };
type Flawed = FileSet & { flaw: string };
type Found = (Sound | Flawed) & { source: Place["source"]; projector?: Described };

const openHeaders = (depot: Depot): Headers => new Headers(join(depot.engine, "headers.cache"));
const isSound = <Set extends Sound | Flawed>(set: Set): set is Set & Sound => !("flaw" in set);
const holds = (set: FileSet, path: string): boolean => set.files.some((file) => file.path === path);

async function describe(set: FileSet, headers: Headers): Promise<Sound | Flawed> {
  const { files, parts } = set;
  if (files.length !== parts) return { ...set, flaw: `is incomplete: ${files.length} of its ${parts} parts are here` };
  const summaries: Summary[] = [];
  for (const file of files) {
    const entry = await headers.of(file);
    if ("flaw" in entry) {
      return { ...set, flaw: parts > 1 ? `has a part, ${basename(file.path)}, that ${entry.flaw}` : entry.flaw };
    }
    summaries.push(entry);
  }
  const [first, ...rest] = summaries as [Summary, ...Summary[]];
  if ((first.parts ?? parts) !== parts) return { ...set, flaw: `is one of ${first.parts} parts, but not named so` };
  const others = rest.map(({ facts }) => facts);
  return { ...set, ...first, facts: joinFacts(first.facts, others), summaries };
}

/** What a place holds, each model with its projector. A place that is a file holds only that file's model. */
async function survey({ path, source }: Place, headers: Headers): Promise<Found[]> {
  const single = statOf(path)?.isFile();
  const sets: (Sound | Flawed)[] = [];
  for (const set of single ? setsBeside(path) : setsUnder(path)) sets.push(await describe(set, headers));
  const folders = Map.groupBy(sets.filter(isSound), ({ folder }) => folder);
  const near = ({ folder }: FileSet): Sound[] => foldersOfProjectors(folder).flatMap((path) => folders.get(path) ?? []);
  return sets
    .filter((set) => !single || holds(set, path))
    .map((set) => ({ ...set, source, projector: isSound(set) ? projectorFor(set, near(set)) : undefined }));
}

/** Hearth's to delete only if the file itself is in its folder, and not a link to one elsewhere. */
function sourceOf(depot: Depot, { source, files }: Found): Place["source"] {
  if (source !== "hearth") return source;
  const inside = attempt(() => realpathSync(files[0].path).startsWith(`${realpathSync(depot.models)}/`));
  return inside ? source : "custom";
}

function localModel(depot: Depot, id: string, found: Found & Sound): LocalModel {
  const { files, facts } = found;
  const projector = found.projector?.files[0];
  return {
    id,
    bytes: files.reduce((sum, file) => sum + file.bytes, projector?.bytes ?? 0),
    files: files.map(({ path }) => path),
    ...(projector && { projector: projector.path }),
    stamp: `${files[0].bytes}@${Math.floor(files[0].modified)}`,
    source: sourceOf(depot, found),
    facts,
  };
}

/** The first of each group of copies. Fine-tunes can share a size and a header, so then their weights are sampled. */
async function withoutCopies<Model extends Sound>(models: Model[], headers: Headers): Promise<Model[]> {
  const kept = new Set<Model>();
  for (const alike of Map.groupBy(models, ({ digest }) => digest).values()) {
    const seen = new Set<string>();
    for (const model of alike) {
      const samples = (): Promise<string>[] =>
        model.files.map((file, part) => headers.sample(file, model.summaries[part] as Summary));
      const content = alike.length > 1 ? (await Promise.all(samples())).join() : "";
      if (!seen.has(content)) kept.add(model);
      seen.add(content);
    }
  }
  return models.filter((model) => kept.has(model));
}

/** Of one file's revisions in a Hugging Face cache, the newest; of those that are one file, one with a projector. */
function newestRevisions(found: Found[]): Found[] {
  const revisions = Map.groupBy(found, ({ files }) => files[0].path.replace(/(\/models--[^/]+\/snapshots)\/\w+/, "$1"));
  const better = (a: Found, b: Found): number =>
    Number(isSound(b)) - Number(isSound(a)) ||
    b.files[0].modified - a.files[0].modified ||
    Number(!a.projector) - Number(!b.projector);
  return [...revisions.values()].flatMap((same) => same.sort(better).slice(0, 1));
}

/** The chat models on this machine, by id. `roots` are further folders, or single files. */
export async function listLibrary(depot: Depot, roots: readonly string[]): Promise<Library> {
  const headers = openHeaders(depot);
  const surveyed: Found[][] = [];
  for (const place of placesOf(depot, roots)) surveyed.push(await survey(place, headers));
  const found = newestRevisions(surveyed.flat());
  const chat = found.filter(isSound).filter(({ facts }) => facts.kind === "chat");
  const distinct = await withoutCopies(chat, headers);
  headers.save();

  // The oldest file keeps a contested name, so that a download never renames a model that is already in use.
  const idOf = idGiver();
  const models = distinct
    .sort((a, b) => a.files[0].modified - b.files[0].modified)
    .map((model) => localModel(depot, idOf(model), model))
    .sort((a, b) => (a.id.toLowerCase() < b.id.toLowerCase() ? -1 : 1));
  const flawed = found.flatMap((set) => ("flaw" in set ? [set] : []));
  const broken = [...Map.groupBy(flawed, ({ files }) => files[0].identity).values()]
    .flatMap((same) => same.slice(0, 1))
    .map((set) => ({ id: idOf(set), path: set.files[0].path, reason: `It ${set.flaw}.` }));
  return { models, broken };
}

/** A model that is asked for but damaged is reported as that, not as missing. */
export function refuseBroken({ broken }: Library, name = ""): void {
  const damaged = broken.find(({ id }) => id.toLowerCase() === name.toLowerCase());
  if (damaged) throw new HearthError("bad_model", `${damaged.path} cannot be loaded. ${damaged.reason}`);
}

/** The model that a file is, or is a part of. Throws `bad_model` unless it is a whole chat model. */
export async function modelAt(depot: Depot, named: string): Promise<LocalModel> {
  const path = expand(depot, named);
  const source = placesOf(depot, []).find((place) => path.startsWith(`${place.path}/`))?.source ?? "custom";
  const [found] = statOf(path)?.isFile() ? await survey({ path, source }, openHeaders(depot)) : [];
  if (!found) throw new HearthError("bad_model", `${path} is not a file. Name a GGUF file.`);
  if ("flaw" in found)
    throw new HearthError("bad_model", `${path} ${found.flaw}. Download it again, or choose another.`);
  requireChat(path, found.facts);
  return localModel(depot, plainId(found), found);
}
