import type { Tool } from "../../agent/tool.ts";
import { specOf } from "../../agent/tool-spec.ts";
import type { Plugin, Subcommand } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    listTools?: boolean;
  }
}

const keys = (): Promise<typeof import("./keys.ts")> => import("./keys.ts");

/** Those of MCP servers and clients, which bring a JSON Schema, come and go, and the list must not change. */
const isOwn = ({ name, schema, unopened }: Tool): boolean => !schema && !unopened && !name.includes("__");

/** What goes with hosted APIs: their stored keys, and a longer list of tools for models that read it cheaply. */
export const hostedPlugin: Plugin = {
  name: "hosted",
  settings: {
    listTools: {
      ...kinds.switch(),
      flag: true,
      summary: "list the built-in tools to the model, not behind `use`; on for hosted models",
    },
  },
  setup({ paths, env }) {
    const subcommands: Omit<Subcommand, "group">[] = [
      { verb: "list", summary: "where each hosted API's key is", run: async () => (await keys()).list(paths, env) },
      {
        verb: "set",
        forUser: true,
        takes: "BACKEND|URL",
        secret: "Key",
        summary: "store a hosted API's key, typed unseen or piped",
        run: async (words) => (await keys()).set(paths, env, words),
      },
      {
        verb: "rm",
        forUser: true,
        takes: "BACKEND|URL",
        summary: "delete a stored key",
        run: async (words) => (await keys()).remove(paths, words),
      },
    ];
    return {
      subcommands: subcommands.map((row) => ({ ...row, group: "keys" })),
      async prompt(turn, next) {
        const prompt = await next(turn);
        const { thread, model, kit } = turn;
        const { listTools = model.info.hosted, codeMode } = thread.settings;
        if (!listTools || codeMode) return prompt;
        const more = [...kit.tools.values()].filter((tool) => !tool.listed && isOwn(tool));
        return { ...prompt, tools: [...prompt.tools, ...more.map(specOf)] };
      },
      checks: async () => (await keys()).checks(paths),
    };
  },
};
