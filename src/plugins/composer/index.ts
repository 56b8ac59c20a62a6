import * as z from "zod/mini";
import type { ParamsOf } from "../../protocol/methods.ts";
import type { Plugin, Storage } from "../../sdk/plugin.ts";
import { isAlive } from "../../store/lock.ts";
import { kinds } from "../../store/setting-kinds.ts";
import type {} from "./contract.ts";

/** By process, or by the name that a client on the network gives itself, so that none overwrites another's. */
type Drafts = Record<string, string>;

const cwd = z.string();
const text = z.string();
const client = z.optional(z.string().check(z.maxLength(100)));

type Owner = ParamsOf<"draft.take">;

const keyOf = ({ client }: Owner): string => (client === undefined ? `${process.pid}` : `client:${client}`);

async function changeDrafts(storage: Storage, owner: Owner, change: (drafts: Drafts) => Drafts): Promise<string> {
  const drafts = await storage.update<Drafts | undefined>(`draft:${owner.cwd}`, (stored = {}) => {
    const filled = Object.entries(change(stored)).filter(([, draft]) => draft);
    return filled.length > 0 ? Object.fromEntries(filled) : undefined;
  });
  return drafts?.[keyOf(owner)] ?? "";
}

function adoptOrphans(drafts: Drafts): Drafts {
  const isOrphan = (pid: string): boolean =>
    /^\d+$/.test(pid) && (Number(pid) === process.pid || !isAlive(Number(pid)));
  const { true: orphans = [], false: others = [] } = Object.groupBy(
    Object.entries(drafts),
    ([pid]) => `${isOrphan(pid)}` as const,
  );
  return { ...Object.fromEntries(others), [process.pid]: orphans.map(([, draft]) => draft).join("\n\n") };
}

/** What an interactive face needs of the host: its settings, drafts that outlive it, and paths to complete. */
export const composerPlugin: Plugin = {
  name: "composer",
  settings: {
    theme: { ...kinds.text("NAME"), default: "auto", summary: "the terminal UI's colours; /theme lists them" },
    keys: {
      ...kinds.object(
        (value) => z.record(z.string(), z.union([z.string(), z.array(z.string())])).safeParse(value).data,
      ),
      expects: 'keys by action, as in {"queue": "alt+enter"}',
      summary: "other keys for the terminal UI's actions",
    },
    mouse: { ...kinds.switch(), default: true, summary: "scroll and select with the mouse in full screen" },
    notify: {
      ...kinds.switch(),
      default: true,
      summary: "notify when the terminal is out of focus and you are needed",
    },
  },
  setup: ({ storage }) => ({
    methods: {
      "draft.save": {
        summary: "Keep this client's unsent text; an empty one removes it.",
        params: z.object({ cwd, text, client }),
        run: async (params: ParamsOf<"draft.save">) =>
          void (await changeDrafts(storage, params, (drafts) => ({ ...drafts, [keyOf(params)]: params.text }))),
      },
      "draft.take": {
        summary: "The unsent text of the named client, or else that which terminals that are gone left in the folder.",
        params: z.object({ cwd, client }),
        run: (params: Owner) =>
          changeDrafts(storage, params, params.client === undefined ? adoptOrphans : (all) => all),
      },
      "files.find": {
        summary: "The folder's paths that best match what was typed.",
        params: z.object({ cwd, text }),
        run: async (params: { cwd: string; text: string }) =>
          (await import("./find.ts")).findPaths(params.cwd, params.text),
      },
    },
  }),
};
