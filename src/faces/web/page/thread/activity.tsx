import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { doingOf } from "../../../../client/standing.ts";
import { percent, seconds } from "../../../../protocol/amounts.ts";
import { printable } from "../../../../protocol/text.ts";
import { useInterval } from "../parts/effects.ts";
import type { Live } from "./live.ts";

/** Unknown when the turn began before the items that have been read. */
function turnStart({ view, steering }: Live): number | undefined {
  const first = view.items.findLast(({ kind, id }) => kind === "user" && !steering.has(id));
  return first?.kind === "user" ? first.time : undefined;
}

function Elapsed({ since }: { since: number }): JSX.Element {
  const [, tick] = useState(0);
  useInterval(1000, () => tick(Date.now()));
  return <span>{seconds(Math.max(0, Date.now() - since))}</span>;
}

/** What the thread is waiting for. */
export function Activity({ live }: { live: Live }): JSX.Element {
  live.frame.value;
  const { view, busy, following } = live;
  const stalled = view.running && !busy;
  const { what, progress, details = [] } = (!stalled && doingOf(view)) || {};
  const since = busy && turnStart(live);
  return (
    <div class="talk-activity row">
      {what && view.questions.length === 0 && <span class="spinner" />}
      <span class="clip" role="status">
        {what && printable(what)}
        {stalled && following && <span class="talk-stalled">This turn was cut off.</span>}
      </span>
      {progress && <progress aria-label={what} value={progress.done} max={progress.total} />}
      {progress && <span>{percent(progress.done, progress.total)}</span>}
      {details.length > 0 && <span class="clip">{printable(details.join(" · "))}</span>}
      {since && <Elapsed since={since} />}
    </div>
  );
}
