import * as z from "zod/mini";
import { clip, estimateTokens } from "../../agent/tokens.ts";
import { defineTool, type Tool, type ToolContext, type ToolOutput } from "../../agent/tool.ts";
import { findTool } from "../../models/repair-names.ts";
import { count, oneLine } from "../../protocol/text.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { groupNamed, listing, manual, matches, membersOf, outermost } from "./search.ts";

function lookUp(query: string, { tools, budget }: Pick<ToolContext, "tools" | "budget">): ToolOutput {
  const unlisted = [...tools.values()].filter((tool) => !tool.listed);
  const tool = tools.get(query) ?? groupNamed(query, unlisted) ?? findTool(query, tools);
  const under = (heading: string, found: Tool[]): string =>
    `${heading}\n${listing(found, budget - estimateTokens(heading) - 1)}`;
  if (!query) return { text: under("Call one with args, or without for its schema:", outermost(unlisted)) };
  if (tool) {
    const members = outermost(membersOf(tool, unlisted));
    if (members.length === 0) return { text: manual(tool, budget), data: { summary: "schema" } };
    const heading = `${clip(tool.description, budget / 5)}\nCall one with args, or without for its schema:`;
    return { text: under(heading, members), data: { summary: count(members.length, "tool") } };
  }
  const found = matches(query, unlisted);
  const unopened = unlisted.flatMap(({ name, unopened }) => (unopened ? name : [])).join(", ");
  const more = unopened && ` Not searched, so look up the one that may have it: ${clip(unopened, budget / 5)}.`;
  const text = under(`No tool is named ${oneLine(query)}.${more} The nearest:`, found[0] ? found : outermost(unlisted));
  return { text, failed: !found[0], data: { summary: count(found.length, "tool") } };
}

/** One fixed door to every unlisted tool, so that tools can come and go without changing the cached prefix. */
const use = defineTool({
  name: "use",
  description: "Call fetch, remember, todo, collect, task (subagent) etc; no args for help.",
  listed: true,
  input: z.object({ tool: z.string(), args: z.optional(z.looseObject({})) }),
  example: { tool: "job", args: { action: "list" } },
  aliases: {
    tool: ["use_tool", "call_tool"],
    args: { tool: ["name", "tool_name"], args: ["arguments", "parameters", "input"] },
    // Small models put the tool's arguments beside its name.
    reshape({ tool, ...rest }) {
      if (Object.keys(rest).length === 0) return { tool: tool ?? "" };
      return tool === undefined || "args" in rest ? { tool, ...rest } : { tool, args: rest };
    },
  },
  title: ({ tool }) => tool,
  effects: ({ args }) => (args ? [{ kind: "delegate" }] : []),
  overlaps: ({ tool, args }, inner) => !!args && inner(tool, args),
  async run({ tool, args }, context) {
    const tools = await context.findTools([tool]);
    const found = findTool(tool, tools);
    if (!args || !found || membersOf(found, [...tools.values()]).length > 0) {
      const answer = lookUp(tool, { tools, budget: context.budget });
      return { ...answer, failed: answer.failed || (args && !found) };
    }
    const { status, text, exact, images, artifact, data } = await context.call(tool, args);
    const structured = data?.structured;
    return { text, exact, images, artifact, data: structured ? { structured } : undefined, failed: status !== "ok" };
  },
});

export const usePlugin: Plugin = { name: "use", setup: () => ({ tools: [use] }) };
