import { HearthError } from "../../protocol/errors.ts";
import type { Ask, Member, MemberState, Signal } from "./contract.ts";
import type { Link, Report } from "./driver.ts";
import type { Row, Seen } from "./records.ts";

/** After a restart the same question is put again, under another id. */
function gist({ id, text, question }: Omit<Ask, "member">): string {
  return question ? `${question.kind === "question" ? question.data.call.id : ""}:${Bun.hash(text)}` : id;
}

/** A member in the server's memory. */
export class Seat {
  report: Report;
  link?: Link;
  /** Settles once it has a link, or has been found to have exited. */
  linked: Promise<unknown> = Promise.resolve();
  /** Messages that it has not taken yet. */
  queued = 0;
  /** It is being trimmed or stopped, and is given no message meanwhile. */
  held = false;
  /** Aborts as it leaves the fleet, or the server ends. */
  readonly leaving = new AbortController();

  constructor(readonly row: Row) {
    this.report = row.gone ? { state: "exited", asks: [] } : { state: "working", detail: "connecting", asks: [] };
  }

  get state(): MemberState {
    const { state } = this.report;
    return state === "idle" && (this.queued > 0 || this.held) ? "working" : state;
  }

  get asks(): Ask[] {
    return this.report.asks.map((ask) => ({ ...ask, member: this.row.id }));
  }

  member(mail = 0): Member {
    const { id, name, cli, cwd, place, thread, terminal, parent, worktree, remote, guest, created, seen } = this.row;
    const { asks: _, last, ...condition } = this.report;
    const fixed = { id, name, cli, cwd, place, thread, terminal, parent, worktree, remote, guest, created };
    const { state } = this;
    const failed = (state === "idle" && last?.failed) || undefined;
    return { ...fixed, ...condition, state, failed, since: seen.since, mail, queued: this.queued || undefined };
  }

  exited(): HearthError {
    const { detail } = this.report;
    return new HearthError("exited", `${this.row.name} has exited${detail ? `: ${detail.replace(/\.$/, "")}` : ""}.`);
  }

  async reach(): Promise<Link> {
    await this.linked;
    if (!this.link) throw this.exited();
    return this.link;
  }

  /** What its report holds that has not been signalled, and what has been once that is. */
  news(): { signals: [Signal["kind"], string?][]; seen: Seen } {
    const { state, report, row } = this;
    const { seen } = row;
    const { last, limited, detail } = report;
    const ended = last && last.id !== seen.last;
    const known = ended || report.state === "idle" ? [] : (seen.asks ?? []);
    const asks = report.asks.filter((ask) => !known.includes(gist(ask)));
    const signals: [Signal["kind"], string?][] = [];
    if (ended && last.interrupted) signals.push(["interrupted"]);
    else if (ended && !limited)
      signals.push([last.failed ? "failed" : "finished", (last.failed && last.why) || last.text]);
    if (limited && (ended || !seen.limited)) signals.push(["limited", last?.why || last?.text || detail]);
    for (const { title, text } of asks) signals.push(["blocked", `${title}\n${text}`]);
    if (state !== seen.state && state === "blocked" && report.asks.length === 0) signals.push(["blocked", detail]);
    if (state !== seen.state && state === "exited") signals.push(["exited", detail]);
    const since = state === seen.state ? seen.since : Date.now();
    return {
      signals: row.guest === "subagent" ? [] : signals,
      seen: {
        state,
        since,
        last: last?.id ?? seen.last,
        limited: !!limited,
        localOnly: report.localOnly,
        asks: [...known, ...asks.map(gist)],
      },
    };
  }
}
