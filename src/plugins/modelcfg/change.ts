import { badValue, keyNamed, unknownControl } from "../../engines/controls/check.ts";
import { type ControlKey, configOf, type ModelConfig } from "../../engines/controls/config.ts";
import { conflictIn } from "../../engines/controls/fields.ts";
import { CONTROLS } from "../../engines/controls/table.ts";
import { file, fileOrNone, NONE } from "../../engines/controls/values.ts";
import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { spelled, valuesOn } from "./form.ts";
import { faultIn, unavailable, whyNoReload } from "./limits.ts";
import { isInline, pathFrom } from "./schema.ts";
import type { Desk } from "./subject.ts";

export const configAt = ({ thread, info }: Desk): ModelConfig => configOf(thread.settings, info.id);

export function refuse(reason: string | undefined): void {
  if (reason) throw badUsage(reason);
}

/** Saves one key in the user's settings, and has the thread read them again. */
export async function store({ host, thread, refresh }: Desk, key: string[], value: unknown): Promise<void> {
  await host.call("settings.set", { cwd: thread.cwd, key, value });
  await refresh();
}

/** Undefined unsets. Returns a warning where another source of settings has the last word. */
export async function saveValues(desk: Desk, values: ModelConfig): Promise<string | undefined> {
  for (const [key, value] of Object.entries(values)) await store(desk, ["models", desk.info.id, key], value);
  const outranked = (Object.keys(values) as ControlKey[]).filter((key) => configAt(desk)[key] !== values[key]);
  if (outranked.length === 0) return undefined;
  return `Saved, but another source of settings still sets ${outranked.join(", ")}. See: hearth config list`;
}

function parsed({ thread, depot }: Desk, key: ControlKey, text: string): unknown {
  const { kind } = CONTROLS[key];
  const isPath =
    kind === file || (kind === fileOrNone && text.toLowerCase() !== NONE) || (key === "jsonSchema" && !isInline(text));
  const value = kind.parse(isPath ? pathFrom(thread.cwd, depot, text) : text);
  if (value === undefined) refuse(badValue(key, text));
  return value;
}

/** A draft model and speculation by draft come and go together. */
function withPartner(key: ControlKey, value: unknown, { speculation }: ModelConfig): ModelConfig {
  if (key !== "draftModel" || (!value && speculation !== "draft")) return { [key]: value };
  return { draftModel: value as string | undefined, speculation: value ? "draft" : undefined };
}

/** With no text, unsets it. That is also allowed for a greyed control, whose value another engine may have left. */
export async function setControl(desk: Desk, name: string, text: string): Promise<string> {
  const key = keyNamed(name);
  if (!key) throw badUsage(unknownControl(name));
  const { label, tab } = CONTROLS[key];
  const greyed = unavailable(desk, key);
  if (text && greyed) refuse(`${label} cannot be set here. ${greyed}`);
  const before = configAt(desk);
  const value = text ? parsed(desk, key, text) : undefined;
  const values = withPartner(key, value, before);
  // A conflict that was written by hand must not block the changes that mend it.
  const conflict = desk.target === "managed" ? conflictIn({ ...before, ...values }) : undefined;
  refuse(conflict === conflictIn(before) ? undefined : conflict);
  refuse(await faultIn(desk, values));

  const now = `${label} is ${text ? oneLine(spelled(value), 200) : "left to the engine"}.`;
  const waits = tab === "Load" && !greyed ? " It takes effect with Apply and reload (/modelcfg apply)." : "";
  return (await saveValues(desk, values)) ?? now + waits;
}

export async function applyLoad(desk: Desk): Promise<string> {
  const { target, info } = desk;
  refuse(whyNoReload(desk));
  if (target === "managed")
    refuse(conflictIn(configAt(desk)) ?? (await faultIn(desk, valuesOn("Load", configAt(desk)))));
  try {
    const { text } = await desk.load();
    return text ?? `${info.id} is loaded with these settings.`;
  } catch (error) {
    const { code, message } = toFailure(error);
    if (code === "interrupted") throw error;
    throw new HearthError(code, `The settings are saved, but the model did not load with them. ${message}`);
  }
}
