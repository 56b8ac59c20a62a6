// Dialogs that look into a thread: its window, and the inspector's tabs.
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { percent, tokens } from "../../../../protocol/amounts.ts";
import type { Table } from "../../../../protocol/methods.ts";
import { printable } from "../../../../protocol/text.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Show, useFetched } from "../parts/states.tsx";
import { attempt } from "../parts/toasts.tsx";
import { callOpen } from "./opening.ts";
import { Tabs } from "./tabs.tsx";

export function WindowDialog({ thread, close }: { thread: string; close(): void }): JSX.Element {
  const use = useFetched(() => callOpen("thread.window", { thread }), [thread]);
  const drop = (entry: string): unknown => attempt(callOpen("thread.drop", { thread, entry }).then(use.reload));
  return (
    <Dialog title="The model's window" onClose={close}>
      <Show of={use}>
        {({ used, window, parts, items }) => (
          <>
            <p>
              {tokens(used)} of {tokens(window)} tokens are used, which is {percent(used, window)}.
            </p>
            <div class="window-parts">
              {parts
                .toSorted((a, b) => b.tokens - a.tokens)
                .map(({ name, tokens: amount }) => [
                  <span key={name}>{name}</span>,
                  <span
                    key={`${name} bar`}
                    class="window-bar"
                    style={{ width: percent(amount, Math.max(used, amount)) }}
                  />,
                  <span key={`${name} size`} class="faint small">
                    {tokens(amount)}
                  </span>,
                ])}
            </div>
            {items.length > 0 && <h3>The largest items</h3>}
            {items.map(({ entry, label, tokens: amount }) => (
              <div key={entry} class="row">
                <bdi class="grow clip">{printable(label)}</bdi>
                <span class="faint small">{tokens(amount)}</span>
                <button type="button" class="button" aria-label={`Drop ${label}`} onClick={() => drop(entry)}>
                  Drop
                </button>
              </div>
            ))}
          </>
        )}
      </Show>
    </Dialog>
  );
}

function Content({ table }: { table: Table }): JSX.Element {
  if ("text" in table) return <pre class="dialog-text">{printable(table.text)}</pre>;
  if (table.rows.length === 0) return <p class="faint">{table.empty}</p>;
  return (
    <table class="outcome-table">
      <thead>
        <tr>
          {table.columns.map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {table.rows.map((cells) => (
          <tr key={cells}>
            {cells.map((cell, at) => (
              <td key={at}>{printable(cell)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface InspectorProps {
  thread: string;
  tabs: string[];
  first: string;
  close(): void;
}

export function Inspector({ thread, tabs, first, close }: InspectorProps): JSX.Element {
  const [tab, setTab] = useState(first);
  const table = useFetched(() => callOpen("inspector.read", { thread, tab }), [thread, tab]);
  return (
    <Dialog title="Inspector" wide onClose={close}>
      <Tabs names={tabs} at={tab} turn={setTab} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard */}
      <div class="outcome paged" tabIndex={0}>
        <Show of={table}>{(value) => <Content table={value} />}</Show>
      </div>
    </Dialog>
  );
}
