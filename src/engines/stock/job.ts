import type { Progress } from "../../protocol/events.ts";
import { awaitLock, tryLock } from "../../store/lock.ts";

/** How long work is cancelled and watched. A cancel throws the signal's reason. */
export interface Job {
  signal: AbortSignal;
  progress(progress: Progress): void;
}

const REPORT_MS = 100;

/** The job with about ten reports a second at most. The one that completes the total always gets through. */
export function paced({ signal, progress }: Job): Job {
  let last = Number.NEGATIVE_INFINITY;
  let finished = false;
  return {
    signal,
    progress(report: Progress): void {
      const finishes = !finished && report.total !== undefined && report.done === report.total;
      // A report without bytes names a step, and no other follows to make up for it.
      if (report.total !== undefined && !finishes && performance.now() - last < REPORT_MS) return;
      finished ||= finishes;
      last = performance.now();
      progress(report);
    },
  };
}

/** `work` completes "Waiting for another Hearth that is …". */
export async function waitForLock(path: string, work: string, job: Job): Promise<Disposable> {
  job.signal.throwIfAborted();
  const free = tryLock(path);
  if (free) return free;
  job.progress({ label: `Waiting for another Hearth that is ${work}` });
  return awaitLock(path, job.signal);
}
