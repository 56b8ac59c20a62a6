import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { tryLock } from "../../store/lock.ts";
import type { Depot } from "../depot.ts";
import { bytesLeft, download, isRight, partialOf, requireSpace, type Source } from "./download.ts";
import { type HubFile, type HubModel, hubRemote } from "./hub.ts";
import { isPlainPath, isRepository } from "./hub-ref.ts";
import { type Job, paced, waitForLock } from "./job.ts";
import { bookkeeping, type Downloaded, downloadedFiles, record, stampOf } from "./record.ts";

/** Ends the name of the folder in which a model's files wait until all are there. */
const STAGE = ".hearth-partial";

/** One file of a pull. `path` is relative to the folder of models. */
interface Piece {
  source: Source;
  path: string;
  staged: string;
  /** Its part of the whole model's progress. */
  job: Job;
}

const repositoryOf = (path: string): string => path.split("/", 2).join("/");
const stageOf = (depot: Depot, name: string): string => join(depot.models, name.replace(/(?:\.gguf)?$/, STAGE));
/** One for a repository, since its models share projectors. */
const lockOf = (depot: Depot, path: string): string =>
  bookkeeping(depot, `${repositoryOf(path).replace("/", "+")}.lock`);

function lockNow(depot: Depot, path: string): Disposable {
  const lock = tryLock(lockOf(depot, path));
  if (lock) return lock;
  throw new HearthError("busy", `A download from ${repositoryOf(path)} is running. Let it finish, or cancel it.`);
}

/** Removes the folder and those above it while they are empty. */
function prune(depot: Depot, folder: string): void {
  try {
    for (let at = folder; at.length > depot.models.length; at = dirname(at)) if (existsSync(at)) rmdirSync(at);
  } catch {
    // It holds something else, or is the user's link.
  }
}

function piecesOf(depot: Depot, model: HubModel, stage: string, { signal, progress }: Job): Piece[] {
  let before = 0;
  return [...model.files, ...(model.projector ? [model.projector] : [])].map((file: HubFile, index) => {
    const { bytes, sha256 } = file;
    const offset = before;
    before += bytes;
    return {
      source: { ...hubRemote(depot, model.repository, file.url), name: basename(file.path), bytes, sha256 },
      path: `${model.repository}/${file.path}`,
      staged: join(stage, `${index}-${sha256.slice(0, 16)}`),
      job: { signal, progress: ({ label, done = 0 }) => progress({ label, done: offset + done, total: model.bytes }) },
    };
  });
}

function refuseToReplace(depot: Depot, pieces: Piece[]): void {
  const ours = new Set(downloadedFiles(depot).map(({ path }) => path));
  for (const { path } of pieces) {
    const file = join(depot.models, path);
    if (ours.has(path) || !lstatSync(file, { throwIfNoEntry: false })) continue;
    throw new HearthError(
      "not_ours",
      `${file} is in the way, and is not as Hearth downloaded it. Move or delete it, and try again.`,
    );
  }
}

async function fetchAll(pieces: Piece[], stage: string, name: string): Promise<void> {
  const useful = pieces.flatMap(({ staged, source }) => [staged, partialOf(staged, source)]);
  // The rest is of a version that the repository has replaced.
  for (const entry of existsSync(stage) ? readdirSync(stage) : []) {
    if (!useful.includes(join(stage, entry))) rmSync(join(stage, entry), { recursive: true });
  }
  requireSpace(
    dirname(stage),
    pieces.reduce((sum, { staged, source }) => sum + bytesLeft(staged, source), 0),
    name,
  );
  for (const { source, staged, job } of pieces) {
    if (!(await isRight(staged, source, job))) await download(source, staged, job);
  }
}

