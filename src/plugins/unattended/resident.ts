import { type Clock, systemClock } from "../../sdk/clock.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { HandlersOf, Running } from "../../sdk/resident.ts";
import { forUserOnly } from "../../sdk/user-only.ts";
import { HOOKS, KEEPS, type unattendedMethods } from "./contract.ts";
import type { Keeps } from "./keeps.ts";
import type { Webhooks } from "./webhooks.ts";

type Methods = typeof unattendedMethods;

/** Loads only the parts that have something to do. */
export async function start(
  context: PluginContext,
  ending: AbortSignal,
  options: Record<string, unknown>,
  clock: Clock = systemClock,
): Promise<Running<Methods>> {
  const { storage } = context;
  let loadedKeeps: Promise<Keeps> | undefined;
  let loadedHooks: Promise<Webhooks> | undefined;
  const keeps = (): Promise<Keeps> =>
    (loadedKeeps ??= import("./keeps.ts").then(
      async ({ Keeps }) => new Keeps(context, clock, ending, await storage.get(KEEPS)),
    ));
  const hooks = (): Promise<Webhooks> =>
    (loadedHooks ??= import("./webhooks.ts").then(
      async ({ Webhooks }) => new Webhooks(context, clock, ending, options, await storage.get(HOOKS)),
    ));
  if (await storage.get(KEEPS)) await keeps();
  if (await storage.get(HOOKS)) await hooks();
  const handlers: HandlersOf<Methods> = {
    "unattended.digest": async ({ since }) => (await import("./digest.ts")).digest(context, since),
    "unattended.seen": async ({ through }) => (await import("./digest.ts")).markSeen(context, through, clock.now()),
    "unattended.kept": async () => (await keeps()).list(),
    "unattended.keep": async (params) => (await keeps()).keep(params),
    "unattended.release": async ({ member }) => (await keeps()).release(member),
    "unattended.webhooks": async () => (await hooks()).list(),
    "unattended.addWebhook": async (params) => (await hooks()).add(params),
    "unattended.removeWebhook": async ({ name }) => (await hooks()).remove(name),
    "unattended.testWebhook": async ({ name }) => (await hooks()).test(name),
  };
  return { handlers: forUserOnly(handlers) };
}
