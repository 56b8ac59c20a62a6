import { type CallToolResult, McpServer, type ServerContext } from "@modelcontextprotocol/server";
import * as z from "zod";
import { Asking } from "./asking.ts";
import { REPORT } from "./report.ts";
import type { Tasks } from "./tasks.ts";

/** The usual wait is shorter than the minute after which many clients give up on a call. */
const WAIT_SECONDS = { usual: 45, most: 600 };

const INSTRUCTIONS =
  "Hearth is a coding agent that runs on the user's own models. Hand it work with start_task, then call wait until the status is no longer working or asking.";

const thread = z.string().describe("The id that start_task gave.");
const folder = z.string().optional().describe("A folder inside the server's own, which is the default.");
const message = z.string().regex(/\S/, "must not be empty");

const READS = { readOnlyHint: true, openWorldHint: false };

const result = (data: Record<string, unknown>): CallToolResult => ({
  content: [{ type: "text", text: JSON.stringify(data) }],
  structuredContent: data,
});

/** Progress must grow within a call, also from one round of questions to the next, so it is the server's own count. */
let notified = 0;

function progressTo({ mcpReq }: ServerContext): (message: string) => void {
  const progressToken = mcpReq._meta?.progressToken;
  return (message) => {
    if (progressToken === undefined) return;
    const params = { progressToken, progress: ++notified, message };
    mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
}

/** The arguments are strict, so that a caller who passes a setting is told that it has no effect. */
export function hearthServer(tasks: Tasks, version: string): McpServer {
  const server = new McpServer({ name: "hearth", title: "Hearth", version }, { instructions: INSTRUCTIONS });
  const asking = new Asking(tasks.host, server);

  const agent = z.object({ name: z.string(), description: z.string().optional(), unavailable: z.string().optional() });
  server.registerTool(
    "list_agents",
    {
      description: "List the named agents that can take a task. A task can also be started without one.",
      inputSchema: z.strictObject({ folder }),
      outputSchema: z.object({ agents: z.array(agent) }),
      annotations: READS,
    },
    async (args) => result({ agents: await tasks.agents(args.folder) }),
  );

  server.registerTool(
    "start_task",
    {
      description:
        "Hand a task to a coding agent that can read, edit and run commands. Returns at once; then call wait.",
      inputSchema: z.strictObject({
        task: message.describe("All that the agent needs to know. It does not see your conversation."),
        folder,
        agent: z.string().optional().describe("A name from list_agents."),
      }),
      outputSchema: REPORT,
    },
    async ({ task: text, ...where }, context) =>
      result(await tasks.start({ text, ...where }, asking.isPossible(context), context.mcpReq.signal)),
  );

  server.registerTool(
    "wait",
    {
      description: "Wait for a task and get its answer. If the status is working or asking, call it again.",
      inputSchema: z.strictObject({
        thread,
        seconds: z
          .number()
          .min(0)
          .max(WAIT_SECONDS.most)
          .optional()
          .describe(`The longest wait; ${WAIT_SECONDS.usual} by default.`),
      }),
      outputSchema: REPORT,
      annotations: READS,
    },
    async ({ thread, seconds = WAIT_SECONDS.usual }, context) => {
      const answered = await asking.settle(thread, context);
      const asks = asking.isPossible(context);
      const waiting = { seconds, asks, answered, signal: context.mcpReq.signal, progress: progressTo(context) };
      const { report, question } = await tasks.wait(thread, waiting);
      return question && asking.hasRoundsLeft(context) ? asking.request(thread, question, context) : result(report);
    },
  );

  server.registerTool(
    "send",
    {
      description:
        "Send a follow-up to a task, finished or not. It keeps its context. Returns at once; then call wait.",
      inputSchema: z.strictObject({ thread, message }),
      outputSchema: REPORT,
    },
    async (args, context) =>
      result(await tasks.send(args.thread, args.message, asking.isPossible(context), context.mcpReq.signal)),
  );

  server.registerTool(
    "read",
    {
      description: "Read a task's whole conversation, with its calls and diffs, a page at a time.",
      inputSchema: z.strictObject({ thread, offset: z.int().min(0).optional().describe("The last page's `next`.") }),
      outputSchema: z.object({ text: z.string(), next: z.number().optional() }),
      annotations: READS,
    },
    async (args) => result(await tasks.read(args.thread, args.offset)),
  );

  server.registerTool(
    "stop",
    {
      description: "Stop a task. What it has changed stays, and send makes it go on.",
      inputSchema: z.strictObject({ thread }),
      outputSchema: REPORT,
      annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
    },
    async (args) => result(await tasks.stop(args.thread)),
  );

  const row = z.object({ thread: z.string(), title: z.string(), folder: z.string(), working: z.boolean() });
  server.registerTool(
    "list_tasks",
    {
      description: "List the newest tasks, also those from before the server was restarted.",
      inputSchema: z.strictObject({}),
      outputSchema: z.object({ tasks: z.array(row) }),
      annotations: READS,
    },
    async () => result({ tasks: await tasks.list() }),
  );
  return server;
}
