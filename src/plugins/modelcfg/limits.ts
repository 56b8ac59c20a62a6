import { statSync } from "node:fs";
import type { ControlKey, ModelConfig } from "../../engines/controls/config.ts";
import { SPEC_TYPES, whyNot } from "../../engines/controls/fields.ts";
import { CONTROLS } from "../../engines/controls/table.ts";
import { NONE } from "../../engines/controls/values.ts";
import { factsOf } from "../../engines/library/facts.ts";
import { readHeader } from "../../engines/library/gguf.ts";
import { modelAt } from "../../engines/library/scan.ts";
import { knows, serverProgram } from "../../engines/managed/server.ts";
import { toFailure } from "../../protocol/errors.ts";
import { readSchema } from "./schema.ts";
import type { Desk } from "./subject.ts";

/** Why Hearth cannot load the model again. */
export function whyNoReload({ target, info, choice }: Desk): string | undefined {
  if (info.fleeting) return "The profile in the environment fixes how this model loads.";
  const loads = choice?.loader && CONTROLS.window.names[target];
  return loads ? undefined : "Hearth does not load this model, so there is nothing to apply.";
}

/** Why a control is greyed. */
export function unavailable(desk: Desk, key: ControlKey): string | undefined {
  const reason = whyNot(desk.target, key, desk.choice?.offer);
  if (reason || CONTROLS[key].tab !== "Load") return reason;
  const outranked = key === "window" && desk.thread.settings.context;
  return outranked ? "--context or the setting context decides it for every model. Unset that." : whyNoReload(desk);
}

export async function whyNotSpeculate(desk: Desk, mode: keyof typeof SPEC_TYPES): Promise<string | undefined> {
  if (mode === "off") return undefined;
  if (mode === "heads" && !desk.facts?.draftHeads) return "This model's header lists no prediction heads.";
  const program = serverProgram(desk.depot, desk.thread.settings);
  if (program && (await knows(program, SPEC_TYPES[mode]))) return undefined;
  return `The installed llama-server has no --spec-type ${SPEC_TYPES[mode]}. Install a newer one.`;
}

async function projectorFault(path: string): Promise<string | undefined> {
  try {
    return factsOf(await readHeader(path)).kind === "projector" ? undefined : `${path} is not a projector.`;
  } catch (error) {
    return `${path} ${toFailure(error).message}.`;
  }
}

const missing = (path: string): string | undefined =>
  statSync(path, { throwIfNoEntry: false })?.isFile() ? undefined : `${path} is not a file.`;

type Checks = { [Key in ControlKey]?: (value: NonNullable<ModelConfig[Key]>, desk: Desk) => unknown };

/** What is wrong with a value of the right form, for this model on this machine. Each returns the reason, or throws. */
const CHECKS: Checks = {
  window(window, { choice }) {
    const trained = choice?.offer.trainedWindow ?? Infinity;
    return window > trained && `The model was trained for ${trained} tokens, and the engine gives it no more.`;
  },
  projector: (path) => (path === NONE ? undefined : (missing(path) ?? projectorFault(path))),
  template: missing,
  speculation: (mode, desk) => whyNotSpeculate(desk, mode),
  draftModel: async (path, { depot }) => void (await modelAt(depot, path)),
  jsonSchema: async (given, { thread, depot }) => void (await readSchema(given, thread.cwd, depot)),
};

/** The first reason why these values cannot be used. */
export async function faultIn(desk: Desk, values: ModelConfig): Promise<string | undefined> {
  for (const [key, value] of Object.entries(values)) {
    const fault = value !== undefined && (await CHECKS[key as ControlKey]?.(value as never, desk));
    if (typeof fault === "string") return fault;
  }
  return undefined;
}
