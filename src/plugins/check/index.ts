import { notify, type Thread } from "../../agent/thread.ts";
import type { Turn } from "../../agent/turn.ts";
import { oneLine } from "../../protocol/text.ts";
import { type CheckFailure, runCheck, shownOutput } from "../../sdk/checking.ts";
import type { Contribution, Plugin } from "../../sdk/plugin.ts";
import { kinds } from "../../store/setting-kinds.ts";

declare module "../../store/settings-table.ts" {
  interface Settings {
    check?: string;
    checkTimeout: number;
  }
}

/** Durations and times of day differ between two runs that fail alike. */
const TIMES = /\b\d{1,9}(?:\.\d{1,9})? ?(?:[mµn]?s|sec|seconds)\b|\b\d\d:\d\d:\d\d\b|duration_ms:? [\d.]+/g;

/** What has happened in a turn since the check last ran. */
interface Progress {
  edited: boolean;
  commanded: boolean;
  failure?: CheckFailure;
}

/** Whether the model can still see an entry: no compaction or rewind has taken it away. */
function inSight(thread: Thread, id: string): boolean {
  return thread.entries.findLast((entry) => entry.id === id || entry.kind === "compaction")?.id === id;
}

function setup(): Contribution {
  const turns = new WeakMap<Turn, Progress>();
  /** The failure that the model was last shown, until it is told of a pass. */
  const told = new WeakMap<Thread, { hash: number | bigint; note: string }>();

  async function report(turn: Turn, name: string, failure: CheckFailure | undefined): Promise<void> {
    const { thread } = turn;
    const note = (text: string): Promise<{ id: string }> => thread.append({ kind: "note", data: { text } });
    const before = told.get(thread);
    if (!failure) {
      if (!told.delete(thread)) return;
      await note(`${name} passes now.`);
      return notify(thread, "info", `${name} passes now.`);
    }
    const hash = Bun.hash(failure.how + failure.output.replace(TIMES, ""));
    if (before?.hash === hash && inSight(thread, before.note)) {
      await note(`${name} still fails in the same way.`);
      return;
    }
    const text = shownOutput(turn, failure);
    const { id } = await note(`${name} failed after your changes (${failure.how}).\n${text}`.trimEnd());
    told.set(thread, { hash, note: id });
    await notify(thread, "warning", `${name} failed (${failure.how}).`);
  }

  return {
    async call(context, next) {
      const output = await next(context);
      const progress = turns.get(context.turn);
      if (progress) {
        progress.edited ||= !output.failed && context.effects.some(({ kind }) => kind === "write");
        progress.commanded ||= context.effects.some(({ kind }) => kind === "command");
      }
      return output;
    },

    async step(turn, next) {
      const command = turn.thread.settings.check;
      if (!command) return next(turn);
      const progress = turns.getOrInsert(turn, { edited: false, commanded: false });
      const outcome = await next(turn);
      if (progress.edited && !turn.signal.aborted) {
        progress.edited = progress.commanded = false;
        progress.failure = await runCheck(turn, command, turn.thread.settings.checkTimeout);
        await report(turn, nameOf(command), progress.failure);
        // A vendor's agent edits and answers in one step.
        if (progress.failure) return { ...outcome, more: true };
      }
      return outcome;
    },

    async turn(turn, next) {
      await next(turn);
      const { thread } = turn;
      const { check: command } = thread.settings;
      const progress = turns.get(turn);
      if (!command || !progress?.failure) return;
      // A command, such as a formatter, may have mended it since.
      const failure = progress.commanded
        ? await runCheck(turn, command, turn.thread.settings.checkTimeout)
        : progress.failure;
      if (failure) await notify(thread, "warning", `${nameOf(command)} still fails (${failure.how}).`);
      else await notify(thread, "info", `${nameOf(command)} passes now.`);
    },
  };
}

function nameOf(command: string): string {
  return `The check \`${oneLine(command, 60)}\``;
}

/** Runs the project's check after edits, and shows the model what fails. */
export const checkPlugin: Plugin = {
  name: "check",
  settings: {
    check: { ...kinds.text("COMMAND"), flag: true, summary: "run after edits; its failures go back to the model" },
    checkTimeout: { ...kinds.amount(), default: 120, summary: "the seconds that the check may take" },
  },
  setup,
};
