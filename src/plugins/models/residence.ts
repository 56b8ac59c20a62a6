import type { Dialog } from "../../agent/dialog.ts";
import type { Model } from "../../agent/model.ts";
import type { Engine } from "../../engines/backend.ts";
import { type Connection, choiceBehind } from "../../engines/connect.ts";
import { runningCustom } from "../../engines/custom.ts";
import { stopKept } from "../../engines/keeper.ts";
import { runningServer } from "../../engines/managed/server.ts";
import { routedModels, unloadOnRouter } from "../../engines/router.ts";
import { isLoopback } from "../../models/http.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import { MANAGED } from "../../store/settings-table.ts";
import { askToEnd, askToLoad } from "./consent.ts";
import { type Occupant, onEngine } from "./occupants.ts";
import type { Yard } from "./yard.ts";

/**
 * Why a model is wanted. `request`: one is about to be sent. `warm`: the same, but it can do without.
 * `load`: the user asked for it to be in memory, with its settings as they are now.
 */
export type Occasion = "request" | "warm" | "load";

/** The connections whose model has been seen in memory. */
const settled = new WeakSet<Connection>();

/** Warns of how the model was loaded, once. */
export async function settle(connection: Connection, dialog: Dialog): Promise<void> {
  if (settled.has(connection)) return;
  settled.add(connection);
  // An engine that does not tell is no reason to fail.
  for (const text of (await connection.loader?.remarks?.(dialog.signal).catch(() => [])) ?? []) dialog.warn(text);
}

/** Ways to free the memory that Hearth's own servers hold for nobody, before the engine at `baseUrl` needs it. */
export async function idleHoldings(
  { depot }: Yard,
  baseUrl: string,
  others: Occupant[],
  signal: AbortSignal,
): Promise<(() => Promise<void>)[]> {
  if (baseUrl !== MANAGED && !isLoopback(baseUrl)) return [];
  const [router, custom] = [baseUrl === MANAGED ? undefined : runningServer(depot), runningCustom(depot)];
  const models = router ? await routedModels(router, signal).catch(() => []) : [];
  const used = (place: string, id?: string): boolean =>
    others.some((other) => onEngine(other, place) && (id ?? other.id) === other.id);
  return [
    ...models.flatMap(({ id, state }) =>
      router && state !== "absent" && !used(MANAGED, id) ? [() => unloadOnRouter(router, id, signal)] : [],
    ),
    ...(custom && custom.url !== baseUrl && !used(custom.url) ? [() => stopKept(custom)] : []),
  ];
}

/**
 * The one way by which a model gets into an engine's memory, so that every route asks before it hurts another
 * Hearth's work. It leaves `thread` listed as working with the model.
 */
export async function makeResident(
  yard: Yard,
  thread: string,
  model: Model,
  occasion: Occasion,
  dialog: Dialog,
): Promise<void> {
  const { occupants } = yard;
  const { info } = model;
  const connection = choiceBehind(model);
  if (!connection?.engine.selfHosted || connection.offer.remote) return;
  const { loader, engine } = connection;
  if (!loader) return void (occupants.has(thread) || (await occupants.enter(thread, info)));

  const work = { ...info, variant: await loader.variant?.() };
  const shares = (other: Occupant): boolean => other.id === info.id && onEngine(other, info.baseUrl);
  const agree = (others: Occupant[]): boolean =>
    others.every((other) => shares(other) && other.variant === work.variant);
  const others = await occupants.enter(thread, work, (near) => occasion !== "warm" && agree(near));
  const idle = settled.has(connection) ? [] : await idleHoldings(yard, info.baseUrl, others, dialog.signal);
  if (agree(others) && idle.length === 0 && !loader.needed && occasion !== "load") return;

  const state = agree(others.filter(shares)) ? await loader.state(dialog.signal, occasion === "load") : "different";
  const hurt = state === "different" ? others : state === "absent" ? others.filter((other) => !shares(other)) : [];
  if (occasion === "warm" && (state === "different" || (state === "absent" && hurt.length + idle.length > 0)))
    throw new HearthError("busy", "The engine has real work.");
  const evicted = await askToLoad(info, hurt, dialog);
  if (occasion !== "warm") await occupants.enter(thread, work);
  if (state === "ready") return;

  dialog.progress({ label: `Loading ${info.id}` });
  for (const free of idle) await free();
  for (const id of evicted) await engine.row.unload?.(engine, id, dialog.signal);
  const spared = others.filter((other) => onEngine(other, info.baseUrl) && other.id !== info.id).map(({ id }) => id);
  await loader.load(dialog, spared);
  await connection.learn(dialog.signal);
  await settle(connection, dialog);
}

/** Lends a name under which to be listed as working, for a load that no turn follows. */
export function briefly<Result>({ occupants }: Yard, work: (name: string) => Promise<Result>): Promise<Result> {
  const name = crypto.randomUUID();
  return work(name).finally(() => occupants.leave(name));
}

export function loadNow(yard: Yard, model: Model, dialog: Dialog, occasion: Occasion): Promise<void> {
  return briefly(yard, (name) => makeResident(yard, name, model, occasion, dialog));
}

export async function unloadModel(
  { depot, occupants }: Yard,
  engine: Engine,
  id: string,
  dialog: Dialog,
): Promise<void> {
  const { row, site } = engine;
  const hurt = (await occupants.all()).filter((occupant) => occupant.id === id && onEngine(occupant, site.url));
  await askToEnd("Unload", id, hurt, dialog);
  const custom = runningCustom(depot);
  if (custom?.url === site.url) return stopKept(custom);
  if (!row.unload) throw badUsage(`${site.url} has no way to unload a model.`);
  await row.unload(engine, id, dialog.signal);
}
