import { Link, NoWorkflow } from "./link.ts";
import { loadClient } from "./packages.ts";
import type { Queue, Temporal, Ticket, WorkflowState } from "./port.ts";
import { WORKFLOW_QUEUE, WORKFLOW_TYPE } from "./sdk.ts";

const identity = "hearth-server";
/** WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING. */
const USE_EXISTING = 2;
/** By WorkflowExecutionStatus: completed, failed, canceled, terminated and timed out. */
const CLOSED: Record<number, WorkflowState> = { 2: "ended", 3: "ended", 4: "cancelled", 5: "cancelled", 7: "ended" };
/** How many workflows are asked about at once. For more than that, a list is read first. */
const AT_ONCE = 16;
/** A step takes milliseconds, and waits this long at most when its worker has died. */
const STEP_SECONDS = 5;

function unlessAbsent(error: unknown): undefined {
  if (!(error instanceof NoWorkflow)) throw error;
}

async function add(link: Link, workflowId: string, given: Ticket): Promise<void> {
  // Field by field, since a wider object would pass for a ticket.
  const { thread, round, queue, home, silenceSeconds } = given;
  const data = Buffer.from(JSON.stringify({ thread, round, queue, home, silenceSeconds } satisfies Ticket));
  await link.call((service, namespace) =>
    service.startWorkflowExecution({
      namespace,
      identity,
      workflowId,
      requestId: crypto.randomUUID(),
      workflowType: { name: WORKFLOW_TYPE },
      taskQueue: { name: WORKFLOW_QUEUE },
      input: { payloads: [{ metadata: { encoding: Buffer.from("json/plain") }, data }] },
      workflowTaskTimeout: { seconds: Math.min(Math.ceil(silenceSeconds), STEP_SECONDS) },
      workflowIdConflictPolicy: USE_EXISTING,
    }),
  );
}

/** It is terminated, since a request to cancel would wait for a worker to read it. */
async function cancel(link: Link, workflowId: string): Promise<void> {
  const request = { identity, workflowExecution: { workflowId } };
  await link
    .call((service, namespace) => service.terminateWorkflowExecution({ namespace, ...request }))
    .catch(unlessAbsent);
}

async function stateOf(link: Link, workflowId: string): Promise<WorkflowState> {
  const found = await link
    .call((service, namespace) => service.describeWorkflowExecution({ namespace, execution: { workflowId } }))
    .catch(unlessAbsent);
  return found ? (CLOSED[found.workflowExecutionInfo.status] ?? "open") : "unknown";
}

/** The list lags by a moment, so what it lacks may be open, and what has just closed may be on it. */
async function listRunning(link: Link): Promise<Set<string>> {
  const query = `WorkflowType = '${WORKFLOW_TYPE}' AND ExecutionStatus = 'Running'`;
  const running = new Set<string>();
  let nextPageToken: Uint8Array | undefined;
  do {
    const page = await link.call((service, namespace) =>
      service.listWorkflowExecutions({ namespace, query, pageSize: 1000, nextPageToken }),
    );
    for (const { execution } of page.executions) running.add(execution.workflowId);
    nextPageToken = page.nextPageToken;
  } while (nextPageToken.length > 0);
  return running;
}

async function states(link: Link, ids: readonly string[]): Promise<Map<string, WorkflowState>> {
  const running = ids.length > AT_ONCE ? await listRunning(link) : new Set();
  const found = new Map<string, WorkflowState>(ids.map((id) => [id, "open"]));
  const rest = ids.filter((id) => !running.has(id));
  while (rest.length > 0)
    await Promise.all(rest.splice(0, AT_ONCE).map(async (id) => found.set(id, await stateOf(link, id))));
  return found;
}

export async function openQueue(temporal: Temporal): Promise<Queue> {
  const link = new Link(await loadClient(temporal), temporal);
  return {
    add: (id, ticket) => add(link, id, ticket),
    cancel: (id) => cancel(link, id),
    states: (ids) => states(link, ids),
    close: () => link.close(),
  };
}
