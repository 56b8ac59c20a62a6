import * as z from "zod/mini";
import { method } from "../../protocol/methods.ts";

export interface Run {
  number: number;
  /** When it was to run. */
  due: number;
  /**
   * `started`: the member exists. `delivered`: it has the prompt. `succeeded`: its turn ended well. `stopped`: it was ended
   * before that. `skipped` and `missed` ones were never started.
   */
  status: "starting" | "started" | "delivered" | "succeeded" | "failed" | "stopped" | "skipped" | "missed";
  /** The member's id and name. */
  member?: string;
  name?: string;
  detail?: string;
}

/** Once at a time, every so many milliseconds from a time on, or by a cron pattern. */
export type When = { at: number } | { every: number; from: number } | { cron: string };

export interface Schedule {
  name: string;
  when: When;
  zone: string;
  /** Absent while it is paused, and when it has no more runs. */
  next?: number;
  paused: boolean;
  prompt: string;
  cwd: string;
  cli?: string;
  worktree?: boolean;
  missed: "run" | "skip";
  /** For how many milliseconds a run that has not ended keeps the next ones from starting. */
  overrun: number;
  /** The last few, newest first. */
  runs: Run[];
}

const text = z.string();
const name = text;
const seconds = z.optional(z.number().check(z.nonnegative()));
/** The pass of a member that calls. These methods refuse it. */
const as = z.optional(text);

export const scheduleMethods = {
  "schedule.list": method<Schedule[]>()(
    "Every schedule with its runs, or the one named.",
    { name: z.optional(name), as },
    "read",
  ),
  "schedule.add": method<Schedule>()(
    "Spawn a member with the prompt and the `options`: once `at` a date and time or `inSeconds`, `everySeconds`, or by a `cron` pattern.",
    {
      name,
      prompt: text,
      cwd: text,
      at: z.optional(text),
      inSeconds: seconds,
      everySeconds: seconds,
      cron: z.optional(text),
      zone: z.optional(text),
      missed: z.optional(z.enum(["run", "skip"])),
      overrunSeconds: seconds,
      cli: z.optional(text),
      worktree: z.optional(z.boolean()),
      options: z.optional(z.record(z.string(), z.unknown())),
      as,
    },
  ),
  "schedule.remove": method()("Forget a schedule. Its members stay in the fleet.", { name, as }),
  "schedule.run": method<Run>()("Start a run now, besides those that are planned.", { name, as }),
  "schedule.pause": method<Schedule>()("Start no planned runs.", { name, as }),
  "schedule.resume": method<Schedule>()("Go on from now. What fell in the pause is not made up for.", { name, as }),
};

type ScheduleMethods = typeof scheduleMethods;

declare module "../../protocol/methods.ts" {
  interface Methods extends ScheduleMethods {}
}
