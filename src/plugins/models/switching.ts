import { existsSync } from "node:fs";
import type { Dialog } from "../../agent/dialog.ts";
import type { Model } from "../../agent/model.ts";
import type { Thread } from "../../agent/thread.ts";
import { type Engine, type Offer, placeOf } from "../../engines/backend.ts";
import { choiceBehind } from "../../engines/connect.ts";
import { asOutcome, identify, ROWS } from "../../engines/find.ts";
import { hostedAddress } from "../../engines/hosted/wanted.ts";
import { NOT_INSTALLED } from "../../engines/managed/server.ts";
import { choicesOf } from "../../engines/prefer.ts";
import { allEngines } from "../../engines/search.ts";
import { installedEngines, isStartable, startEngine } from "../../engines/start.ts";
import { isLoopback } from "../../models/http.ts";
import { latest, type ModelChoice } from "../../protocol/entries.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { CommandOutcome } from "../../protocol/methods.ts";
import { count } from "../../protocol/text.ts";
import { splitModelName } from "../../sdk/model-name.ts";
import type { CommandContext } from "../../sdk/plugin.ts";
import { keyFile } from "../../store/key-files.ts";
import { isHosted, SERVICES } from "../../store/services.ts";
import type { Values } from "../../store/settings-file.ts";
import {
  BACKENDS,
  type Backend,
  coreSettings,
  ENGINE_BACKENDS,
  HOSTED_BACKENDS,
  type HostedBackend,
  isAgentBackend,
  MANAGED,
} from "../../store/settings-table.ts";
import { describe, loadedAmong, optionsFor, priceText } from "./lookup.ts";
import { loadNow, unloadModel } from "./residence.ts";
import type { Yard } from "./yard.ts";

const SET_UP = { label: "Get a model", detail: "one that fits this machine", command: "/setup" };
const AGENTS = { label: "A vendor's agent", detail: "Claude Code, Codex and others", command: "/vendor" };

function enginesOf({ depot }: Yard, { settings, entries }: Thread, { dialog }: CommandContext): Promise<Engine[]> {
  return allEngines(settings, { own: latest(entries, "model"), depot }, dialog.signal);
}

function where(model: Model): string {
  const engine = choiceBehind(model)?.engine;
  return `${model.info.id}${engine ? ` on ${placeOf(engine)}` : ""}`;
}

/** An Ollama keeps a model for long after its last request, and the next engine would find the memory taken. */
async function release(yard: Yard, before: ModelChoice | undefined, next: Model, { signal }: Dialog): Promise<void> {
  if (before?.backend !== "ollama" || !isLoopback(before.baseUrl) || next.info.baseUrl !== MANAGED) return;
  if ((await yard.occupants.all()).length > 0) return;
  const engine = await identify({ url: before.baseUrl }, { backend: "ollama" }, signal).catch(asOutcome);
  if ("offers" in engine && engine.offers.some(({ id, loaded }) => loaded && id === before.id))
    await engine.row.unload?.(engine, before.id, signal);
}

async function goOnWith(
  yard: Yard,
  thread: Thread,
  options: Values,
  { dialog, useModel }: CommandContext,
): Promise<string> {
  const model = await useModel(options, async (next) => {
    await release(yard, latest(thread.entries, "model"), next, dialog);
    await loadNow(yard, next, dialog, "request");
  });
  return `Now using ${where(model)}.`;
}

function modelChoices(engines: Engine[]): NonNullable<CommandOutcome["choices"]> {
  return choicesOf(engines).map((choice) => ({
    label: choice.offer.id,
    detail: describe(choice),
    command: `/model ${choice.offer.id} at ${placeWords(choice.engine)}`,
  }));
}

const placeWords = ({ row, site }: Engine): string => (isHosted(row.name) ? `${row.name} ${site.url}` : site.url);

/** Where "NAME", "URL" or "NAME URL" leads. A hosted API that the thread is on keeps its address. */
function placeNamed(text: string, { settings, entries }: Thread): { backend?: Backend; baseUrl: string | null } {
  const [first = "", url] = text.trim().split(/\s+/);
  const backend = coreSettings.backend?.parse(first);
  if (!backend) return { baseUrl: text.trim() };
  if (url || !isHosted(backend)) return { backend, baseUrl: url ?? null };
  const now = hostedAddress(settings, latest(entries, "model"));
  return { backend, baseUrl: now?.backend === backend ? now.url : SERVICES[backend].url };
}

/** The models of a hosted API to choose from, since none that costs money is chosen unasked. */
async function offerHosted(
  yard: Yard,
  thread: Thread,
  place: { backend: HostedBackend; baseUrl: string | null },
  context: CommandContext,
): Promise<string | CommandOutcome> {
  const engine = await (await import("./services.ts")).engineAt(yard.depot, thread, place, context.dialog.signal);
  if (!engine.hosted) return goOnWith(yard, thread, { ...place, model: null }, context);
  // Enter takes the first, so that is one that costs nothing, if there is any.
  const costs = (offer: Offer): number => Number(priceText(offer) !== "free");
  const choices = modelChoices([{ ...engine, offers: engine.offers.toSorted((a, b) => costs(a) - costs(b)) }]);
  if (choices.length > 0) return { text: `${placeOf(engine)}: text leaves this machine`, choices };
  return `${placeOf(engine)} lists no models. Name one: /model ID at ${placeWords(engine)}`;
}

