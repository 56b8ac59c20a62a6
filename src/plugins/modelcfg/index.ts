import type { Model } from "../../agent/model.ts";
import type { Turn } from "../../agent/turn.ts";
import { configOf, type ModelConfig } from "../../engines/controls/config.ts";
import type { ModelChoice } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";
import type { Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import { kinds, type Setting } from "../../store/setting-kinds.ts";

/** Loaded by `require`, since settings are parsed without waiting, and only where there are some to check. */
const checker = (): typeof import("../../engines/controls/check.ts") => require("../../engines/controls/check.ts");

function configs(what: "model" | "preset", summary: string): Setting<Record<string, ModelConfig>> {
  return {
    ...kinds.object((value) => checker().parseConfigs(value)),
    expects: `settings by ${what}, as in {"NAME": {"temperature": 0.2}}`,
    problem: (value) => checker().problemIn(value, what === "preset"),
    // As with a list, the values of all sources add up.
    form: "list",
    addsUp: true,
    summary,
  };
}

const configIn = ({ thread, model }: Turn): ModelConfig => configOf(thread.settings, model.info.id);
const placeOf = ({ baseUrl, id }: ModelChoice): string => `${baseUrl} ${id}`;

function setup(context: PluginContext): Contribution {
  /** A command that does not wait for the turn is handed no model, and the host only names it. */
  const connected = new Map<string, Model>();
  const modelAt = (choice: ModelChoice): Model => {
    const model = connected.get(placeOf(choice));
    if (!model) throw badUsage("This model has no settings.");
    return model;
  };
  return {
    async connect(search, next) {
      const model = await next(search);
      connected.set(placeOf(model.info), model);
      return model;
    },
    async step(turn, next) {
      const { jsonSchema } = configIn(turn);
      if (!jsonSchema) return next(turn);
      return (await import("./requests.ts")).stepTowardsJson(turn, jsonSchema, context.paths, next);
    },
    request(sending, next) {
      const config = configIn(sending.turn);
      if (Object.keys(config).length === 0) return next(sending);
      const requests: typeof import("./requests.ts") = require("./requests.ts");
      return requests.configuredRequest(sending, config, next);
    },
    subcommands: [
      {
        group: "modelcfg",
        takes: "MODEL [KEY] [VALUE]...",
        summary: "see how a model loads and samples, or set a value as /modelcfg does",
        async run(words, given) {
          const options = { ...given.options, model: words[0] };
          const model = modelAt(await context.host.call("model.find", { cwd: given.cwd, options }));
          return (await import("./command.ts")).withoutThread(context, model, words, given);
        },
      },
    ],
    commands: [
      {
        name: "modelcfg",
        hint: "[KEY [VALUE]]",
        summary: "See the model, and set how it loads and samples",
        async run(thread, text) {
          const model = modelAt(await context.host.call("thread.connect", { thread: thread.id }));
          return (await import("./command.ts")).modelcfg(context, thread, model, text);
        },
      },
    ],
  };
}

/** Each model's own settings: `/modelcfg`, and what they add to a request. */
export const modelcfgPlugin: Plugin = {
  name: "modelcfg",
  settings: {
    models: configs("model", "how each model loads and samples; /modelcfg sets it"),
    presets: configs("preset", "named sets of sampling values for /modelcfg"),
  },
  setup,
};
