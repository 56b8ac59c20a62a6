import type { Thread } from "../../agent/thread.ts";
import type { Tool } from "../../agent/tool.ts";
import type { CallContext } from "../../agent/turn.ts";
import { badUsage } from "../../protocol/errors.ts";
import { LENT_TOOLS } from "./contract.ts";

export const rootOf = (thread: Thread): Thread => (thread.parent ? rootOf(thread.parent) : thread);

/** Whether the thread's files are a client's. */
export const borrows = (thread: Thread): boolean => !!rootOf(thread).settings.clientTools;

const cannotLend = (what: string): string => `This thread's files are on a client's machine, so ${what}.`;

export function refuse(what: string): never {
  throw badUsage(cannotLend(what));
}

/** The thread's own outputs, which `read` and `search` open with no effects, stay on the server. */
export function isLent({ tool, effects }: Pick<CallContext, "tool" | "effects">): boolean {
  return LENT_TOOLS.includes(tool.name) && (effects.length > 0 || !/^(?:read|search)$/.test(tool.name));
}

/** Why a call that is not lent cannot run on the server either. */
export function obstacleTo({ tool, args, effects }: CallContext): string | undefined {
  if (tool.name === "worktree" || (tool.name === "task" && args.worktree)) return cannotLend("it has no worktrees");
  const onDisk = effects.some(({ kind }) => kind === "read" || kind === "write" || kind === "command");
  return onDisk ? cannotLend(`${tool.name} cannot reach them`) : undefined;
}

/** The tool as the server has it: nothing of it looks at the server's disk. */
export function standIn(tool: Tool): Tool {
  if (tool.name === "worktree") return { ...tool, effects: () => [] };
  return LENT_TOOLS.includes(tool.name) ? { ...tool, anchor: undefined, preview: undefined } : tool;
}