export async function switchModel(
  yard: Yard,
  thread: Thread,
  text: string,
  context: CommandContext,
): Promise<string | CommandOutcome> {
  const { id: name, place } = splitModelName(text);
  if (place) return goOnWith(yard, thread, { model: name, ...placeNamed(place, thread) }, context);
  const engines = await enginesOf(yard, thread, context);
  const current = latest(thread.entries, "model")?.baseUrl ?? thread.settings.baseUrl;
  if (name) return goOnWith(yard, thread, optionsFor(name, engines, current), context);
  // A hosted API's hundreds of models would bury the local ones.
  const local = modelChoices(engines.filter(({ hosted }) => !hosted));
  return { text: "Model", choices: [...local, ...hostedChoices(yard, engines, false), SET_UP] };
}

/** The hosted API that the thread is on, and those for which there is a key, or with `all` the others too. */
function hostedChoices({ depot }: Yard, engines: Engine[], all: boolean): NonNullable<CommandOutcome["choices"]> {
  return HOSTED_BACKENDS.flatMap((name) => {
    const { title, url, variable } = SERVICES[name];
    const engine = engines.find(({ row, hosted }) => hosted && row.name === name);
    const ready = engine || depot.env[variable] || existsSync(keyFile(depot.data, url));
    const detail = ready ? "hosted models; text leaves this machine" : "hosted models; needs a key";
    return ready || all ? { label: engine ? placeOf(engine) : title, detail, command: `/backend ${name}` } : [];
  });
}

function backendChoices(yard: Yard, engines: Engine[]): CommandOutcome {
  const running = engines
    .filter(({ hosted }) => !hosted)
    .map((engine) => ({
      label: placeOf(engine),
      detail: count(choicesOf([engine]).length, "model"),
      command: `/backend ${placeWords(engine)}`,
    }));
  const stopped = installedEngines(yard.depot)
    .filter((name) => !engines.some(({ row }) => row.name === name))
    .map((name) => ({ label: ROWS[name].title, detail: "not running; starts it", command: `/backend ${name}` }));
  const own = { label: "Hearth's llama.cpp", detail: "not installed; sets it up", command: "/setup" };
  return {
    text: "Backend",
    choices: [
      ...running,
      ...stopped,
      ...(engines.some(({ managed }) => managed) ? [] : [own]),
      ...hostedChoices(yard, engines, true),
      AGENTS,
    ],
  };
}

export async function switchBackend(
  yard: Yard,
  thread: Thread,
  text: string,
  context: CommandContext,
): Promise<string | CommandOutcome> {
  const name = text.trim().toLowerCase();
  if (isAgentBackend(name)) return goOnWith(yard, thread, { backend: name, baseUrl: null, model: null }, context);
  const place = placeNamed(text, thread);
  if (isHosted(place.backend)) return offerHosted(yard, thread, { ...place, backend: place.backend }, context);
  if (name === MANAGED || /[.:]/.test(name)) return goOnWith(yard, thread, { ...place, model: null }, context);
  const backend = ENGINE_BACKENDS.find((known) => known === name);
  if (name && !backend) throw badUsage(`Give a URL, or one of ${[...BACKENDS, MANAGED].join(", ")}.`);
  const engines = await enginesOf(yard, thread, context);
  if (!backend) return backendChoices(yard, engines);
  const found = engines.find(({ row }) => row.name === backend)?.site.url;
  const baseUrl = found ?? (isStartable(backend) ? await startEngine(backend, yard.depot, context.dialog) : undefined);
  if (baseUrl) return goOnWith(yard, thread, { backend, baseUrl, model: null }, context);
  const reason = backend === "llamacpp" ? NOT_INSTALLED : "No such server was found. Give its URL: /backend URL";
  throw new HearthError("no_engine", reason);
}

export async function loadOwn(yard: Yard, _: Thread, text: string, context: CommandContext): Promise<string> {
  if (text.trim()) throw badUsage(`/load takes no name. To go on with another model: /model ${text}`);
  const { dialog, useModel } = context;
  const model = await useModel({}, (found) => loadNow(yard, found, dialog, "load"));
  if (!choiceBehind(model)?.loader) return `${where(model)} is loaded by its server, not by Hearth.`;
  return `${where(model)} is loaded, with a window of ${model.info.window}.`;
}

export async function unloadOwn(yard: Yard, thread: Thread, text: string, context: CommandContext): Promise<string> {
  const own = latest(thread.entries, "model");
  const engines = await enginesOf(yard, thread, context);
  const among = own && !text.trim() ? engines.filter(({ site }) => site.url === own.baseUrl) : engines;
  const { engine, offer } = loadedAmong(among, text.trim() || own?.id);
  await unloadModel(yard, engine, offer.id, context.dialog);
  return `Unloaded ${offer.id}. A message to it loads it again.`;
}
