import { size } from "../../protocol/text.ts";
import type { SizedModel } from "../library/model.ts";
import type { Hardware } from "./hardware.ts";
import { figure } from "./layers.ts";
import { type Load, type Need, needOf } from "./need.ts";

const VERDICTS = ["good", "tight", "spills", "no"] as const;

export interface Fit {
  verdict: (typeof VERDICTS)[number];
  window: number;
  need: Need;
  where: "gpu" | "cpu" | "split";
  /** One sentence with the figures. */
  reason: string;
}

const GIB = 2 ** 30;
const [GOOD, TIGHT] = [0.85, 0.98];
const WINDOWS = [32_768, 24_576, 16_384, 12_288, 8192];
/** What the driver and its runtime take of a card. */
const CARD_RESERVE = GIB / 2;
/** How many bytes of weights may be read for each token before replies become slow. */
const BRISK_BYTES = { cpu: 3 * GIB, integrated: 6 * GIB, card: Number.POSITIVE_INFINITY };

/** The system and the user's own programs keep a quarter of the RAM, up to 4 GiB. */
const ramRoom = ({ memory }: Hardware): number => memory - Math.min(memory / 4, 4 * GIB);

function gpuRoom(hardware: Hardware): number {
  const rooms = hardware.gpus.map(({ memory, shared }) =>
    shared ? Math.min(memory, ramRoom(hardware)) : Math.max(0, memory - CARD_RESERVE),
  );
  return rooms.reduce((sum, room) => sum + room, 0);
}

/** The bytes that loaded models may take together, on the GPUs and in RAM. */
export function capacityOf(hardware: Hardware): number {
  return ramRoom(hardware) + gpuRoom({ ...hardware, gpus: hardware.gpus.filter((gpu) => !gpu.shared) });
}

/** The bytes that a model may take and still run at full speed. */
export const roomOf = (hardware: Hardware): number => gpuRoom(hardware) || capacityOf(hardware);

function judge(model: SizedModel, hardware: Hardware, load: Load): Fit {
  const need = needOf(model, load);
  const [onGpu, capacity] = [gpuRoom(hardware), capacityOf(hardware)];
  const room = roomOf(hardware);
  const fit = (verdict: Fit["verdict"], where: Fit["where"], rest: string): Fit => {
    const reason = `It needs about ${size(need.total)} with a window of ${load.window.toLocaleString("en-US")}${rest}.`;
    return { verdict, window: load.window, need, where, reason };
  };
  if (need.total <= room * TIGHT) {
    const rest = `, of the ${size(room)} that a model may take ${onGpu ? "on the GPU" : "in RAM"}`;
    return fit(need.total <= room * GOOD ? "good" : "tight", onGpu ? "gpu" : "cpu", rest);
  }
  if (need.total <= capacity * TIGHT) {
    return fit("spills", "split", `, and the GPU has room for ${size(room * TIGHT)}; the rest runs slowly on the CPU`);
  }
  return fit("no", onGpu ? "split" : "cpu", `, and this machine has room for ${size(capacity * TIGHT)}`);
}

/**
 * Without a window in `load`, the largest one that gets the best verdict. Only total memory counts, not what is free,
 * so the plan is the same on every run.
 */
export function fitOf(model: SizedModel, hardware: Hardware, load: Partial<Load> = {}): Fit {
  const trained = model.facts.trainedWindow ?? Number.POSITIVE_INFINITY;
  const windows = load.window ? [load.window] : WINDOWS.map((window) => Math.min(window, trained));
  return windows
    .map((window) => judge(model, hardware, { ...load, window }))
    .reduce((best, fit) =>
      best.verdict === "no" || VERDICTS.indexOf(fit.verdict) < VERDICTS.indexOf(best.verdict) ? fit : best,
    );
}

/** A model that is not on this machine yet must also fit on its disk. */
function withDisk(fit: Fit, model: SizedModel, { freeDisk }: Hardware): Fit {
  if (fit.verdict === "no" || "files" in model || freeDisk === undefined || model.bytes <= freeDisk) return fit;
  const reason = `Its download is about ${size(model.bytes)}, and the disk has ${size(freeDisk)} free.`;
  return { ...fit, verdict: "no", reason };
}

/** All its parameters, and those that one token uses. Where they are not told, the usual 4.8 bits each are assumed. */
function parametersOf({ bytes, facts }: SizedModel): { all: number; active: number } {
  const of = (key: string): number => figure(facts, key);
  const all = facts.parameters ?? bytes / 0.6;
  const [experts, used] = [of("expert_count"), of("expert_used_count")];
  if (!experts || !used) return { all, active: all };
  const expert = 3 * of("embedding_length") * (of("expert_feed_forward_length") || of("feed_forward_length"));
  const idle = (of("block_count") - of("leading_dense_block_count")) * (experts - used) * expert;
  return { all, active: Math.max(all - idle, (all * used) / experts) };
}

/** A rule of thumb: larger is more capable, unless that makes it slow, cramped, or short of memory. */
function merit(model: SizedModel, { verdict, where, window }: Fit, { gpus }: Hardware): number {
  const { all, active } = parametersOf(model);
  const bytesEach = model.bytes / all;
  const onGpu = gpus.some((gpu) => gpu.integrated) ? BRISK_BYTES.integrated : BRISK_BYTES.card;
  const speed = Math.min(1, (where === "gpu" ? onGpu : BRISK_BYTES.cpu) / (active * bytesEach)) ** 2;
  const capability = Math.cbrt(all * all * active) * Math.min(1, bytesEach) ** 0.25;
  return capability * speed * Math.min(1, window / 16_384) * (verdict === "tight" ? 0.6 : 1);
}

/** Best first for a coding agent. Those that do not fit come last, the nearest miss first. */
export function rankModels<Model extends SizedModel>(
  models: readonly Model[],
  hardware: Hardware,
  load?: Partial<Load>,
): { model: Model; fit: Fit }[] {
  const tier = ({ facts }: Model, { verdict }: Fit): number =>
    verdict === "no" ? 4 : (facts.tools ? 0 : 2) + (verdict === "spills" ? 1 : 0);
  return models
    .map((model) => ({ model, fit: withDisk(fitOf(model, hardware, load), model, hardware) }))
    .sort(
      (a, b) =>
        tier(a.model, a.fit) - tier(b.model, b.fit) ||
        (a.fit.verdict === "no"
          ? a.fit.need.total - b.fit.need.total
          : merit(b.model, b.fit, hardware) - merit(a.model, a.fit, hardware)),
    );
}
