import * as z from "zod/mini";
import type { Thread } from "../../agent/thread.ts";
import { defineTool } from "../../agent/tool.ts";
import { specOf } from "../../agent/tool-spec.ts";
import type { Plugin } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";
import { isAlone, unlisted, withCodeAlone } from "./alone.ts";
import { meantBy } from "./meant.ts";
import type { Runner } from "./runner.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    codeMode?: boolean;
    codeCalls: number;
    codeSeconds: number;
    codeMemory: number;
    codeOutput: number;
  }
}

/** Runs the model's programs, in which every tool is a function. */
export const codePlugin: Plugin = {
  name: "code",
  settings: {
    codeMode: { ...kinds.switch(), flag: true, sticky: true, summary: "give a new thread's model only the code tool" },
    codeCalls: { ...kinds.amount(), default: 200, summary: "the most tool calls of one program" },
    codeSeconds: { ...kinds.amount(), default: 5, summary: "the seconds that a program may compute, calls aside" },
    codeMemory: { ...kinds.amount(), default: 64, summary: "the MiB of memory that a program may use" },
    codeOutput: { ...kinds.amount(), default: 1 << 20, summary: "the characters that a program may print and return" },
  },
  setup() {
    let runner: Promise<Runner> | undefined;
    const code = defineTool({
      name: "code",
      description: "Batch tool calls in JS: return (await tools.read({path})).text",
      listed: true,
      input: z.object({ source: z.string().check(z.minLength(1)) }),
      example: { source: 'return (await tools.read({path: "README.md"})).text.length' },
      aliases: {
        tool: ["run_code", "execute_code", "code_mode", "javascript", "typescript", "js", "js_repl"],
        args: { source: ["code", "script", "program", "input", "js", "javascript"] },
      },
      anchor: ({ source }, thread) => ({ source: meantBy(source, thread) }),
      title: ({ source }) => source,
      effects: () => [{ kind: "delegate" }],
      async run({ source }, context) {
        runner ??= import("./runner.ts").then(({ Runner }) => new Runner());
        return (await runner).run(source, context);
      },
    });
    const warned = new WeakSet<Thread>();
    /** The ids of the calls under way that are a program, or that one has made. */
    const inProgram = new Set<string>();
    return {
      tools: [code],
      call(call, next) {
        const { id, parent = "" } = call.ref;
        const isInside = inProgram.has(parent);
        if (!isInside && call.ref.tool !== code.name) return next(call);
        // Through `use` it could, and would have all its limits anew.
        if (isInside && call.ref.tool === code.name)
          return Promise.resolve({ failed: true, text: "A program cannot start another. Put that code in this one." });
        inProgram.add(id);
        return next(call).finally(() => inProgram.delete(id));
      },
      async prompt(turn, next) {
        const prompt = await next(turn);
        if (!turn.thread.settings.codeMode) return prompt;
        const collect = turn.kit.tools.get("collect");
        return withCodeAlone(prompt, collect ? [specOf(collect)] : []);
      },
      async toolbox(search, next) {
        const tools = await next(search);
        return isAlone(search.thread) ? new Map([...tools].map(([name, tool]) => [name, unlisted(tool)])) : tools;
      },
      turn(turn, next) {
        const { thread } = turn;
        const { codeMode } = thread.settings;
        if (codeMode !== undefined && codeMode !== isAlone(thread) && !warned.has(thread)) {
          warned.add(thread);
          turn.dialog.warn(
            `A thread keeps the tools that it began with. Code Mode is ${codeMode ? "on" : "off"} from the next new one.`,
          );
        }
        return next(turn);
      },
      close: async () => (await runner)?.close(),
    };
  },
};
