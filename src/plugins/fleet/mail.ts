import { badUsage, HearthError } from "../../protocol/errors.ts";
import type { ParamsOf } from "../../protocol/methods.ts";
import { cleanText, count, oneLine } from "../../protocol/text.ts";
import { fromAgent } from "../../sdk/outside.ts";
import { shortId } from "../../store/ids.ts";
import type { Letter } from "./contract.ts";
import { LIMITS } from "./limits.ts";
import { fold, PARENT, USER } from "./names.ts";
import { checkText, hopsFrom, keyOf, type Outbox } from "./outbox.ts";
import { keepLocal, requireApproval } from "./rights.ts";
import type { Caller, Roster } from "./roster.ts";
import type { Seat } from "./seat.ts";

type Stored = Letter & { owed: "wake" | "note" | null; hops: number };

const THE_USER = { id: USER, name: USER };
const WAITING = "text IS NOT NULL AND expires > ?";

function noteOn(letters: readonly Letter[], how: string): string {
  const senders = [...new Set(letters.map(({ from }) => from))].join(", ");
  return `[From Hearth] You have mail from ${senders}. ${how}`;
}

/** Letters between members and the user. */
export class Mail {
  private readonly noting = new WeakSet<Seat>();

  constructor(
    private readonly roster: Roster,
    private readonly outbox: Outbox,
  ) {
    roster.observers.push((seat) => this.tell(seat));
  }

  private waiting(recipient: string): Stored[] {
    const columns = `id, sender AS "from", text, time, expires, owed, hops`;
    const sql = `SELECT ${columns} FROM letters WHERE recipient = ? AND ${WAITING} ORDER BY rowid`;
    return this.roster.records.all(sql, recipient, Date.now());
  }

  lettersOf(caller: Caller): Letter[] {
    return this.waiting(caller?.row.id ?? USER).map(({ owed: _, hops: __, ...letter }) => letter);
  }

  counts(): Map<string, number> {
    const sql = `SELECT recipient, count(*) AS letters FROM letters WHERE ${WAITING} GROUP BY recipient`;
    const rows = this.roster.records.all<{ recipient: string; letters: number }>(sql, Date.now());
    return new Map(rows.map(({ recipient, letters }) => [recipient, letters]));
  }

  /** All recipients get it, or none does. */
  post(params: ParamsOf<"fleet.post">, caller: Caller): { id: string } {
    const { records } = this.roster;
    const { text, wake, expiresSeconds = LIMITS.usualLetterSeconds } = params;
    const [id, time, hops] = [shortId(10), Date.now(), hopsFrom(caller)];
    const key = keyOf(caller, params.key ?? id);
    const [earlier] = records.all<{ id: string }>("SELECT post AS id FROM letters WHERE key = ?", key);
    if (earlier) return earlier;
    checkText(text, LIMITS.letterBytes);
    if (expiresSeconds <= 0 || expiresSeconds > LIMITS.letterSeconds)
      throw badUsage(`A letter expires after more than 0 seconds, and at most ${LIMITS.letterSeconds}.`);
    const recipients = new Set(params.to.map((name) => this.recipient(name, params, caller)));
    const wakes = wake && hops <= LIMITS.hops;
    const from = caller?.row.name ?? USER;
    records.write(() => {
      for (const seat of recipients) {
        const to = seat?.row ?? THE_USER;
        const [expires, owed] = [time + Math.ceil(expiresSeconds * 1000), seat ? (wakes ? "wake" : "note") : null];
        const values = [shortId(8), id, key, to.id, from, cleanText(text), time, expires, owed, hops];
        records.run("INSERT INTO letters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", ...values);
        const about = seat?.row ?? { id: "", name: USER };
        records.signal(
          caller?.row.seen.localOnly ? { ...about, seen: caller.row.seen } : about,
          "mail",
          `From ${from}: ${oneLine(text, 200)}`,
        );
        if (seat && wake && !wakes)
          records.signal(
            to,
            "noted",
            `Not woken by ${from}: agents have caused ${count(LIMITS.hops, "turn")} in a row.`,
          );
      }
    });
    for (const seat of recipients) if (seat) this.roster.changed(seat);
    this.roster.changes.advance();
    return { id };
  }

  private recipient(name: string, { wake, byPerson }: ParamsOf<"fleet.post">, caller: Caller): Seat | undefined {
    const isUser = fold(name) === USER || (fold(name) === PARENT && !!caller && !caller.row.parent);
    const seat = isUser ? undefined : this.roster.find(name, caller);
    const to = seat?.row ?? THE_USER;
    if (seat?.row.gone) throw seat.exited();
    keepLocal(caller, seat);
    if (seat && wake) {
      if (seat.link?.literal || seat.row.guest === "subagent")
        throw badUsage(`Mail cannot wake ${to.name}, a shell or a subagent. Leave out wake.`);
      if (seat.row.terminal) requireApproval(caller, byPerson);
    }
    if (this.waiting(to.id).length >= LIMITS.letters)
      throw new HearthError("too_many", `The inbox of ${to.name} is full: it has ${LIMITS.letters} letters.`);
    return seat;
  }

  /** Twice is as once. */
  acknowledge(ids: readonly string[], caller: Caller): void {
    const { records } = this.roster;
    const own = "WHERE id = ? AND recipient = ?";
    const recipient = caller?.row.id ?? USER;
    const unknown = ids.find((id) => records.all(`SELECT 1 FROM letters ${own}`, fold(id), recipient).length === 0);
    if (unknown !== undefined)
      throw new HearthError("not_found", `Your inbox has no letter "${oneLine(unknown, 40)}".`);
    records.write(() => {
      for (const id of ids) records.run(`UPDATE letters SET text = NULL ${own}`, fold(id), recipient);
    });
    this.roster.changes.advance();
  }

  private settle(letters: readonly Letter[]): void {
    for (const { id } of letters) this.roster.records.run("UPDATE letters SET owed = NULL WHERE id = ?", id);
  }

  /** For a member that takes no notes: the line that its next message begins with, and what to store with that. */
  reminder({ row, link }: Seat): { line: string; settle(): void } {
    const letters =
      !link || link.note || link.literal ? [] : this.waiting(row.id).filter(({ owed }) => owed === "note");
    const line = letters.length > 0 ? `${noteOn(letters, "Read it with: hearth fleet inbox")}\n` : "";
    return { line, settle: () => this.settle(letters) };
  }

  private tell(seat: Seat): void {
    const { link, row, report } = seat;
    if (!link) return;
    const letters = this.waiting(row.id);
    const waking = letters.find(({ owed }) => owed === "wake");
    // A turn under a usage limit would only fail.
    if (waking && seat.state === "idle" && !report.limited) {
      const { id, from, text, hops } = waking;
      const message = { key: `mail:${id}`, text: from === USER ? text : fromAgent(from, text), hops };
      this.outbox.add(seat, message, () => this.settle([waking]));
    }
    const unnoted = letters.find(({ owed }) => owed === "note");
    if (!unnoted || !link.note || this.noting.has(seat)) return;
    this.noting.add(seat);
    link
      .note(`mail:${unnoted.id}`, noteOn([unnoted], 'Read it with: use {"tool":"fleet__inbox","args":{}}'))
      .finally(() => this.noting.delete(seat))
      .then(() => {
        this.settle([unnoted]);
        this.tell(seat);
      })
      // The member's next change brings another try.
      .catch(() => {});
  }
}
