import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import type { Waited } from "./contract.ts";
import { LIMITS } from "./limits.ts";
import { pace } from "./pace.ts";
import { keepLocal, reaches } from "./rights.ts";
import type { Caller, Roster } from "./roster.ts";
import type { Seat } from "./seat.ts";

type Wanted = Pick<ParamsOf<"fleet.wait">, "for" | "text">;

function waited(seat: Seat, met: boolean, caller: Caller): Waited {
  const { row, state, report } = seat;
  const failed = state === "idle" && (!!row.refusal || report.last?.failed);
  const detail = reaches(seat, caller) && ((state === "idle" && row.refusal) || report.detail);
  return { name: row.name, state, met, ...(failed && { failed }), ...(detail && { detail }) };
}

/** Whether the wait is met. Undefined while it may still be. */
function verdict({ state }: Seat, wanted: Wanted, hasSaid: boolean): boolean | undefined {
  const goal = wanted.for === "exit" ? "exited" : (wanted.for ?? "idle");
  if (wanted.text === undefined ? state === goal : hasSaid) return true;
  return state === "exited" || (state === "blocked" && goal === "idle" && wanted.text === undefined)
    ? false
    : undefined;
}

/** The calls that wait. */
export class Waits {
  private waiting = 0;

  constructor(
    private readonly roster: Roster,
    private readonly ending: AbortSignal,
    private readonly answerOf: (thread: string) => Promise<string>,
  ) {}

  /** It ends with the server, and once its caller is `gone`. */
  async until(isSo: () => unknown, seconds = LIMITS.waitSeconds, gone?: AbortSignal): Promise<void> {
    this.ending.throwIfAborted();
    if (isSo() || seconds === 0) return;
    if (this.waiting >= LIMITS.waiters) throw new HearthError("too_many", `${LIMITS.waiters} calls wait already.`);
    this.waiting++;
    const signal = gone ? AbortSignal.any([this.ending, gone]) : this.ending;
    await this.roster.changes.until(isSo, signal, Math.min(seconds, LIMITS.waitSeconds)).finally(() => this.waiting--);
  }

  /** Until the fleet is no longer as in the version `after`, for a caller who is then told of so many `members`. */
  async change({ after, seconds }: ParamsOf<"fleet.watch">, members: number, gone?: AbortSignal): Promise<void> {
    if (after !== undefined) await pace(members, this.ending, seconds);
    await this.until(() => this.roster.changes.version !== after, seconds, gone);
  }

  async wait(params: ParamsOf<"fleet.wait">, caller: Caller, gone?: AbortSignal): Promise<Waited[]> {
    const seats = params.members.map((name) => this.roster.find(name, caller));
    for (const seat of seats) this.refuseImpossible(seat, params, caller);
    const over = new AbortController();
    const said = new Map<Seat, boolean>();
    const { text, seconds } = params;
    const hear = async (seat: Seat, wanted: string): Promise<void> => {
      said.set(seat, await this.says(seat, wanted, over.signal).catch(() => false));
      this.roster.changes.tell();
    };
    if (text !== undefined) for (const seat of new Set(seats)) void hear(seat, text);
    // Each is taken as it is at its own moment: one may be at work again by the time that another is done.
    const results = new Map<Seat, Waited>();
    const settle = (seat: Seat): boolean => {
      if (results.has(seat)) return true;
      const met = text === undefined || said.has(seat) ? verdict(seat, params, !!said.get(seat)) : undefined;
      if (met !== undefined) results.set(seat, waited(seat, met, caller));
      return met !== undefined;
    };
    try {
      // Even with no time to wait, what has been said must be read.
      await this.until(() => seats.map(settle).every(Boolean), seconds === 0 && text ? 0.1 : seconds, gone);
    } finally {
      over.abort();
    }
    return seats.map((seat) => results.get(seat) ?? waited(seat, false, caller));
  }

  /** False once it has exited without. */
  private async says(seat: Seat, text: string, signal: AbortSignal): Promise<boolean> {
    const { changes } = this.roster;
    await changes.until(() => seat.state === "exited" || (seat.link && seat.queued === 0), signal);
    const exits = changes.until(() => seat.state === "exited", signal);
    const says = seat.link?.says(text, signal).then(
      () => true,
      () => exits.then(() => false),
    );
    const early = await Promise.race([says ?? false, exits.then(() => false)]);
    if (early) return true;
    const { thread } = seat.row;
    return thread ? (await this.answerOf(thread)).includes(text) : !!(await seat.link?.hasSaid?.(text));
  }

  private refuseImpossible(seat: Seat, params: ParamsOf<"fleet.wait">, caller: Caller): void {
    const refuse = (why: string): never => {
      throw badUsage(why);
    };
    if (params.text !== undefined && params.for) refuse("Wait for a state or for a text, not for both.");
    if (params.text !== undefined) keepLocal(seat, caller);
    if (params.text?.trim() === "") refuse("The text to wait for is empty.");
    if (seat === caller && params.seconds !== 0) refuse("A member cannot wait for itself.");
    if (params.for === "blocked" && seat.link?.literal) refuse(`${seat.row.name} is a shell, which is never blocked.`);
  }
}
