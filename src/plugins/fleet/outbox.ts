import { badUsage, HearthError, toFailure } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import { shortId } from "../../store/ids.ts";
import { LIMITS } from "./limits.ts";
import { USER } from "./names.ts";
import type { Caller, Roster } from "./roster.ts";
import type { Seat } from "./seat.ts";

export interface Message {
  key: string;
  text: string;
  hops: number;
}

const WAITING = "FROM sends WHERE member = ? AND text IS NOT NULL";

/** One caller's key never stands in the way of another's. */
export const keyOf = (caller: Caller, key: string): string => `${caller?.row.id ?? USER}:${key}`;

export const hopsFrom = (caller: Caller): number => (caller ? (caller.row.hops ?? 0) + 1 : 0);

export function checkText(text: string, mostBytes: number): void {
  if (!text.trim()) throw badUsage("The message is empty.");
  if (Buffer.byteLength(text) > mostBytes)
    throw new HearthError("too_large", `The message is over ${mostBytes / 1024} KiB. Put it in a file, and name that.`);
}

/** The messages that members have been sent and have not taken. Each member gets its own in order. */
export class Outbox {
  private readonly delivering = new WeakSet<Seat>();

  constructor(
    private readonly roster: Roster,
    private readonly ending: AbortSignal,
  ) {
    roster.observers.push((seat) => (seat.row.gone ? this.drop(seat) : void this.deliver(seat)));
  }

  has({ row }: Seat, key: string): boolean {
    return this.roster.records.all("SELECT 1 FROM sends WHERE member = ? AND key = ?", row.id, key).length > 0;
  }

  /** Finds what the last server left. */
  recount(seat: Seat): void {
    seat.queued = this.roster.records.all(`SELECT 1 ${WAITING}`, seat.row.id).length;
  }

  /** `alongside` is stored with it, or not at all. */
  add(seat: Seat, { key, text, hops }: Message, alongside?: () => void): void {
    const { records } = this.roster;
    const { row } = seat;
    if (seat.state === "exited") throw seat.exited();
    if (seat.queued >= LIMITS.waitingMessages)
      throw new HearthError("too_many", `${seat.queued} messages wait for ${row.name} already.`);
    records.write(() => {
      alongside?.();
      records.run("INSERT INTO sends VALUES (NULL, ?, ?, ?, ?, ?)", shortId(12), row.id, key, text, hops);
      records.signal(row, "sent", oneLine(text, 200));
    });
    seat.queued++;
    this.roster.changed(seat);
  }

  private async deliver(seat: Seat): Promise<void> {
    const { link, row, leaving } = seat;
    if (!link || seat.queued === 0 || seat.held || this.delivering.has(seat)) return;
    const { records } = this.roster;
    this.delivering.add(seat);
    try {
      const [next] = records.all<Message & { id: string }>(`SELECT * ${WAITING} ORDER BY row LIMIT 1`, row.id);
      if (!next) return;
      row.hops = next.hops;
      const refusal = await link.send(next.id, next.text, leaving.signal).then(
        () => undefined,
        (error: unknown) => `Not delivered: ${toFailure(error).message}`,
      );
      if (this.ending.aborted || leaving.signal.aborted) return;
      row.refusal = refusal;
      // Not synced: were it lost, the member would know the id.
      records.write(() => {
        // The key of a message that never arrived can be used again.
        const change = refusal ? "DELETE FROM sends" : "UPDATE sends SET text = NULL";
        records.run(`${change} WHERE member = ? AND id = ?`, row.id, next.id);
        if (refusal) records.signal(row, "failed", `${refusal}\n${oneLine(next.text, 200)}`);
        records.save(row);
      }, false);
      seat.queued--;
    } catch {
      // The disk is full or locked. The member's next change brings another try.
      return;
    } finally {
      this.delivering.delete(seat);
    }
    this.roster.changed(seat);
  }

  private drop(seat: Seat): void {
    const { records } = this.roster;
    if (seat.queued === 0) return;
    records.write(() => {
      for (const { text } of records.all<Message>(`SELECT text ${WAITING} ORDER BY row`, seat.row.id))
        records.signal(seat.row, "failed", `Not delivered: ${seat.exited().message}\n${oneLine(text, 200)}`);
      records.run(`DELETE ${WAITING}`, seat.row.id);
    });
    seat.queued = 0;
  }
}
