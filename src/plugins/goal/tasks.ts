import { resolve } from "node:path";
import { badUsage } from "../../protocol/errors.ts";
import { cleanText } from "../../protocol/text.ts";
import { disk } from "../../workspace/disk.ts";
import { type Span, spliceFile, textOf } from "../../workspace/encoding.ts";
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
  /** What a tick replaces in the file's text. */
  box: Span;
}

const FILE_NAME = /\.(?:md|markdown|txt)$/i;
const BOX = /^([ \t>]*(?:(?:[-*+]|\d{1,9}[.)])\s*)?\[)(\s*[xX✓✔]?\s*)\](?![(:[])\s*(\S.*)$/s;
const FENCE = /^[ \t>]*(`{3,}(?!.*`)|~{3,})/;

/** The checkboxes outside code blocks and comments, in order. */
export function tasksIn(bytes: Buffer): Task[] {
  const tasks: Task[] = [];
  const twins = new Map<string, number>();
  let parents: { task: Task; indent: number }[] = [];
  let heading: string[] = [];
  let closing: RegExp | undefined;
  for (const { 0: line, index } of textOf(bytes).matchAll(/[^\r\n]+/g)) {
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
    const start = index + before.length;
    const task: Task = {
      title,
      twin: twins.get(title) ?? 0,
      open: !inside.trim(),
      under: [...heading, ...parents.map((parent) => parent.task.title)],
      details: [],
      waits: false,
      box: { start, end: start + Math.min(1, inside.length) },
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
  return task?.open ? spliceFile(bytes, textOf(bytes), [{ ...task.box, text: "x" }]) : bytes;
}

function open(cwd: string, file: string): FileChange & { before: Buffer } {
  const path = resolve(cwd, file);
  // The tick passes no policy, so it goes to the very file that the user named and nowhere else.
  if (disk.realPath(path) !== path) throw badUsage(`The task file ${file} has become a link.`);
  const { before, ...change } = openForChange(path, `The task file ${file}`);
  if (!before) throw badUsage(`There is no task file ${file}.`);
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
  throw badUsage(`${file} has no tasks. Write each on a line, as in: - [ ] add a test`);
}
