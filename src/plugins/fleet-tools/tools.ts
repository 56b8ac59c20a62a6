import * as z from "zod/mini";
import { defineTool, type Tool, type ToolContext, type ToolOutput } from "../../agent/tool.ts";
import type { Effect } from "../../policy/effects.ts";
import type { Args } from "../../protocol/entries.ts";
import type { Calls } from "./calls.ts";
import { targets } from "./targets.ts";

const CHANGE: Effect = { kind: "other" };

/** Text for a terminal. Its program may run it as it is, so the rules on commands are heard too. */
function typed(text?: string): Effect[] {
  return [{ kind: "unconfined" }, CHANGE, ...(text ? [{ kind: "command", command: text } as const] : [])];
}

/** A member that was not looked up is taken for the worst. */
function reaching(args: Args, text?: string): Effect[] {
  const target = targets.get(args);
  return target && !target.terminal ? [CHANGE] : typed(text);
}

const text = z.string();
const maybe = z.optional(text);
const flag = z.optional(z.boolean());
const named = z.object({ name: text });
const NAME = { name: ["member", "agent", "to", "id"] };
const NAME_AND_TEXT = { ...NAME, text: ["message", "prompt", "command"] };

type Row<Input> = Omit<Tool<Input>, "name" | "run" | "title"> & Partial<Pick<Tool<Input>, "title">>;

/** A group, so that `use` lists them in one line. */
export function fleetTools(load: (context: ToolContext) => Promise<Calls>): Tool[] {
  const tool = <Verb extends keyof Calls, Input extends Parameters<Calls[Verb]>[0]>(
    verb: Verb,
    row: Row<Input>,
  ): Tool =>
    defineTool<Input>({
      title: (input) => String((input as Args).name ?? ""),
      ...row,
      name: `fleet__${verb}`,
      run: async (input, context): Promise<ToolOutput> => (await load(context))[verb](input as never),
    });
  const one = { input: named, example: { name: "tests" }, aliases: { args: NAME } };
  return [
    defineTool({
      name: "fleet",
      description: "Other agents and shells that work beside you and outlive this turn.",
      input: z.object({}),
      example: {},
      title: () => "",
      effects: () => [],
      run: async (_, { call }) => ({ text: (await call("use", { tool: "fleet" })).text }),
    }),
    tool("spawn", {
      description:
        "Start a member in this folder, and give it the prompt. cli: hearth (default), shell, claude, codex...",
      input: z.object({ name: text, prompt: maybe, cli: maybe, worktree: flag }),
      example: { name: "tests", prompt: "Fix the failing tests." },
      aliases: { args: { prompt: ["task", "text", "message"] } },
      effects: ({ cli = "hearth", prompt }) => (cli.trim().toLowerCase() === "hearth" ? [CHANGE] : typed(prompt)),
    }),
    tool("send", {
      description: "Give a member a message, or a shell a command. Then call fleet__wait.",
      input: z.object({ name: text, text }),
      example: { name: "tests", text: "Now run the linter." },
      aliases: { args: NAME_AND_TEXT },
      effects: (args) => reaching(args, args.text),
    }),
    tool("wait", {
      description: "Wait until a member is done, and get its answer.",
      ...one,
      input: z.object({ name: text, seconds: z.optional(z.number().check(z.gte(0))) }),
      aliases: { args: { ...NAME, seconds: ["timeout"] } },
      effects: () => [],
    }),
    tool("read", { description: "A member's last answer, or a terminal's screen.", ...one, effects: () => [] }),
    tool("interrupt", { description: "Stop what a member is doing.", ...one, effects: () => [CHANGE] }),
    tool("stop", { description: "End a member.", ...one, effects: () => [CHANGE] }),
    tool("list", { description: "The members and their states.", input: z.object({}), example: {}, effects: () => [] }),
    tool("post", {
      description: "Leave mail for a member, or for user. With wake, an idle member gets it as a turn.",
      input: z.object({ name: text, text, wake: flag }),
      example: { name: "tests", text: "I renamed parse to read." },
      aliases: { args: NAME_AND_TEXT },
      effects: (args) => (args.wake ? reaching(args) : [CHANGE]),
    }),
    tool("inbox", {
      description: "Your mail, and what your members ask. done: the id of a letter to remove.",
      input: z.object({ done: maybe }),
      example: {},
      // A thread's own mail is nothing that the user needs to be asked about, but plan mode changes nothing at all.
      effects: ({ done }, { mode }) => (done && mode === "plan" ? [CHANGE] : []),
    }),
    tool("answer", {
      description: "Answer an ask of fleet__inbox with one of its options.",
      input: z.object({ ask: text, answer: text }),
      example: { ask: "a1b2", answer: "No" },
      aliases: { args: { ask: ["id"], answer: ["option", "text"] } },
      title: ({ answer }) => answer,
      effects: () => [CHANGE],
      preview: async (args, context) => ({ command: (await (await load(context)).asked(args)).text }),
    }),
  ];
}
