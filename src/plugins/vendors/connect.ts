import type { Model } from "../../agent/model.ts";
import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { ModelSearch } from "../../sdk/plugin.ts";
import { isAgentBackend } from "../../store/settings-table.ts";
import { notInstalled, programOf, type Site } from "./locate.ts";
import { rowNamed } from "./rows.ts";

/** Until the agent tells. */
const ASSUMED_WINDOW = 200_000;

/** The agent and its model, unless the search is for something else. What was named for this run goes first. */
function wanted({ settings, options, known: { own } }: ModelSearch): { name: string; model?: string } | undefined {
  const model = options.model ? settings.model : undefined;
  const kept = (name: string): string | undefined =>
    own?.backend === name && own.id !== name && options.model !== null ? own.id : undefined;
  const { backend } = settings;
  if (options.backend) return isAgentBackend(backend) ? { name: backend, model: model ?? kept(backend) } : undefined;
  if (options.baseUrl) return undefined;
  if (isAgentBackend(own?.backend)) return { name: own.backend, model: model ?? kept(own.backend) };
  return isAgentBackend(backend) && !own ? { name: backend, model: settings.model } : undefined;
}

/** Starts nothing: the program is started by a thread's first step. */
export function connect(
  site: Site,
  search: ModelSearch,
  next: (search: ModelSearch) => Promise<Model>,
): Promise<Model> {
  const { settings, options, known } = search;
  const { name, model } = wanted(search) ?? {};
  if (!name) {
    const backend = isAgentBackend(settings.backend) ? undefined : settings.backend;
    const own = isAgentBackend(known.own?.backend) ? undefined : known.own;
    return next({ ...search, settings: { ...settings, backend }, known: { ...known, own } });
  }
  const row = rowNamed(name, settings);
  if (options.baseUrl || options.apiKeyEnv) {
    const why = `${row.title} has its own address and login, so it takes neither --base-url nor --api-key-env.`;
    throw badUsage(why);
  }
  if (!programOf(row, site)) throw notInstalled(row);
  const window = known.own?.backend === name ? known.own.window : ASSUMED_WINDOW;
  const choice = { backend: name, baseUrl: "acp://", id: model ?? name, window, away: row.away };
  return Promise.resolve({
    // Text leaves the machine, so a new thread must not get here because the last one did.
    info: { ...choice, agent: true, fleeting: true, windowKnown: false, nativeTools: true },
    mayWarm: async () => false,
    stream() {
      const why = `${row.title} runs its own loop, so it cannot be asked anything outside the conversation.`;
      throw new HearthError("unsupported", `${why} Send a message, or switch with /backend.`);
    },
  });
}
