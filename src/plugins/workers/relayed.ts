// What a face may ask of a thread on a worker. The server checks it before it queues the thread, and the worker again.
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { Values } from "../../store/settings-file.ts";
import { CHANGEABLE } from "./travelling.ts";

const METHODS =
  /^(?:thread\.(?:send|withdraw|wait|interrupt|answer|mode|window|drop|call|configure)|command\.run|inspector\.read|permissions\.\w+)$/;
/** Commands about the machine that runs them, which outlast the thread. The second kind only lists when it has no words. */
const FOR_MACHINE = ["backend", "vendor", "load", "unload", "setup", "fleet"];
const CHANGE_MACHINE = ["modelcfg", "plugins", "skills", "memory", "mcp"];

export function requireRelayable(method: string, params: unknown): void {
  if (!METHODS.test(method)) throw badUsage(`${method} does not work on a remote thread.`);
  const { options = {}, name = "", text = "" } = params as { options?: Values; name?: string; text?: string };
  const forbidden = Object.keys(options).find((key) => key !== "model" && !CHANGEABLE.includes(key));
  if (name === "local-only" || forbidden === "localOnly")
    throw new HearthError("local_only", "A remote thread cannot be local-only. A fork of it runs on this machine.");
  if (forbidden) throw new HearthError("refused", `The setting ${forbidden} is the worker's own.`);
  if (FOR_MACHINE.includes(name) || (CHANGE_MACHINE.includes(name) && text.trim()))
    throw new HearthError(
      "refused",
      `In a remote thread, /${name} would act on the worker's machine. Use a thread there.`,
    );
}
