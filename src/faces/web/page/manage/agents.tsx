import type { ComponentChildren, JSX } from "preact";
import type { ListedAgent, ShownAgent } from "../../../../plugins/agents/contract.ts";
import { printable } from "../../../../protocol/text.ts";
import { Markdown } from "../content/markdown.tsx";
import { confirmed } from "../parts/dialog.tsx";
import { Empty, Show } from "../parts/states.tsx";
import type { InFolder } from "./folder.tsx";
import { showForm } from "./form.tsx";
import { Act, Badge, Group, Intro, Item, List, showDetails } from "./parts.tsx";
import { dataOf, run, useCurrent } from "./run.ts";

const ORIGINS: Record<ListedAgent["origin"], string> = {
  home: "Yours",
  user: "Yours",
  project: "This project's",
  plugin: "From a plugin",
};
const PARTS: Record<string, string> = { soul: "Who it is", index: "What it remembers", handoff: "Where it left off" };

function definition(agent: ShownAgent): ComponentChildren {
  const { file, tools, instructions, memory } = agent;
  const rows = Object.entries({
    File: file,
    ...agent.settings,
    "Chosen model": agent.chosen?.id,
    Tools: tools ? tools.join(", ") || "none" : "all",
    "Never uses": agent.disallowedTools,
    Styles: Object.keys(agent.styles),
    Starters: agent.starters,
    "Ignored fields": agent.ignored,
  }).map(([name, value]) => [name, printable([value].flat().join(", "))]);
  const remembered = Object.entries(memory).filter(([, text]) => text?.trim());
  return (
    <>
      <p>{agent.description}</p>
      <dl class="manage-facts small">
        {rows.flatMap(([name, value]) =>
          value ? [<dt key={name}>{name}</dt>, <dd key={`${name}=`}>{value}</dd>] : [],
        )}
      </dl>
      <Group title="Instructions">
        {instructions ? (
          <Markdown text={instructions} reflow />
        ) : (
          <p class="faint">It has none. Write them in its file.</p>
        )}
      </Group>
      {remembered.map(([part, text = ""]) => (
        <Group key={part} title={PARTS[part] ?? part}>
          <Markdown text={text} />
        </Group>
      ))}
      {remembered.length === 0 && <p class="faint">It remembers nothing here yet.</p>}
    </>
  );
}

export default function Agents({ cwd }: InFolder): JSX.Element {
  const agents = useCurrent(() => dataOf<ListedAgent[]>("agents list", [], { cwd }));
  const create = (): unknown =>
    showForm({
      title: "New agent",
      action: "Create",
      fields: {
        name: { label: "Name", placeholder: "reviewer" },
        description: { label: "What it is for", optional: true },
        instructions: { label: "Instructions", kind: "lines", optional: true },
        model: { label: "Model", placeholder: "The usual one", optional: true },
      },
      async submit({ name, description, instructions, model }) {
        const options = { systemPrompt: instructions.trim() || undefined, model: model.trim() || undefined };
        await run("agents new", [name.trim(), description], { cwd, options });
        return `Created ${name.trim()}.`;
      },
    });
  const remove = async (name: string): Promise<string | undefined> => {
    const text = "Its home, with all that it remembers, is moved aside and not deleted.";
    if (!(await confirmed(`Remove ${name}?`, text, "Remove"))) return undefined;
    return (await run("agents remove", [name], { cwd })).text;
  };
  const show = (name: string): unknown =>
    showDetails(name, () => dataOf<ShownAgent>("agents show", [name], { cwd }), definition);
  return (
    <>
      <Intro text="An agent has its own instructions, model and rights, and remembers from one thread to the next.">
        <Act label="New agent" look="primary" run={create} />
      </Intro>
      <Show of={agents}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon="person" title="No agents yet" />
          ) : (
            <List of={all}>
              {({ name, origin, file, description, problem }) => (
                <Item
                  key={file}
                  title={name}
                  badge={<Badge>{ORIGINS[origin]}</Badge>}
                  detail={description}
                  problem={problem}
                >
                  {!problem && <Act label="Show" on={name} run={() => show(name)} />}
                  {origin === "home" && <Act label="Remove" on={name} icon="trash" run={() => remove(name)} />}
                </Item>
              )}
            </List>
          )
        }
      </Show>
    </>
  );
}
