import { badUsage, HearthError } from "../../protocol/errors.ts";
import { goalMessage } from "../../protocol/goal.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import { within } from "../../protocol/waiting.ts";
import { fromAgent } from "../../sdk/outside.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import { checkedRemote } from "../../sdk/spawning.ts";
import { shortId } from "../../store/ids.ts";
import { realFolder } from "../../workspace/real-folder.ts";
import { isWithin } from "../../workspace/within.ts";
import type { Checkouts } from "./checkouts.ts";
import { type Handle, THREAD_CLI } from "./driver.ts";
import { requireSameKey } from "./keys.ts";
import { LIMITS } from "./limits.ts";
import { chosenName, fold, nameFrom } from "./names.ts";
import { checkText, hopsFrom, keyOf, type Outbox } from "./outbox.ts";
import type { Passes } from "./passes.ts";
import type { Row } from "./records.ts";
import { lastStanding } from "./results.ts";
import { childRights, requireApproval } from "./rights.ts";
import type { Caller, Roster } from "./roster.ts";
import type { Seat } from "./seat.ts";

type Spawn = ParamsOf<"fleet.spawn">;

/** A place that does not answer holds up a stop for no longer. */
const PARTING_MS = 1000;
const MADE_UP = new RegExp(`^${THREAD_CLI}(?:-\\d+)?$`);

/** Brings members into the fleet, and ends them. */
export class Spawner {
  private readonly underWay = new Map<string, Promise<Seat>>();
  private checkouts?: Promise<Checkouts>;

  constructor(
    private readonly context: PluginContext,
    private readonly roster: Roster,
    private readonly outbox: Outbox,
    private readonly passes: Passes,
  ) {}

  private worktrees(): Promise<Checkouts> {
    this.checkouts ??= import("./checkouts.ts").then(({ Checkouts }) => new Checkouts(this.context));
    return this.checkouts;
  }

  /** Finds the last server's members again, and takes back a spawn that it did not live to end. */
  async recover(): Promise<unknown> {
    const { roster } = this;
    const seats = roster.records.rows("data ->> 'gone' IS NULL").map((row) => roster.seat(row));
    return Promise.allSettled(
      seats.map(async (seat) => {
        if (seat.row.starting) return this.takeBack(seat);
        this.outbox.recount(seat);
        await roster.link(seat);
        if (seat.row.worktree) await (await this.worktrees()).lock(seat.row);
      }),
    );
  }

  spawn(params: Spawn, caller: Caller): Promise<Seat> {
    const key = keyOf(caller, params.key ?? shortId(12));
    const [earlier] = this.roster.records.rows("data ->> 'key' = ? AND data ->> 'starting' IS NULL", key);
    if (earlier) return Promise.resolve(this.roster.byId(earlier.id) as Seat);
    const seat = this.underWay.get(key) ?? this.start(params, caller, key).finally(() => this.underWay.delete(key));
    this.underWay.set(key, seat);
    return seat;
  }

  private async start(params: Spawn, caller: Caller, key: string): Promise<Seat> {
    const { place, worktree, env, options = {} } = params;
    const cli = fold(params.cli ?? THREAD_CLI);
    const isThread = cli === THREAD_CLI;
    const prompt = params.prompt ?? (isThread && options.goal ? goalMessage(String(options.goal)) : undefined);
    const remote = checkedRemote(options, !isThread, worktree) || undefined;
    if (remote && caller) throw new HearthError("forbidden", "Only the user can queue a run for workers.");
    if (prompt !== undefined) checkText(prompt, LIMITS.messageBytes);
    if (place && (isThread || worktree))
      throw badUsage("Only a terminal can run at another place, and it can have no worktree there.");
    if (place && caller) throw new HearthError("forbidden", "Only the user can start a member at another place.");
    if (!isThread) requireApproval(caller, params.byPerson);
    if (!isThread && caller?.row.seen.localOnly)
      throw new HearthError("local_only", "You are local-only, and nothing can hold a terminal to that.");
    const cwd = place ? params.cwd : realFolder(params.cwd);
    // A worker has keys of its own.
    if (env && !caller && !remote && (isThread || options.apiKeyEnv))
      await requireSameKey(this.context, place ? this.context.paths.home : cwd, options, env);
    const rights = caller
      ? await childRights(this.context.host, caller, cwd, params)
      : { cwd, settingsFolder: cwd, spawners: [], options };
    const driver = await this.roster.driverFor(cli);
    const seat = this.reserve({ name: params.name, cli, cwd, place, remote, key, parent: caller?.row.id });
    return this.bringIn(seat, prompt, caller, async (row) => {
      if (worktree) await (await this.worktrees()).create(row, () => this.roster.records.save(row));
      if (!isThread && !place) row.rights = { ...rights, cwd: row.cwd, spawners: [...rights.spawners, row.id] };
      const launch = { ...row, options, env, pass: await this.passes.of(row.id) };
      const settingsFrom = rights.settingsFolder === row.cwd ? undefined : rights.settingsFolder;
      // A thread is bounded by having a spawner. Where that is no member, its own row stands in.
      const spawners = params.bounded && !caller ? [row.id] : rights.spawners;
      return driver.start(isThread ? { ...launch, options: rights.options, settingsFrom, spawners } : launch);
    });
  }

