import type { ToolContext } from "../../agent/tool.ts";
import { HearthError } from "../../protocol/errors.ts";
import { notFound, readableIn } from "../../sdk/paths.ts";
import { disk } from "../../workspace/disk.ts";
import { absolutePath, fileOrFolder } from "../../workspace/files.ts";
import { globFilter } from "../../workspace/globs.ts";
import { listInBatches } from "../../workspace/ripgrep.ts";
import { LIMITS } from "./cache.ts";

/** A file or folder that the call names, and so the policy has judged. */
export interface Place {
  named: string;
  real: string;
  isFolder: boolean;
}

/** A file that a place holds, or is. */
export interface Member {
  real: string;
  place: Place;
}

export const namedPath = ({ real, place }: Member): string => place.named + real.slice(place.real.length);

/** A path that is missing costs the others nothing: it is an error only when it leaves none. */
export async function placesOf(paths: string[], context: ToolContext): Promise<{ places: Place[]; missing: string[] }> {
  const { cwd } = context.thread;
  const places: Place[] = [];
  const missing: string[] = [];
  for (const path of new Set(paths.length > 0 ? paths : ["."])) {
    const named = absolutePath(cwd, path);
    const stats = fileOrFolder(named, path);
    if (stats) places.push({ named, real: disk.realPath(named), isFolder: stats.isDirectory() });
    else missing.push(path);
  }
  if (places.length === 0) throw await notFound(absolutePath(cwd, missing[0] ?? ""), context);
  return { places, missing };
}

/**
 * The files that `search` would look at, each once and in order. They have yet to pass `screenFor`. They come in
 * batches, so that ripgrep lists on one core while they are looked at on another.
 */
export async function* membersOf(places: Place[], glob: string, context: ToolContext): AsyncGenerator<Member[]> {
  const named = new Set(places.flatMap(({ real, isFolder }) => (isFolder ? [] : real)));
  const given = new Set<string>();
  const isNew = (real: string): boolean => places.length === 1 || (!given.has(real) && !!given.add(real));
  let total = 0;
  for (const place of places) {
    if (!place.isFolder) {
      if (isNew(place.real)) yield [{ real: place.real, place }];
      continue;
    }
    const wanted = glob ? globFilter(glob, [place.real, context.thread.cwd]) : () => true;
    for await (const batch of listInBatches(place.real, context.signal)) {
      const files = batch.filter((real) => wanted(real) && !named.has(real) && isNew(real));
      total += files.length;
      if (total > LIMITS.files) {
        throw new HearthError("limit", `There are over ${LIMITS.files} files to look at. Narrow paths or glob.`);
      }
      yield files.map((real) => ({ real, place }));
    }
  }
}

/** Whether a file may be read. One that the call does not name is judged by both paths to it, as `search` does. */
export function screenFor({ thread }: ToolContext): (member: Member) => boolean {
  const readable = readableIn(thread, ["search", "collect"]);
  return (member) => {
    const { real, place } = member;
    return !place.isFolder || (readable(real) && (place.named === place.real || readable(namedPath(member))));
  };
}
