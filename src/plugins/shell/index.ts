import type { Check } from "../../protocol/methods.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { bashTool, unsandboxedTool } from "./bash.ts";
import { jobsCommand, jobTool } from "./job-tool.ts";
import { Jobs } from "./jobs.ts";

async function checkBash(): Promise<Check[]> {
  const path = Bun.which("bash");
  if (path) return [{ name: "bash", status: "ok", detail: path }];
  const detail = "bash is not on the PATH, so no command can run";
  return [{ name: "bash", status: "problem", detail, fix: "Install bash with your system's package manager." }];
}

/** Commands and background jobs. */
export const shellPlugin: Plugin = {
  name: "shell",
  setup() {
    const jobs = new Jobs();
    return {
      tools: [bashTool(jobs), jobTool(jobs), unsandboxedTool(jobs)],
      commands: [jobsCommand(jobs)],
      checks: checkBash,
      closed: ({ id }) => jobs.forget(id),
      forget: (thread) => jobs.forget(thread),
      close: () => jobs.close(),
    };
  },
};
