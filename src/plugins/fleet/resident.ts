import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { ParamsOf, ResultOf } from "../../protocol/methods.ts";
import { fromAgent } from "../../sdk/outside.ts";
import type { PluginContext } from "../../sdk/plugin.ts";
import type { Running } from "../../sdk/resident.ts";
import { shortId } from "../../store/ids.ts";
import { Asks } from "./asks.ts";
import type { terminalDriver } from "./clis/index.ts";
import type { CliRow, fleetMethods, Member, MemberState } from "./contract.ts";
import { THREAD_CLI } from "./driver.ts";
import { Guests } from "./guests.ts";
import { LIMITS } from "./limits.ts";
import { Mail } from "./mail.ts";
import { checkText, hopsFrom, keyOf, Outbox } from "./outbox.ts";
import type { Passes } from "./passes.ts";
import { Records } from "./records.ts";
import { resultsOf, runsOf } from "./results.ts";
import { keepLocal, reaches, requireApproval } from "./rights.ts";
import { type Caller, Roster } from "./roster.ts";
import type { Seat } from "./seat.ts";
import { Spawner } from "./spawner.ts";
import { threadDriver } from "./thread-driver.ts";
import { lastAnswer } from "./thread-link.ts";
import { Waits } from "./waits.ts";

/** Those who need the user come first. */
const ORDER: MemberState[] = ["blocked", "idle", "working", "exited"];
/** A member that takes longer to find, as on a host that does not answer, keeps no call waiting. */
const FINDING_SECONDS = 3;

