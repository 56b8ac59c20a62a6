import type { Thread } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import type { Command, Contribution, Plugin, PluginContext } from "../../sdk/plugin.ts";
import type { Checkpoints } from "./checkpoints.ts";
import type { Recorder } from "./recorder.ts";

const COMMANDS = [
  { name: "diff", hint: "[TURN]", summary: "Show what a turn changed in the files", exclusive: false },
  {
    name: "undo",
    hint: "[files|conversation]",
    summary: "Take back the last turn, keeping your own edits",
    exclusive: true,
  },
  { name: "rewind", hint: "[TURN]", summary: "Go back to before an earlier turn", exclusive: true },
  { name: "redo", hint: "[files]", summary: "Take back the last undo or rewind", exclusive: true },
] as const;

function setup(context: PluginContext): Contribution {
  let loaded: Promise<Checkpoints> | undefined;
  const load = (): Promise<Checkpoints> => {
    loaded ??= import("./checkpoints.ts").then(({ Checkpoints }) => new Checkpoints(context));
    return loaded;
  };
  const recorders = new WeakMap<Turn, Recorder>();
  const calling = new WeakMap<Thread, Turn | undefined>();

  /** What a child changes in its parent's folder belongs to the parent's turn. */
  function ownerOf(turn: Turn): Turn {
    const { parent, cwd } = turn.thread;
    const above = parent?.cwd === cwd && calling.get(parent);
    return above ? ownerOf(above) : turn;
  }

  async function recorderOf(turn: Turn): Promise<Recorder> {
    const [{ Recorder }, checkpoints] = await Promise.all([import("./recorder.ts"), load()]);
    return recorders.getOrInsertComputed(turn, () => new Recorder(turn, checkpoints));
  }

  return {
    commands: COMMANDS.map(
      (command): Command => ({
        ...command,
        run: async (thread, text) => (await import("./commands.ts"))[command.name](await load(), thread, text),
      }),
    ),
    async call(call, next) {
      calling.set(call.thread, call.ref.byUser ? undefined : call.turn);
      // What the user runs is their own edit, and no turn's to undo. The calls that it makes end with it.
      if (call.ref.byUser) return next(call).finally(() => recorders.get(call.turn)?.end());
      // The calls that a delegate makes come through here themselves.
      if (!call.changes || call.effects.every(({ kind }) => kind === "read" || kind === "delegate")) return next(call);
      return (await recorderOf(ownerOf(call.turn))).around(call, () => next(call));
    },
    async process(launch, next) {
      if (!launch.call) await recorders.get(ownerOf(launch.turn))?.watchProgram();
      return next(launch);
    },
    step: (turn, next) => next(turn).finally(() => recorders.get(ownerOf(turn))?.rest()),
    turn: (turn, next) => next(turn).finally(() => recorders.get(turn)?.end()),
    checks: async () => [(await load()).check()],
    forget: async (thread) => (await load()).forget(thread),
    close: async () => (await loaded)?.close(),
  };
}

/** Checkpoints around every call that changes something, and the commands that move through them. */
export const undoPlugin: Plugin = { name: "undo", setup };
