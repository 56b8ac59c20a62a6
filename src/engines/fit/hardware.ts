import { existsSync, readdirSync, readFileSync, statfsSync } from "node:fs";
import { availableParallelism, cpus, freemem, totalmem } from "node:os";
import { dirname, join } from "node:path";
import { count, oneLine, size } from "../../protocol/text.ts";
import type { Env } from "../../store/paths.ts";
import { attempt } from "../../workspace/look.ts";
import type { Depot } from "../depot.ts";

export interface Gpu {
  vendor: "nvidia" | "amd" | "apple";
  name: string;
  memory: number;
  /** It is part of the processor, with memory no faster than the processor's. */
  integrated?: boolean;
  /** Its memory is a part of `Hardware.memory`, and no addition to it. */
  shared?: boolean;
}

/** Sizes are in bytes. */
export interface Hardware {
  memory: number;
  availableMemory: number;
  cores: number;
  gpus: Gpu[];
  /** Where models are downloaded to. Undefined if the file system does not tell. */
  freeDisk?: number;
}

/** What the operating system says, and the folder that holds its `proc` and `sys`. */
export interface System {
  root: string;
  memory: number;
  availableMemory: number;
  /** Such as "Apple M3 Pro". */
  appleChip?: string;
}

const [MIB, GIB] = [2 ** 20, 2 ** 30];

const thisSystem = (): System => ({
  root: "/",
  memory: totalmem(),
  availableMemory: freemem(),
  appleChip: process.platform === "darwin" && process.arch === "arm64" ? cpus()[0]?.model : undefined,
});

const textAt = (...path: string[]): string => attempt(() => readFileSync(join(...path), "utf8").trim()) ?? "";
const namesIn = (...path: string[]): string[] => attempt(() => readdirSync(join(...path)).sort()) ?? [];
const ancestry = (path: string): string[] => (dirname(path) === path ? [path] : [path, ...ancestry(dirname(path))]);

/** Empty when the program is missing, fails, or hangs as nvidia-smi does on a broken driver. */
async function output(env: Env, program: string, args: string[]): Promise<string> {
  const path = env.PATH && Bun.which(program, { PATH: env.PATH });
  const limits = { timeout: 5000, killSignal: "SIGKILL" } as const;
  const child = path && attempt(() => Bun.spawn([path, ...args], { env, stderr: "ignore", ...limits }));
  return child && (await child.exited) === 0 ? child.stdout.text() : "";
}

const CGROUPS = [
  { line: /^0::(.*)/m, mount: "", limit: "memory.max", used: /^anon (\d+)/m },
  { line: /^\d+:memory:(.*)/m, mount: "memory", limit: "memory.limit_in_bytes", used: /^total_rss (\d+)/m },
];

/** A container's or service's limit may be on any group above this process's own. */
function limitedMemory({ root, memory, availableMemory }: System): Pick<Hardware, "memory" | "availableMemory"> {
  const membership = textAt(root, "proc/self/cgroup");
  for (const { line, mount, limit, used } of CGROUPS) {
    for (const group of ancestry(line.exec(membership)?.[1] ?? "/")) {
      const folder = join(root, "sys/fs/cgroup", mount, group);
      const most = Number(textAt(folder, limit)) || Number.POSITIVE_INFINITY;
      const taken = Number(used.exec(textAt(folder, "memory.stat"))?.[1] ?? 0);
      memory = Math.min(memory, most);
      availableMemory = Math.min(availableMemory, Math.max(0, most - taken));
    }
  }
  return { memory, availableMemory };
}

async function nvidiaGpus(env: Env, memory: number): Promise<Gpu[]> {
  const query = ["--query-gpu=index,uuid,memory.total,name", "--format=csv,noheader,nounits"];
  const rows = (await output(env, "nvidia-smi", query)).matchAll(/^(\d+), ([^,\n]+), ([^,\n]+), (.+)$/gm);
  const visible = env.CUDA_VISIBLE_DEVICES?.split(",").map((id) => id.trim());
  return [...rows].flatMap(([, index, uuid = "", mebibytes, name = ""]): Gpu[] => {
    if (visible && !visible.some((id) => id === index || (id.startsWith("GPU-") && uuid.startsWith(id)))) return [];
    const gpu = { vendor: "nvidia", name: oneLine(name) } as const;
    if (Number(mebibytes) > 0) return [{ ...gpu, memory: Number(mebibytes) * MIB }];
    // Boards whose GPU uses the main memory report none.
    return /GB10|Thor|Orin/.test(name) ? [{ ...gpu, memory, integrated: true, shared: true }] : [];
  });
}

/** The files are those of https://docs.kernel.org/gpu/amdgpu/, where only an APU has a northbridge voltage. */
function amdGpus(root: string, memory: number): Gpu[] {
  const cards = namesIn(root, "sys/class/drm").filter((name) => /^card\d+$/.test(name));
  return cards.flatMap((card): Gpu[] => {
    const device = join(root, "sys/class/drm", card, "device");
    const own = Number(textAt(device, "mem_info_vram_total"));
    if (textAt(device, "vendor") !== "0x1002" || !own) return [];
    const gpu = { vendor: "amd", name: oneLine(textAt(device, "product_name")) || "AMD Radeon", memory: own } as const;
    if (!namesIn(device, "hwmon").some((name) => existsSync(join(device, "hwmon", name, "in1_input")))) return [gpu];
    // An APU works in the larger of what the firmware set aside for it and what it may borrow from the system.
    const borrowed = Math.min(memory, Number(textAt(device, "mem_info_gtt_total")));
    return [{ ...gpu, memory: Math.max(own, borrowed), integrated: true, shared: borrowed > own }];
  });
}

/** Metal gets about two thirds of the memory, or three quarters from 36 GiB, unless the user has set a limit. */
async function appleGpu(env: Env, name: string, memory: number): Promise<Gpu> {
  const set = Number(await output(env, "sysctl", ["-n", "iogpu.wired_limit_mb"])) * MIB;
  const usual = Math.floor(memory * (memory >= 36 * GIB ? 3 / 4 : 2 / 3));
  return { vendor: "apple", name, memory: Math.min(memory, set || usual), integrated: true, shared: true };
}

function freeDiskAt(path: string): number | undefined {
  const disk = attempt(() => statfsSync(ancestry(path).find(existsSync) ?? path));
  return disk?.blocks ? disk.bavail * disk.bsize : undefined;
}

export async function readHardware({ env, models }: Depot, system = thisSystem()): Promise<Hardware> {
  const { memory, availableMemory } = limitedMemory(system);
  const all = system.appleChip
    ? [await appleGpu(env, system.appleChip, memory)]
    : [...(await nvidiaGpus(env, memory)), ...amdGpus(system.root, memory)];
  // llama.cpp uses an integrated GPU only when there is no other.
  const cards = all.filter((gpu) => !gpu.integrated);
  const gpus = cards.length > 0 ? cards : all;
  return { memory, availableMemory, cores: availableParallelism(), gpus, freeDisk: freeDiskAt(models) };
}

export function describeHardware({ memory, cores, gpus, freeDisk }: Hardware): string {
  const graphics = gpus.map((gpu) => `${gpu.name} with ${size(gpu.memory)}${gpu.shared ? " of it" : ""}`);
  const disk = freeDisk === undefined ? [] : [`${size(freeDisk)} of free disk`];
  return [count(cores, "core"), `${size(memory)} of RAM`, graphics.join(" + ") || "no GPU", ...disk].join(", ");
}
