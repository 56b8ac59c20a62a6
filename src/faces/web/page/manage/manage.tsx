import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { Icon } from "../parts/icon.tsx";
import { OnUse } from "../parts/on-use.tsx";
import { Empty, Show, useFetched } from "../parts/states.tsx";
import { useActions } from "../shell/actions.ts";
import { session } from "../shell/link.ts";
import { go, linkTo, type Route } from "../shell/route.ts";
import { chooseFolder, FolderButton, usualFolder, wantedFolder } from "./folder.tsx";
import { JobChoice, Jobs } from "./jobs.tsx";
import { SECTIONS, type SectionRow } from "./sections.ts";
import "./manage.css";

function Section({ row, named }: { row: SectionRow; named: string | null }): JSX.Element {
  const wanted = row.byFolder && (named ?? wantedFolder.value);
  const folder = useFetched(async () => wanted || (row.byFolder ? usualFolder() : "/"), [wanted]);
  useActions(() => (row.byFolder ? [{ title: "Choose another folder", run: () => chooseFolder(folder.value) }] : []));
  return (
    <>
      <header class="bar">
        <a class="button quiet square manage-back" href={linkTo("manage")} aria-label="Back to Manage">
          <Icon name="left" />
        </a>
        <h1 class="manage-title">{row.title}</h1>
        {row.byFolder && folder.value && <FolderButton cwd={folder.value} />}
      </header>
      <Jobs />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard */}
      <div class="body" tabIndex={0}>
        <div class="column manage-page">
          <OnUse load={row.load}>
            {({ default: Content }) => <Show of={folder}>{(cwd) => <Content key={cwd} cwd={cwd} />}</Show>}
          </OnUse>
        </div>
      </div>
    </>
  );
}

/** On a desk the list stands beside a section. On a phone, it is the page until a section is named. */
export default function Manage({ id, query }: Route): JSX.Element {
  const offered = Object.entries(SECTIONS).filter(([, row]) => row.reads || !session.value?.readOnly);
  const [shown, row] = offered.find(([name]) => !id || name === id) ?? [];
  const named = query.get("cwd");
  useEffect(() => {
    if (named) wantedFolder.value = named;
  }, [named]);
  useActions(() => offered.map(([name, { title }]) => ({ title, detail: "Manage", run: () => go("manage", name) })));
  return (
    <div class={id ? "manage named" : "manage"}>
      {!session.value?.readOnly && <JobChoice />}
      <nav class="manage-list" aria-label="Manage">
        <h2 class="bar">Manage</h2>
        <div class="manage-links">
          {offered.map(([name, { title, summary, icon, group }], at) => (
            <>
              {group !== offered[at - 1]?.[1].group && <h3>{group}</h3>}
              <a
                key={name}
                class="row"
                href={linkTo("manage", name)}
                aria-current={name === shown ? "page" : undefined}
              >
                <Icon name={icon} />
                <span class="grow">
                  {title} <span class="manage-summary faint small">{summary}</span>
                </span>
              </a>
            </>
          ))}
        </div>
      </nav>
      <div class="manage-section">
        {row ? (
          <Section key={shown} row={row} named={named} />
        ) : (
          <Empty
            icon="search"
            title={id in SECTIONS ? "A read-only token cannot use this" : "There is no such section"}
          >
            <a href={linkTo("manage")}>Back to Manage</a>
          </Empty>
        )}
      </div>
    </div>
  );
}
