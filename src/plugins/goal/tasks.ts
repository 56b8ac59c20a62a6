import { resolve } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import { cleanText } from "../../protocol/text.ts";
import { disk } from "../../workspace/disk.ts";
import { absolutePath, applyChanges, type FileChange, openForChange, shortPath } from "../../workspace/files.ts";
import type { TaskName } from "./state.ts";

export interface Task extends TaskName {
  open: boolean;
  /** The heading and the tasks that it stands under, outermost first. */
  under: string[];
  /** The lines that are indented below it. */
  details: string[];
  /** One of its subtasks is open, and comes first. */
  waits: boolean;
  /** The bytes between its brackets. */
  box: { from: number; to: number };
}

const FILE_NAME = /\.(?:md|markdown|txt)$/i;
const BOX = /^([ \t>]*(?:(?:[-*+]|\d{1,9}[.)])\s*)?\[)(\s*[xX✓✔]?\s*)\](?![(:[])\s*(\S.*)$/s;
const FENCE = /^[ \t>]*(`{3,}(?!.*`)|~{3,})/;

type Encoding = "utf-8" | "utf-16le" | "utf-16be" | "latin1";

/** The text keeps its byte order mark, so that encoding a start of it gives an offset in the file. */
function decode(bytes: Buffer): { text: string; encoding: Encoding } {
  const mark = bytes.subarray(0, 2).toString("hex");
  const encoding = mark === "fffe" ? "utf-16le" : mark === "feff" ? "utf-16be" : "utf-8";
  try {
    return { text: new TextDecoder(encoding as "utf-8", { fatal: true, ignoreBOM: true }).decode(bytes), encoding };
  } catch {
    return { text: bytes.toString("latin1"), encoding: "latin1" };
  }
}

const encode = (text: string, encoding: Encoding): Buffer =>
  encoding === "utf-16be" ? Buffer.from(text, "utf-16le").swap16() : Buffer.from(text, encoding);

/** The checkboxes outside code blocks and comments, in order. */
export function tasksIn(bytes: Buffer): Task[] {
  const { text, encoding } = decode(bytes);
  const size = (part: string): number => encode(part, encoding).length;
  const tasks: Task[] = [];
  const twins = new Map<string, number>();
  let parents: { task: Task; indent: number }[] = [];
  let heading: string[] = [];
  let closing: RegExp | undefined;
  let offset = 0;
  for (const [whole, mark = "", line = ""] of text.matchAll(/(\ufeff?)([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    const start = offset + size(mark);
    offset += size(whole);
    if (!line.trim()) continue;
    const indent = line.replaceAll("\t", "    ").search(/[^ >]/);
    const hidden = closing;
    if (!hidden) parents = parents.filter((parent) => parent.indent < indent);
    for (const { task } of parents) task.details.push(line);
    const fence = FENCE.exec(line)?.[1];
    if (hidden) closing = hidden.test(line) ? undefined : hidden;
    else if (fence) closing = new RegExp(`^[ \\t>]*${fence}+\\s*$`);
    else if (/^\s*<!--(?!.*-->)/.test(line)) closing = /-->/;
    else if (/^#{1,6}\s/.test(line)) heading = [line.replace(/^#+/, "").trim()];
    const [, before = "", inside = "", rest] = (!hidden && BOX.exec(line)) || [];
    if (!rest) continue;
    const title = cleanText(rest).trim();
    const from = start + size(before);
    const task: Task = {
      title,
      twin: twins.get(title) ?? 0,
      open: !inside.trim(),
      under: [...heading, ...parents.map((parent) => parent.task.title)],
      details: [],
      waits: false,
      box: { from, to: from + size(inside.slice(0, 1)) },
    };
    twins.set(title, task.twin + 1);
    for (const parent of parents) parent.task.waits ||= task.open;
    parents.push({ task, indent });
    tasks.push(task);
  }
  return tasks;
}

export const findTask = (tasks: readonly Task[], { title, twin }: TaskName): Task | undefined =>
  tasks.find((task) => task.title === title && task.twin === twin);

/** The file with the task ticked; as it was, if the task is not open in it. */
export function ticked(bytes: Buffer, name: TaskName): Buffer {
  const task = findTask(tasksIn(bytes), name);
  if (!task?.open) return bytes;
  const { from, to } = task.box;
  return Buffer.concat([bytes.subarray(0, from), encode("x", decode(bytes).encoding), bytes.subarray(to)]);
}

function open(cwd: string, file: string): FileChange & { before: Buffer } {
  const path = resolve(cwd, file);
  // The tick passes no policy, so it goes to the very file that the user named and nowhere else.
  if (disk.realPath(path) !== path) throw new HearthError("usage", `The task file ${file} has become a link.`);
  const { before, ...change } = openForChange(path, `The task file ${file}`);
  if (!before) throw new HearthError("usage", `There is no task file ${file}.`);
  return { ...change, before };
}

export const readTasks = (cwd: string, file: string): Task[] => tasksIn(open(cwd, file).before);

export function tick(cwd: string, file: string, name: TaskName): void {
  const change = open(cwd, file);
  applyChanges([{ ...change, after: ticked(change.before, name) }]);
}

/** The task file that an objective names, if it is nothing but such a name. It throws for one that cannot serve. */
export function taskFileOf(cwd: string, objective: string): string | undefined {
  if (!FILE_NAME.test(objective) || objective.includes("\n")) return undefined;
  const path = absolutePath(cwd, objective.replace(/^@/, ""));
  if (/\s/.test(objective) && disk.kind(path) !== "file") return undefined;
  const file = shortPath(cwd, disk.realPath(path));
  if (readTasks(cwd, file).length > 0) return file;
  throw new HearthError("usage", `${file} has no tasks. Write each on a line, as in: - [ ] add a test`);
}
