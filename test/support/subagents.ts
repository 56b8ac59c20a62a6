import { agentsPlugin } from "../../src/plugins/agents/index.ts";
import { askPlugin } from "../../src/plugins/ask/index.ts";
import { codePlugin } from "../../src/plugins/code/index.ts";
import { filesPlugin } from "../../src/plugins/files/index.ts";
import { hooksPlugin } from "../../src/plugins/hooks/index.ts";
import { queuePlugin } from "../../src/plugins/queue/index.ts";
import { shellPlugin } from "../../src/plugins/shell/index.ts";
import { spendingPlugin } from "../../src/plugins/spending/index.ts";
import { subagentsPlugin } from "../../src/plugins/subagents/index.ts";
import { undoPlugin } from "../../src/plugins/undo/index.ts";
import { usePlugin } from "../../src/plugins/use/index.ts";
import { type Body, call, modelServer, type Reply } from "./model-server.ts";

export const PLUGINS = [
  ...[filesPlugin, shellPlugin, codePlugin, usePlugin, subagentsPlugin],
  ...[undoPlugin, hooksPlugin, agentsPlugin, spendingPlugin, queuePlugin, askPlugin],
];

type Step = Reply | ((body: Body) => Reply | Promise<Reply>);

export const task = (args: object): Reply => call("use", { tool: "task", args });
export const write = (path: string, content = "new\n"): Reply => call("write", { path, content });

/** The last word of a thread's first message. */
export const speaker = (body: Body): string => /\w+$/.exec(body.messages[1].content)?.[0] ?? "";

/** A server with a script for each thread, by its `speaker`. A script that has run out answers "NAME is done." */
export function family(scripts: Record<string, Step[]>, options = {}) {
  const server = modelServer((body) => {
    const step = scripts[speaker(body)]?.[body.messages.filter(({ role }) => role === "assistant").length];
    return typeof step === "function" ? step(body) : (step ?? `${speaker(body)} is done.`);
  }, options);
  const of = (name: string): Body[] => server.requests.filter((body) => speaker(body) === name);
  /** The results of a thread's calls, as its model last saw them. */
  const told = (name: string): string[] =>
    of(name)
      .at(-1)
      .messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
  return { ...server, of, told };
}
