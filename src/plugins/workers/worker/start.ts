import { join } from "node:path";
import { badUsage, HearthError } from "../../../protocol/errors.ts";
import type { Host, SubcommandOutcome } from "../../../protocol/methods.ts";
import { count, oneLine } from "../../../protocol/text.ts";
import type { PluginContext, SubcommandContext } from "../../../sdk/plugin.ts";
import { shortId } from "../../../store/ids.ts";
import { tryLock } from "../../../store/lock.ts";
import { requirePackages } from "../temporal/packages.ts";
import { openPoller } from "../temporal/poller.ts";
import { Benches } from "./benches.ts";
import { Line } from "./line.ts";
import { offerOf } from "./offer.ts";
import type { Wiring } from "./wiring.ts";
import { Worker } from "./worker.ts";

const NO_TOKEN =
  "Put the worker's token in HEARTH_TOKEN. On the server, make one with: hearth tokens add NAME --worker";
const MODELS_MS = 60_000;

async function serverOf({ host, env }: PluginContext, given: SubcommandContext, wiring: Wiring): Promise<Host> {
  const url = given.flags.server?.toString();
  if (url === undefined) return host;
  if (given.settings.localOnly)
    throw new HearthError("local_only", "Local-only is set, so the worker takes no --server.");
  if (!env.HEARTH_TOKEN?.trim()) throw badUsage(NO_TOKEN);
  return wiring.connect({ url, token: env.HEARTH_TOKEN, insecure: !!given.options.insecure });
}

/** `hearth worker`. The first interrupt hands its runs back. */
export async function startWorker(
  context: PluginContext,
  given: SubcommandContext,
  wiring: Wiring,
): Promise<SubcommandOutcome> {
  const { host, storage, env } = context;
  const { dialog, settings } = given;
  const { label: _, insecure: __, ...options } = given.options;
  const server = await serverOf(context, given, wiring);
  await requirePackages(context, dialog);
  const offer = await offerOf(host, given);
  const { name } = offer;
  const folder = join(context.folder, "workers", name);
  using lock = tryLock(join(folder, "lock"));
  if (!lock) throw new HearthError("busy", `The worker ${name} runs here already. Give this one another --name.`);
  // Its own machine's server is started now, and not again if the user ends it.
  if (server === host) await host.call("host.serve", {});

  const line = new Line(server, await storage.update<string>(`worker:${name}`, (id) => id ?? shortId(20)));
  const say = (text: string): void => dialog.warn(text);
  const { artifacts } = await context.threads();
  const benches = new Benches(folder, given.env);
  const shop = { name, line, benches, artifacts, wiring, settings, options, say, models: () => worker.offer.models };
  const worker: Worker = new Worker(shop, offer, async ({ temporal }, taking) => {
    // The server may know Temporal by an address that only it can reach.
    const address = settings.temporal ?? temporal.address;
    const poller = await openPoller({ ...temporal, address, folder: context.folder, env }, taking);
    const labelled = offer.labels.length > 0 ? `, labelled ${offer.labels.join(", ")}` : "";
    say(
      `The worker ${name} is ready: ${count(offer.slots, "slot")} for ${oneLine(offer.models.join(", "), 300)}${labelled}.`,
    );
    if (!settings.yes && settings.approvals !== "auto")
      say("It asks before each edit and command, whatever a run allows. --yes or --approvals auto lets it go on.");
    return poller;
  });
  const lookAgain = async (): Promise<void> => {
    worker.offer = await offerOf(host, given).catch(() => ({ ...offer, models: [] }));
  };
  const timer = setInterval(lookAgain, MODELS_MS);
  dialog.signal.addEventListener("abort", () => {
    say("Handing its runs back, each once its call has ended.");
    void worker.leave();
  });
  dialog.signal.throwIfAborted();
  await worker.run().finally(() => {
    clearInterval(timer);
    if (server !== host) void server.close();
  });
  return { data: { name }, remark: `The worker ${name} has ended.` };
}
