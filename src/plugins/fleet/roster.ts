import { HearthError, toFailure } from "../../protocol/errors.ts";
import { Versions } from "../../sdk/changes.ts";
import type { Signal } from "./contract.ts";
import type { Driver, Report } from "./driver.ts";
import { byStart, fold, PARENT } from "./names.ts";
import type { About, Records, Row } from "./records.ts";
import { Seat } from "./seat.ts";

/** The member that calls. Undefined is the user. */
export type Caller = Seat | undefined;

/** The members, and the one way by which what they report becomes signals. */
export class Roster {
  /** Also those that are starting, whose names are taken. */
  private readonly seats = new Map<string, Seat>();
  readonly changes = new Versions();
  /** They hear of a member's change before any waiter does. */
  readonly observers: ((seat: Seat) => void)[] = [];

  constructor(
    readonly records: Records,
    readonly driverFor: (cli: string) => Promise<Driver>,
  ) {}

  get size(): number {
    return this.seats.size;
  }

  get rows(): Row[] {
    return [...this.seats.values()].map(({ row }) => row);
  }

  get members(): Seat[] {
    return [...this.seats.values()].filter(({ row }) => !row.starting);
  }

  byThread(thread: string): Seat | undefined {
    return this.seats.values().find(({ row }) => row.thread === thread);
  }

  /** Also one that has left. */
  byId(id: string): Seat | undefined {
    return this.seats.get(id) ?? this.records.rows("id = ?", id).map((row) => new Seat(row))[0];
  }

  /** A whole name or id goes before a start, and also finds the last member that had it. */
  find(word: string, caller?: Caller): Seat {
    const wanted = fold(word);
    if (wanted === PARENT) {
      const parent = caller?.row.parent && this.byId(caller.row.parent);
      if (parent) return parent;
      throw new HearthError("unknown_member", "You have no parent.");
    }
    // No name may be another's id, and this spares a look at all.
    const seated = this.seats.get(wanted);
    if (seated && !seated.row.starting) return seated;
    const { members } = this;
    const whole = members.find(({ row }) => fold(row.name) === wanted) ?? this.byId(wanted);
    if (whole && !whole.row.starting) return whole;
    const former = this.records.rows(
      "data ->> 'gone' AND (lower(data ->> 'name') = ? OR data ->> 'name' = ?)",
      wanted,
      word,
    );
    const rows = members.map(({ row }) => row);
    return this.byId((former.at(-1) ?? byStart(word, rows)).id) as Seat;
  }

  /** Its parent first. Those that have left count. */
  ancestors({ parent }: Pick<Row, "parent">): string[] {
    const above = parent && this.byId(parent);
    return above ? [parent, ...this.ancestors(above.row)] : [];
  }

  /** The member of that name, if the caller may command it. */
  commanded(word: string, caller: Caller): Seat {
    const seat = this.find(word, caller);
    if (!caller || this.ancestors(seat.row).includes(caller.row.id)) return seat;
    const why = seat === caller ? "That is yourself." : `You did not spawn ${seat.row.name}. Post it mail instead.`;
    throw new HearthError("forbidden", `A member commands only those under it. ${why}`);
  }

  seat(row: Row): Seat {
    const seat = new Seat(row);
    this.seats.set(row.id, seat);
    return seat;
  }

  link(seat: Seat): Promise<unknown> {
    const { signal } = seat.leaving;
    const report = (report: Report): void => {
      if (signal.aborted || Bun.deepEquals(report, seat.report)) return;
      seat.report = report;
      this.changed(seat);
    };
    seat.linked = this.driverFor(seat.row.cli)
      .then((driver) => driver.link(seat.row, report))
      .then(
        (link) => {
          if (signal.aborted) return link.release();
          seat.link = link;
          this.changed(seat);
        },
        (error: unknown) => report({ state: "exited", detail: toFailure(error).message, asks: [] }),
      );
    return seat.linked;
  }

  changed(seat: Seat): void {
    if (seat.row.starting) return;
    try {
      this.record(seat);
      for (const observe of this.observers) observe(seat);
    } catch {
      // The disk is full or locked. What was not stored is still news at the next change.
    }
    this.changes.advance();
  }

  signal(about: About, kind: Signal["kind"], text?: string): void {
    this.records.write(() => this.records.signal(about, kind, text));
    this.changes.tell();
  }

  private record(seat: Seat): void {
    const { records } = this;
    const { row } = seat;
    const { signals, seen } = seat.news();
    if (Bun.deepEquals(seen, row.seen)) return;
    // A thread that sets to work with nothing from the fleet has been given it by the user.
    if (row.thread && row.seen.state === "idle" && seen.state === "working" && seat.queued === 0) row.hops = 0;
    records.write(() => {
      for (const [kind, text] of signals) records.signal({ ...row, seen }, kind, text);
      records.save({ ...row, seen });
    }, false);
    row.seen = seen;
  }

  async holding(seat: Seat, work: () => Promise<void>): Promise<void> {
    seat.held = true;
    this.changed(seat);
    try {
      await work();
    } finally {
      seat.held = false;
      this.changed(seat);
    }
  }

  /** Its name is free from here on. */
  retire(seat: Seat, detail: string): void {
    const { row, report } = seat;
    if (row.gone) return;
    row.gone = Date.now();
    seat.report = { state: "exited", detail, asks: [], last: report.last, localOnly: report.localOnly };
    this.records.write(() => {
      this.record(seat);
      this.records.save(row);
    }, !row.guest);
    this.unseat(seat);
    this.changed(seat);
  }

  /** As if it had never been. */
  erase(seat: Seat): void {
    seat.report = { state: "exited", asks: [] };
    this.unseat(seat);
    this.records.write(() => this.records.remove(seat.row.id));
    this.changes.advance();
  }

  private unseat(seat: Seat): void {
    this.seats.delete(seat.row.id);
    seat.leaving.abort(seat.exited());
    seat.link?.release();
    seat.link = undefined;
  }

  close(): void {
    for (const seat of this.seats.values()) this.unseat(seat);
  }
}
