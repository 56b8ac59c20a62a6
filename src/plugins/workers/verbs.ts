import type { Dialog } from "../../agent/dialog.ts";
import type { Host, SubcommandOutcome } from "../../protocol/methods.ts";
import { count, localTime, oneLine } from "../../protocol/text.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { requirePackages } from "./temporal/packages.ts";

export async function list(host: Host): Promise<SubcommandOutcome> {
  const [workers, runs] = await Promise.all([host.call("workers.list", {}), host.call("workers.runs", {})]);
  const rows = workers.map(({ name, alive, heard, running, slots, models, labels }) => [
    name,
    alive ? `${running.length} of ${count(slots, "slot")}` : `silent since ${localTime(heard)}`,
    oneLine(models.join(", "), 60),
    labels.join(", "),
  ]);
  const alike = Map.groupBy(runs, ({ state, why }) => (why ? `${state}. ${why}` : `${state}.`));
  const lines = [...alike].map(([how, these]) => `${count(these.length, "run")} ${how}`);
  if (workers.length === 0) lines.unshift("No worker has called this server. Start one with: hearth worker");
  return { data: { workers, runs }, rows, text: lines.join("\n") };
}

export async function install(context: PluginContext, dialog: Dialog): Promise<SubcommandOutcome> {
  await requirePackages(context, dialog, true);
  return { data: { folder: context.folder }, text: `Temporal's packages are installed in ${context.folder}.` };
}
