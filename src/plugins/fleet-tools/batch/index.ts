import { badUsage, HearthError } from "../../../protocol/errors.ts";
import type { SubcommandOutcome } from "../../../protocol/methods.ts";
import { count } from "../../../protocol/text.ts";
import { optionsOf } from "../../../sdk/given.ts";
import type { Run } from "../fleet.ts";
import { readTaskFile, type TaskFile } from "./file.ts";
import { hasEnded, type Plan, Runner } from "./runner.ts";
import { type Row, summaryOf } from "./summary.ts";
import { digest, type Task, tasksOf } from "./tasks.ts";

const MOST_PARALLEL = 100;

function planOf({ flags, settings }: Run): Omit<Plan, "prefix"> {
  const remote = !!settings.remote;
  const parallel = Number(flags.parallel ?? 1);
  if (flags.again && flags.retry) throw badUsage("Give --again or --retry, not both.");
  if (remote && flags.parallel) throw badUsage("With --remote, the workers' --slots say how many run at once.");
  if (!remote && flags["no-wait"])
    throw badUsage("--no-wait needs --remote. On this machine, it is this command that starts each task.");
  if (!Number.isInteger(parallel) || parallel < 1 || parallel > MOST_PARALLEL)
    throw badUsage(`--parallel takes a number from 1 to ${MOST_PARALLEL}.`);
  return { remote, parallel };
}

/** Each `--again` begins a round with keys of its own, which later runs of the file go on with. */
async function runnerFor(file: TaskFile, tasks: Task[], plan: Omit<Plan, "prefix">, run: Run): Promise<Runner> {
  const batch = `batch:${digest(file.identity)}`;
  const inRound = async (round = 0): Promise<Runner> => {
    const runner = new Runner(tasks, { ...plan, prefix: `${batch}:${round}:` }, run);
    await runner.look();
    return runner;
  };
  const last = await inRound(await run.storage.get<number>(batch));
  if (run.flags.retry) await last.retry();
  if (!run.flags.again) return last;
  const open = last.rows.filter((row) => row.member && !hasEnded(row));
  if (open.length > 0) {
    const advice = `Leave out --again to wait for them, or stop each, as with: hearth fleet stop ${open[0]?.name}`;
    throw new HearthError("busy", `The file's last batch has ${count(open.length, "task")} left. ${advice}`);
  }
  await last.tidy();
  return inRound(await run.storage.update<number>(batch, (round = 0) => round + 1));
}

/** `hearth fleet batch FILE`. */
export async function batch(words: string[], run: Run): Promise<SubcommandOutcome> {
  const { dialog, flags } = run;
  const plan = planOf(run);
  const file = await readTaskFile(words, run);
  const { tasks, bad } = await tasksOf(file, await optionsOf(run.host, run), run);
  const refused = bad.map((line): Row => ({ ...line, outcome: "refused" }));
  const once = ["again", "retry", "no-wait"].filter((flag) => flags[flag]).map((flag) => `--${flag}`);
  const rerun = `the same command${once.length > 0 ? ` without ${once.join(" and ")}` : ""}`;
  if (tasks.length === 0) return summaryOf(refused, "the same command");
  for (const { line, cause } of bad) dialog.warn(`Line ${line}: ${cause}`);
  const runner = await runnerFor(file, tasks, plan, run);
  const known = tasks.length - runner.unstarted.length;
  if (known > 0) dialog.warn(`Going on with ${count(known, "task")} of an earlier run. --again runs all anew.`);
  try {
    await runner.toEnd(!flags["no-wait"]);
  } catch (error) {
    const left = runner.unstarted.length;
    const rest = left > 0 ? `, and starts the other ${left}` : "";
    dialog.warn(`The tasks that are queued or running go on; ${rerun} picks them up${rest}.`);
    throw error;
  }
  return summaryOf([...refused, ...runner.rows], rerun);
}
