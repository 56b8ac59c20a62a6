import type { Subprocess } from "bun";
import { cleanText, oneLine } from "../../protocol/text.ts";
import { followFleet } from "../../sdk/fleet-following.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { trustedProgram } from "../../workspace/disk-git.ts";
import { ownManager } from "./managers.ts";

/** Keeps the machine awake while any member works, until the signal aborts. */
export async function keepAwake({ host, env }: PluginContext, signal: AbortSignal): Promise<void> {
  const [name = "", ...args] = ownManager.awake;
  let holder: Subprocess<"pipe", "ignore", "pipe"> | undefined;
  let complained = false;
  const complain = (why: string): void => {
    if (!complained) host.call("fleet.note", { text: `The machine cannot be kept awake: ${why}` }).catch(() => {});
    complained = true;
  };
  const hold = (): void => {
    const program = trustedProgram(name, env);
    if (!program) {
      complain(`there is no ${name}.`);
      return;
    }
    // cat ends when its input closes, which the system sees to however the server ends.
    const child = Bun.spawn([program, ...args, "cat"], { env, stdio: ["pipe", "ignore", "pipe"] });
    holder = child;
    void Promise.all([child.stderr.text(), child.exited]).then(([said]) => {
      if (holder === child) complain(oneLine(cleanText(said), 200) || `${name} ended.`);
    });
  };
  const release = (): void => {
    Promise.try(() => holder?.stdin.end()).catch(() => {});
    holder = undefined;
  };
  await followFleet(host, signal, (members) => {
    if (!members.some(({ state }) => state === "working")) release();
    else if (!holder) hold();
  });
  release();
}
