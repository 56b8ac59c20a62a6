import { interval } from "../../protocol/amounts.ts";
import { badUsage } from "../../protocol/errors.ts";
import { goalMessage } from "../../protocol/goal.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import { optionsOf, secondsOf } from "../../sdk/given.ts";
import type { Caller } from "../../sdk/user-only.ts";
import { kinds } from "../../store/setting-kinds.ts";
import type { Schedule } from "./contract.ts";
import { timeIn, zoneOf } from "./when.ts";

type Outcome = Promise<SubcommandOutcome>;

function whenWords({ when }: Schedule): string {
  if ("at" in when) return "once";
  if ("cron" in when) return when.cron;
  return `every ${interval(when.every)}`;
}

const nextWords = ({ next, zone, paused }: Schedule): string =>
  paused ? "paused" : next === undefined ? "no more runs" : `next ${timeIn(zone, next)} ${zone}`;

const standing = (data: Schedule): SubcommandOutcome => ({ data, text: `${data.name}: ${nextWords(data)}` });

export async function list([name]: string[], { host, as }: Caller): Outcome {
  const data = await host.call("schedule.list", { name, as });
  const [first] = data;
  if (!first) return { data, text: 'There are no schedules. Try: hearth schedule add NAME --every 1d "PROMPT"' };
  if (name !== undefined) {
    const rows = first.runs.map(({ due, status, name = "", detail = "" }) => [
      timeIn(first.zone, due),
      status,
      name,
      oneLine(detail, 80),
    ]);
    return {
      data,
      rows,
      text: `${whenWords(first)}, in ${first.cwd}; ${nextWords(first)}\n${oneLine(first.prompt, 300)}`,
    };
  }
  const last = ({ runs: [run] }: Schedule): string => (run ? `last ${run.status}` : "not run yet");
  return { data, rows: data.map((each) => [each.name, whenWords(each), nextWords(each), last(each), each.cwd]) };
}

export async function add([name = "", ...words]: string[], caller: Caller): Outcome {
  const { host, flags, cwd, as } = caller;
  const missed = kinds.choice(["run", "skip"]).parse(flags.missed ?? "run");
  if (!missed) throw badUsage("--missed takes run or skip.");
  const { goal } = caller.settings;
  const prompt = words.length === 0 && goal ? goalMessage(goal) : words.join(" ");
  const data = await host.call("schedule.add", {
    ...{ name, prompt, cwd, missed, as },
    at: flags.at?.toString(),
    inSeconds: secondsOf(caller, "in"),
    everySeconds: secondsOf(caller, "every"),
    cron: flags.cron?.toString(),
    zone: zoneOf(flags.zone?.toString()),
    overrunSeconds: secondsOf(caller, "overrun"),
    cli: flags.cli?.toString(),
    worktree: !!flags.worktree,
    options: await optionsOf(host, caller),
  });
  return {
    ...standing(data),
    remark: "It runs while a server does. To have one after a reboot: hearth service install",
  };
}

export async function remove([name = ""]: string[], { host, as }: Caller): Outcome {
  await host.call("schedule.remove", { name, as });
  return { data: { name }, text: `Removed ${name}. A member that it has spawned stays in the fleet.` };
}

export async function run([name = ""]: string[], { host, as }: Caller): Outcome {
  const data = await host.call("schedule.run", { name, as });
  if (data.member) return { data, text: `Started ${data.name}. Wait for it with: hearth fleet wait ${data.name}` };
  return {
    data,
    text: `Not started: ${data.detail}`,
    failed: data.status === "failed",
    stopped: data.status !== "failed",
  };
}

export const pause = async ([name = ""]: string[], { host, as }: Caller): Outcome =>
  standing(await host.call("schedule.pause", { name, as }));

export const resume = async ([name = ""]: string[], { host, as }: Caller): Outcome =>
  standing(await host.call("schedule.resume", { name, as }));
