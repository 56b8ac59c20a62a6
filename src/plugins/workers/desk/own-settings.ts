import type { PluginContext } from "../../../sdk/plugin.ts";
import type { Values } from "../../../store/settings-file.ts";

/** The server's own settings, with the defaults and without those that may hold secrets. */
export async function ownSettings({ host, paths }: PluginContext, options?: Values): Promise<Values> {
  const rows = await host.call("settings.describe", {});
  const given = await host.call("settings.list", { cwd: paths.home, options, reveal: false });
  return Object.fromEntries([
    ...rows.map((row) => [row.key, row.default]),
    ...given.filter(({ withheld }) => !withheld).map(({ key, value }) => [key, value]),
  ]);
}
