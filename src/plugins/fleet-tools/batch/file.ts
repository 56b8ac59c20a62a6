import { createReadStream, realpathSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { badUsage, toFailure } from "../../../protocol/errors.ts";
import { oneLine, size } from "../../../protocol/text.ts";
import { decodesFully, textOf, UNDECODED } from "../../../workspace/encoding.ts";
import type { Run } from "../fleet.ts";

/** docs/fleet-verbs.md states these. */
const MOST = { bytes: 16 * 1024 * 1024, tasks: 5000 };
const CAUSES: Record<string, string> = { enoent: "there is no such file", eisdir: "it is a folder" };

export interface Line {
  number: number;
  text: string;
  /** Some of its bytes mean nothing in the file's encoding. */
  garbled: boolean;
}

export interface TaskFile {
  /** What tells it from other files: its real path, or `-` for any pipe. */
  identity: string;
  /** What a task's `cwd` is relative to. */
  folder: string;
  /** What tasks with no name are named after. */
  stem: string;
  /** Those that are not blank. */
  lines: Line[];
}

async function read(path: string, signal: AbortSignal): Promise<Buffer> {
  // A pipe or a device does not say how much it holds.
  return buffer(createReadStream(path, { end: MOST.bytes, signal })).catch((error: unknown) => {
    const { code, message } = toFailure(error);
    throw badUsage(`Cannot read ${oneLine(path, 300)}: ${CAUSES[code] ?? message}.`);
  });
}

/** `piped` is the text of standard input, where the file is `-`. */
export async function readTaskFile([typed = "", piped = ""]: string[], { cwd, dialog }: Run): Promise<TaskFile> {
  const path = typed === "-" ? undefined : resolve(typed);
  const called = path ? oneLine(typed, 300) : "Standard input";
  const bytes = path ? await read(path, dialog.signal) : Buffer.from(piped);
  if (bytes.length > MOST.bytes) throw badUsage(`${called} is over ${size(MOST.bytes)}. Split it.`);
  const whole = textOf(bytes);
  if (whole.includes("\0"))
    throw badUsage(`${called} is not text in UTF-8. UTF-16 is read only from a named file with a byte order mark.`);
  const isLossy = !path || !decodesFully(bytes, whole);
  const lines: Line[] = [];
  for (const [at, text] of whole.split(/\r\n?|\n/).entries()) {
    if (text.trim()) lines.push({ number: at + 1, text: text.trim(), garbled: isLossy && text.includes(UNDECODED) });
    if (lines.length > MOST.tasks) throw badUsage(`${called} has over ${MOST.tasks} tasks. Split it.`);
  }
  if (lines.length === 0) throw badUsage(`${called} has no task. Write one on each line, as in {"prompt": "Fix it"}`);
  if (!path || !statSync(path).isFile()) return { identity: "-", folder: cwd, stem: "task", lines };
  const identity = realpathSync(path);
  const stem = /[a-z\d][\w-]{0,23}/i.exec(basename(path).replace(/\.\w*$/, ""))?.[0] ?? "task";
  return { identity, folder: dirname(identity), stem, lines };
}
