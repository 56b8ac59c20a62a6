// What a process and all its descendants use, from Linux's /proc. The fields are those of proc(5).
import { readdirSync, readFileSync } from "node:fs";

export interface Use {
  cpuMs: number;
  residentMiB: number;
  /** The sum of the living processes' high-water marks. */
  peakMiB: number;
}

const MS_PER_TICK = 10;
const FORKED_WITHOUT_EXEC = 0x40;
const NOTHING: Use = { cpuMs: 0, residentMiB: 0, peakMiB: 0 };

export const needsProc = (): string | undefined =>
  process.platform === "linux" ? undefined : "it reads Linux's /proc";

/** Empty for a process or thread that has just ended. */
function read(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

function children(pid: number): number[] {
  try {
    const lists = readdirSync(`/proc/${pid}/task`).map((task) => read(`/proc/${pid}/task/${task}/children`));
    return lists.join(" ").match(/\d+/g)?.map(Number) ?? [];
  } catch {
    return [];
  }
}

export const processTree = (pid: number): number[] => [pid, ...children(pid).flatMap(processTree)];

export function ownUse(pid: number): Use {
  const afterName = read(`/proc/${pid}/stat`).split(") ").at(-1)?.split(" ") ?? [];
  const field = (number: number): number => Number(afterName[number - 3] ?? 0);
  const cpuMs = (field(14) + field(15) + field(16) + field(17)) * MS_PER_TICK;
  // Until its exec, a child reports its parent's memory.
  const status = field(9) & FORKED_WITHOUT_EXEC ? "" : read(`/proc/${pid}/status`);
  const mebibytes = (key: string): number => Number(new RegExp(`${key}:\\s*(\\d+)`).exec(status)?.[1] ?? 0) / 1024;
  return { cpuMs, residentMiB: mebibytes("VmRSS"), peakMiB: mebibytes("VmHWM") };
}

export function treeUse(pid: number): Use {
  const add = (a: Use, b: Use): Use => ({
    cpuMs: a.cpuMs + b.cpuMs,
    residentMiB: a.residentMiB + b.residentMiB,
    peakMiB: a.peakMiB + b.peakMiB,
  });
  return processTree(pid).map(ownUse).reduce(add, NOTHING);
}
