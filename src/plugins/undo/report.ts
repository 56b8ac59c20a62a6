import { printable, someOf } from "../../protocol/text.ts";
import type { Fate, Outcome } from "../../workspace/checkpoint-restore.ts";
import {
  ABSENT,
  byPath,
  type Change,
  type CheckpointStore,
  DOUBTFUL,
  hashOf,
  isFile,
  isFolder,
  isHeld,
  modeOf,
  type State,
} from "../../workspace/checkpoint-store.ts";
import { unifiedDiff } from "../../workspace/diff.ts";

export const MOST_NAMES = 20;
const DIFF = { chars: 1_000_000, fileBytes: 2_000_000, ms: 5000 };

const HEADINGS: Record<Fate, string> = {
  restored: "Restored",
  removed: "Removed",
  merged: "Merged with your later edits",
  edited: "Left alone, because you changed them since",
  doubtful: "Left alone, because the change may not be the turn's own",
  unheld: "Left alone, because no checkpoint holds them",
  occupied: "Left alone, because other files are in them",
  failed: "Could not be put back",
};

const quoted = (path: string): string => (/[\p{C},"]/u.test(path) ? printable(JSON.stringify(path)) : path);

/** The paths whose content differs, folders aside. */
export function filesIn(changes: readonly Change[]): string[] {
  const isContent = (state: State): boolean => state !== ABSENT && !isFolder(state);
  const chains = [...byPath(changes)].filter(([, chain]) => chain.some((c) => [c.before, c.after].some(isContent)));
  return chains.map(([path]) => quoted(path)).sort();
}

/** A line for each fate. What was left alone is named in full, since the user has to look at it. */
export function outcomeLines(outcomes: readonly Outcome[]): string[] {
  return Object.entries(HEADINGS).flatMap(([fate, heading]) => {
    const names = outcomes
      .filter((outcome) => outcome.fate === fate)
      .map(({ path, detail }) => quoted(path) + (detail ? ` (${detail})` : ""));
    const most = fate === "restored" || fate === "removed" ? MOST_NAMES : MOST_NAMES * 10;
    return names.length > 0 ? `${heading}: ${someOf(names, most)}` : [];
  });
}

async function patchOf(store: CheckpointStore, { path, before, after }: Change): Promise<string> {
  const remark = (text: string): string => `\\ ${quoted(path)}: ${text}\n`;
  if (after === DOUBTFUL) return remark("changed, but perhaps not by this turn");
  if (!isHeld(before) || !isHeld(after)) return remark("changed, and no checkpoint holds it");
  const remode = before && after && before[0] === after[0] && modeOf(before) !== modeOf(after);
  const mode = remode ? remark(`mode ${modeOf(before).toString(8)} → ${modeOf(after).toString(8)}`) : "";
  if (hashOf(before) === hashOf(after)) return mode;
  const sides = [before, after].map((state) => store.content(state));
  const [old = "", next = ""] = [before, after].map((state, side) =>
    isFile(state) || !hashOf(state) ? sides[side]?.toString() : `link to ${sides[side]}\n`,
  );
  const isText = sides.every((bytes) => bytes.length <= DIFF.fileBytes && !bytes.includes(0));
  if (!isText) return mode + remark(`${sides[0]?.length} → ${sides[1]?.length} bytes, binary or too large to show`);
  const [from, to] = [before, after].map((state) => (state === ABSENT ? undefined : printable(path)));
  return mode + (await unifiedDiff([from, to], old, next)).text;
}

/** A unified diff of bounded size. A file that the user edited in between has a part for before and one for after. */
export async function diffOf(store: CheckpointStore, changes: readonly Change[]): Promise<string> {
  const deadline = performance.now() + DIFF.ms;
  let diff = "";
  for (const change of [...byPath(changes).values()].flat().sort((a, b) => +(a.path > b.path) - +(a.path < b.path))) {
    diff += await patchOf(store, change);
    if (diff.length > DIFF.chars || performance.now() > deadline) {
      return `${diff.slice(0, DIFF.chars).toWellFormed()}\n\\ The diff is cut here\n`;
    }
  }
  return diff;
}
