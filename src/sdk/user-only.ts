// For residents that serve the user and no member of the fleet: a verb passes its pass on, and the method refuses it.
import { HearthError } from "../protocol/errors.ts";
import type { Host, SubcommandOutcome } from "../protocol/methods.ts";
import { passIn } from "../protocol/pass.ts";
import type { Subcommand, SubcommandContext } from "./plugin.ts";

export type Caller = SubcommandContext & { host: Host; as?: string };

type Verb = (words: string[], caller: Caller) => Promise<SubcommandOutcome>;

/** Loads the verb when it is run. */
export const asCaller =
  (host: Host, load: () => Promise<Verb>): Subcommand["run"] =>
  async (words, given) =>
    (await load())(words, { ...given, host, as: passIn(given.env) });

/** The handlers, refusing a call that carries a member's pass as `as`. */
export function forUserOnly<Handlers extends Record<string, (params: never) => Promise<unknown>>>(
  handlers: Handlers,
): Handlers {
  const guarded = Object.entries(handlers).map(([name, handle]) => [
    name,
    async (params: { as?: string }) => {
      if (params.as) throw new HearthError("refused", "Only the user can do that, not a member of the fleet.");
      return handle(params as never);
    },
  ]);
  return Object.fromEntries(guarded);
}
