import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { endingOf, isShown, outcomeText } from "../../../../client/items.ts";
import { doingOf } from "../../../../client/standing.ts";
import { percent } from "../../../../protocol/amounts.ts";
import { oneLine, printable } from "../../../../protocol/text.ts";
import type { Item } from "../../../../protocol/view.ts";
import { Markdown } from "../content/markdown.tsx";
import { Failed, Loading } from "../parts/states.tsx";
import { useLive } from "./live.ts";
import "./glance.css";

const ITEMS = 10;
const BLOCKS = 6;
/** Often enough to read along, and twenty of them leave time for the frames. */
const PACE_MS = 100;

const line = (text: string): string => printable(oneLine(text, 300));

function drawItem(item: Item): JSX.Element | undefined {
  switch (item.kind) {
    case "user":
      return (
        <p class="glance-message" dir="auto">
          {line(item.data.text) || "(image)"}
        </p>
      );
    case "assistant":
      return item.data.text.trim() ? <Markdown text={item.data.text} last={BLOCKS} /> : undefined;
    case "card":
      return (
        <p class="clip faint">
          <b>{line(item.call.tool)}</b> {line(item.call.title)} {item.result && `· ${line(outcomeText(item.result))}`}
        </p>
      );
    case "compaction":
      return undefined;
    default: {
      const text = item.kind === "notice" ? item.data.text : endingOf(item.data)?.[1];
      return text ? <p class="faint">{line(text)}</p> : undefined;
    }
  }
}

const Row = ({ item }: { item: Item }): JSX.Element | undefined => useMemo(() => drawItem(item), [item]);

/** The end of a thread, live and only to look at. It fills the box that it is put in. */
export function Glance({ thread }: { thread: string }): JSX.Element {
  const live = useLive(thread, PACE_MS);
  live.frame.value;
  if (live.failure.value) return <Failed failure={live.failure.value} />;
  if (!live.info.value) return <Loading />;
  const { items, draft } = live.view;
  const first = Math.max(0, items.length - ITEMS);
  const doing = live.busy ? doingOf(live.view) : undefined;
  return (
    <div class="glance" inert>
      {items
        .slice(first)
        .map((item, at) => (item.kind !== "card" || isShown(items, first + at)) && <Row key={item.id} item={item} />)}
      {draft.text && <Markdown text={draft.text} streaming last={BLOCKS} />}
      {doing && !draft.text && (
        <p class="faint clip">
          {line(doing.what)}
          {doing.progress ? ` ${percent(doing.progress.done, doing.progress.total)}` : "…"}
        </p>
      )}
      {items.length === 0 && !doing && <p class="faint">Nothing has been said yet.</p>}
    </div>
  );
}
