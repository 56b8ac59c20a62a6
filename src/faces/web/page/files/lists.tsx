import type { JSX } from "preact";
import type { Changes, Found, Match } from "../../../../plugins/explorer/contract.ts";
import { count, printable } from "../../../../protocol/text.ts";
import { usePaused } from "../parts/effects.ts";
import { Icon } from "../parts/icon.tsx";
import { Empty, Show } from "../parts/states.tsx";
import { host } from "../shell/link.ts";
import { edits, isUnsaved } from "./edits.ts";
import { useFresh } from "./fresh.ts";
import { type At, fileLink, GitMark, PathLabel, spelled } from "./names.tsx";

export const SEARCHES = { Names: "name", Text: "text", Regex: "regex" } as const;
export type SearchKind = keyof typeof SEARCHES;

const PAUSE_MS = 150;
/** The server ends this tab's search when its next one comes. */
const client = crypto.getRandomValues(new Uint32Array(2)).join("-");

function summary({ matches, incomplete }: Found): string {
  if (incomplete === "more") return `Only the first ${matches.length} are listed. Narrow the search.`;
  const found = count(matches.length, "result");
  return incomplete ? `${found} when the time ran out. There may be more.` : found;
}

function Hit({ cwd, match: { path, line, text = "" } }: { cwd: string; match: Match }): JSX.Element {
  return (
    <a class="files-row files-hit mono" href={fileLink({ cwd, path }, { look: "source", line: `${line}` })}>
      <span class="faint">{line}</span>
      <bdi class="grow clip">{printable(text)}</bdi>
    </a>
  );
}

export function Results({
  at: { cwd, path: selected },
  typed,
  kind,
}: {
  at: At;
  typed: string;
  kind: SearchKind;
}): JSX.Element {
  const text = usePaused(typed, PAUSE_MS);
  const fetched = useFresh(() => host.call("explorer.search", { cwd, text, by: SEARCHES[kind], client }), [text, kind]);
  const draw = (found: Found): JSX.Element =>
    found.matches.length === 0 && !found.incomplete ? (
      <Empty icon="search" title="Nothing found">
        <p class="small">Ignored and protected files are not searched.</p>
      </Empty>
    ) : (
      <div class="files-list">
        <p class={found.incomplete ? "files-row note incomplete" : "files-row note"} role="status">
          {summary(found)}
        </p>
        {[...Map.groupBy(found.matches, ({ path }) => path)].map(([path, matches]) => (
          <div key={path}>
            <a class="files-row" href={fileLink({ cwd, path })} aria-current={path === selected}>
              <Icon name="file" />
              <PathLabel path={path} />
            </a>
            {matches.map((match) => match.line && <Hit key={match.line} cwd={cwd} match={match} />)}
          </div>
        ))}
      </div>
    );
  return <Show of={fetched}>{draw}</Show>;
}

export function ChangeList({ at: { cwd, path: selected }, of }: { at: At; of: Changes }): JSX.Element {
  const { branch, changes, total } = of;
  if (branch === undefined) return <Empty icon="branch" title="This is not a git repository" />;
  return (
    <div class="files-list">
      <p class="files-row faint">
        <Icon name="branch" />
        <bdi class="grow clip">{spelled(branch)}</bdi>
        <span class="small">{count(total, "change")}</span>
      </p>
      {total === 0 && <Empty icon="check" title="All is committed" />}
      {total > changes.length && (
        <p class="files-row note incomplete">Only the first {changes.length.toLocaleString("en")} are listed.</p>
      )}
      {changes.map(({ path, mark, protected: barred }) => (
        <a
          key={path}
          class="files-row"
          href={fileLink({ cwd, path }, { look: "diff" })}
          aria-current={path === selected}
        >
          <Icon name={barred ? "lock" : "file"} />
          <PathLabel path={path} />
          <GitMark mark={mark} />
        </a>
      ))}
    </div>
  );
}

/** Of every workspace, so that none is out of reach once its file or folder is gone. */
export function UnsavedList({ at }: { at: At }): JSX.Element | null {
  const unsaved = [...edits.value].filter(([, edit]) => isUnsaved(edit));
  if (unsaved.length === 0) return null;
  return (
    <nav class="files-unsaved" aria-label="Unsaved edits">
      {unsaved.map(([key, edit]) => (
        <a key={key} class="files-row" href={fileLink(edit)}>
          <Icon name="edit" />
          <PathLabel path={edit.cwd === at.cwd ? edit.path : `${edit.cwd}/${edit.path}`} />
          <span class="badge warn">Unsaved</span>
        </a>
      ))}
    </nav>
  );
}
