import { HearthError } from "../protocol/errors.ts";
import { cleanText, oneLine } from "../protocol/text.ts";
import { pause } from "../protocol/waiting.ts";
import { type Kept, keep, logOf, type ServerStart, signalStop, stillRuns } from "./keeper.ts";
import { asker } from "./probe.ts";

const POLL_MS = 25;
const PROBE_MS = 2000;
const LOG_TAIL_BYTES = 64 * 1024;
const COMPLAINT = /error|failed|invalid|unknown|cannot|couldn't|not found|denied|out of memory|assert|killed|illegal/i;

/** A loopback port that is free now: the one that is wanted, or any. */
export function freePort(wanted = 0): number {
  try {
    using listener = Bun.listen({ hostname: "127.0.0.1", port: wanted, socket: { data() {} } });
    return listener.port;
  } catch (error) {
    const taken = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
    const fault = taken ? "is taken by another program" : "cannot be used";
    throw new HearthError("port_taken", `Port ${wanted} ${fault}. End that program, or choose another port.`);
  }
}

/** The first complaint among the log's latest lines that start so, which is usually the cause, and where to read on. */
export async function complaintIn(folder: string, prefix = ""): Promise<string> {
  const log = Bun.file(logOf(folder));
  const tail = await log.slice(Math.max(0, log.size - LOG_TAIL_BYTES)).text();
  const lines = cleanText(tail)
    .split("\n")
    .filter((line) => line.startsWith(prefix) && line.trim());
  const grave = lines.find((line) => /^(?:\[ *\d+\] )?[\d.]+ E /.test(line) && !/common_fit|params_fit/.test(line));
  const line = grave ?? lines.findLast((each) => COMPLAINT.test(each)) ?? (prefix ? undefined : lines.at(-1));
  const words = line?.slice(prefix.length).replace(/^\s*[\d.]+ [EW] /, "");
  return `${words ? `: ${oneLine(words, 300).replace(/\.$/, "")}` : ""}. The log is ${logOf(folder)}`;
}

/** The server of that folder, started unless it runs. Waits until it answers, for as long as that takes; an abort ends one that has not. */
export async function launch(
  folder: string,
  title: string,
  signal: AbortSignal,
  plan: () => ServerStart,
): Promise<Kept> {
  let started = false;
  const kept = keep(folder, () => {
    started = true;
    return plan();
  });
  const abandon = (): void => void (started && signalStop(folder));
  signal.addEventListener("abort", abandon);
  try {
    while ((await asker(kept, PROBE_MS, signal)("/health")).status === 0) {
      if (stillRuns(kept)) await pause(POLL_MS, signal);
      else if (started)
        throw new HearthError("engine_failed", `${title} ended as it started${await complaintIn(folder)}`);
      // It was on its way out.
      else return await launch(folder, title, signal, plan);
    }
    return kept;
  } finally {
    signal.removeEventListener("abort", abandon);
  }
}
