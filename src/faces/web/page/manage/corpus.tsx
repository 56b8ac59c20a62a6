import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { ListedDocument, Match } from "../../../../plugins/memory/contract.ts";
import { count } from "../../../../protocol/text.ts";
import { confirmed } from "../parts/dialog.tsx";
import { Empty, Show, useFetched } from "../parts/states.tsx";
import type { InFolder } from "./folder.tsx";
import { showForm } from "./form.tsx";
import { Act, facts, Intro, Item, List, Notes, Search, when } from "./parts.tsx";
import { dataOf, run, startJob, useCurrent } from "./run.ts";

function Passages({ cwd, words }: { cwd: string; words: string }): ComponentChildren {
  return (
    <Show of={useFetched(() => run<Match[]>("corpus search", [words], { cwd }), [words])}>
      {({ data, warnings }) => (
        <>
          <Notes of={warnings} />
          {data.length === 0 ? (
            <Empty icon="search" title="No passage matches" />
          ) : (
            <List of={data}>{({ source, text }) => <Item key={source + text} title={source} text={text} />}</List>
          )}
        </>
      )}
    </Show>
  );
}

function Documents({ cwd }: InFolder): ComponentChildren {
  const row = ({ path, general, passages, time }: ListedDocument): JSX.Element => {
    const name = path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;
    const remove = async (): Promise<string | undefined> =>
      (await confirmed(`Remove ${name}?`, "It is no longer searched. The file stays where it is.", "Remove"))
        ? (await run("corpus remove", [path], { cwd })).text
        : undefined;
    return (
      <Item
        key={`${general} ${path}`}
        title={name}
        detail={facts(count(passages, "passage"), general && "every project", when(time))}
      >
        <Act label="Remove" on={name} icon="trash" run={remove} />
      </Item>
    );
  };
  return (
    <Show of={useCurrent(() => dataOf<ListedDocument[]>("corpus list", [], { cwd }))}>
      {(all) => (all.length === 0 ? <Empty icon="file" title="No documents yet" /> : <List of={all}>{row}</List>)}
    </Show>
  );
}

export default function Corpus({ cwd }: InFolder): JSX.Element {
  const [words, setWords] = useState("");
  const add = (): unknown =>
    showForm({
      title: "Add documents",
      action: "Add",
      fields: {
        path: {
          label: "File or folder",
          placeholder: "docs",
          help: "On the machine that runs Hearth, from the chosen folder. Adding it again reads what has changed.",
        },
        general: { label: "For every project", kind: "tick" },
      },
      submit: ({ path, general }) =>
        void startJob(`Adding ${path.trim()} to the corpus`, "corpus add", [path.trim()], {
          cwd,
          options: { general: !!general },
        }),
    });
  return (
    <>
      <Intro text="Text, Markdown, HTML and PDF in which a model can look things up.">
        <Act label="Add documents" look="primary" run={add} />
      </Intro>
      <Search label="Search the documents" find={setWords} />
      {words ? <Passages cwd={cwd} words={words} /> : <Documents cwd={cwd} />}
    </>
  );
}
