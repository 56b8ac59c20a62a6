import { realpath, stat } from "node:fs/promises";
import { badUsage, toFailure } from "../../protocol/errors.ts";
import type { Host } from "../../protocol/methods.ts";
import { cleanText, oneLine } from "../../protocol/text.ts";
import { within } from "../../protocol/waiting.ts";
import { type Clock, Stepper } from "../../sdk/clock.ts";
import { Following, type Member, newestSignal, type Signal, signalsFrom } from "../../sdk/fleet-following.ts";
import type { Run, Schedule } from "./contract.ts";
import { nextTime } from "./when.ts";

export interface Stored extends Schedule {
  /** The start of each run's key, which a later schedule of the same name does not share. */
  id: string;
  options: Record<string, unknown>;
  /** Of the run that has not ended: when it began, and the last signal that has been taken in. */
  open?: { number: number; since: number; cursor: number };
  /** Members of its runs that it has not stopped. */
  members: string[];
}

/** A run that is noticed later than this was missed. */
const LATE_MS = 5 * 60_000;
const RUNS_KEPT = 50;
const FOLDER_MS = 10_000;
const ENDINGS: Partial<Record<Signal["kind"], Run["status"]>> = {
  finished: "succeeded",
  failed: "failed",
  limited: "failed",
  exited: "failed",
  interrupted: "stopped",
};

/** The real path of a folder, without waiting for ever on a dead mount. */
export async function folderAt(path: string): Promise<string> {
  const look = async (): Promise<string | undefined> => ((await stat(path)).isDirectory() ? realpath(path) : undefined);
  const found = look().catch(() => undefined);
  const real = (await within(found, FOLDER_MS)) && (await found);
  if (!real) throw badUsage(`There is no folder ${path}.`);
  return real;
}

/** Starts the runs of one schedule, one at a time, and records how they go. */
export class Runner {
  readonly ended = new AbortController();
  readonly stepper: Stepper;
  private readonly signal: AbortSignal;
  private readonly following: Following;
  private wanted = false;

  constructor(
    readonly schedule: Stored,
    private readonly host: Host,
    private readonly clock: Clock,
    ending: AbortSignal,
    private readonly store: () => Promise<void>,
  ) {
    this.signal = AbortSignal.any([ending, this.ended.signal]);
    this.stepper = new Stepper(clock, this.signal, () => this.step());
    this.following = new Following(host, this.signal, (ids) => {
      if (!ids || ids.includes(this.current?.member ?? "")) void this.stepper.poke();
    });
  }

  async runNow(): Promise<Run | undefined> {
    const [before] = this.schedule.runs;
    this.wanted = true;
    await this.stepper.poke();
    return this.schedule.runs.find((run, at) => at === 0 && run !== before);
  }

  private async save(): Promise<void> {
    this.signal.throwIfAborted();
    await this.store();
  }

  private get current(): Run | undefined {
    return this.schedule.runs.find(({ number }) => number === this.schedule.open?.number);
  }

  private record(due: number, status: Run["status"], detail?: string): Run {
    const { schedule, current } = this;
    const run = { number: (schedule.runs[0]?.number ?? 0) + 1, due, status, detail };
    schedule.runs = [run, ...schedule.runs].filter((each, at) => at < RUNS_KEPT || each === current);
    return run;
  }

  private close(run: Run, status: Run["status"], detail?: string): void {
    Object.assign(run, { status, detail: detail && oneLine(cleanText(detail), 300) });
    this.schedule.open = undefined;
  }

  private async note(text: string): Promise<void> {
    await this.host.call("fleet.note", { text: `Schedule ${this.schedule.name} ${text}` });
  }

  /** The list is read first, so that what a member did before it left is among the signals. */
  private async catchUp(): Promise<void> {
    const { current: run, schedule } = this;
    const { open } = schedule;
    if (!run?.member || !open) return;
    const found = (await this.host.call("fleet.list", {})).find(({ id }) => id === run.member);
    for (const { seq, member, kind, text } of await signalsFrom(this.host, { after: open.cursor })) {
      open.cursor = seq;
      if (member !== run.member) continue;
      const ending = kind === "exited" && !found ? "stopped" : ENDINGS[kind];
      if (ending) return this.close(run, ending, text);
    }
    if (!found) this.close(run, "stopped", "Its member was stopped.");
    else if (!found.queued) run.status = "delivered";
  }

