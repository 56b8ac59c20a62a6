import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Match, Memory } from "../../../../plugins/memory/contract.ts";
import { oneLine } from "../../../../protocol/text.ts";
import { confirmed } from "../parts/dialog.tsx";
import { Empty, Show } from "../parts/states.tsx";
import type { InFolder } from "./folder.tsx";
import { showForm } from "./form.tsx";
import { Act, facts, Intro, Item, List, Notes, Search, when } from "./parts.tsx";
import { dataOf, run, useCurrent } from "./run.ts";

async function find(cwd: string, words: string): Promise<{ memories: Memory[]; warnings?: string[] }> {
  const all = await dataOf<Memory[]>("memory list", [], { cwd });
  if (!words) return { memories: all.toSorted((a, b) => b.time - a.time) };
  const { data, warnings } = await run<Match[]>("memory search", [words], { cwd });
  const found = new Set(data.flatMap(({ memory }) => all.find(({ id }) => id === memory) ?? []));
  return { memories: [...found], warnings };
}

function write(cwd: string, old?: Memory): unknown {
  return showForm({
    title: old ? "Edit the memory" : "New memory",
    key: `memory ${old?.id ?? cwd}`,
    action: "Save",
    fields: {
      text: { label: "Text", kind: "lines", value: old?.text },
      general: { label: "For every project", kind: "tick", value: old?.general ? "on" : "" },
    },
    async submit({ text, general }) {
      const given = { cwd, options: { general: !!general } };
      return (await (old ? run("memory edit", [`${old.id}`, text], given) : run("memory add", [text], given))).text;
    },
  });
}

async function forget(cwd: string, { id, text }: Memory): Promise<void> {
  if (await confirmed("Forget this memory?", oneLine(text, 400), "Forget"))
    await run("memory forget", [`${id}`], { cwd });
}

export default function Memories({ cwd }: InFolder): JSX.Element {
  const [words, setWords] = useState("");
  const found = useCurrent(() => find(cwd, words), [words]);
  const row = (memory: Memory): JSX.Element => (
    <Item
      key={memory.id}
      text={memory.text}
      detail={facts(memory.general ? "Every project" : "This project", when(memory.time))}
    >
      <Act label="Edit" on={oneLine(memory.text, 40)} icon="edit" run={() => write(cwd, memory)} />
      <Act label="Forget" on={oneLine(memory.text, 40)} icon="trash" run={() => forget(cwd, memory)} />
    </Item>
  );
  return (
    <>
      <Intro text="Facts that you or a model have saved, for this project or for every one.">
        <Act label="New memory" look="primary" run={() => write(cwd)} />
      </Intro>
      <Search label="Search the memories" find={setWords} />
      <Show of={found}>
        {({ memories, warnings }) => (
          <>
            <Notes of={warnings} />
            {memories.length > 0 ? (
              <List of={memories}>{row}</List>
            ) : (
              <Empty icon="bookmark" title={words ? "No memory matches" : "No memories yet"} />
            )}
          </>
        )}
      </Show>
    </>
  );
}