  /** `take` makes a terminal of a session that runs already. */
  adopt(
    name: string | undefined,
    session: string,
    take: () => Promise<Handle & Pick<Row, "cli" | "cwd">>,
  ): Promise<Seat> {
    const seat = this.reserve({ name: name ?? nameFrom(session, this.roster.rows), cli: "", cwd: "" });
    return this.bringIn(seat, undefined, undefined, async (row) => {
      const found = await take();
      const other = this.roster.rows.find(({ terminal }) => terminal === found.terminal);
      if (other) throw badUsage(`That session is the member ${other.name} already.`);
      row.rights = { cwd: found.cwd, settingsFolder: found.cwd, spawners: [row.id], options: {} };
      return found;
    });
  }

  /** Takes a name and a place among the members, at once, so that no other spawn can. */
  private reserve(given: Omit<Row, "id" | "name" | "created" | "seen"> & { name?: string }): Seat {
    const { roster } = this;
    const { rows } = roster;
    const refuse = (why: string): never => {
      throw new HearthError("too_many", why);
    };
    const name = given.name === undefined ? nameFrom(given.cli, rows) : chosenName(given.name, rows);
    const spawned = rows.filter(({ guest, remote }) => !guest && remote === given.remote);
    const [most, what] = given.remote ? [LIMITS.remoteMembers, "remote members"] : [LIMITS.members, "members"];
    if (spawned.length >= most) refuse(`The fleet has ${most} ${what}. Stop one first.`);
    const above = roster.ancestors(given);
    const top = above.at(-1);
    if (above.length > LIMITS.depth) refuse(`Members nest ${LIMITS.depth} deep at most. Do the work yourself.`);
    if (top && spawned.filter((row) => roster.ancestors(row).includes(top)).length >= LIMITS.descendants)
      refuse(`Agents have spawned ${LIMITS.descendants} members here already. Stop one first.`);
    const created = Date.now();
    return roster.seat({
      ...given,
      id: shortId(10),
      name,
      created,
      starting: true,
      seen: { state: "idle", since: created },
    });
  }

  private async bringIn(
    seat: Seat,
    prompt: string | undefined,
    caller: Caller,
    start: (row: Row) => Promise<Handle>,
  ): Promise<Seat> {
    const { roster } = this;
    const { records } = roster;
    const { row } = seat;
    try {
      records.write(() => records.save(row));
      Object.assign(row, await start(row));
      records.save(row);
      // A name such as hearth-2 says less than the user's first message, which is the title otherwise.
      if (row.thread && (caller || !MADE_UP.test(row.name)))
        await this.context.host.call("thread.rename", { thread: row.thread, title: row.name });
      await roster.link(seat);
      const link = await seat.reach();
      const store = (): void => {
        row.starting = undefined;
        records.save(row);
        records.signal(row, "spawned", caller && `By ${caller.row.name}`);
      };
      const text = caller && !link.literal ? fromAgent(caller.row.name, prompt ?? "") : prompt;
      if (prompt && text) this.outbox.add(seat, { key: "prompt", text, hops: hopsFrom(caller) }, store);
      else records.write(store);
    } catch (error) {
      await this.takeBack(seat);
      throw error;
    }
    roster.changed(seat);
    return seat;
  }

  /** Each part is tried, whatever becomes of the others. */
  private async takeBack(seat: Seat): Promise<void> {
    const { row } = seat;
    const { thread } = row;
    this.roster.erase(seat);
    const end = async (): Promise<unknown> => {
      if (thread) return this.context.host.call("thread.delete", { thread });
      return (await this.roster.driverFor(row.cli)).abandon?.(row.terminal ?? row.id);
    };
    await end().catch(() => {});
    if (row.worktree) await (await this.worktrees()).leave(row).catch(() => {});
  }

  async stop(seat: Seat): Promise<void> {
    const { row } = seat;
    if (row.gone) return;
    await seat.linked;
    await this.roster.holding(seat, async () => {
      const reading = row.terminal ? seat.link?.read(false).catch(() => undefined) : undefined;
      const parting = reading && (await within(reading, PARTING_MS)) ? await reading : undefined;
      const standing = await lastStanding(this.context.host, seat);
      await seat.link?.stop();
      row.parting = parting;
      row.standing ??= standing;
      this.roster.retire(seat, "It was stopped.");
    });
    await this.leaveWorktree(row);
  }

  /** A worktree goes with the last member that works in it, unless it holds work. */
  async leaveWorktree(row: Row): Promise<void> {
    const { roster } = this;
    const owners = [row, ...roster.ancestors(row).map((id) => (roster.byId(id) as Seat).row)];
    for (const owner of owners) {
      const isIn = ({ cwd, source }: Row): unknown =>
        isWithin(cwd, owner.cwd) || (source && isWithin(source, owner.cwd));
      if (!owner.worktree || roster.rows.some(isIn)) continue;
      // One that cannot be read, or has gone, is left as it is.
      const kept = await (await this.worktrees()).leave(owner).catch(() => false);
      if (kept) roster.signal(owner, "noted", `Its worktree ${owner.worktree} holds work. See: hearth worktrees`);
    }
  }

  async close(): Promise<void> {
    (await this.checkouts)?.close();
  }
}
