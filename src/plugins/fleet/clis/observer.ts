import { toFailure } from "../../../protocol/errors.ts";
import { lane } from "../../../protocol/lane.ts";
import type { Host, ResultOf } from "../../../protocol/methods.ts";
import { Changes } from "../../../sdk/changes.ts";
import type { Env } from "../../../store/paths.ts";
import type { Report } from "../driver.ts";
import { isGone, type Pending, reportOf } from "./condition.ts";
import type { Folder } from "./folder.ts";
import type { Patterns } from "./patterns.ts";
import { resetTime } from "./reset.ts";
import type { Row } from "./row.ts";
import { alertOnly, type Dialog, type Sight, sightOf, sinceEcho } from "./sight.ts";
import { Sources } from "./sources.ts";
import { type Lives, LONG_POLL, RETRY_MS, type Terminal } from "./terminals.ts";
import { patience, type TIMES } from "./times.ts";
import { begin, end, newTrack, pin, type Track } from "./track.ts";

export interface Watched {
  id: string;
  name: string;
  terminal: string;
  row: Row;
  folder: Folder;
  /** Its hooks and its transcript are on this machine. */
  here: boolean;
  report(report: Report): void;
}

export interface Shared {
  host: Host;
  env: Env;
  patterns: Patterns;
  lives: Lives;
  times: typeof TIMES;
}

/** Keeps one member's state true: from its hooks and transcript, and from its screen when that has changed. */
export class Observer {
  track: Track;
  terminal?: Terminal;
  sight?: Sight;
  pending?: Pending;
  /** How many verbs wait for the screen. */
  private eager = 0;
  /** While set, the report stays as it is: between two dialogs the member is not at work. */
  holding = false;
  /** How often it has reported. */
  reports = 0;
  readonly changes = new Changes();
  readonly released = new AbortController();
  private readonly inTurn = lane();
  private readonly sources?: Sources;
  private trouble?: string;
  private hintedAt = 0;
  private lookedAt = 0;
  /** Since when the screen has been the same, clocks and counters aside. */
  private steady = { text: "", since: 0 };
  private drawn: { text?: string; since: number } = { since: 0 };
  private timer?: Timer;
  private saved = "";

  constructor(
    readonly member: Watched,
    readonly shared: Shared,
  ) {
    const { folder, row, here } = member;
    this.track = folder.read("track") ?? newTrack();
    if (here) this.sources = new Sources(folder.events, row, shared.env, () => void this.update(false));
  }

  async start(): Promise<void> {
    const { lives } = this.shared;
    const { signal } = this.released;
    const noteLife = (terminal?: Terminal): void => {
      if (Bun.deepEquals(terminal, this.terminal)) return;
      this.terminal = terminal;
      void this.update();
    };
    this.terminal = await lives.now(this.member.terminal);
    lives.follow(this.member.terminal, noteLife, signal);
    await this.update();
    this.followOutput(signal).catch(() => {});
  }

  release(): void {
    this.released.abort(new Error("The member was let go."));
    clearTimeout(this.timer);
    this.sources?.close();
  }

  private async followOutput(signal: AbortSignal): Promise<void> {
    const { host, times } = this.shared;
    const { terminal } = this.member;
    const isEager = (): boolean => this.eager > 0 || Date.now() - this.hintedAt < times.told;
    for (let after: string | undefined; ; ) {
      await this.changes.until(() => this.terminal?.life === "alive", signal);
      const seen = await host.call("terminal.activity", { terminal, after, seconds: LONG_POLL }).catch(() => undefined);
      if (seen?.version !== after) await this.update();
      after = seen?.version;
      await Bun.sleep(seen ? times.eager : RETRY_MS);
      await this.changes.until(isEager, signal, (this.track.turn.open === "told" ? times.told : times.seen) / 1000);
    }
  }

  /** Has the screen looked at as soon as it changes, for as long as the work takes. */
  async closely<Result>(work: () => Promise<Result>): Promise<Result> {
    this.eager++;
    this.changes.tell();
    return work().finally(() => this.eager--);
  }

  screen(scrollback?: number): Promise<ResultOf<"terminal.screen">> {
    return this.shared.host.call("terminal.screen", { terminal: this.member.terminal, scrollback });
  }

  /** Reads what is new, `looking` at the screen too, and reports. It never throws. */
  update(looking = true): Promise<void> {
    return this.inTurn(async () => {
      if (this.released.signal.aborted) return;
      try {
        if (looking) await this.look();
        await this.listen();
        if (looking) await this.judge();
        this.save();
        if (looking) this.trouble = undefined;
      } catch (error) {
        this.sight = undefined;
        this.trouble = toFailure(error).message;
      }
      if (!this.released.signal.aborted) this.tell();
    });
  }

