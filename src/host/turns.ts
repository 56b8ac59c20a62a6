import type { Dialog } from "../agent/dialog.ts";
import { runTurn } from "../agent/loop.ts";
import type { Model } from "../agent/model.ts";
import { modeNotes, preface } from "../agent/prompt.ts";
import { closingEntries, type Resumption } from "../agent/recovery.ts";
import type { Turn } from "../agent/turn.ts";
import type { Answer, TurnSummary } from "../protocol/entries.ts";
import { INTERRUPTED, Stop, toFailure } from "../protocol/errors.ts";
import { count } from "../protocol/text.ts";
import { NO_USAGE } from "../protocol/usage.ts";
import type { Inbox } from "./inbox.ts";
import { type ModelLink, NO_MODEL } from "./model-link.ts";
import type { OpenThread } from "./open-thread.ts";
import type { Permissions } from "./permissions.ts";
import type { Question, Questions } from "./questions.ts";
import type { Services } from "./services.ts";

/** The parts of a session that its turns use. */
interface Seat {
  thread: OpenThread;
  inbox: Inbox;
  link: ModelLink;
  permissions: Permissions;
  questions: Questions;
  attended: boolean;
  parent?: { turns: Turns };
  keepSettings(): Promise<void>;
}

type Ending = Pick<TurnSummary, "status" | "error">;

function endingOf(error: unknown, signal: AbortSignal): Ending {
  if (signal.aborted) return { status: "interrupted", error: INTERRUPTED };
  return { status: error instanceof Stop ? "stopped" : "failed", error: toFailure(error) };
}

/** Gives a thread's turns what they work with, and takes each from its message to its end. */
export class Turns {
  constructor(
    private readonly seat: Seat,
    private readonly services: Services,
  ) {}

  async take(signal: AbortSignal, cutOff?: Resumption): Promise<void> {
    const { thread, inbox, link } = this.seat;
    const tally = { text: "", steps: cutOff?.tally.steps ?? 0, refused: 0, usage: cutOff?.tally.usage ?? NO_USAGE };
    for (const draft of cutOff?.drafts ?? []) await thread.append(draft);
    let ending: Ending = { status: "done" };
    let turn: Turn | undefined;
    try {
      await thread.recordOptions();
      await this.seat.keepSettings();
      const model = await link.get(signal);
      await link.record(model);
      turn = { ...(await this.with(model, signal)), tally };
      for (const draft of await preface(turn)) await thread.append(draft);
    } catch (error) {
      ending = endingOf(error, signal);
    }
    // The message joins the thread even when no model was found, so that it is kept with the reason.
    const inputs = cutOff ? [] : await inbox.forTurn();
    if (inputs.length === 0 && !cutOff) return;
    const refusal = await inbox.deliver(inputs, turn ?? this.bare(signal), turn?.model.info.window);
    if (refusal && ending.status === "done") ending = endingOf(refusal, signal);
    if (turn && ending.status === "done") {
      await runTurn(turn, cutOff?.left).catch((error: unknown) => {
        ending = endingOf(error, signal);
      });
      await link.record(turn.model);
    }
    // The calls that were left over have no result if no model was found.
    if (cutOff) for (const draft of closingEntries(thread.entries).slice(0, -1)) await thread.append(draft);
    if (ending.status === "failed") link.drop();
    if (ending.status === "done" && tally.refused > 0) {
      const message = `Refused ${count(tally.refused, "call")} because nobody could be asked.`;
      ending = { status: "stopped", error: { code: "refused", message } };
    }
    await thread.append({ kind: "end", data: { ...tally, ...ending } }, { sync: true });
  }

  /** A child's question is put, answered and granted in the thread that a person attends. */
  private async ask(question: Question, signal: AbortSignal): Promise<Answer> {
    const { thread, parent } = this.seat;
    if (!parent) return thread.hold(() => this.seat.questions.ask(question, signal));
    const { id, title } = await this.services.store.findThread(thread.id);
    return parent.turns.ask({ ...question, data: { from: { id, title }, ...question.data } } as Question, signal);
  }

  dialog(signal: AbortSignal): Dialog {
    const { thread } = this.seat;
    const choose: Dialog["choose"] = async (data) => {
      const { note } = await this.ask({ kind: "choice", data }, signal);
      signal.throwIfAborted();
      return data.options.find((option) => option === note);
    };
    return {
      signal,
      progress: (progress) => thread.emit({ type: "activity", activity: { phase: "working", ...progress } }),
      warn: (text) => thread.emit({ type: "toast", level: "warning", text }),
      choose: this.seat.attended ? choose : undefined,
      review: this.seat.attended ? (data) => this.ask({ kind: "choice", data }, signal) : undefined,
    };
  }

  async with(model: Model, signal: AbortSignal): Promise<Turn> {
    const turn = this.bare(signal, model);
    await turn.kit.findTools();
    return turn;
  }

  private bare(signal: AbortSignal, model = NO_MODEL): Turn {
    const { thread, inbox } = this.seat;
    const turn: Turn = {
      thread,
      model,
      kit: this.services.registry.kitFor(thread, signal),
      signal,
      tally: { text: "", steps: 0, refused: 0, usage: NO_USAGE },
      situation: this.seat.permissions.forTurn(),
      ask: this.seat.attended ? (data, abort) => this.ask({ kind: "question", data }, abort) : undefined,
      dialog: this.dialog(signal),
      takeInput: async (more) => {
        const inputs = await inbox.forStep(more);
        if (!more && inputs.length === 0) return false;
        for (const draft of modeNotes(thread)) await thread.append(draft);
        return !(await inbox.deliver(inputs, turn, model.info.window)) || more;
      },
    };
    return turn;
  }
}
