import { type CallToolResult, McpServer, type ServerContext } from "@modelcontextprotocol/server";
import * as z from "zod";
import { passIn } from "../../protocol/pass.ts";
import { Asking } from "./asking.ts";
import type { Members } from "./members.ts";
import { pageOf, REPORT } from "./report.ts";
import type { Tasks } from "./tasks.ts";

/** The usual wait is shorter than the minute after which many clients give up on a call. */
const WAIT_SECONDS = { usual: 45, most: 600 };

const INSTRUCTIONS =
  "Hearth is a coding agent that runs on the user's own models. Hand it work with start_task, then call wait until the status is no longer working or asking. For work that must outlive this connection, or another program, use spawn instead of start_task.";

const thread = z.string().describe("The id that start_task or spawn gave.");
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

function addMail(server: McpServer, members: Members): void {
  server.registerTool(
    "post",
    {
      description: "Leave mail for a member of the fleet. It starts no turn.",
      inputSchema: z.strictObject({ to: z.string().describe("A member's name, or user."), message }),
      outputSchema: z.object({ id: z.string() }),
    },
    async (args) => result(await members.post(args.to, args.message)),
  );
  const letter = z.object({
    id: z.string(),
    from: z.string(),
    text: z.string(),
    time: z.number(),
    expires: z.number(),
  });
  server.registerTool(
    "inbox",
    {
      description: "Read your mail. A letter stays until you name it in done.",
      inputSchema: z.strictObject({ done: z.array(z.string()).optional().describe("The ids of letters to remove.") }),
      outputSchema: z.object({ letters: z.array(letter) }),
    },
    async (args) => result(await members.inbox(args.done)),
  );
}

/** The arguments are strict, so that a caller who passes a setting is told that it has no effect. */
export function hearthServer(tasks: Tasks, members: Members, version: string): McpServer {
  const server = new McpServer({ name: "hearth", title: "Hearth", version }, { instructions: INSTRUCTIONS });
  const asking = new Asking(tasks.host, server);
  const ownerOf = async (id: string): Promise<Tasks | Members> => ((await members.has(id)) ? members : tasks);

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
    "spawn",
    {
      description:
        "Start a member of the user's fleet: a task that outlives this connection, or another CLI in a terminal. The other tools take its id.",
      inputSchema: z.strictObject({
        prompt: message.optional().describe("All that it needs to know."),
        name: z.string().optional().describe("What the user sees it as."),
        cli: z.string().optional().describe("hearth, which is the default, or a program that the user has permitted."),
        folder,
        worktree: z.boolean().optional().describe("Give it a git worktree of its own."),
      }),
      outputSchema: REPORT,
    },
    async (args) => result(await members.spawn(args)),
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
      if (await members.has(thread))
        return result(await members.wait(thread, seconds, context.mcpReq.signal, progressTo(context)));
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
      result(
        await (await ownerOf(args.thread)).send(
          args.thread,
          args.message,
          asking.isPossible(context),
          context.mcpReq.signal,
        ),
      ),
  );

  server.registerTool(
    "read",
    {
      description:
        "Read a task's whole conversation, with its calls and diffs, a page at a time. Of a member, its last answer or its screen.",
      inputSchema: z.strictObject({ thread, offset: z.int().min(0).optional().describe("The last page's `next`.") }),
      outputSchema: z.object({ text: z.string(), next: z.number().optional() }),
      annotations: READS,
    },
    async (args) => result(pageOf(await (await ownerOf(args.thread)).read(args.thread), args.offset)),
  );

  const halts = {
    inputSchema: z.strictObject({ thread }),
    outputSchema: REPORT,
    annotations: { destructiveHint: false, idempotentHint: true, openWorldHint: false },
  };
  server.registerTool(
    "interrupt",
    {
      ...halts,
      description: "Stop what a task or member is doing. What it has changed stays, and send makes it go on.",
    },
    async ({ thread }) => result(await ((await members.has(thread)) ? members.interrupt(thread) : tasks.stop(thread))),
  );
  server.registerTool(
    "stop",
    {
      ...halts,
      description: "End a member for good. A task is only interrupted.",
      annotations: { openWorldHint: false },
    },
    async (args) => result(await (await ownerOf(args.thread)).stop(args.thread)),
  );

  const row = z.object({ thread: z.string(), title: z.string(), folder: z.string(), working: z.boolean() });
  server.registerTool(
    "list_tasks",
    {
      description: "List the members and the newest tasks, also those from before the server was restarted.",
      inputSchema: z.strictObject({}),
      outputSchema: z.object({ tasks: z.array(row) }),
      annotations: READS,
    },
    async () => {
      const spawned = (await members.list()).map(({ id, name, cwd, state }) => ({
        thread: id,
        title: name,
        folder: cwd,
        working: state === "working" || state === "blocked",
      }));
      return result({ tasks: [...spawned, ...(await tasks.list())] });
    },
  );
  // Only a member has mail of its own: any other caller would post, and read, as the user.
  if (passIn(process.env)) addMail(server, members);
  return server;
}
