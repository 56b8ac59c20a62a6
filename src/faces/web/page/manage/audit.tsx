import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { exposed } from "../../../../client/exposed.ts";
import type { AuditFilter, AuditOutcome, AuditPage, AuditRow } from "../../../../protocol/audit.ts";
import { printable } from "../../../../protocol/text.ts";
import { Empty, Show, useFetched } from "../parts/states.tsx";
import { Switch } from "../parts/switch.tsx";
import { host } from "../shell/link.ts";
import { linkTo } from "../shell/route.ts";
import { Badge, facts, type Look, Search, when } from "./parts.tsx";

/** How many pages with no match are read before the user is asked whether to look further. */
const MOST_EMPTY = 25;

const FILTERS: Record<string, AuditOutcome[] | undefined> = {
  All: undefined,
  Run: ["ran", "failed", "cancelled", "unknown"],
  Refused: ["refused"],
  Answers: ["approved", "declined", "expired"],
};
const OUTCOMES: Record<AuditOutcome, [words: string, look: Look, before: string]> = {
  ran: ["Ran", "", "called by"],
  failed: ["Failed", "warn", "called by"],
  refused: ["Refused", "bad", "called by"],
  cancelled: ["Cancelled", "", "called by"],
  unknown: ["In doubt", "warn", "called by"],
  approved: ["Approved", "good", "by"],
  declined: ["Declined", "bad", "by"],
  expired: ["Unanswered", "warn", ""],
};

async function read(filter: AuditFilter): Promise<AuditPage> {
  let page = await host.call("thread.audit", filter);
  for (let empty = 1; page.rows.length === 0 && page.next && empty < MOST_EMPTY; empty++)
    page = await host.call("thread.audit", { ...filter, before: page.next });
  return page;
}

function row({ position, time, thread, tool, title, outcome, by, detail }: AuditRow): JSX.Element {
  const [words, look, before] = OUTCOMES[outcome];
  return (
    <li key={position} class="manage-deed">
      <Badge look={look}>{words}</Badge>
      <p class="mono" dir="ltr">
        <strong>{printable(tool)}</strong> {printable(exposed(title))}
      </p>
      <p class="faint small">
        {facts(when(time), by && `${before} the ${by}`, detail)} ·{" "}
        <a href={linkTo("thread", thread.id)} title={printable(thread.cwd)}>
          <bdi>{printable(thread.title || thread.id)}</bdi>
        </a>
      </p>
    </li>
  );
}

/** One page, and those after it once they are asked for. */
function Page({ filter }: { filter: AuditFilter }): ComponentChildren {
  const [more, setMore] = useState(false);
  const page = useFetched(() => read(filter), []);
  if (!page.value)
    return (
      <li>
        <Show of={page}>{() => null}</Show>
      </li>
    );
  const { rows, next } = page.value;
  if (rows.length === 0 && !next && !filter.before)
    return (
      <li>
        <Empty
          icon="shield"
          title={filter.text || filter.outcomes ? "Nothing matches" : "No tool has been called yet"}
        />
      </li>
    );
  return (
    <>
      {rows.map(row)}
      {next && more && <Page filter={{ ...filter, before: next }} />}
      {next && !more && (
        <li class="manage-item">
          <button type="button" class="button quiet" onClick={() => setMore(true)}>
            {rows.length > 0 ? "Show older" : "Nothing matches so far. Look further back"}
          </button>
        </li>
      )}
    </>
  );
}

export default function Audit(): JSX.Element {
  const [text, setText] = useState("");
  const [kind, setKind] = useState("All");
  return (
    <>
      <div class="manage-intro">
        <Search label="Filter by tool, command, thread or folder" find={setText} />
        <Switch label="Kind" options={Object.keys(FILTERS)} value={kind} pick={setKind} />
      </div>
      <ul class="list">
        <Page key={`${kind} ${text}`} filter={{ text, outcomes: FILTERS[kind] }} />
      </ul>
    </>
  );
}
