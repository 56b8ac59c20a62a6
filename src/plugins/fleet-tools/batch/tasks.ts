import { resolve } from "node:path";
import { badUsage, toFailure } from "../../../protocol/errors.ts";
import type { ParamsOf } from "../../../protocol/methods.ts";
import { checkedName } from "../../../sdk/spawning.ts";
import { expandHome } from "../../../store/paths.ts";
import { disk } from "../../../workspace/disk.ts";
import { realFolder } from "../../../workspace/real-folder.ts";
import { repositoryOf } from "../../../workspace/repository.ts";
import type { Run } from "../fleet.ts";
import { fieldsOf } from "./fields.ts";
import type { Line, TaskFile } from "./file.ts";

type Options = Record<string, unknown>;

export interface Task {
  line: number;
  /** The same on every run of the file, wherever in it the line has moved. */
  id: string;
  /** The first that is free is the member's. */
  names: string[];
  spawn: Pick<ParamsOf<"fleet.spawn">, "prompt" | "cwd" | "options">;
}

export interface BadLine {
  line: number;
  cause: string;
}

export const digest = (text: string): string => Bun.SHA256.hash(text, "hex").slice(0, 20);

/** Makes tasks of a file's lines, under the command's own `options`. All that can be refused without a spawn is. */
export async function tasksOf(file: TaskFile, options: Options, run: Run): Promise<{ tasks: Task[]; bad: BadLine[] }> {
  const home = disk.realPath(run.paths.home);
  const checked = new Map<string, Promise<string>>();
  const twins = new Map<string, number>();
  const named = new Map<string, number>();

  /** Gives the top of the repository. */
  async function check(cwd: string, options: Options): Promise<string> {
    const top = repositoryOf(cwd, home)?.top;
    if (!top) throw badUsage(`${cwd} is in no git repository, and each task needs a checkout of its own.`);
    await run.host.call("settings.list", { cwd, options });
    return top;
  }

  async function taskOf(line: Line): Promise<Task> {
    const { prompt, goal, verify, model, labels = [], ...fields } = fieldsOf(line);
    const name = fields.name && checkedName(fields.name);
    const other = name && named.get(name.toLowerCase());
    if (other) throw badUsage(`The name ${name} is that of line ${other} already.`);
    const label = [...new Set([options.label ?? [], labels].flat())];
    const needs = { ...options, ...(model && { model }), ...(labels.length > 0 && { label }) };
    const all: Options = { ...needs, ...(goal && { goal }), ...(verify && { verify }) };
    if (all.verify && !all.goal) throw badUsage('Only a "goal" can be verified. Write that in place of "prompt".');
    const own = fields.cwd && realFolder(resolve(file.folder, expandHome(fields.cwd, run.paths.home)));
    const cwd = own || run.cwd;
    const setting = JSON.stringify([cwd, model, labels]);
    checked.set(setting, checked.get(setting) ?? check(cwd, needs));
    const top = await checked.get(setting);
    // The same line is another task in another repository.
    const content = digest(JSON.stringify([prompt, goal, verify, name, own || top, model, labels]));
    const twin = twins.get(content) ?? 0;
    twins.set(content, twin + 1);
    if (name) named.set(name.toLowerCase(), line.number);
    const numbered = `${file.stem}-${line.number}`;
    const names = name ? [name] : [numbered, `${numbered}-${digest(file.identity + content).slice(0, 6)}`];
    return { line: line.number, id: `${content}:${twin}`, names, spawn: { prompt, cwd, options: all } };
  }

  const [tasks, bad]: [Task[], BadLine[]] = [[], []];
  for (const line of file.lines) {
    run.dialog.signal.throwIfAborted();
    await taskOf(line).then(
      (task) => tasks.push(task),
      (error: unknown) => bad.push({ line: line.number, cause: toFailure(error).message }),
    );
  }
  for (const { names } of tasks) if (names.length > 1 && named.has(names[0]?.toLowerCase() ?? "")) names.shift();
  return { tasks, bad };
}
