import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import { oneLine } from "../../protocol/text.ts";
import { type Clock, systemClock } from "../../sdk/clock.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { HandlersOf } from "../../sdk/resident.ts";
import { checkedRemote } from "../../sdk/spawning.ts";
import { forUserOnly } from "../../sdk/user-only.ts";
import { shortId } from "../../store/ids.ts";
import { disk } from "../../workspace/disk.ts";
import { repositoryOf } from "../../workspace/repository.ts";
import type { Run, Schedule, scheduleMethods } from "./contract.ts";
import { folderAt, Runner, type Stored } from "./runs.ts";
import { nextTime, whenOf, zoneOf } from "./when.ts";

const MOST_SCHEDULES = 100;
const MOST_CHARS = 64_000;
const USUAL_OVERRUN_SECONDS = 3600;

/** Options can hold secrets, such as an MCP server's, and a read-only token may list. */
const shown = ({ id: _id, options: _options, open: _open, members: _members, ...schedule }: Stored): Schedule =>
  structuredClone(schedule);

export class Schedules {
  private readonly runners = new Map<string, Runner>();

  readonly handlers = forUserOnly<HandlersOf<typeof scheduleMethods>>({
    "schedule.list": async ({ name }) =>
      (name === undefined ? [...this.runners.values()] : [this.named(name)]).map(({ schedule }) => shown(schedule)),
    "schedule.add": (params) => this.add(params),
    "schedule.remove": ({ name }) => this.remove(name),
    "schedule.run": ({ name }) => this.run(name),
    "schedule.pause": ({ name }) => this.setPaused(name, true),
    "schedule.resume": ({ name }) => this.setPaused(name, false),
  });

  /** `write` is given undefined when there is none. */
  constructor(
    private readonly host: PluginContext["host"],
    private readonly home: string,
    private readonly write: (all?: Stored[]) => Promise<unknown>,
    private readonly ending: AbortSignal,
    stored: Stored[] = [],
    private readonly clock: Clock = systemClock,
  ) {
    for (const schedule of stored) void this.enter(schedule).stepper.poke();
  }

  private async save(): Promise<void> {
    const all = [...this.runners.values()].map(({ schedule }) => schedule);
    await this.write(all.length > 0 ? all : undefined);
  }

  private enter(schedule: Stored): Runner {
    const runner = new Runner(schedule, this.host, this.clock, this.ending, () => this.save());
    this.runners.set(schedule.name.toLowerCase(), runner);
    return runner;
  }

  private named(name: string): Runner {
    const runner = this.runners.get(name.toLowerCase());
    if (!runner) throw badUsage(`There is no schedule "${oneLine(name)}". See them with: hearth schedule list`);
    return runner;
  }

  /** What would fail every run is refused now, while the user is there. */
  private async check(
    { name, prompt, cli, worktree, options = {} }: ParamsOf<"schedule.add">,
    cwd: string,
  ): Promise<void> {
    if (!/^[a-z\d][\w-]{0,23}$/i.test(name))
      throw badUsage(`"${oneLine(name)}" cannot be a name. Use up to 24 letters, digits, _ and -.`);
    if (!prompt.trim() || prompt.length > MOST_CHARS) throw badUsage(`A prompt has 1 to ${MOST_CHARS} characters.`);
    await this.host.call("settings.list", { cwd, options });
    if (options.verify && !options.goal) throw badUsage("--verify needs --goal.");
    const inTerminal = cli !== undefined && cli !== "hearth";
    if (checkedRemote(options, inTerminal, worktree)) await this.host.call("workers.check", { cwd, options });
    if (worktree && !repositoryOf(cwd, disk.realPath(this.home)))
      throw badUsage(`${cwd} is in no git repository, and each run needs a checkout of its own.`);
    if (!inTerminal) return;
    const row = (await this.host.call("fleet.clis", {})).find((each) => each.name === cli);
    if (!row?.path) throw badUsage(`The server finds no CLI "${oneLine(cli)}". See: hearth fleet clis`);
  }

  private async add(params: ParamsOf<"schedule.add">): Promise<Schedule> {
    const { name, prompt, cli, worktree, missed = "run", options = {} } = params;
    const cwd = await folderAt(params.cwd);
    await this.check(params, cwd);
    if (this.runners.has(name.toLowerCase())) throw badUsage(`There is a schedule ${name} already. Remove it first.`);
    if (this.runners.size >= MOST_SCHEDULES)
      throw badUsage(`There can be ${MOST_SCHEDULES} schedules. Remove one first.`);
    const [zone, now] = [zoneOf(params.zone), this.clock.now()];
    const when = whenOf(params, zone, now);
    const { schedule, stepper } = this.enter({
      ...{ id: shortId(10), name, when, zone, next: nextTime(when, zone, now), paused: false },
      ...{ prompt, cwd, cli, worktree, options, missed, runs: [], members: [] },
      overrun: (params.overrunSeconds ?? USUAL_OVERRUN_SECONDS) * 1000,
    });
    await this.save();
    void stepper.poke();
    return shown(schedule);
  }

  private async remove(name: string): Promise<void> {
    this.named(name).ended.abort();
    this.runners.delete(name.toLowerCase());
    await this.save();
  }

  private async run(name: string): Promise<Run> {
    const run = await this.named(name).runNow();
    if (!run) throw new HearthError("busy", "The run could not be started. Try again.");
    return { ...run };
  }

  private async setPaused(name: string, paused: boolean): Promise<Schedule> {
    const { schedule, stepper } = this.named(name);
    if (paused !== schedule.paused)
      schedule.next = paused ? undefined : nextTime(schedule.when, schedule.zone, this.clock.now());
    schedule.paused = paused;
    await this.save();
    void stepper.poke();
    return shown(schedule);
  }
}
