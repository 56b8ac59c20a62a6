import { totalmem } from "node:os";
import { join } from "node:path";
import type { Dialog } from "../../agent/dialog.ts";
import { ModelError, type ModelInfo } from "../../agent/model.ts";
import { HearthError } from "../../protocol/errors.ts";
import { awaitLock } from "../../store/lock.ts";
import type { Settings } from "../../store/settings-table.ts";
import type { Loader, Residence } from "../backend.ts";
import { configOf } from "../controls/config.ts";
import { conflictIn, withLoadMode } from "../controls/fields.ts";
import type { Depot } from "../depot.ts";
import { type Kept, pidOf } from "../keeper.ts";
import { complaintIn } from "../launch.ts";
import type { LocalModel } from "../library/model.ts";
import { asker } from "../probe.ts";
import { loadOnRouter, type Routed, routedModel, routedModels, unloadOnRouter } from "../router.ts";
import { cacheFolder } from "./caches.ts";
import { fitFor, presetFor, projectorOf, servesAs } from "./plan.ts";
import { type Flags, presetsOf, setPreset } from "./presets.ts";
import { knows, runningServer, startedAsWanted, startServer } from "./server.ts";

const PROBE_MS = 5000;
const MIB = 2 ** 20;
/** llama-server's own default for the caches of other conversations that it keeps in RAM. */
const MOST_CACHE_RAM = 8192 * MIB;

const MICRO_BATCH = 512;
const CHECKPOINTS = { least: 4, most: 32 };
const CHECKPOINT_TOKENS = 1024;

const refuses = async ({ port }: Routed, signal: AbortSignal): Promise<boolean> =>
  /refused/.test((await asker({ url: `http://127.0.0.1:${port}` }, PROBE_MS, signal)("/health")).error?.message ?? "");

/** The router often misses the end of a model's server, and would call it loading or loaded for ever. */
function deathWatch(server: Kept, signal: AbortSignal): (model: Routed) => Promise<boolean> {
  let listened = false;
  return async (model) => {
    if (!(await refuses(model, signal))) {
      listened = true;
      return false;
    }
    if (listened) return true;
    const { livingProcesses } = await import("../../workspace/processes-tree.ts");
    const expected = (await routedModels(server, signal)).filter(({ state }) => state !== "absent");
    const router = pidOf(server);
    return livingProcesses().filter(({ parent }) => parent === router).length < expected.length;
  };
}

/** Unloading a model whose server has died leaves the router with an order to stop its next one, so one is given up. */
async function clear(server: Kept, model: Routed, signal: AbortSignal): Promise<void> {
  const dead = await refuses(model, signal);
  await unloadOnRouter(server, model.id, signal);
  if (!dead) return;
  await loadOnRouter(server, model.id, signal, async () => true);
  await unloadOnRouter(server, model.id, signal);
}

