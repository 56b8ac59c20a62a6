import { mkdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import type { MethodName, ParamsOf, ResultOf } from "../../protocol/methods.ts";
import type { PluginContext, PluginMethod } from "../../sdk/plugin.ts";
import { REPLY } from "./contract.ts";
import type { Desk } from "./desk.ts";
import type { Lender } from "./lender.ts";

type Name = Extract<MethodName, `lend${string}`>;
type Table = { [Key in Name]: PluginMethod<ParamsOf<Key>> & { run(params: ParamsOf<Key>): Promise<ResultOf<Key>> } };

const id = z.string().check(z.maxLength(100));
const text = z.string();
const values = z.record(text, z.unknown());
const tokens = z.number().check(z.positive());
const caller = { thread: id, client: id };

/** `lending` is what a server offers its clients; `lender` is what a client asks of its own host. */
export function methodsOf(
  { folder, storage }: PluginContext,
  desk: () => Promise<Desk>,
  lender: () => Promise<Lender>,
): Table {
  return {
    "lending.folder": {
      summary: "The empty folder that stands for a client's own. Threads with `clientTools` are opened in it.",
      params: z.object({ key: text.check(z.regex(/^\w{1,64}$/)), name: text.check(z.regex(/^\w[\w.-]{0,63}$/)) }),
      async run({ key, name }) {
        mkdirSync(join(folder, key, name), { recursive: true, mode: 0o700 });
        return realpathSync(join(folder, key, name));
      },
    },
    "lending.brief": {
      summary: "Give a thread's model the instructions of the client's folder, and notes for its next step.",
      params: z.object({ thread: id, instructions: z.optional(text), notes: z.array(text) }),
      async run({ thread, instructions, notes }) {
        await storage.update<ParamsOf<"lending.brief"> | undefined>(`briefing:${thread}`, (earlier) => ({
          thread,
          instructions,
          notes: [...(earlier?.notes ?? []), ...notes],
        }));
      },
    },
    "lending.next": {
      summary: "Wait a while for tool calls other than those that the client `has`. One that is not `open` is to stop.",
      params: z.object({ ...caller, has: z.array(id) }),
      run: async (params) => (await desk()).next(params),
    },
    "lending.take": {
      summary: "Claim a tool call before starting it. Only one client is told true.",
      params: z.object({ ...caller, id }),
      run: async (params) => (await desk()).take(params),
    },
    "lending.report": {
      summary: "Send a claimed call's live output, or its result.",
      params: z.object({ ...caller, id, output: z.optional(text), reply: z.optional(REPLY) }),
      run: async (params) => (await desk()).report(params),
    },
    "lender.open": {
      summary: "Open the thread in which a server's requests run, known by `key` unless it is `fresh`.",
      reach: "local",
      params: z.object({ key: text, fresh: z.boolean(), cwd: text, attended: z.boolean(), options: values }),
      run: async (params) => (await lender()).open(params),
    },
    "lender.brief": {
      summary: "That thread's instructions, and its notes that the server does not have.",
      reach: "local",
      params: z.object({ thread: id }),
      run: async ({ thread }) => (await lender()).brief(thread),
    },
    "lender.run": {
      summary: "Make a server's tool call through this host's gate, as a model's.",
      reach: "local",
      params: z.object({
        thread: id,
        request: z.object({ id, tool: id, args: values, budget: tokens, window: tokens, turn: z.object({ id, text }) }),
      }),
      run: async ({ thread, request }) => (await lender()).run(thread, request),
    },
  };
}
