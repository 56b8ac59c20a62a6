import type { FleetStart } from "../../../client/start.ts";
import type { Ask, Member } from "../../../plugins/fleet/contract.ts";
import { toFailure } from "../../../protocol/errors.ts";
import type { Host } from "../../../protocol/methods.ts";
import { count } from "../../../protocol/text.ts";
import type { Content } from "../panels/approval.ts";
import { type Panel, scrollBy } from "../panels/panel.ts";
import { Question } from "../panels/question.ts";
import type { Display, Scene } from "../terminal/display.ts";
import type { Input } from "../terminal/input.ts";
import { onKey, pressed } from "../terminal/keys.ts";
import type { Frame } from "../terminal/screen.ts";
import { safeLine } from "../text/rows.ts";
import { ACTIONS, type Board, type Chosen } from "./actions.ts";
import { Feed } from "./feed.ts";
import { drawBoard, type Pane, type View } from "./layout.ts";
import { Aside, askContent } from "./panels.ts";
import { Preview, paneOf } from "./preview.ts";
import { untilTick } from "./table.ts";

/** A key this soon after an open ask or the selected member went was meant for that, and not for what has its place. */
const LATE_KEY_MS = 500;
/** Many members' times, each with its own minute, still make few frames. */
const FEWEST_TICK_MS = 5000;

/** A subagent asks through the thread that it works for. */
const isOf = ({ member, question }: Ask, { id, thread }: Member): boolean =>
  member === id || (!!thread && question?.data.from?.id === thread);

/** Routes keys, and holds what is on the screen. */
export class Dashboard implements Board, Scene {
  missed: string | undefined;
  private readonly feed: Feed;
  private readonly preview: Preview;
  /** By id, so that it stays with its member when the list moves. */
  private selected: string | undefined;
  private place = 0;
  /** A member that was just spawned, and is selected once the list has it. */
  private wanted: string | undefined;
  private panel: { panel: Panel; ask?: string } | undefined;
  private asked: (Pane & { ask: string }) | undefined;
  /** What the last frame showed, which is what a key is meant for. */
  private seen: Chosen & { pane?: Pane } = {};
  private notice: View["notice"];
  private known = new Set<string>();
  private went = -Infinity;
  private tick: Timer | undefined;

  constructor(
    readonly host: Host,
    readonly start: FleetStart,
    readonly display: Display,
    private readonly quit: (code: number) => void,
  ) {
    this.feed = new Feed(host, () => this.update());
    this.preview = new Preview(host, () => display.refresh());
  }

  get members(): Member[] {
    return this.feed.members ?? [];
  }

  run(): Promise<void> {
    this.attempt(this.findMissed());
    return this.feed.run();
  }

  leave(): void {
    this.feed.close();
    this.preview.follow(undefined);
    clearTimeout(this.tick);
  }

  draw(width: number, height: number): Frame {
    const { feed, members, notice } = this;
    const member = members.find(({ id }) => id === this.selected);
    const ask = member && feed.asks.find((each) => isOf(each, member));
    const { shown } = this.preview;
    const pane = ask ? this.askPane(ask) : shown?.member === member?.id ? shown : undefined;
    this.seen = { member, ask, pane };
    const now = Date.now();
    clearTimeout(this.tick);
    if (members.length > 0)
      this.tick = setTimeout(() => this.display.refresh(), Math.max(FEWEST_TICK_MS, untilTick(members, now)));
    const waiting = members.filter(({ state }) => state === "blocked").length;
    this.display.setTitle(`${waiting ? `${waiting} waiting for you · ` : ""}Hearth fleet`);
    const view = { members: feed.members, lost: feed.lost, member, pane, panel: this.panel?.panel, notice, now };
    return { finished: [], live: drawBoard({ ...view, missed: this.missed, hints: this.hints() }, width, height) };
  }

  input(input: Input): void {
    const { panel } = this.panel ?? {};
    this.notice = undefined;
    if (!panel) this.listKey(input);
    else if (pressed(input, "cancel") || pressed(input, "clear")) panel.cancel();
    else panel.input(input);
  }

  private listKey(input: Input): void {
    const move = (by: number) => (): void => this.moveTo(this.place + by);
    const { pane } = this.seen;
    const moved = onKey(input, { up: move(-1), down: move(1), start: move(-Infinity), end: move(Infinity) });
    const scrolled = !moved && pane && scrollBy(pane.scroller, input);
    if (scrolled) pane.pinned = false;
    if (moved || scrolled || input.pasted) return;
    const key = pressed(input, "confirm") ? "Enter" : input.text;
    if (pressed(input, "clear")) this.quit(130);
    else if (key === "q" || pressed(input, "quit")) this.quit(0);
    else if (key === "j" || key === "k") move(key === "j" ? 1 : -1)();
    else if (this.feed.lost && key === "Enter") this.feed.startServer();
    else if (performance.now() - this.went > LATE_KEY_MS)
      this.attempt(
        Promise.try(() =>
          this.available()
            .find((action) => action.key === key)
            ?.run(),
        ),
      );
  }

