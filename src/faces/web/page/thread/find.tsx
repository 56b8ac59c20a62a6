import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { endingOf, isShown } from "../../../../client/items.ts";
import type { Item } from "../../../../protocol/view.ts";
import { IconButton } from "../parts/icon.tsx";
import { useFetched } from "../parts/states.tsx";
import { cardText } from "./card.tsx";
import { type Reading, useReading } from "./reading.ts";

const MOST_MARKS = 1000;

type Found = Reading["found"]["value"];

function textOf(item: Item, index: number, items: Item[]): string {
  if (item.kind === "card")
    return isShown(items, index) ? `${item.call.tool} ${item.call.title}\n${cardText(item)}` : "";
  if (item.kind === "assistant") return `${item.data.reasoning ?? ""}\n${item.data.text}`;
  if (item.kind === "end") return endingOf(item.data)?.[1] ?? "";
  return item.kind === "compaction" ? item.data.summary : item.data.text;
}

function rangesIn(root: Element, pattern: RegExp): Range[] {
  const ranges: Range[] = [];
  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let node = texts.nextNode(); node && ranges.length < MOST_MARKS; node = texts.nextNode()) {
    for (const { index, 0: match } of [...(node.nodeValue ?? "").matchAll(pattern)].slice(0, MOST_MARKS)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + match.length);
      ranges.push(range);
    }
  }
  return ranges;
}

let revealed: Found;

/** Marks the matches in the mounted rows without changing them, and brings the current one into sight once. */
export function markFound(box: HTMLElement, found: Found): void {
  if (!found) {
    CSS.highlights?.clear();
    return;
  }
  const row = found.item && box.querySelector(`[data-item="${CSS.escape(found.item)}"]`);
  const current = row ? rangesIn(row, found.pattern) : [];
  CSS.highlights
    ?.set("found", new Highlight(...rangesIn(box, found.pattern)))
    .set("current", new Highlight(...current));
  const [first] = current;
  if (!first || revealed === found) return;
  revealed = found;
  for (const scroller of [first.startContainer.parentElement?.closest("pre"), box]) {
    const [inner, outer] = [first.getBoundingClientRect(), scroller?.getBoundingClientRect()];
    if (outer && (inner.top < outer.top || inner.bottom > outer.bottom))
      scroller?.scrollBy(0, inner.top - outer.top - outer.height / 3);
  }
}

/** Looks through the items, not the page, which holds few of them. `asked` changes when it should take the focus. */
export function Find({ first, asked, close }: { first: string; asked: number; close(): void }): JSX.Element {
  const reading = useReading();
  const { live, found } = reading;
  const [text, setText] = useState(first);
  const field = useRef<HTMLInputElement>(null);
  const read = useFetched(() => live.all().then(() => true), []);
  live.frame.value;
  const { items, branch } = live.view;
  const words = text.trim();
  const pattern = useMemo(
    () =>
      new RegExp(
        words.replace(/[^\w\s]/g, (char) => (char < "\x80" ? `\\${char}` : char)),
        "gi",
      ),
    [words],
  );
  const matches = useMemo(
    () =>
      words ? items.filter((item, index) => textOf(item, index, items).search(pattern) >= 0).map(({ id }) => id) : [],
    [pattern, items.length, branch],
  );
  const at = matches.indexOf(found.value?.item ?? "");
  const show = (item: string | undefined): void => {
    found.value = words ? { pattern, item } : undefined;
    if (item) reading.goTo(live.view.items.findIndex(({ id }) => id === item));
  };
  const step = (by: number): void => show(matches.at((at + by) % matches.length));

  useLayoutEffect(() => {
    field.current?.focus();
    field.current?.select();
  }, [asked]);
  useEffect(() => show(matches.at(-1)), [pattern, matches.length > 0]);
  useEffect(
    () => () => {
      found.value = undefined;
    },
    [],
  );
  const status = matches.length > 0 ? `${at + 1} of ${matches.length}` : "No match";
  return (
    <search class="talk-find row">
      <input
        ref={field}
        class="grow"
        aria-label="Find in this thread"
        placeholder="Find in this thread"
        enterKeyHint="search"
        value={text}
        onInput={({ currentTarget }) => setText(currentTarget.value)}
        onKeyDown={({ key, shiftKey, isComposing }) => {
          if (key === "Enter" && !isComposing) step(shiftKey ? 1 : -1);
          if (key === "Escape" && !isComposing) close();
        }}
      />
      <span class="faint small" role="status">
        {read.failure?.message ?? (words && (read.value ? status : "Searching…"))}
      </span>
      <IconButton icon="up" label="Earlier match" disabled={matches.length === 0} onClick={() => step(-1)} />
      <IconButton icon="down" label="Later match" disabled={matches.length === 0} onClick={() => step(1)} />
      <IconButton icon="close" label="Close the search" onClick={close} />
    </search>
  );
}