  /** Stores the track when something has happened that reading the files again would not bring back. */
  save(): void {
    const { sending, sent, turn, turns, up, dialogs, conversation, limited } = this.track;
    const mark = JSON.stringify([
      sending?.key,
      sending?.stage,
      sent.at(-1),
      turn.open,
      turn.stopping,
      turns,
      up,
      dialogs,
      conversation,
      limited,
    ]);
    if (mark === this.saved || this.released.signal.aborted) return;
    this.member.folder.write("track", this.track);
    this.saved = mark;
  }

  private async look(): Promise<void> {
    const { row } = this.member;
    this.lookedAt = Date.now();
    // It may have ended a moment ago, which the poll for all will tell.
    const screen = this.terminal?.life === "alive" ? await this.screen().catch(() => undefined) : undefined;
    this.sight = screen && (await sightOf(screen, row, this.shared.patterns, this.track.up));
    pin(this.track, this.sight?.conversation);
    const text = `${this.sight?.working}${this.sight?.text.replace(/\d+/g, "")}`;
    if (text !== this.steady.text) this.steady = { text, since: Date.now() };
  }

  private async listen(): Promise<void> {
    const { track } = this;
    const before = track.last;
    const facts = this.sources?.drain(track) ?? [];
    if (facts.some(({ is }) => is === "asked" || is === "opened" || is === "ended")) this.hintedAt = Date.now();
    if (track.last === before || !track.last?.failed || track.turn.open) return;
    await this.noteLimit(track.last.text, facts.findLast(({ is }) => is === "failed")?.time ?? Date.now());
  }

  private async noteLimit(text: string, time: number): Promise<void> {
    if (await this.shared.patterns.fits(this.member.row.limit, text))
      this.track.limited = { until: resetTime(text, time) };
  }

  /** Draws from the screen what no hook has said. */
  private async judge(): Promise<void> {
    const { track, sight } = this;
    const { times } = this.shared;
    clearTimeout(this.timer);
    const held = (ms: number, since = this.steady.since): boolean => {
      const left = since + ms - this.lookedAt;
      if (left > 0 && Number.isFinite(left)) this.timer = setTimeout(() => void this.update(), left + 1);
      return left <= 0;
    };
    // After a restart, every other place is unreachable for a moment.
    const silent = this.terminal?.life === "unreachable" && held(times.strange);
    if (silent)
      return this.ask({ title: this.terminal?.problem ?? "Its place does not answer", text: "", options: {} });
    if (sight?.dialog?.text !== this.drawn.text) this.drawn = { text: sight?.dialog?.text, since: this.lookedAt };
    if (!sight) return this.ask(undefined);
    if (sight.dialog) return held(times.drawing, this.drawn.since) ? this.ask(sight.dialog) : undefined;
    const { ask, consent } = this.member.row.screen;
    const atRest = !sight.working && sight.input !== undefined;
    // Without dialogs in its row, a program that is at work may show anything.
    const mayAsk = !track.turn.open || ask || consent;
    const strange = !sight.working && !atRest && sight.text && mayAsk && held(times.strange);
    this.ask(strange ? alertOnly("It shows something other than its input box", sight.text) : undefined);
    if (!track.up) {
      // The box may be drawn for a moment before a dialog takes its place.
      track.up = (atRest && (track.told || held(times.calm))) || !!track.turn.open || undefined;
    } else if (!track.turn.open) {
      // The screen lags behind the hook that has ended a turn.
      const anew = sight.working && !track.sending && held(times.calm, track.endedAt);
      if (anew) begin(track, { open: "seen", counts: !track.told });
    } else if (
      atRest &&
      held(patience(track, sight, this.member.row, times), Math.max(this.steady.since, track.turn.since ?? 0))
    ) {
      await this.endBySight(sight);
    }
  }

  private async endBySight({ text }: Sight): Promise<void> {
    const { track } = this;
    const { open, stopping, counts } = track.turn;
    if (open === "told" || stopping) return end(track, "interrupted");
    if (counts && track.message && track.turn.parts.length === 0) {
      const gained = sinceEcho(this.member.folder.read("before") ?? "", text, track.message.text) ?? "";
      await this.noteLimit(gained.trim().split("\n").slice(-6).join("\n"), Date.now());
    }
    if (track.limited && counts) end(track, "failed", "It has run into a usage limit.");
    else end(track, "ended");
  }

  private ask(dialog: Dialog | undefined): void {
    const { track, pending } = this;
    if (!dialog && pending) track.dialogs++;
    const lasting = dialog && (Object.keys(dialog.options).length > 0 ? dialog.text : dialog.title);
    const id = `${this.member.id}-${track.dialogs}-${Bun.hash.crc32(`${track.turns}${lasting}`).toString(36)}`;
    this.pending = dialog && { ...dialog, id, since: pending?.id === id ? pending.since : Date.now() };
  }

  tell(): void {
    const { track, terminal, sight, member, trouble } = this;
    const alert = trouble && {
      id: `${member.id}-trouble`,
      since: this.steady.since,
      title: trouble,
      text: "",
      options: {},
    };
    if (!this.holding || isGone(terminal))
      member.report(reportOf(member.name, track, terminal, sight, alert || this.pending));
    this.reports++;
    this.changes.tell();
  }
}