  copy(text: string): void {
    this.display.setClipboard(text);
    this.say(`Copied ${count(text.length, "character")}`);
  }

  readonly say = (text: string): void => {
    this.notice = { level: "info", text };
  };

  readonly attempt = (work: unknown): void => {
    const warn = (error: unknown): void => {
      this.notice = { level: "warning", text: toFailure(error).message };
    };
    Promise.resolve(work)
      .catch(warn)
      .then(() => this.display.refresh());
  };

  select(member: string): void {
    this.wanted = member;
    this.update();
  }

  show(panel: Panel, ask?: string): void {
    this.panel = { panel, ask };
    panel.raised?.();
  }

  close(panel: Panel): void {
    if (this.panel?.panel === panel) this.panel = undefined;
  }

  confirm(content: Content): void {
    const options = content.options.map((option) => ({
      ...option,
      choose: (text: string) => Promise.try(option.choose, text).then(() => this.close(panel)),
    }));
    const panel = this.question({ ...content, options });
    this.show(panel);
  }

  answer(ask: Ask): void {
    const name = this.members.find(({ id }) => id === ask.member)?.name ?? "";
    const content = askContent(this, this.host, ask, () => {
      this.close(panel);
      this.say(`Answered ${name}.`);
    });
    const panel = this.question({ ...content, title: `${safeLine(name)} · ${content.title}` });
    this.show(panel, ask.id);
  }

  private async findMissed(): Promise<void> {
    const { items } = await this.host.call("unattended.digest", {});
    const sum = (of: (item: (typeof items)[number]) => number): number =>
      items.reduce((all, item) => all + of(item), 0);
    const [finished, failed, notes] = [
      sum((item) => item.finished),
      sum((item) => item.failed),
      sum((item) => item.notes.length + item.mail.length),
    ];
    const all = [
      finished && `${count(finished, "turn")} finished`,
      failed && `${failed} failed`,
      notes && count(notes, "note"),
    ];
    this.missed = all.filter(Boolean).join(", ");
  }

  private question(content: Content): Question {
    const asker = { attempt: this.attempt, display: this.display, composer: new Aside() };
    const panel: Question = new Question(asker, { ...content, cancel: ["closes", () => this.close(panel)] });
    return panel;
  }

  private available(): { key: string; hint: string; run(): unknown }[] {
    if (this.feed.lost || !this.feed.members) return [];
    return ACTIONS.flatMap(({ key, hint, on }) => {
      const run = on(this.seen, this);
      return run ? { key, hint, run } : [];
    });
  }

  private hints(): string[] {
    const all = this.available();
    const entered = all.find(({ key }) => key === "Enter");
    const shown = all.filter(
      (action) => action === entered || (action.key !== "Enter" && !entered?.hint.startsWith(action.hint)),
    );
    return [...(this.feed.lost ? ["Enter starts one"] : shown.map(({ key, hint }) => `${key} ${hint}`)), "q quit"];
  }

  private askPane(ask: Ask): Pane {
    if (this.asked?.ask === ask.id) return this.asked;
    // What the answers' keys would grant is said once they can be pressed.
    const bare = structuredClone(ask);
    if (bare.question?.kind === "question") Object.assign(bare.question.data, { grants: [], offersAuto: false });
    const { title, preview } = askContent(this, this.host, bare, () => {});
    this.asked = { ask: ask.id, ...paneOf(title, preview) };
    return this.asked;
  }

  private moveTo(place: number): void {
    this.place = Math.max(0, Math.min(this.members.length - 1, place));
    const member = this.members[this.place];
    this.selected = member?.id;
    this.preview.follow(this.feed.lost ? undefined : member);
  }

  private update(): void {
    const { members, feed, display } = this;
    if (members.some(({ id }) => id === this.wanted)) [this.selected, this.wanted] = [this.wanted, undefined];
    const at = members.findIndex(({ id }) => id === this.selected);
    if (at < 0 && this.selected) this.went = performance.now();
    this.moveTo(at < 0 ? this.place : at);
    const asks = new Set(feed.asks.map(({ id }) => id));
    if (this.panel?.ask && !asks.has(this.panel.ask)) {
      this.panel = undefined;
      this.went = performance.now();
      this.say("That is no longer asked.");
    }
    const asker = members.find(({ id }) => feed.asks.some((ask) => ask.member === id && !this.known.has(ask.id)));
    if (asker) display.notify(`Hearth needs you: ${safeLine(asker.name)}`);
    this.known = asks;
    display.refresh();
  }
}
