import { readFileSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { expandHome } from "../../store/paths.ts";
import { attempt } from "../../workspace/look.ts";
import type { Depot } from "../depot.ts";
import type { LocalModel } from "./model.ts";

export interface Place {
  path: string;
  source: LocalModel["source"];
}

export const expand = ({ home }: Depot, path: string): string => resolve(expandHome(path, home));

/** A moved home is named in a pointer file, and a moved models folder in the settings. */
function lmStudioFolders({ home }: Depot): unknown[] {
  const pointed = attempt(() => readFileSync(join(home, ".lmstudio-home-pointer"), "utf8").trim());
  const homes = pointed && isAbsolute(pointed) ? [pointed] : [join(home, ".lmstudio"), join(home, ".cache/lm-studio")];
  return homes.flatMap((folder) => [
    attempt(() => JSON.parse(readFileSync(join(folder, "settings.json"), "utf8")).downloadsFolder),
    join(folder, "models"),
  ]);
}

/** `llama-server -hf` downloads to the Hugging Face cache now, and did to a folder of its own before. */
function downloadCaches({ home, env }: Depot): unknown[] {
  const cache = env.XDG_CACHE_HOME || join(home, ".cache");
  return [
    env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE || join(env.HF_HOME || join(cache, "huggingface"), "hub"),
    env.LLAMA_CACHE,
    join(cache, "llama.cpp"),
    join(home, "Library/Caches/llama.cpp"),
  ];
}

/** Where models may be. Of two copies, the one in the earlier place is listed. */
export function placesOf(depot: Depot, roots: readonly string[]): Place[] {
  const named = (source: Place["source"], paths: readonly unknown[]): Place[] =>
    paths.flatMap((path) => (typeof path === "string" && path.trim() ? [{ path: expand(depot, path), source }] : []));
  return [
    ...named("hearth", [depot.models]),
    ...named("lmstudio", lmStudioFolders(depot)),
    ...named("huggingface", downloadCaches(depot)),
    ...named("custom", roots),
  ];
}
