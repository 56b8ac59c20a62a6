import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { depthOf, finalTodos, isShown } from "../../../../client/items.ts";
import { type Failure, toFailure } from "../../../../protocol/errors.ts";
import { localTime, printable } from "../../../../protocol/text.ts";
import { Icon } from "../parts/icon.tsx";
import { Empty, Failed } from "../parts/states.tsx";
import { attempt } from "../parts/toasts.tsx";
import { linkTo } from "../shell/route.ts";
import { ToolCard } from "./card.tsx";
import { markFound } from "./find.tsx";
import { Compaction, Ending, Message, Notice, Reply, Todos } from "./items.tsx";
import type { Live } from "./live.ts";
import { Mounted } from "./mounted.ts";
import { useReading } from "./reading.ts";

function content({ view: { items, draft }, children, plans, steering }: Live, index: number): JSX.Element | undefined {
  const item = items[index];
  switch (item?.kind) {
    case "user":
      return <Message entry={item} steers={steering.has(item.id)} />;
    case "assistant":
      return <Reply id={item.id} text={item.data.text} reasoning={item.data.reasoning} ended={item.data} />;
    case "card":
      return isShown(items, index) ? (
        <ToolCard card={item} depth={depthOf(item, items, index)} child={children.get(item.call.id)} />
      ) : undefined;
    case "compaction":
      return <Compaction entry={item} />;
    case "notice":
      return <Notice level={item.data.level} text={item.data.text} plan={plans.get(item.id)} />;
    case "end":
      return <Ending summary={item.data} todos={finalTodos(items, index)} />;
    default:
      return <Reply id={`after ${items.at(-1)?.id}`} text={draft.text} reasoning={draft.reasoning} />;
  }
}

/**
 * An item that changes is replaced, so a row is drawn again only then. After the last comes the reply that streams.
 * Rows are known by their place, so that one keeps its elements, and the reader their place, when it is stored.
 */
function Row({ live, index }: { live: Live; index: number }): JSX.Element {
  const item = live.view.items[index];
  const child = item?.kind === "card" && live.children.get(item.call.id);
  return useMemo(
    () => (
      <div class="talk-row" data-item={item?.id}>
        {content(live, index)}
      </div>
    ),
    [item ?? live.frame.value, child],
  );
}

function Beginning({ live }: { live: Live }): JSX.Element {
  const { created = 0, forkedFrom } = live.info.peek() ?? {};
  if (live.view.items.length > 0 || live.view.running)
    return (
      <p class="talk-edge">
        Started {localTime(created)}
        {forkedFrom && <a href={linkTo("thread", forkedFrom)}>as a copy of another thread</a>}
      </p>
    );
  const hints = [...live.view.statuses.values()].flatMap((status) => status.hints ?? []);
  return (
    <Empty icon="thread" title="Nothing has been said yet">
      {hints.map((hint) => (
        <p key={hint} class="small">
          {printable(hint)}
        </p>
      ))}
    </Empty>
  );
}

export function Transcript(): JSX.Element {
  const reading = useReading();
  const { live, found } = reading;
  const [, setRound] = useState(0);
  const [failure, setFailure] = useState<Failure>();
  const mounted = useMemo(() => {
    let failed = false;
    const earlier = (): void => {
      if (failed) return;
      live.earlier().catch((error) => {
        failed = true;
        setFailure(toFailure(error));
      });
    };
    return new Mounted(live, () => setRound((round) => round + 1), earlier);
  }, [live]);
  reading.goTo = (place) => {
    if (place === "start") attempt(live.all().then(() => mounted.goTo(0)));
    else mounted.goTo(place);
  };

  useLayoutEffect(() => {
    mounted.settle();
    if (mounted.box) markFound(mounted.box, found.value);
  });
  useLayoutEffect(() => {
    const sizes = new ResizeObserver(() => mounted.pinned && mounted.box?.scrollTo(0, mounted.box.scrollHeight));
    for (const element of [mounted.box, mounted.box?.firstElementChild]) if (element) sizes.observe(element);
    return () => sizes.disconnect();
  }, [mounted]);

  live.frame.value;
  found.value;
  const { items, branch, running } = live.view;
  const [from, to] = mounted.range();
  const atEnd = to === items.length;
  const onKeyDown = (event: KeyboardEvent): void => {
    const place = event.target === event.currentTarget && ({ Home: "start", End: "end" } as const)[event.key];
    if (!place) return;
    event.preventDefault();
    reading.goTo(place);
  };
  const waiting = (
    <p class="talk-edge">
      <span class="spinner" /> Loading…
    </p>
  );
  return (
    <div class="talk-frame">
      <section
        ref={mounted.boxRef}
        class="talk"
        aria-label="Transcript"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, by the keyboard too
        tabIndex={0}
        onScroll={() => mounted.onScroll()}
        onKeyDown={onKeyDown}
        onClickCapture={({ target }) => (target as Element).closest("[aria-expanded], .more") && mounted.hold()}
      >
        <div class="talk-column">
          {from === 0 && live.whole ? (
            <Beginning live={live} />
          ) : failure && from === 0 ? (
            <Failed failure={failure} retry={() => location.reload()} />
          ) : (
            waiting
          )}
          <div ref={mounted.listRef}>
            {Array.from({ length: to - from + (atEnd ? 1 : 0) }, (_, at) => (
              <Row key={`${branch} ${from + at - live.added}`} live={live} index={from + at} />
            ))}
          </div>
          {atEnd && running && (
            <div class="talk-row">
              <Todos todos={finalTodos(items, to)} />
            </div>
          )}
          {!atEnd && waiting}
        </div>
      </section>
      {!mounted.pinned && (
        <button
          type="button"
          class="button square talk-down"
          aria-label="Go to the end"
          title="Go to the end"
          onClick={() => mounted.goTo("end")}
        >
          <Icon name="down" />
        </button>
      )}
    </div>
  );
}