  /** Stops the members of earlier runs, but not one that the user has since put to work, or keeps going. */
  private async tidy(members: Member[], overrunning?: string): Promise<void> {
    const own = members.filter(({ id }) => this.schedule.members.includes(id));
    const kept = await this.host.call("unattended.kept", {}).catch(() => []);
    const isBusy = ({ id, state }: Member): boolean =>
      state === "working" || state === "blocked" || kept.some(({ member }) => member === id);
    const busy = own.filter((member) => member.id !== overrunning && isBusy(member));
    for (const member of own)
      if (!busy.includes(member))
        await this.host.call("fleet.stop", { member: member.id }).catch(() => busy.push(member));
    this.schedule.members = busy.map(({ id }) => id);
  }

  /** Plans a run. `advance` is done in the same breath, so that the two are stored together. */
  private async begin(due: number, advance: () => void): Promise<void> {
    const { schedule, clock, current: earlier } = this;
    if (earlier && clock.now() - (schedule.open?.since ?? 0) < schedule.overrun) {
      this.record(due, "skipped", `Run ${earlier.number} had not ended.`);
      return advance();
    }
    const members = await this.host.call("fleet.list", {});
    if (earlier) {
      this.close(earlier, "stopped", "It had not ended when a later run was due.");
      await this.note(`stopped run ${earlier.number}, which had not ended when a later one was due.`);
    }
    await this.tidy(members, earlier?.member);
    const cursor = await newestSignal(this.host);
    const run = this.record(due, "starting");
    run.name = `${schedule.name}-${run.number}`;
    if (members.some(({ name }) => name.toLowerCase() === run.name?.toLowerCase()))
      run.name += `-${schedule.id.slice(0, 4)}`;
    schedule.open = { number: run.number, since: clock.now(), cursor };
    advance();
  }

  /** A run that a killed server left starting is launched again, and its key makes that the same member. */
  private async launch(): Promise<void> {
    const { schedule, current: run } = this;
    if (run?.status !== "starting") return;
    await this.save();
    const { id, cwd, cli, worktree, prompt, options } = schedule;
    try {
      if ((await folderAt(cwd)) !== cwd) throw badUsage(`${cwd} has become a link to another folder.`);
      this.signal.throwIfAborted();
      const launch = { name: run.name, cwd, cli, worktree, prompt, options, key: `schedule:${id}:${run.number}` };
      const member = await this.host.call("fleet.spawn", launch);
      Object.assign(run, { status: "started", member: member.id });
      schedule.members.push(member.id);
    } catch (error) {
      this.signal.throwIfAborted();
      this.close(run, "failed", toFailure(error).message);
      await this.host.call("fleet.note", {
        failed: `schedule ${schedule.name}`,
        text: `Could not start: ${run.detail}`,
      });
    }
    await this.catchUp();
  }

  /** However many times have passed, there is one run. */
  private async startDue(due: number, now: number): Promise<void> {
    const { schedule } = this;
    const advance = (): void => {
      schedule.next = schedule.paused ? undefined : nextTime(schedule.when, schedule.zone, now);
    };
    const recent = nextTime(schedule.when, schedule.zone, Math.max(due - 1, now - LATE_MS)) ?? Infinity;
    if (recent <= now || schedule.missed === "run") return this.begin(recent <= now ? recent : due, advance);
    this.record(due, "missed", "No server ran, or the machine slept.");
    advance();
    await this.note("missed a run, since no server ran or the machine slept.");
  }

  private async step(): Promise<number | undefined> {
    const { schedule, clock } = this;
    await this.launch();
    await this.catchUp();
    const now = clock.now();
    const { wanted } = this;
    this.wanted = false;
    if (schedule.next !== undefined && schedule.next <= now) await this.startDue(schedule.next, now);
    else if (wanted) await this.begin(now, () => {});
    await this.launch();
    await this.save();
    this.following.want(!!schedule.open);
    return schedule.next;
  }
}
