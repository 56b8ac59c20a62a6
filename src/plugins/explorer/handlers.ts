import type { PluginContext } from "../../sdk/plugin.ts";
import type { HandlersOf } from "../../sdk/resident.ts";
import { changesIn, diffOf } from "./changes.ts";
import type { explorerMethods } from "./contract.ts";
import { listFolder } from "./listing.ts";
import { preview } from "./preview.ts";
import { remove, save } from "./saving.ts";
import { search } from "./search.ts";
import { Workspaces } from "./workspaces.ts";

export function handlersOf(context: PluginContext, ending: AbortSignal): HandlersOf<typeof explorerMethods> {
  const workspaces = new Workspaces(context, ending);
  const searches = new Map<string, AbortController>();
  return {
    "explorer.workspaces": () => workspaces.list(),
    "explorer.list": async ({ cwd, path }) => listFolder(await workspaces.open(cwd), path),
    "explorer.read": async ({ cwd, path, tail }) => preview(await workspaces.open(cwd), path, tail),
    "explorer.changes": async ({ cwd }) => changesIn(await workspaces.open(cwd)),
    "explorer.diff": async ({ cwd, path }) => diffOf(await workspaces.open(cwd), path),
    "explorer.save": async ({ cwd, path, text, hash }) => save(await workspaces.open(cwd), path, text, hash),
    "explorer.delete": async ({ cwd, path }) => remove(await workspaces.open(cwd), path),
    async "explorer.search"({ cwd, client = crypto.randomUUID(), ...query }, gone) {
      const mine = new AbortController();
      searches.get(client)?.abort();
      searches.set(client, mine);
      try {
        const stop = AbortSignal.any([mine.signal, ending, ...(gone ? [gone] : [])]);
        return await search(await workspaces.open(cwd), query, stop);
      } finally {
        if (searches.get(client) === mine) searches.delete(client);
      }
    },
  };
}