/** Downloads what is missing of a model, and gives the path of its first file. */
export async function pullModel(depot: Depot, model: HubModel, outer: Job): Promise<string> {
  const job = paced(outer);
  const name = `${model.repository}/${model.files[0]?.path ?? ""}`;
  const stage = stageOf(depot, name);
  const pieces = piecesOf(depot, model, stage, job);
  if (!isRepository(model.repository) || ![name, ...pieces.map(({ path }) => path)].every(isPlainPath)) {
    throw new HearthError(
      "bad_reply",
      `${oneLine(model.ref)} names a file outside its own folder, so it is not downloaded.`,
    );
  }
  using _lock = await waitForLock(lockOf(depot, name), `downloading from ${model.repository}`, job);
  try {
    const missing: Piece[] = [];
    for (const piece of pieces) {
      if (!(await isRight(join(depot.models, piece.path), piece.source, piece.job))) missing.push(piece);
    }
    refuseToReplace(depot, missing);
    await fetchAll(missing, stage, basename(name));
    // Hours may have passed.
    refuseToReplace(depot, missing);

    const projector = model.projector && `${model.repository}/${model.projector.path}`;
    const kept = downloadedFiles(depot).filter(({ path }) => path === name);
    const files = [...kept, ...missing.map(({ path, staged }) => ({ path, stamp: stampOf(staged) }))];
    record(
      depot,
      files.map((file) => (file.path === name ? { ...file, projector } : file)),
      () => {
        // The first file comes last: it is what makes the model appear.
        for (const { path, staged } of missing.toReversed()) {
          mkdirSync(dirname(join(depot.models, path)), { recursive: true });
          renameSync(staged, join(depot.models, path));
        }
      },
    );
    return join(depot.models, name);
  } finally {
    prune(depot, stage);
  }
}

/** A path with the links among its folders resolved, but not one that it is itself. */
function located(path: string): string {
  return existsSync(dirname(path)) ? join(realpathSync(dirname(path)), basename(path)) : path;
}

/** Deletes all of a model's files or none, and its projector unless another download needs it. Gives the bytes freed. */
export function removeDownload(depot: Depot, files: string[]): number {
  const ours = downloadedFiles(depot);
  const named = files.map((file): Downloaded => {
    const found = ours.find(({ path }) => located(join(depot.models, path)) === located(file));
    if (found) return found;
    throw new HearthError(
      "not_ours",
      `Hearth did not download ${file}, or it has changed since. Delete it yourself if you mean to.`,
    );
  });
  using locks = new DisposableStack();
  for (const repository of new Set(named.map(({ path }) => repositoryOf(path)))) locks.use(lockNow(depot, repository));

  const leaving = new Set(named.flatMap(({ path, projector }) => [path, projector]));
  const current = downloadedFiles(depot);
  for (const { path, projector } of current) if (!leaving.has(path)) leaving.delete(projector);
  let freed = 0;
  for (const { path } of current) {
    if (!leaving.delete(path)) continue;
    const file = join(depot.models, path);
    freed += statSync(file).size;
    rmSync(file);
    prune(depot, dirname(file));
  }
  return freed;
}

/** Unfinished downloads, running ones included. Pulling `name` continues one. */
export function partialDownloads(depot: Depot): { name: string; bytes: number }[] {
  if (!existsSync(depot.models)) return [];
  const sizes = new Map<string, number>();
  for (const path of new Bun.Glob(`*/*/**/*${STAGE}/*`).scanSync({ cwd: depot.models, dot: true })) {
    const name = `${dirname(path).slice(0, -STAGE.length)}.gguf`;
    const bytes = statSync(join(depot.models, path), { throwIfNoEntry: false })?.size ?? 0;
    sizes.set(name, (sizes.get(name) ?? 0) + bytes);
  }
  return [...sizes].map(([name, bytes]) => ({ name, bytes })).sort((a, b) => a.name.localeCompare(b.name));
}

/** Gives the bytes freed. */
export function removePartial(depot: Depot, name: string): number {
  const partial = partialDownloads(depot).find((partial) => partial.name === name);
  if (!partial) throw new HearthError("unknown_model", `There is no unfinished download named ${oneLine(name)}.`);
  using _lock = lockNow(depot, name);
  const stage = stageOf(depot, name);
  rmSync(stage, { recursive: true, force: true });
  prune(depot, stage);
  return partial.bytes;
}
