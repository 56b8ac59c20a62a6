import { type FSWatcher, mkdirSync, realpathSync, watch } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Paths } from "../store/paths.ts";
import type { Settings } from "../store/settings-table.ts";
import { attempt } from "../workspace/look.ts";
import type { PluginContext } from "./plugin.ts";

/** An editor saves in several steps. */
const SETTLE_MS = 100;

/** What the user has set, whatever any project says. Defaults are left out. */
export async function userSettings({ host, paths }: PluginContext): Promise<Partial<Settings>> {
  mkdirSync(paths.data, { recursive: true, mode: 0o700 });
  const values = await host.call("settings.list", { cwd: paths.data });
  return Object.fromEntries(values.map(({ key, value }) => [key, value]));
}

/** Calls `changed` shortly after now, and after each change to these files of the settings folder, until `ending`. */
export function watchSettings(paths: Paths, names: readonly string[], ending: AbortSignal, changed: () => void): void {
  let watchers: (FSWatcher | undefined)[] = [];
  let timer: Timer | undefined;
  const stop = (): void => {
    clearTimeout(timer);
    for (const watcher of watchers) watcher?.close();
  };
  const soon = (): void => {
    clearTimeout(timer);
    if (!ending.aborted) timer = setTimeout(look, SETTLE_MS).unref();
  };
  // Folders are watched, since a save replaces the file, and anew each time, since a link may lead elsewhere by now.
  const look = (): void => {
    stop();
    attempt(() => mkdirSync(paths.config, { recursive: true }));
    const named = names.map((name) => join(paths.config, name));
    const files = named.flatMap((path) => [path, attempt(() => realpathSync(path)) ?? path]);
    watchers = [...Map.groupBy(files, dirname)].map(([folder, inside]) => {
      const wanted = inside.map((path) => basename(path));
      const listener = (_: string, name: string | null): unknown => wanted.includes(name ?? "") && soon();
      return attempt(() => watch(folder, { persistent: false }, listener).on("error", () => {}));
    });
    changed();
  };
  ending.addEventListener("abort", stop);
  soon();
}
