import { CUT_OFF, compactionText, endingOf, finalTodos, imagesOf, isShown, type Level } from "../../../client/items.ts";
import type { Entry } from "../../../protocol/entries.ts";
import { fit, GAP, hang, type Part, part, rule, safe, splitLines, wrapLines } from "../text/rows.ts";
import { type Style, style } from "../text/style.ts";
import { drawCard, followsCard } from "./cards.ts";
import { replyParts } from "./reply.ts";
import type { Session } from "./session.ts";
import { todoParts } from "./todos.ts";

const LEVELS: Record<Level, { mark: string; paint: Style }> = {
  info: { mark: "·", paint: style.faint },
  warning: { mark: "!", paint: style.warning },
  error: { mark: "✗", paint: style.bad },
};

/** Words from Hearth to the user. */
export function drawNotice(level: Level, text: string, width: number): string[] {
  const { mark, paint } = LEVELS[level];
  return hang(paint(`${mark} `), wrapLines(safe(text), width - 2).map(paint));
}

function notice(level: Level, text: string): Part[] {
  return [GAP, part((width) => drawNotice(level, text, width))];
}

function message({ id, data }: Entry<"user">, session: Session): Part[] {
  const lines = splitLines(safe(data.text).trimEnd()).map((line, index) =>
    part((width) => hang(index ? "  " : style.accent("› "), wrapLines(line, width - 2).map(style.strong))),
  );
  // Not kept, since the versions are learned after the message.
  const versions = (width: number): string[] =>
    session.versions
      .filter(({ entry }) => entry === id)
      .map(({ version, versions }) => style.faint(fit(`  version ${version} of ${versions} · /versions`, width)));
  return [GAP, ...lines, { source: "", rows: versions }];
}

/** How one item of a transcript is drawn, with the space above it. */
export function itemParts(session: Session, index: number, showThinking: boolean): Part[] {
  const { items } = session.view;
  const item = items[index];
  const pictures = item ? imagesOf(item).map((image) => session.pictures.part(image)) : [];
  switch (item?.kind) {
    case "user":
      return message(item, session).concat(pictures);
    case "assistant": {
      const parts = replyParts(item.data.text, item.data.reasoning ?? "", showThinking);
      return item.data.finish === "length" ? parts.concat(notice("warning", CUT_OFF)) : parts;
    }
    case "card": {
      if (!isShown(items, index)) return [];
      const card = [part((width) => drawCard(item, items, index, width)), ...pictures];
      return followsCard(items, index) && !item.call.byUser ? card : [GAP, ...card];
    }
    case "compaction":
      return [GAP, part((width) => [rule(width, style.faint(compactionText(item.data)))])];
    case "notice":
      return notice(item.data.level, item.data.text);
    case "end": {
      const ending = endingOf(item.data);
      return todoParts(finalTodos(items, index)).concat(ending ? notice(...ending) : []);
    }
    default:
      return [];
  }
}
