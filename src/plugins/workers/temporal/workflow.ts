// Runs in Temporal's sandbox, which replays it from its history: it may import nothing else but types.
import {
  ApplicationFailure,
  continueAsNew,
  isCancellation,
  proxyActivities,
  sleep,
  workflowInfo,
} from "@temporalio/workflow";
import type { Taking, Ticket, Verdict } from "./port.ts";

/** What is carried from one offer to the next. */
interface Course {
  home?: string;
  failures: number;
  /** How often in a row it was declined or passed on. */
  bounces: number;
}

const MOST_FAILURES = 20;
const FREE_BOUNCES = 3;
/** Each step replays all of them, since no worker keeps a workflow in memory. */
const MOST_EVENTS = 100;
/** Temporal wants a limit. */
const TEN_YEARS_MS = 10 * 365 * 86_400_000;

const backOff = (times: number, mostMs: number): Promise<void> => sleep(Math.min(500 * 2 ** (times - 1), mostMs));

async function offer(ticket: Ticket, home?: string): Promise<Verdict> {
  const silence = ticket.silenceSeconds * 1000;
  const { take } = proxyActivities<Pick<Taking, "take">>({
    taskQueue: home ?? ticket.queue,
    heartbeatTimeout: silence,
    startToCloseTimeout: TEN_YEARS_MS,
    scheduleToStartTimeout: home ? silence : undefined,
    cancellationType: "ABANDON",
    retry: { maximumAttempts: 1 },
  });
  try {
    return await take(ticket);
  } catch (error) {
    if (isCancellation(error)) throw error;
    const { cause } = error as { cause?: { timeoutType?: string } };
    // A home that is dead has not tried the run, so that is no failure of the run.
    return { is: cause?.timeoutType === "SCHEDULE_TO_START" ? "declined" : "failed" };
  }
}

export async function hearthRun(ticket: Ticket, course?: Course): Promise<void> {
  let { home, failures, bounces }: Course = course ?? { home: ticket.home, failures: 0, bounces: 0 };
  while (workflowInfo().historyLength < MOST_EVENTS) {
    const verdict = await offer(ticket, home);
    if (verdict.is === "over") return;
    home = verdict.is === "elsewhere" ? verdict.home : undefined;
    bounces = verdict.is === "failed" ? 0 : bounces + 1;
    if (bounces > FREE_BOUNCES) await backOff(bounces - FREE_BOUNCES, 4000);
    if (verdict.is !== "failed") continue;
    if (++failures >= MOST_FAILURES) {
      // A stack would put this machine's paths in the history.
      throw Object.assign(ApplicationFailure.nonRetryable(`Given up after ${failures} failures.`), { stack: "" });
    }
    await backOff(failures, 30_000);
  }
  await continueAsNew(ticket, { home, failures, bounces } satisfies Course);
}
