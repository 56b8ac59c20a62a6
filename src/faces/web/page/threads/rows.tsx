import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { age } from "../../../../protocol/amounts.ts";
import type { ThreadInfo } from "../../../../protocol/entries.ts";
import { localTime, printable } from "../../../../protocol/text.ts";
import { folderName } from "../parts/paths.ts";
import { fleet } from "../shell/fleet.ts";
import { linkTo } from "../shell/route.ts";

export type Listed = ThreadInfo & { snippet?: string };

const ROW_PIXELS = 60;
const SPARE_ROWS = 12;

/** All rows are of one height, so only those near the screen need to be there. */
export function Rows({ threads, sought = "" }: { threads: Listed[]; sought?: string }): JSX.Element {
  const [top, setTop] = useState(0);
  const from = Math.max(0, top - SPARE_ROWS);
  const to = top + Math.ceil(Math.max(innerHeight, screen.height) / ROW_PIXELS) + SPARE_ROWS;
  const states = new Map(fleet.value?.members.map(({ thread, state }) => [thread, state]));
  return (
    <div
      class="threads-list"
      onScroll={({ currentTarget }) => setTop(Math.floor(currentTarget.scrollTop / ROW_PIXELS))}
    >
      <ul style={{ height: `${threads.length * ROW_PIXELS}px`, paddingTop: `${from * ROW_PIXELS}px` }}>
        {threads.slice(from, to).map(({ id, title, cwd, updated, forkedFrom, snippet }, at) => {
          const state = states.get(id);
          return (
            <li
              key={id}
              style={{ height: `${ROW_PIXELS}px` }}
              aria-posinset={from + at + 1}
              aria-setsize={threads.length}
            >
              <a href={linkTo("thread", id, snippet ? { find: sought } : undefined)}>
                <span class="row">
                  <bdi class="clip threads-title">{printable(title)}</bdi>
                  {forkedFrom && <span class="badge">fork</span>}
                  {state === "working" && <span class="badge info">working</span>}
                  {state === "blocked" && <span class="badge warn">needs you</span>}
                  <time class="faint small" title={localTime(updated)}>
                    {age(Date.now() - updated)}
                  </time>
                </span>
                <span class="clip faint small" title={cwd}>
                  <bdi>{printable(folderName(cwd))}</bdi>
                  {snippet && (
                    <>
                      {" "}
                      · <bdi>{printable(snippet)}</bdi>
                    </>
                  )}
                </span>
              </a>
            </li>
          );
        })}
      </ul>
    </div>
  );
}
