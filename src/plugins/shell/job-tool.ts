import * as z from "zod/mini";
import { defineTool, type Tool } from "../../agent/tool.ts";
import { badUsage } from "../../protocol/errors.ts";
import { within } from "../../protocol/waiting.ts";
import type { Command } from "../../sdk/plugin.ts";
import { toSeconds, withStatus } from "./bash.ts";
import { describe, isRunning, type Jobs, stopJob } from "./jobs.ts";
import { fromDuration } from "./reshape.ts";

const SHOWN_BYTES = 4000;

export function jobTool(jobs: Jobs): Tool {
  return defineTool({
    name: "job",
    description:
      "List background jobs, read a job's new output (after waiting up to wait seconds for its end), or stop it.",
    input: z.object({
      action: z.optional(z.enum(["list", "read", "stop"])),
      id: z.optional(z.int()),
      wait: z.optional(z.number()),
    }),
    example: { action: "read", id: 1 },
    aliases: {
      tool: ["jobs", "bash_output", "task_output", "read_background_output", "list_background_processes"],
      args: { id: ["job", "job_id", "bash_id", "shell_id", "task_id"], wait: ["timeout"] },
      reshape: (args) => ({ ...args, wait: fromDuration(args.wait) }),
    },
    title: ({ action, id }) => [action, id].join(" "),
    effects: () => [],
    async run({ id, wait, action = id === undefined ? "list" : "read" }, { thread, signal }) {
      if (action === "list") return { text: jobs.list(thread.id) };
      const job = jobs.find(thread.id, id);
      if (action === "stop") await within(stopJob(job), Number.POSITIVE_INFINITY, signal);
      else if (wait) await within(job.running.gone, toSeconds(wait) * 1000, signal);
      return { text: withStatus(job.output, describe(job)), data: { summary: job.state } };
    },
  });
}

export function jobsCommand(jobs: Jobs): Command {
  return {
    name: "jobs",
    hint: "[ID | stop ID]",
    summary: "List background jobs, show the output of one, or stop it",
    async run(thread, text) {
      const [matched, verb, id] = /^(?:(stop|read)\s*)?(\d+)?$/i.exec(text.trim()) ?? [];
      if (matched === undefined) throw badUsage("Use /jobs, /jobs ID or /jobs stop ID.");
      if (!matched) return jobs.list(thread.id);
      const job = jobs.find(thread.id, id ? Number(id) : undefined);
      if (verb?.toLowerCase() !== "stop") return `${describe(job)}\n${job.output.tail(SHOWN_BYTES)}`.trimEnd();
      if (isRunning(job)) {
        await stopJob(job);
        await thread.post(`The user stopped job ${job.id}.`);
      }
      return describe(job);
    },
  };
}
