import * as z from "zod/mini";
import type { Turn } from "../../agent/turn.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { asCommand, asSubcommands, type Verb } from "../../sdk/verbs.ts";
import { kinds } from "../../store/setting-kinds.ts";
import type { Review } from "./review.ts";
import type { Tasks } from "./tasks.ts";
import { taskTool, worktreeTool } from "./tools.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    taskDepth: number;
    taskCount: number;
    taskParallel: number;
    taskSteps: number;
    taskModel?: string;
    taskModels: string[];
  }
}

const VERBS = [
  { verb: "list", summary: "list this repository's worktrees, and what each holds" },
  { verb: "diff", takes: "NAME", summary: "show what a worktree has changed" },
  { verb: "merge", takes: "NAME", summary: "bring its changes into your files, uncommitted, and remove it" },
  { verb: "remove", takes: "NAME", summary: "remove it and its branch; unmerged work asks first, or needs --yes" },
] as const;

function setup(context: PluginContext): Contribution {
  /** There by the time that a child is. */
  let tasks: Tasks | undefined;
  let review: Review | undefined;
  let loading: Promise<Tasks> | undefined;
  // One promise for all, since two imports may settle in either order, and so would two tasks start.
  const loadTasks = (): Promise<Tasks> => {
    loading ??= import("./tasks.ts").then(({ Tasks }) => (tasks = new Tasks(context)));
    return loading;
  };
  // The gate hands a tool its whole call, with the turn that made it.
  const task = taskTool(async (input, call) => (await loadTasks()).run(input, call as never));
  const worktree = worktreeTool(() => review as Review);
  const verbs = VERBS.map(
    (row): Verb => ({
      ...row,
      run: async ([name = ""], place) => (await import("./manage.ts")).manage(context, row.verb, name, place),
    }),
  );
  const childOf = ({ thread }: Pick<Turn, "thread">): ReturnType<Tasks["leashOf"]> => tasks?.leashOf(thread);

  return {
    tools: [task, worktree],
    commands: [asCommand("worktrees", "Review, merge and remove the worktrees of tasks", verbs, context.host)],
    subcommands: asSubcommands("worktrees", verbs),
    methods: {
      "tasks.list": {
        summary: "A thread's children, newest first, and under each its own, each with its state.",
        params: z.object({ thread: z.string() }),
        reach: "read",
        run: async ({ thread }: { thread: string }) => (await loadTasks()).list(thread),
      },
    },
    limitTools: async (thread) => childOf({ thread })?.limitTools(),
    judge: (call, next) => childOf(call)?.judge(call, next) ?? next(call),
    step: (turn, next) => childOf(turn)?.step(turn, next) ?? next(turn),
    async propose(proposal, next) {
      if (proposal.tool !== worktree) return next(proposal);
      const { Review } = await import("./review.ts");
      review ??= new Review(context);
      return review.propose(proposal, next);
    },
    async notes(thread) {
      const own = childOf({ thread })?.notes ?? [];
      if (!thread.entries.some(({ kind }) => kind === "task")) return own;
      return [...own, ...(await (await import("./report.ts")).cutShort(context.host, thread))];
    },
  };
}

/** `task`: child threads with a fresh context, and the worktrees that they leave. */
export const subagentsPlugin: Plugin = {
  name: "subagents",
  settings: {
    taskDepth: { ...kinds.amount(0), default: 1, summary: "how deep subagents may nest; 0 allows none" },
    taskCount: { ...kinds.amount(), default: 20, summary: "the most subagents of one turn, theirs included" },
    taskParallel: {
      ...kinds.amount(),
      default: 4,
      summary: "the most subagents at once; an engine's slots bound it too",
    },
    taskSteps: { ...kinds.amount(), default: 100, summary: "the most model requests of one subagent" },
    taskModel: {
      ...kinds.text("MODEL"),
      flag: true,
      summary: 'the usual model of subagents: "local", "ID", or "ID at" a backend or URL',
    },
    taskModels: { ...kinds.list("ID"), default: [], summary: "other models that a subagent may use without asking" },
  },
  setup,
};
