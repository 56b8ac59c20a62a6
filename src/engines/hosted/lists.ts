import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fieldsOf, listOf, parseJson } from "../../models/loose-json.ts";
import { writeAtomic } from "../../store/atomic.ts";
import { attempt } from "../../workspace/look.ts";
import type { Offer } from "../backend.ts";
import type { Depot } from "../depot.ts";
import type { Address } from "./keys.ts";

const FRESH_MS = 24 * 3600_000;

const fileOf = ({ data }: Depot, { backend, url }: Address): string =>
  join(data, "model-lists", `${backend}-${Bun.hash(url).toString(36)}.json`);

/** The models as they were last listed. A damaged file is as good as none. */
export function keptList(depot: Depot, address: Address): { offers: Offer[]; stale: boolean } | undefined {
  const { time, offers } = fieldsOf(parseJson(attempt(() => readFileSync(fileOf(depot, address), "utf8")) ?? ""));
  const usable = listOf(offers).filter(({ id }) => typeof id === "string") as unknown as Offer[];
  return usable.length > 0 ? { offers: usable, stale: !(Date.now() - Number(time) < FRESH_MS) } : undefined;
}

/** A list that cannot be kept is only asked for again. */
export function keepList(depot: Depot, address: Address, offers: Offer[]): void {
  const file = fileOf(depot, address);
  attempt(() => {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeAtomic(file, JSON.stringify({ time: Date.now(), offers }));
  });
}
