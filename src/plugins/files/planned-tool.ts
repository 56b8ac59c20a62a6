import { defineTool, type Tool, type ToolContext } from "../../agent/tool.ts";
import type { Effect } from "../../policy/effects.ts";
import { readableIn } from "../../sdk/paths.ts";
import { disk } from "../../workspace/disk.ts";
import { absolutePath } from "../../workspace/files.ts";
import type { Plan } from "./plan.ts";

interface PlannedTool<Input> extends Omit<Tool<Input>, "effects" | "preview" | "run"> {
  /** `reads` are the paths whose content the call can reveal, by an error or by moving it. */
  paths(input: Input): { reads: string[]; writes: string[] };
  plan(input: Input, plan: Plan): Promise<void>;
}

/** A tool that changes files. What runs is the very plan that was previewed, on files that are still the same. */
export function plannedTool<Input extends object>({ paths, plan: fill, ...tool }: PlannedTool<Input>): Tool {
  const previewed = new WeakMap<Input, Promise<Plan>>();

  async function makePlan(input: Input, context: ToolContext): Promise<Plan> {
    const { Plan } = await import("./plan.ts");
    const plan = new Plan(context);
    await fill(input, plan);
    return plan;
  }

  return defineTool<Input>({
    ...tool,
    effects(input, { cwd }) {
      const { reads, writes } = paths(input);
      const effects = (kind: "read" | "write", names: string[]): Effect[] =>
        [...new Set(names.map((name) => absolutePath(cwd, name)))].map((path) => ({ kind, path }));
      return [...effects("write", writes), ...effects("read", reads)];
    },
    async preview(input, context) {
      const plan = makePlan(input, context);
      previewed.set(input, plan);
      try {
        return { diff: (await (await plan).diff()).text };
      } catch (error) {
        // The error can quote the file. Where reading that needs leave, it waits for `run`.
        const named = paths(input).reads.map((path) => absolutePath(context.thread.cwd, path));
        if ([...named, ...named.map(disk.realPath)].every(readableIn(context.thread))) throw error;
        return {};
      }
    },
    async run(input, context) {
      const plan = previewed.get(input) ?? makePlan(input, context);
      previewed.delete(input);
      return (await plan).apply();
    },
  });
}
