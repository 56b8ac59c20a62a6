import { mkdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import type { ModelChoice } from "../../protocol/entries.ts";
import { HearthError } from "../../protocol/errors.ts";
import type { ModelSearch } from "../../sdk/plugin.ts";
import { writeAtomic } from "../../store/atomic.ts";
import type { Values } from "../../store/settings-file.ts";
import { BACKENDS, coreSettings, type Settings } from "../../store/settings-table.ts";
import { attempt } from "../../workspace/look.ts";
import { textOf } from "./memory.ts";
import type { Agent } from "./roster.ts";

const KEYS = ["model", "backend", "baseUrl", "apiKeyEnv"] as const;
const FILE = "model.json";

const filled = z.string().check(z.minLength(1));
/** `defined` is what the definition said at the time, so that a later edit of it wins. */
const Saved = z.object({
  version: z.literal(1),
  choice: z.object({
    backend: z.enum(BACKENDS),
    baseUrl: z.string().check(z.refine((url) => !!coreSettings.baseUrl?.parse(url))),
    id: filled,
    window: z.number(),
    apiKeyEnv: z.optional(filled),
    file: z.optional(z.object({ path: filled, stamp: z.string() })),
  }),
  defined: z.record(z.string(), z.unknown()),
});

/** Who keeps a choice: an agent, or an owner with no definition. */
export type Chooser = Pick<Agent, "home" | "settings">;

function definedBy({ settings }: Chooser): Values {
  return Object.fromEntries(KEYS.flatMap((key) => (settings[key] ? [[key, settings[key]]] : [])));
}

export function savedChoice(chooser: Chooser): ModelChoice | undefined {
  const file = join(chooser.home, FILE);
  const text = textOf(file);
  if (!text) return undefined;
  const { data } = Saved.safeParse(attempt(() => JSON.parse(text)));
  if (!data) throw new HearthError("bad_settings", `${file} is damaged. Delete it, and choose a model with /model.`);
  return Bun.deepEquals(data.defined, definedBy(chooser)) ? data.choice : undefined;
}

export function saveChoice(chooser: Chooser, choice: ModelChoice): void {
  const { data } = Saved.safeParse({ version: 1, choice, defined: definedBy(chooser) });
  // A model that a plugin supplies cannot be found again by its address.
  if (!data) return;
  mkdirSync(chooser.home, { recursive: true, mode: 0o700 });
  writeAtomic(join(chooser.home, FILE), `${JSON.stringify(data, null, 2)}\n`);
}

/** The settings that name the agent's model. */
export function modelValues(chooser: Chooser, saved: ModelChoice | undefined): Values {
  if (!saved) return definedBy(chooser);
  const { id, file, backend, baseUrl, apiKeyEnv } = saved;
  return { model: file?.path ?? id, backend, baseUrl, ...(apiKeyEnv && { apiKeyEnv }) };
}

export function withoutModel(values: Values): Values {
  return Object.fromEntries(Object.entries(values).filter(([key]) => !KEYS.some((other) => other === key)));
}

/** A key and a kind of engine go with their address: the agent's never to another, and the user's never to the agent's. */
export function modelLayer(values: Values, settings: Settings, above: Values): Values {
  if (!values.baseUrl || values.baseUrl === settings.baseUrl) return values;
  if (above.baseUrl || (values.backend && above.backend && above.backend !== values.backend))
    return values.model ? { model: values.model } : {};
  return { ...(settings.apiKeyEnv && { apiKeyEnv: null }), ...(settings.backend && { backend: null }), ...values };
}

/** What the agent's layer of the settings held, which tells its values from those of other sources. */
export interface Preference {
  values: Values;
  saved?: ModelChoice;
}

/**
 * A setting outranks the model that a thread has used, and an agent's must not. A saved choice is sought as a
 * thread's own is, so it is found again on an engine that has moved.
 */
export function steer(search: ModelSearch, { values, saved }: Preference): ModelSearch {
  const { settings, options, known } = search;
  const own = known.own ?? saved;
  if (!own) return search;
  const dropped = KEYS.filter((key) => key in values && settings[key] === values[key] && !(key in options));

  return {
    ...search,
    known: { ...known, own },
    settings: { ...settings, ...Object.fromEntries(dropped.map((key) => [key, undefined])) },
  };
}
