import * as z from "zod/mini";
import { defineTool, type Tool } from "../../agent/tool.ts";
import type { Args } from "../../protocol/entries.ts";
import { oneLine } from "../../protocol/text.ts";

const TASK = z.object({
  prompt: z.string().check(z.regex(/\S/)),
  title: z.optional(z.string()),
  write: z.optional(z.boolean()),
  worktree: z.optional(z.boolean()),
  agent: z.optional(z.string()),
  model: z.optional(z.string()),
});
export type TaskInput = z.output<typeof TASK>;

const WORKTREE = z.object({ action: z.enum(["list", "diff", "merge", "remove"]), name: z.optional(z.string()) });
export type WorktreeInput = z.output<typeof WORKTREE>;

export const titleOf = ({ title, prompt }: TaskInput): string => oneLine(title?.trim() || prompt, 80);

/** Elsewhere `description` is a title beside a prompt, or else the whole task. */
function reshape({ description, isolation, run_in_background: _, ...rest }: Args): Args {
  const hasPrompt = ["prompt", ...PROMPT_NAMES].some((name) => name in rest);
  return {
    ...(description !== undefined && { [hasPrompt ? "title" : "prompt"]: description }),
    ...(isolation === "worktree" && { worktree: true }),
    ...rest,
  };
}

const PROMPT_NAMES = ["task", "instructions", "message", "question", "query", "goal"];

export function taskTool(
  run: (input: TaskInput, context: Parameters<Tool["run"]>[1]) => ReturnType<Tool["run"]>,
): Tool {
  return defineTool({
    name: "task",
    description:
      "Hand a job to a subagent with a fresh context and get its answer. It knows only your prompt, and only reads. " +
      "write: it may change files. worktree: it changes a git copy, for you to merge. " +
      'Leave out agent and model unless told; model "local" is one on this machine.',
    input: TASK,
    example: { prompt: "Find where sessions expire. Answer with paths and line numbers." },
    aliases: {
      tool: ["agent", "subagent", "spawn_agent", "dispatch_agent", "delegate", "new_task"],
      args: {
        prompt: PROMPT_NAMES,
        agent: ["subagent_type", "agent_type", "subagent", "agent_name"],
        write: ["writable"],
      },
      reshape,
    },
    title: titleOf,
    // The child's calls pass the gate themselves.
    effects: ({ write, worktree }) => (write || worktree ? [{ kind: "delegate" }] : []),
    // One that changes the shared folder runs alone, as an edit does.
    overlaps: ({ write, worktree }) => !write || !!worktree,
    run,
  });
}

type Reviewer = Required<Pick<Tool<WorktreeInput>, "effects" | "preview" | "run">>;

/** `loaded` is there by the time that effects are asked for, since every call is proposed first. */
export function worktreeTool(loaded: () => Reviewer): Tool {
  return defineTool({
    name: "worktree",
    description: "List the worktrees that tasks left, see one's diff, merge it into the project's files, or remove it.",
    input: WORKTREE,
    example: { action: "diff", name: "fix-cart-7k2m" },
    aliases: { tool: ["worktrees"], args: { action: ["command", "verb"], name: ["worktree", "branch", "id"] } },
    title: ({ action, name = "" }) => `${action} ${name}`.trim(),
    effects: (input, thread) => loaded().effects(input, thread),
    preview: (input, context) => loaded().preview(input, context),
    run: (input, context) => loaded().run(input, context),
  });
}
