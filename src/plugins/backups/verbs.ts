import { join } from "node:path";
import * as jsonc from "jsonc-parser";
import type { Dialog } from "../../agent/dialog.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { localTime, oneLine } from "../../protocol/text.ts";
import { type Paths, USER_FILES } from "../../store/paths.ts";
import { isUsable } from "../../store/settings-file.ts";
import { type Copy, SettingsHistory } from "../../store/settings-history.ts";
import { unifiedDiff } from "../../workspace/diff.ts";
import { attempt } from "../../workspace/look.ts";
import type { Backup, BackupDiff } from "./contract.ts";
import { withoutSecrets } from "./secrets.ts";

const idOf = ({ hash }: Copy): string => hash.slice(0, 8);

export const historyOf = (paths: Paths): SettingsHistory =>
  new SettingsHistory(paths, (bytes) => isUsable(jsonc, bytes));

function find(history: SettingsHistory, id: string): Copy & { bytes: Uint8Array } {
  const all = USER_FILES.flatMap((file) => history.copies(file));
  const [copy, other] = all.filter(({ hash }) => id && hash.startsWith(id.toLowerCase()));
  if (!copy || (other && other.hash !== copy.hash)) {
    const problem = copy ? "Several backups start with" : "There is no backup";
    throw badUsage(`${problem} "${oneLine(id)}". See them with: hearth config backups`);
  }
  const bytes = history.read(copy);
  if (!bytes) throw new HearthError("damaged", `Backup ${idOf(copy)} is damaged: it no longer matches its hash.`);
  return { ...copy, bytes };
}

export function list(paths: Paths, dialog: Dialog): SubcommandOutcome {
  const history = historyOf(paths);
  for (const { message } of history.notice()) dialog.warn(message);
  const data: Backup[] = USER_FILES.flatMap((file) => {
    const present = attempt(() => history.present(file));
    return history.copies(file).map((copy) => ({
      id: idOf(copy),
      file,
      time: copy.time,
      present: copy.hash === present?.hash,
      problem: history.read(copy) ? (copy.usable ? undefined : "empty, or does not parse") : "damaged",
    }));
  });
  if (data.length === 0) return { data, text: "There are no backups, since you have no settings files yet." };
  const rows = data.map(({ id, file, time, present, problem }) => [
    id,
    file,
    localTime(time),
    [present && "as it is now", problem].filter(Boolean).join("; "),
  ]);
  return { data, rows };
}

export async function diff(paths: Paths, fromId: string, toId?: string): Promise<SubcommandOutcome> {
  const history = historyOf(paths);
  const from = find(history, fromId);
  const to = toId === undefined ? undefined : find(history, toId);
  if (to && to.file !== from.file)
    throw badUsage(`${idOf(from)} is a backup of ${from.file}, and ${idOf(to)} of ${to.file}.`);
  history.notice();
  const later = (to ?? history.present(from.file))?.bytes;
  const [before = "", after = ""] = withoutSecrets([from.bytes, later ?? new Uint8Array()]);
  const names: [string, string] = [`${from.file} (${idOf(from)})`, `${from.file} (${to ? idOf(to) : "now"})`];
  const { text, added, removed } = await unifiedDiff(names, before, after);
  const changes = added + removed > 0 ? text.trimEnd() : "";
  const alike = later && Buffer.compare(later, from.bytes) === 0;
  const otherwise = alike ? "They are the same." : "They differ only in line ends, encoding or hidden text.";
  return { data: { file: from.file, diff: changes } satisfies BackupDiff, text: changes || otherwise };
}

export function restore(paths: Paths, id: string): SubcommandOutcome {
  const history = historyOf(paths);
  const copy = find(history, id);
  const undo = history.restore(copy.file, copy.bytes);
  const file = join(paths.config, copy.file);
  const lines = [
    `Restored ${file} as it was at ${localTime(copy.time)}.`,
    !copy.usable && "That copy is empty or does not parse.",
    undo && undo.hash !== copy.hash && `Undo this with: hearth config restore ${idOf(undo)}`,
  ];
  return { data: { file, restored: idOf(copy), undo: undo && idOf(undo) }, text: lines.filter(Boolean).join("\n") };
}
