import { HearthError } from "../protocol/errors.ts";
import { oneLine } from "../protocol/text.ts";
import type { Values } from "../store/settings-file.ts";
import { BACKENDS, MANAGED } from "../store/settings-table.ts";

/** `ID`, or `ID at PLACE`. */
export function splitModelName(text: string): { id: string; place?: string } {
  const [, id = "", place] = /^(.*?)(?:\s+at\s+(\S+))?$/s.exec(text.trim()) ?? [];
  return { id, place };
}

/** The options that name a backend or an address. */
export function optionsAt(place: string): Values {
  const name = place.toLowerCase();
  const backend = BACKENDS.find((known) => known === name);
  if (backend) return { backend, baseUrl: null, apiKeyEnv: null };
  if (name === MANAGED || /[.:]/.test(name)) return { baseUrl: place };
  throw new HearthError("usage", `"${oneLine(place)}" is no URL, nor one of ${[...BACKENDS, MANAGED].join(", ")}.`);
}
