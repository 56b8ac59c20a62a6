import { bound } from "../agent/bound.ts";
import type { Turn } from "../agent/turn.ts";
import { Output } from "../workspace/output.ts";
import { bashArgv, waitFor } from "../workspace/processes.ts";

const MOST_TOKENS = 1500;

export interface CheckFailure {
  how: string;
  output: string;
}

/** Runs a command with which the user checks the work, confined as any that no person approved. */
export async function runCheck(turn: Turn, command: string, seconds: number): Promise<CheckFailure | undefined> {
  const { thread, signal, kit } = turn;
  thread.emit({ type: "activity", activity: { phase: "checking" } });
  const output = new Output();
  const running = await kit.launch({ turn, argv: bashArgv(command), env: thread.env, onOutput: output.add });
  const ending = await waitFor(running, seconds * 1000, signal);
  await running.stop();
  if (ending.how === "exited" && ending.code === 0) return undefined;
  const how = ending.how === "exited" ? `exit code ${ending.code}` : `timed out after ${seconds} s`;
  return { how, output: output.take().trimEnd() };
}

/** As much of the output as the model is shown. */
export function shownOutput({ thread, model }: Turn, { output }: CheckFailure): string {
  return bound(output, Math.min(MOST_TOKENS, model.info.window / 10), thread.artifacts).text;
}
