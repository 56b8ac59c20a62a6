import type { FleetStart } from "../../../client/start.ts";
import type { Member } from "../../../plugins/fleet/contract.ts";
import { HearthError } from "../../../protocol/errors.ts";
import type { Host } from "../../../protocol/methods.ts";

/** Gives the user's terminal to a member's, or to its thread, until they leave it. Returns the exit code. */
export async function attach(host: Host, member: Member, { openThread }: FleetStart): Promise<number> {
  const { id, thread = id, terminal, name, state, restorable } = member;
  if (!terminal) return openThread(thread);
  if (state === "exited") {
    const advice = restorable ? "Bring it back with: hearth fleet restore" : "See its screen with: hearth fleet read";
    throw new HearthError("exited", `${name} has exited. ${advice} ${name}`);
  }
  const { argv } = await host.call("terminal.attach", { terminal });
  const child = Bun.spawn(argv, { stdio: ["inherit", "inherit", "inherit"] });
  // It must not be left behind on the terminal.
  const end = (): void => child.kill();
  process.on("SIGTERM", end);
  const code = await child.exited.finally(() => process.off("SIGTERM", end));
  if (code !== 0)
    throw new HearthError("not_attached", `tmux could not show ${name}: it ended with exit code ${code}.`);
  return 0;
}
