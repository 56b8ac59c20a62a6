import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { TaskRow } from "../../../../plugins/subagents/contract.ts";
import { age } from "../../../../protocol/amounts.ts";
import { count, printable } from "../../../../protocol/text.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Icon } from "../parts/icon.tsx";
import { useFetched } from "../parts/states.tsx";
import { host } from "../shell/link.ts";
import { linkTo } from "../shell/route.ts";
import type { Live } from "./live.ts";

const LOOKS: Partial<Record<TaskRow["state"], string>> = {
  running: "info",
  done: "good",
  failed: "bad",
  stopped: "warn",
};

/** Nothing, until the thread has had a subagent. */
export function Subagents({ live }: { live: Live }): JSX.Element | null {
  const { thread } = live;
  const [open, setOpen] = useState(false);
  const { value: rows = [], reload } = useFetched(() => host.call("tasks.list", { thread }), [thread]);
  useEffect(
    () =>
      live.listen((event) => {
        const entry = event.type === "entry" ? event.entry : undefined;
        if (entry?.kind === "task" || (entry?.kind === "result" && entry.data.call.tool === "task")) reload();
      }),
    [live],
  );
  if (rows.length === 0) return null;
  const show = (): void => {
    reload();
    setOpen(true);
  };
  return (
    <>
      <button type="button" class="button quiet" aria-label={count(rows.length, "subagent")} onClick={show}>
        <Icon name="branch" />
        <span>
          {rows.length}
          <span class="on-desk"> subagent{rows.length > 1 && "s"}</span>
        </span>
      </button>
      {open && (
        <Dialog title="Subagents" onClose={() => setOpen(false)}>
          <div class="talk-menu">
            {rows.map(({ thread: child, title, state, depth, created }) => (
              <a key={child} class="row" href={linkTo("thread", child)} style={{ paddingLeft: `${10 + depth * 20}px` }}>
                <bdi class="grow clip">{printable(title)}</bdi>
                <span class="faint small">{age(Date.now() - created)}</span>
                <span class={`badge ${LOOKS[state] ?? ""}`}>{state}</span>
              </a>
            ))}
          </div>
        </Dialog>
      )}
    </>
  );
}