/** The fleet in the server. */
export async function startFleet(
  context: PluginContext,
  file: string,
  passes: Passes,
  ending: AbortSignal,
): Promise<Running<typeof fleetMethods>> {
  const { host } = context;
  const records = new Records(file);
  const threads = threadDriver(host);
  let loading: Promise<ReturnType<typeof terminalDriver>> | undefined;
  const terminals = (): NonNullable<typeof loading> => {
    loading ??= import("./clis/index.ts").then(({ terminalDriver }) => terminalDriver(context));
    return loading;
  };
  const roster = new Roster(records, async (cli) => (cli === THREAD_CLI ? threads : terminals()));
  const outbox = new Outbox(roster, ending);
  const mail = new Mail(roster, outbox);
  const asks = new Asks(roster, host);
  const spawner = new Spawner(context, roster, outbox, passes);
  const guests = new Guests(roster, host, ending);
  const waits = new Waits(roster, ending, (thread) => lastAnswer(host, thread));

  async function read(seat: Seat, screen: boolean): Promise<ResultOf<"fleet.read">> {
    const { thread, parting } = seat.row;
    if (!thread) return parting ?? (await seat.reach()).read(screen);
    const text = await lastAnswer(host, thread);
    const branch = (await runsOf(host, [seat.row])).get(thread)?.branch;
    return { text, from: "answer", ...(branch && { branch }) };
  }

  async function clis({ env }: Partial<ParamsOf<"fleet.installed">>): Promise<CliRow[]> {
    return [{ name: THREAD_CLI, title: "Hearth", path: process.execPath }, ...(await (await terminals()).clis(env))];
  }

  async function callerOf({ as }: { as?: string }): Promise<Caller> {
    if (as === undefined) return undefined;
    const id = await passes.bearer(as);
    const terminal = id && roster.members.find(({ row }) => row.id === id && !row.thread);
    const seat = terminal || (id && (await guests.caller(id)));
    if (seat) return seat;
    throw new HearthError("unauthorized", "That pass (HEARTH_MEMBER) is wrong, or its member has been stopped.");
  }

  async function commanded(params: { member: string; as?: string }): Promise<{ seat: Seat; caller: Caller }> {
    const caller = await callerOf(params);
    const seat = roster.commanded(params.member, caller);
    if (seat.row.guest === "subagent")
      throw badUsage(`${seat.row.name} is a subagent. Turn to the thread that it works for.`);
    return { seat, caller };
  }

  async function requireUser(params: { as?: string }): Promise<void> {
    if (await callerOf(params)) throw new HearthError("forbidden", "Only the user can do that.");
  }

  function list(caller?: Caller): Member[] {
    const letters = mail.counts();
    // A subagent's question is put in the thread that it works for.
    const askers = new Map(asks.all().map((ask) => [ask.question?.data.from?.id, ask.title]));
    const members = roster.members.map((seat): Member => {
      const detail = seat.row.thread && askers.get(seat.row.thread);
      const member: Member = { ...seat.member(letters.get(seat.row.id)), ...(detail && { state: "blocked", detail }) };
      // It quotes a command, a path or an error.
      return reaches(seat, caller) ? member : { ...member, detail: undefined };
    });
    return members.sort((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state) || a.created - b.created);
  }

  async function send(params: ParamsOf<"fleet.send">): Promise<{ key: string }> {
    const { seat, caller } = await commanded(params);
    const { key = shortId(12) } = params;
    if (caller) await seat.linked;
    if (outbox.has(seat, keyOf(caller, key))) return { key };
    checkText(params.text, LIMITS.messageBytes);
    keepLocal(caller, seat);
    if (seat.row.terminal) requireApproval(caller, params.byPerson);
    const { line, settle } = mail.reminder(seat);
    const text = line + (caller && !seat.link?.literal ? fromAgent(caller.row.name, params.text) : params.text);
    outbox.add(seat, { key: keyOf(caller, key), text, hops: hopsFrom(caller) }, settle);
    return { key };
  }

  async function trim(params: ParamsOf<"fleet.trim">): Promise<void> {
    const { seat } = await commanded(params);
    const link = await seat.reach();
    if (seat.state !== "idle" || seat.report.limited) {
      const why = seat.report.limited ? "under a usage limit" : seat.state;
      throw new HearthError("busy", `${seat.row.name} is ${why}, so its conversation stays as it is.`);
    }
    await roster.holding(seat, () => link.trim(params.how));
  }

  async function restore(params: ParamsOf<"fleet.restore">): Promise<Member[]> {
    await requireUser(params);
    const named = params.members?.map((name) => roster.find(name));
    const other = named?.find(({ report }) => !report.restorable);
    if (other) throw badUsage(`${other.row.name} was not lost with a reboot.`);
    const seats = [...new Set(named ?? roster.members.filter(({ report }) => report.restorable))];
    for (const seat of seats) await seat.link?.restore?.();
    return seats.map((seat) => seat.member());
  }

  let found = false;
  void spawner.recover().finally(() => {
    found = true;
    roster.changes.advance();
  });
  await roster.changes.until(() => found, ending, FINDING_SECONDS);
  await guests.start();

  return {
    handlers: {
      "fleet.list": async (params) => list(await callerOf(params)),
      async "fleet.find"(params) {
        const caller = await callerOf(params);
        const { row } = roster.find(params.member, caller);
        const member = list(caller).find(({ id }) => id === row.id);
        if (!member) throw new HearthError("unknown_member", `${row.name} has been stopped.`);
        return member;
      },
      async "fleet.watch"(params, gone) {
        await waits.change(params, roster.size, gone);
        return { version: roster.changes.version, members: list(), asks: asks.all() };
      },
      async "fleet.results"(params, gone) {
        const owner = keyOf(await callerOf(params), "");
        await waits.change(params, records.countKeyed(owner + params.prefix), gone);
        return { version: roster.changes.version, results: await resultsOf(host, roster, owner, params.prefix) };
      },
      async "fleet.signals"(params, gone) {
        await waits.until(() => records.signals({ ...params, limit: 1 }).length > 0, params.seconds ?? 0, gone);
        return records.signals(params);
      },
      "fleet.note": async ({ member, failed, text }) =>
        roster.signal(
          member === undefined ? { id: "", name: failed ?? "" } : roster.find(member).row,
          failed ? "failed" : "noted",
          text,
        ),
      "fleet.clis": () => clis({}),
      "fleet.installed": clis,
      "fleet.spawn": async (params) => (await spawner.spawn(params, await callerOf(params))).member(),
      async "fleet.adopt"({ session, name, as }) {
        await requireUser({ as });
        return (await spawner.adopt(name, session, async () => (await terminals()).adopt(session))).member();
      },
      "fleet.restore": restore,
      "fleet.send": send,
      "fleet.wait": async (params, gone) => waits.wait(params, await callerOf(params), gone),
      async "fleet.read"(params) {
        const caller = await callerOf(params);
        const seat = roster.find(params.member, caller);
        keepLocal(seat, caller);
        return read(seat, !!params.screen);
      },
      async "fleet.interrupt"(params) {
        const { seat } = await commanded(params);
        if (seat.state === "exited") throw seat.exited();
        // A thread says so itself, whoever interrupts it.
        // Also between two turns, so that what would prompt it again stops.
        if (seat.row.terminal || seat.state === "idle") roster.signal(seat.row, "interrupted");
        await (await seat.reach()).interrupt();
      },
      "fleet.stop": async (params) => spawner.stop((await commanded(params)).seat),
      "fleet.trim": trim,
      "fleet.answer": async (params) => asks.answer(params, await callerOf(params)),
      "fleet.post": async (params) => mail.post(params, await callerOf(params)),
      async "fleet.inbox"(params) {
        const caller = await callerOf(params);
        return { letters: mail.lettersOf(caller), asks: await asks.of(caller) };
      },
      "fleet.acknowledge": async (params) => mail.acknowledge(params.letters, await callerOf(params)),
      async "fleet.forget"({ thread }) {
        const seat = roster.byThread(thread);
        if (seat) roster.retire(seat, "Its thread was deleted.");
        if (seat) await spawner.leaveWorktree(seat.row);
        records.forget(thread);
      },
    },
    async close() {
      roster.close();
      await spawner.close();
      records[Symbol.dispose]();
    },
  };
}
