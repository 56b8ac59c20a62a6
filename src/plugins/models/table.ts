import type { Command, Subcommand } from "../../sdk/plugin.ts";
import type { Yard } from "./yard.ts";

const switching = (): Promise<typeof import("./switching.ts")> => import("./switching.ts");
const setup = (): Promise<typeof import("./setup.ts")> => import("./setup.ts");
const listing = (): Promise<typeof import("./listing.ts")> => import("./listing.ts");
const stocking = (): Promise<typeof import("./stocking.ts")> => import("./stocking.ts");
const running = (): Promise<typeof import("./running.ts")> => import("./running.ts");

/** A command whose code is loaded when it is first run. */
function lazy<Name extends string, Args extends unknown[], Result>(
  yard: Yard,
  load: () => Promise<Record<NoInfer<Name>, (yard: Yard, ...args: Args) => Promise<Result>>>,
  name: Name,
): (...args: Args) => Promise<Result> {
  return async (...args) => (await load())[name](yard, ...args);
}

export function slashCommands(yard: Yard): Command[] {
  return [
    { name: "model", hint: "[ID]", summary: "Go on with another model", run: lazy(yard, switching, "switchModel") },
    {
      name: "backend",
      hint: "[NAME] [URL]",
      summary: "Go on with another engine or a hosted API",
      run: lazy(yard, switching, "switchBackend"),
    },
    { name: "load", summary: "Load the model now, with its settings", run: lazy(yard, switching, "loadOwn") },
    { name: "unload", hint: "[ID]", summary: "Free a model's memory", run: lazy(yard, switching, "unloadOwn") },
    {
      name: "setup",
      hint: "[MODEL]",
      summary: "Install llama.cpp and a model that fits this machine",
      exclusive: true,
      run: lazy(yard, setup, "setUpThread"),
    },
  ];
}

export function subcommands(yard: Yard): Subcommand[] {
  const models = (usage: string, summary: string, run: Subcommand["run"]): Subcommand => {
    const [verb, takes] = usage.split(" ");
    return { group: "models", verb, takes, summary, run };
  };
  return [
    {
      group: "setup",
      takes: "[MODEL]",
      summary: "install llama.cpp and a model that fits this machine",
      run: lazy(yard, setup, "setUpMachine"),
    },
    models(
      "list [WORD]...",
      "the models of every engine and the GGUF files on this machine, or of a hosted --backend",
      lazy(yard, listing, "list"),
    ),
    models("fit [MODEL]...", "which models fit: the catalogue, your files, or those named", lazy(yard, listing, "fit")),
    models(
      "pull MODEL",
      "download a GGUF, named as in the catalogue or as OWNER/REPO[:QUANT]",
      lazy(yard, stocking, "pull"),
    ),
    models("rm MODEL", "delete a model that Hearth downloaded", lazy(yard, stocking, "remove")),
    models("load MODEL", "put a model in memory", lazy(yard, running, "load")),
    models("unload [MODEL]", "free a model's memory", lazy(yard, running, "unload")),
    models(
      "start [BACKEND]",
      "start Hearth's llama.cpp, or an installed ollama or lmstudio",
      lazy(yard, running, "start"),
    ),
    models("stop", "end the servers that Hearth started", lazy(yard, running, "stop")),
  ];
}
