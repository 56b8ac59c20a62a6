import type { Model } from "../../agent/model.ts";
import type { Thread } from "../../agent/thread.ts";
import { depotOf } from "../../engines/depot.ts";
import type { FormRow } from "../../protocol/form.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import type { CommandResult, PluginContext, SubcommandContext } from "../../sdk/plugin.ts";
import { applyLoad, setControl } from "./change.ts";
import { formOf } from "./form.ts";
import { deletePreset, savePreset, usePreset } from "./presets.ts";
import { type Desk, subjectOf } from "./subject.ts";

const VERBS = new Map(Object.entries({ apply: applyLoad, preset: usePreset, save: savePreset, delete: deletePreset }));

const change = (desk: Desk, word: string, rest: string): Promise<string> =>
  VERBS.get(word.toLowerCase())?.(desk, rest) ?? setControl(desk, word, rest);

export async function modelcfg(context: PluginContext, thread: Thread, model: Model, text: string): CommandResult {
  const { host, paths, env } = context;
  const desk: Desk = {
    ...{ ...subjectOf(model), thread, host, depot: depotOf(paths, env) },
    refresh: () => host.call("thread.configure", { thread: thread.id, options: {} }),
    load: () => host.call("command.run", { thread: thread.id, name: "load", text: "" }),
  };
  // The file may have been edited, or changed by another copy.
  await desk.refresh();
  const [, word, rest = ""] = /^(\S+)\s*(.*)$/s.exec(text.trim()) ?? [];
  return word ? change(desk, word, rest) : { form: await formOf(desk) };
}

/** `hearth modelcfg`. Its `data` is the form, as it is after the change. */
export async function withoutThread(
  { host, paths, env }: PluginContext,
  model: Model,
  [name = "", word, ...rest]: string[],
  { cwd, settings, options, settingsNow }: SubcommandContext,
): Promise<SubcommandOutcome> {
  const thread = { cwd, settings };
  const loading = { group: "models", verb: "load", words: [name], cwd, options, attended: false };
  const desk: Desk = {
    ...{ ...subjectOf(model), thread, host, depot: depotOf(paths, env) },
    refresh: async () => Object.assign(thread, { settings: await settingsNow() }),
    load: () => host.call("subcommand.run", { ...loading, id: crypto.randomUUID() }),
  };
  const text = word && (await change(desk, word, rest.join(" ")));
  const data = await formOf(desk);
  if (text) return { data, text };
  const shown = data.tabs
    .flatMap(({ rows }) => rows)
    .filter(({ value, placeholder, disabled }) => !disabled && (value ?? placeholder));
  const keyOf = ({ command, label }: FormRow): string => command?.split(" ")[1] ?? label;
  return { data, rows: shown.map((row) => [keyOf(row), row.value ?? row.placeholder ?? ""]) };
}
