import type { Level } from "../../client/items.ts";
import type { Composer } from "./composer/composer.ts";
import type { Panel, Sheet } from "./panels/panel.ts";
import { keyLabel } from "./terminal/keys.ts";
import type { Frame } from "./terminal/screen.ts";
import { folder } from "./text/format.ts";
import { facts, filled, GAP, hang, head, type Part, pad, part, rule, safe, wrap } from "./text/rows.ts";
import { style } from "./text/style.ts";
import { drawNotice } from "./thread/items.ts";
import type { Session } from "./thread/session.ts";
import { activityRow, hintRows, lentRows, pendingRows, statusRow } from "./thread/status.ts";
import type { Transcript } from "./thread/transcript.ts";

interface Footer {
  rows: string[];
  /** The popup lies over a transcript that scrolls, so that the composer stays put. */
  over: string[];
}

/** All that a frame shows. */
export interface Stage {
  session: Session;
  transcript: Transcript;
  composer: Composer;
  panel: Panel | undefined;
  toasts: { level: Level; text: string }[];
  showThinking: boolean;
  /** Takes the last row until the next key. */
  flash: string | undefined;
  /** The rows under the transcript as last drawn, while they are still right. */
  footer: Footer | undefined;
}

const WIDEST_BOX = 96;

/** The top of a thread's transcript. */
export function headerParts(cwd: string, banner?: string): Part[] {
  const title = part((width) => [
    facts([style.strong(style.accent("▲ Hearth")), style.faint(folder(cwd, width - 12))], width),
    `  ${style.faint(facts(["/ commands", "@ files", "! shell", `${keyLabel("palette")} palette`], width - 2))}`,
  ]);
  return banner ? [title, GAP, part((width) => hang("  ", wrap(safe(banner), width - 2)))] : [title];
}

const hintRow = ({ hints }: Sheet, width: number): string => `  ${style.faint(facts(hints, width - 2))}`;

/** The panel in a box, over the dimmed rows. */
function floated(panel: Panel, behind: string[], width: number): string[] {
  const inner = Math.min(WIDEST_BOX, width < 60 ? width : width - 8) - 4;
  const sheet = panel.draw(inner, Math.max(1, behind.length - 6));
  const edge = style.faint;
  const box = [
    `${edge("╭─")}${rule(inner + 1, sheet.title)}${edge("╮")}`,
    ...[...sheet.rows, "", hintRow(sheet, inner)].map((row) => `${edge("│")} ${pad(row, inner)} ${edge("│")}`),
    edge(`╰${"─".repeat(inner + 2)}╯`),
  ];
  const [left, top] = [(width - inner - 4) >> 1, Math.max(0, Math.floor((behind.length - box.length) / 3))];
  return behind.map(Bun.stripANSI).map((row, index) => {
    const over = box[index - top];
    if (over === undefined) return style.faint(row);
    return (
      style.faint(pad(head(row, left - 1), left)) +
      over +
      style.faint(` ${Bun.sliceAnsi(row, left + inner + 5)}`.trimEnd())
    );
  });
}

function drawFooter({ session, composer, transcript }: Stage, width: number, height: number): Footer {
  const usual = session.view.running ? `${keyLabel("send")} steers, ${keyLabel("queue")} queues` : "Ask for anything";
  const placeholder = session.attachment?.watching ? "Watching with a read-only token" : usual;
  const { rows, popup } = composer.draw(width, height, placeholder);
  const below = popup.length && !transcript.scroller ? popup : [statusRow(session, width)];
  return {
    rows: [
      ...hintRows(session, width, height >> 2),
      ...pendingRows(session, width),
      ...lentRows(session, width),
      rule(width, activityRow(session, width - 4)),
      ...rows,
      rule(width),
      ...below,
    ],
    over: popup.length && transcript.scroller ? [rule(width), ...popup] : [],
  };
}

function arrange(stage: Stage, width: number, height: number): Frame {
  const { transcript, panel, toasts } = stage;
  const notices = toasts.flatMap(({ level, text }) => drawNotice(level, text, width));
  const floats = panel?.place === "float" && transcript.scroller !== undefined;
  stage.footer ??= drawFooter(stage, width, height);
  let { rows: controls, over } = stage.footer;
  if (panel?.place === "screen") {
    const warnings = toasts.at(-1)?.level === "warning" ? notices.slice(-2) : [];
    const room = Math.max(1, height - 2 - warnings.length);
    const sheet = panel.draw(width, room);
    const live = [rule(width, sheet.title), ...filled(sheet.rows, room), ...warnings, hintRow(sheet, width)];
    return { finished: [], live: live.slice(-height), covers: true };
  }
  if (panel && !floats) {
    const sheet = panel.draw(width, Math.max(1, height - 3 - Math.min(notices.length, height >> 2)));
    [controls, over] = [[rule(width, sheet.title), ...sheet.rows, hintRow(sheet, width)], []];
  }
  const bottom = [...notices.slice(0, Math.max(0, height - 1 - controls.length)), ...controls].slice(-height);
  const room = height - bottom.length - 1;
  const { finished, live } = transcript.draw(width, Math.max(0, room), stage.showThinking);
  if (room < 0) return { finished, live: bottom };
  const below = transcript.scroller?.more && !panel ? style.warning(`↓ more below (${keyLabel("bottom")})`) : "";
  const rows = [...filled(live, transcript.scroller ? room : 0), below, ...bottom];
  rows.splice(Math.max(0, rows.length - controls.length - over.length), over.length, ...over);
  return { finished, live: floats ? floated(panel, rows, width) : rows };
}

/** One frame: the transcript takes what the rows below it leave, and where it scrolls it fills the screen. */
export function drawFrame(stage: Stage, width: number, height: number): Frame {
  const frame = arrange(stage, width, height);
  if (stage.flash) frame.live.splice(-1, 1, `  ${style.warning(facts([stage.flash], width - 2))}`);
  return frame;
}
