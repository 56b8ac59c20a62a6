import type { Thread } from "../../../agent/thread.ts";
import type { Wrappers } from "../../../agent/turn.ts";
import { latest } from "../../../protocol/entries.ts";
import { badUsage, HearthError, toFailure } from "../../../protocol/errors.ts";
import { oneLine } from "../../../protocol/text.ts";
import type { Plugin } from "../../../sdk/plugin.ts";
import { modelFor } from "../serving.ts";
import { workersSettings } from "../settings.ts";
import type { Saver } from "./saver.ts";

const seqOf = ({ entries }: Thread): number => entries.at(-1)?.seq ?? 0;

/** Puts the thread's work on its branch, and says so in the thread. */
export async function deliver(saver: Saver, thread: Thread): Promise<void> {
  const subject = oneLine(latest(thread.entries, "user")?.text ?? "", 72) || "Work of a remote run";
  const moved = await saver.save(seqOf(thread), subject).catch((error: unknown) => {
    const { code, message } = toFailure(error);
    throw new HearthError(code, `The result is still on the worker, and could not be returned. ${message}`);
  });
  const text = moved && `The result is on the branch ${moved.branch}, at ${moved.commit.slice(0, 10)}.`;
  if (text) await thread.append({ kind: "notice", data: { level: "info", text } });
}

/** A thread that went on with any other model would wait for a worker that has it. */
function requireOffered(models: string[], name?: string): void {
  if (!modelFor({ models }, name))
    throw badUsage(`This worker does not offer ${name}. It has ${oneLine([...new Set(models)].join(", "), 300)}.`);
}

/** That of its agent or its worker, if the user has named none. A thread that is resumed takes none by itself. */
async function beginInMode(thread: Thread): Promise<void> {
  const { mode } = thread.settings;
  if (mode && (await thread.history()).every(({ kind }) => kind !== "mode" && kind !== "user"))
    await thread.append({ kind: "mode", data: { mode } });
}

/** What makes an ordinary host that of a remote run. `opened` is given the run's own thread. */
export function runPlugin(
  saver: Saver,
  judge: Wrappers["judge"],
  opened: (thread: Thread) => void,
  offered: () => string[],
): Plugin {
  let own: Thread | undefined;
  let warned = false;
  const warn = (thread: Thread, error: unknown): void => {
    const text = `A checkpoint did not reach the server. ${toFailure(error).message}`;
    if (!warned) thread.append({ kind: "notice", data: { level: "warning", text } }).catch(() => {});
    warned = true;
  };
  return {
    name: "workers",
    settings: workersSettings,
    setup: () => ({
      judge,
      async connect(search, next) {
        const models = search.settings === own?.settings && offered();
        if (models) requireOffered(models, search.settings.model);
        // The address in the thread's entries is another machine's.
        const model = await next({ ...search, known: { ...search.known, own: undefined } });
        if (models) requireOffered(models, model.info.id);
        return model;
      },
      async open(thread) {
        if (thread.parent) return;
        own = thread;
        await beginInMode(thread);
        opened(thread);
      },
      // The fleet that they would reach is the worker's machine's.
      limitTools: async () => (tool) => !tool.startsWith("fleet"),
      async propose(proposal, next) {
        await saver.settled;
        return next(proposal);
      },
      call: (call, next) => next(call).finally(() => Object.assign(saver, call.changes && { changed: true })),
      async step(turn, next) {
        const { thread } = turn;
        // It travels while the model reads and writes.
        if (saver.changed && !thread.parent) saver.save(seqOf(thread)).catch((error: unknown) => warn(thread, error));
        return next(turn);
      },
      // Before the turn's end is stored, so that a turn which has ended has lost nothing.
      turn: (turn, next) => next(turn).finally(() => turn.thread.parent || deliver(saver, turn.thread)),
    }),
  };
}
