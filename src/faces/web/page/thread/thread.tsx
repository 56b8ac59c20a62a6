import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { ThreadInfo } from "../../../../protocol/entries.ts";
import { printable } from "../../../../protocol/text.ts";
import { Questions } from "../asks/questions.tsx";
import { Composer } from "../composer/composer.tsx";
import { useTask } from "../parts/effects.ts";
import { Empty, Failed, Loading } from "../parts/states.tsx";
import { toast } from "../parts/toasts.tsx";
import { host } from "../shell/link.ts";
import { linkTo, type Route } from "../shell/route.ts";
import { Activity } from "./activity.tsx";
import { Find } from "./find.tsx";
import { Header } from "./header.tsx";
import { type Live, useLive } from "./live.ts";
import { Reading, ReadingContext } from "./reading.ts";
import { Transcript } from "./transcript.tsx";
import "./thread.css";
import "./items.css";

/** Of the screen, what PgUp and PgDn scroll by. */
const PAGE_SHARE = 0.85;

function Dock({ live, info: { id, parent } }: { live: Live; info: ThreadInfo }): JSX.Element {
  live.frame.value;
  return (
    <div class="talk-dock">
      <Activity live={live} />
      {parent ? (
        <p class="faint small">
          This is a subagent. It takes its task from <a href={linkTo("thread", parent)}>its parent</a>, and asks there.
        </p>
      ) : (
        <>
          <Questions thread={id} questions={live.view.questions} />
          <Composer thread={id} view={live.view} />
        </>
      )}
    </div>
  );
}

/** Keeps what the page shows beside the view current. Returns the way to stop. */
function attend({ live, versions }: Reading): () => void {
  let asked = 0;
  // Only a thread that was rewound has versions, and listing them reads all of it.
  const markVersions = async (): Promise<void> => {
    if (!live.newest("rewind") && live.view.branch === 0) return;
    const round = ++asked;
    const marks = await host.call("versions.list", { thread: live.thread }).catch(() => []);
    if (round === asked) versions.value = marks;
  };
  // A failure that lasts is also that of following, which tells of it.
  live.recall().then(markVersions, () => {});
  return live.listen((event) => {
    if (event.type === "toast") toast(printable(event.text), event.level);
    if (event.type === "branch" || (event.type === "entry" && event.entry.kind === "user")) markVersions();
  });
}

function Conversation({ live, info, sought }: { live: Live; info: ThreadInfo; sought: string }): JSX.Element {
  const reading = useMemo(() => new Reading(live), [live]);
  const [finding, setFinding] = useState(sought ? 1 : 0);
  const find = (): void => setFinding((asked) => asked + 1);
  const closeFind = (): void => {
    setFinding(0);
    document.querySelector<HTMLElement>(".talk")?.focus();
  };
  useEffect(() => attend(reading), [reading]);
  useTask((signal) => {
    const onKey = (event: KeyboardEvent): void => {
      const box = document.querySelector(".talk");
      const pages = { PageUp: -PAGE_SHARE, PageDown: PAGE_SHARE }[event.key];
      if (!box || document.querySelector("dialog[open]")) return;
      // The browser's own search sees only the rows that are mounted.
      if (event.key === "f" && (event.ctrlKey || event.metaKey)) find();
      else if (pages && !event.ctrlKey && (event.target as Element).matches("body, main, .composer *"))
        box.scrollBy(0, pages * box.clientHeight);
      else return;
      event.preventDefault();
    };

    addEventListener("keydown", onKey, { signal });
    addEventListener("focus", () => live.lookAgain(), { signal });
  });
  return (
    <ReadingContext.Provider value={reading}>
      <Header info={info} find={find} />
      {finding > 0 && <Find first={sought} asked={finding} close={closeFind} />}
      <Transcript />
      <Dock live={live} info={info} />
    </ReadingContext.Provider>
  );
}

export default function Thread({ id, query }: Route): JSX.Element {
  const live = useLive(id);
  const [info, failure] = [live.info.value, live.failure.value];
  if (failure?.code === "unknown_thread")
    return (
      <Empty icon="thread" title="There is no such thread">
        <p>It may have been deleted.</p>
        <a class="button" href={linkTo("threads")}>
          All threads
        </a>
      </Empty>
    );
  if (failure) return <Failed failure={failure} retry={() => location.reload()} />;
  return info ? <Conversation key={id} live={live} info={info} sought={query.get("find") ?? ""} /> : <Loading />;
}
