import type { ModelConfig } from "../../engines/controls/config.ts";
import { keysOn } from "../../engines/controls/table.ts";
import { badUsage } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { foldKey } from "../../store/settings-file.ts";
import { configAt, refuse, saveValues, store } from "./change.ts";
import { summaryOf, valuesOn } from "./form.ts";
import { faultIn, unavailable } from "./limits.ts";
import type { Desk } from "./subject.ts";

const NAME = /^[\p{L}\p{N}][\p{L}\p{N} ._-]{0,39}$/u;

function find({ thread }: Desk, name: string): [name: string, values: ModelConfig] | undefined {
  return Object.entries(thread.settings.presets ?? {}).find(([other]) => foldKey(other) === foldKey(name));
}

function named(desk: Desk, name: string): [name: string, values: ModelConfig] {
  const preset = find(desk, name);
  if (preset) return preset;
  const names = Object.keys(desk.thread.settings.presets ?? {}).join(", ");
  const others = names ? `There are: ${oneLine(names, 300)}.` : "Save one with /modelcfg save NAME.";
  throw badUsage(`There is no preset "${oneLine(name)}". ${others}`);
}

export async function usePreset(desk: Desk, wanted: string): Promise<string> {
  const [name, preset] = named(desk, wanted);
  const keys = keysOn("Inference");
  const skipped = keys.filter((key) => preset[key] !== undefined && unavailable(desk, key));
  const values = Object.fromEntries(keys.map((key) => [key, skipped.includes(key) ? undefined : preset[key]]));
  refuse(await faultIn(desk, values));
  const without = skipped.length > 0 ? `, without ${skipped.join(", ")}, which this engine cannot be told` : "";
  return (await saveValues(desk, values)) ?? `Now using the preset ${name}${without}.`;
}

export async function savePreset(desk: Desk, name: string): Promise<string> {
  if (!NAME.test(name)) refuse("A preset's name has 1 to 40 letters, digits, spaces, dots or dashes.");
  const values = valuesOn("Inference", configAt(desk));
  const [, before] = find(desk, name) ?? [];
  await store(desk, ["presets", name], values);
  const replaced = before ? ` It was: ${summaryOf(before) || "all defaults"}.` : "";
  return `Saved the preset ${name}: ${summaryOf(values) || "all defaults"}.${replaced}`;
}

export async function deletePreset(desk: Desk, wanted: string): Promise<string> {
  const [name] = named(desk, wanted);
  await store(desk, ["presets", name], undefined);
  if (find(desk, name)) refuse(`The preset ${name} comes from another source of settings. See: hearth config list`);
  return `Deleted the preset ${name}.`;
}
