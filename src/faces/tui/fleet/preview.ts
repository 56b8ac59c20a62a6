import type { Member } from "../../../plugins/fleet/contract.ts";
import { toFailure } from "../../../protocol/errors.ts";
import type { Host } from "../../../protocol/methods.ts";
import { MarkdownStream } from "../text/markdown.ts";
import { fit, type Part, part, safeOutput, wrap } from "../text/rows.ts";
import { Scroller } from "../text/scroller.ts";
import { style } from "../text/style.ts";
import { POLL_SECONDS } from "./feed.ts";
import type { Pane } from "./layout.ts";

/** A busy terminal's screen is read no more often. */
const SCREEN_MS = 150;

export const faintly = (text: string): Part => part((width) => wrap(style.faint(safeOutput(text)), width));

export function paneOf(title: string, parts: Part[], from: "start" | "end" = "start"): Pane {
  return { title, scroller: new Scroller({ length: 1, at: () => parts }, from), pinned: from === "start" };
}

function screenParts(text: string): Part[] {
  const lines = safeOutput(text).trimEnd().split("\n");
  return [part((width) => lines.map((line) => fit(line, width)))];
}

/** The selected member's last answer, or its screen. It is read again when the member changes or writes. */
export class Preview {
  shown: (Pane & { member: string; text: string }) | undefined;
  private member: Member | undefined;
  private latest = 0;
  /** A poll cannot be taken back, so each terminal has one at most. */
  private readonly watched = new Set<string>();

  constructor(
    private readonly host: Host,
    private readonly changed: () => void,
  ) {}

  /** With no member, nothing more is asked of the server. */
  follow(member: Member | undefined): void {
    const same = Bun.deepEquals(member, this.member);
    this.member = member;
    if (!member || same) return;
    this.read(member);
    if (member.terminal && member.state !== "exited") this.watch(member.terminal);
  }

  private async read({ id, terminal, state }: Member): Promise<void> {
    const turn = ++this.latest;
    const read = await this.host.call("fleet.read", { member: id, screen: !!terminal }).catch(toFailure);
    const text = "text" in read ? read.text : read.message;
    if (turn !== this.latest || (text && this.shown?.member === id && this.shown.text === text)) return;
    const show = (title: string, parts: Part[], from?: "end"): void => {
      this.shown = { member: id, text, ...paneOf(title, parts, from) };
    };
    if (!("text" in read)) show("", [faintly(text)]);
    else if (read.from === "screen") show("screen", screenParts(text), "end");
    else if (text) show("last answer", MarkdownStream.of(text, undefined, 0));
    else show("", [faintly(state === "idle" ? "It has said nothing yet. s sends it a message." : "No answer yet.")]);
    this.changed();
  }

  private async watch(terminal: string): Promise<void> {
    if (this.watched.has(terminal)) return;
    this.watched.add(terminal);
    try {
      for (
        let after: string | undefined;
        this.member?.terminal === terminal && this.member.state !== "exited";
        await Bun.sleep(SCREEN_MS)
      ) {
        const { version } = await this.host.call("terminal.activity", { terminal, after, seconds: POLL_SECONDS });
        if (version !== after && this.member?.terminal === terminal) await this.read(this.member);
        after = version;
      }
    } catch {
      // The list says what became of the terminal or the server.
    } finally {
      this.watched.delete(terminal);
    }
  }
}
