import { badUsage } from "../protocol/errors.ts";
import { oneLine } from "../protocol/text.ts";
import type { Values } from "../store/settings-file.ts";
import { BACKENDS, coreSettings, MANAGED } from "../store/settings-table.ts";

/** `ID`, or `ID at PLACE`, which is a backend, a URL, or one after the other. */
export function splitModelName(text: string): { id: string; place?: string } {
  const [, id = "", place] = /^(.*?)(?:\s+at\s+((?:[a-z]+\s+)?\S+))?$/is.exec(text.trim()) ?? [];
  return { id, place };
}

/** The options that name a backend or an address. */
export function optionsAt(place: string): Values {
  const [first = "", url = null] = place.split(/\s+/);
  const name = first.toLowerCase();
  const backend = coreSettings.backend?.parse(name);
  if (backend) return { backend, baseUrl: url };
  if (name === MANAGED || /[.:]/.test(name)) return { baseUrl: place };
  throw badUsage(`"${oneLine(place)}" is no URL, nor one of ${[...BACKENDS, MANAGED].join(", ")}.`);
}
