import type { Host, ParamsOf, SubcommandOutcome } from "../protocol/methods.ts";

type Run = Omit<ParamsOf<"subcommand.run">, "id" | "attended">;

/** Runs a plugin's subcommand for its outcome, with nobody to ask. */
export async function outcomeOf(host: Host, run: Run, signal?: AbortSignal): Promise<SubcommandOutcome> {
  const id = crypto.randomUUID();
  const interrupt = (): void => void host.call("subcommand.interrupt", { id }).catch(() => {});
  signal?.throwIfAborted();
  signal?.addEventListener("abort", interrupt);
  try {
    return await host.call("subcommand.run", { ...run, id, attended: false });
  } finally {
    signal?.removeEventListener("abort", interrupt);
  }
}