/** Loads one model on Hearth's own llama-server. `use` is told the server that requests should go to. */
export function managedLoader(
  depot: Depot,
  local: LocalModel,
  info: ModelInfo,
  settings: Settings,
  use: (server: Kept) => void,
): Loader {
  const { id } = local;
  /** Once the model has been found as wanted, it is not loaded again because another copy wants it otherwise. */
  let accepted: number | undefined;
  let images = false;

  const suits = async (server: Kept): Promise<boolean> =>
    startedAsWanted(server, depot, settings) && servesAs(presetsOf(server)[id], depot, local, settings);

  async function state(signal: AbortSignal): Promise<Residence> {
    const server = runningServer(depot);
    const model = server && (await routedModel(server, id, signal).catch(unlessUnreachable));
    if (!server || !model || model.state === "absent") return "absent";
    if (model.state === "ready" && (await refuses(model, signal))) return "absent";
    use(server);
    if (accepted !== model.port && !(await suits(server))) return "different";
    if (images && !presetsOf(server)[id]?.flags.mmproj) return "different";
    accepted = model.port;
    return model.state;
  }

  async function prepare(server: Kept, dialog: Dialog, spared: readonly string[]): Promise<void> {
    const { signal } = dialog;
    const conflict = conflictIn(configOf(settings, id));
    if (conflict) throw new HearthError("bad_settings", `${id} cannot be loaded. ${conflict}`);
    const preset = await presetFor(depot, local, settings, images);
    const fit = await fitFor(depot, local, settings, preset.window);
    if (fit.verdict === "no" && preset.planned) {
      const advice = "Choose a smaller model (`hearth models fit`), or pass --context to load it anyway.";
      throw new HearthError("too_large", `${id} does not fit this machine. ${fit.reason} ${advice}`);
    }
    if (fit.verdict === "no" || fit.verdict === "spills") dialog.warn(`${id} will be slow. ${fit.reason}`);
    for (const other of await routedModels(server, signal)) {
      if (other.state !== "absent" && !spared.includes(other.id)) await clear(server, other, signal);
    }
    const spareRam = totalmem() - (fit.where === "gpu" && process.platform !== "darwin" ? 0 : fit.need.total);
    // Each copies what a sliding window or a recurrent layer holds, so that a changed prompt can start from there.
    const checkpoint = (await fitFor(depot, local, settings, CHECKPOINT_TOKENS)).need.cache;
    const extra: Flags = {
      // Progress is told, and a cancel noticed, once a batch. One micro-batch is no slower, unless GPUs take turns.
      ...(fit.where === "cpu" && { "batch-size": preset.flags["ubatch-size"] ?? MICRO_BATCH }),
      "ctx-checkpoints": Math.max(CHECKPOINTS.least, Math.min(CHECKPOINTS.most, Math.floor(spareRam / 4 / checkpoint))),
      "cache-ram": Math.max(0, Math.floor(Math.min(MOST_CACHE_RAM, spareRam / 4) / MIB)),
      "slot-save-path": cacheFolder(depot, true),
    };
    const hasModes =
      (preset.flags.mmap ?? preset.flags.mlock) !== undefined && (await knows(server.recipe ?? "", "mmap+mlock"));
    setPreset(server, id, hasModes ? { ...preset, flags: withLoadMode(preset.flags) } : preset, extra);
    await routedModels(server, signal, true).catch((error: unknown) => {
      // A flag that this build does not know would stop every other model too.
      if (!signal.aborted) setPreset(server, id);
      throw error instanceof ModelError
        ? new HearthError("engine_failed", `Cannot load ${id}: ${error.message}`)
        : error;
    });
  }

  async function load(dialog: Dialog, spared: readonly string[]): Promise<void> {
    const { signal } = dialog;
    const server = await startServer(depot, settings, signal, spared.length === 0);
    use(server);
    const failure = async (prefix?: string): Promise<HearthError> =>
      new HearthError("engine_failed", `llama.cpp could not load ${id}${await complaintIn(server.folder, prefix)}`);
    // Else a copy that has just found the model absent would unload it from under the one that got there first.
    using _alone = await awaitLock(join(server.folder, "load.lock"), signal);
    try {
      if (!/loading|ready/.test(await state(signal))) await prepare(server, dialog, spared);
      const model = await loadOnRouter(server, id, signal, deathWatch(server, signal));
      accepted = model.port;
      if (model.state === "ready") return;
      if (model.state === "loading") await clear(server, model, signal);
      throw await failure(`[${`${model.port}`.padStart(5)}]`);
    } catch (error) {
      throw error instanceof ModelError && error.code === "unreachable" ? await failure() : error;
    }
  }

  async function remarks(): Promise<string[]> {
    const server = runningServer(depot);
    const asked = server && Math.min(presetsOf(server)[id]?.window ?? 0, settings.context ?? Infinity);
    return asked && info.window < asked ? [`${id} was loaded with a window of ${info.window}, not ${asked}.`] : [];
  }

  function expectImages(): void {
    images = !!projectorOf(local, settings);
  }

  return { needed: true, expectImages, state, load, remarks };
}

function unlessUnreachable(error: unknown): undefined {
  if (error instanceof ModelError && error.code === "unreachable") return undefined;
  throw error;
}
