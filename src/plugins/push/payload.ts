import type { ResultOf } from "../../protocol/methods.ts";
import { oneLine, printable } from "../../protocol/text.ts";
import { happened, type Notice } from "../../sdk/notices/notice.ts";
import type { Pushed } from "./contract.ts";

/** A push service need take only 4,096 bytes, of which encryption uses 103. */
const MOST_BYTES = 3800;
const MOST_SHOWN = 5;

type Fleet = ResultOf<"fleet.watch">;
type Shown = Pushed["notifications"][number];

function shown(notice: Notice, { members, asks }: Fleet): Shown | [] {
  const { member: id, name, kind, title = name, text = "" } = notice;
  const member = members.find((each) => each.id === id);
  // It has been answered meanwhile, wherever that was.
  if (kind === "blocked" && member?.state !== "blocked") return [];
  const ask = asks.findLast((each) => each.member === id);
  const place = member ? `#/${member.thread ? `thread/${member.thread}` : `terminal/${id}`}` : "#/";
  return {
    title: `${oneLine(title, 64)} ${happened(kind === "blocked" ? { ...notice, count: 1 } : notice)}`,
    body: printable(oneLine(text, 200)),
    tag: id || oneLine(name, 64),
    hash: kind === "blocked" && ask ? `#/?${new URLSearchParams({ ask: ask.id, member: id })}` : place,
  };
}

/** Undefined when nothing is left to tell. */
export function payloadOf(notices: Notice[], fleet: Fleet): string | undefined {
  // One for each member, and what needs the user comes first.
  const all = notices.flatMap((notice) => shown(notice, fleet));
  const distinct = all.filter(({ tag }, at) => all.findIndex((other) => other.tag === tag) === at);
  for (let most = MOST_SHOWN; distinct.length > 0 && most >= 0; most--) {
    const left = distinct.length - most;
    const rest = left > 0 ? [{ title: `News of ${left} more`, body: "", tag: "more", hash: "#/" }] : [];
    const payload = JSON.stringify({ notifications: [...distinct.slice(0, most), ...rest] } satisfies Pushed);
    if (Buffer.byteLength(payload) <= MOST_BYTES) return payload;
  }
  return undefined;
}
