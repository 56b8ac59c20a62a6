import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { ListedSkill, ListedVersion, Review } from "../../../../plugins/skills/contract.ts";
import { toFailure } from "../../../../protocol/errors.ts";
import { printable } from "../../../../protocol/text.ts";
import { Code } from "../content/code.tsx";
import { Diff } from "../content/diff.tsx";
import { Markdown } from "../content/markdown.tsx";
import { confirmed } from "../parts/dialog.tsx";
import { Empty, Show, useFetched } from "../parts/states.tsx";
import type { InFolder } from "./folder.tsx";
import { Act, Badge, facts, Group, Intro, Item, List, showDetails, when } from "./parts.tsx";
import { dataOf, run, useCurrent } from "./run.ts";

type Props = InFolder & { skill: ListedSkill };

/** Its diff is read again only when the user asks, so that it never changes under their eyes. */
function Draft({ cwd, skill: { name, description } }: Props): JSX.Element {
  const [project, setProject] = useState(false);
  const [problem, setProblem] = useState<string>();
  const review = useFetched(() => dataOf<Review[]>("skills review", [name], { cwd, project }), [project]);
  const decide = (verb: string, digest: string): Promise<string | undefined> =>
    run(`skills ${verb}`, [name, digest], { cwd, project }).then(
      ({ text }) => text,
      (error) => void setProblem(toFailure(error).message),
    );
  const reject = async (digest: string): Promise<string | undefined> =>
    (await confirmed(`Reject ${name}?`, "The draft is thrown away.", "Reject")) ? decide("reject", digest) : undefined;
  const again = (): void => {
    setProblem(undefined);
    review.reload();
  };
  const draw = ({ file, diff, digest, isNew }: Review): JSX.Element => (
    <div class="stack">
      <p class="faint small">{facts(isNew ? "A new skill" : "A change", file)}</p>
      <Diff diff={diff} titled exact most={Number.POSITIVE_INFINITY} />
      {problem ? (
        <div class="row wrap">
          <p class="problem grow" role="alert">
            {problem}
          </p>
          <Act label="Review again" on={name} run={again} />
        </div>
      ) : (
        <div class="row wrap">
          <Act label="Approve" on={name} look="primary" run={() => decide("approve", digest)} />
          <Act label="Reject" on={name} look="danger" run={() => reject(digest)} />
          {isNew && (
            <label class="row small">
              <input type="checkbox" checked={project} onChange={() => setProject(!project)} />
              For this project alone
            </label>
          )}
        </div>
      )}
    </div>
  );
  return (
    <Item title={name} detail={printable(description)} below={<Show of={review}>{(all) => all.map(draw)}</Show>} />
  );
}

function showVersions(cwd: string, name: string): unknown {
  const read = (): Promise<ListedVersion[]> => dataOf("skills versions", [name], { cwd });
  return showDetails(`Versions of ${name}`, read, (all, close) => {
    const restore = async (version: number): Promise<string | undefined> => {
      const { text } = await run("skills restore", [name, `${version}`], { cwd });
      close();
      return text;
    };
    if (all.length === 0) return <Empty icon="undo" title="No draft has changed it, so it has no earlier versions" />;
    return (
      <List of={all.toReversed()}>
        {({ version, time, origin, current, text }) => (
          <Item
            key={version}
            title={`Version ${version}`}
            badge={current && <Badge look="good">In use</Badge>}
            detail={facts(origin, when(time))}
            below={
              <details>
                <summary class="faint small">Its text</summary>
                <Code text={text} language="markdown" />
              </details>
            }
          >
            {!current && <Act label="Restore" on={`version ${version}`} run={() => restore(version)} />}
          </Item>
        )}
      </List>
    );
  });
}

function Skill({ cwd, skill: { name, source, state, description, file, error } }: Props): JSX.Element {
  const read = (): Promise<{ body: string }> => dataOf("skills show", [name], { cwd });
  const show = (): unknown =>
    showDetails(name, read, ({ body }) => (
      <>
        <p class="faint small">{facts(file)}</p>
        <Markdown text={body} reflow />
      </>
    ));
  const badge = state !== "ready" && <Badge look={error ? "warn" : ""}>{state}</Badge>;
  return (
    <Item title={name} badge={badge} detail={facts(source, description)} problem={error}>
      {!error && <Act label="Show" on={name} run={show} />}
      {state !== "hidden" && (
        <Act label="List the versions of" on={name} icon="clock" run={() => showVersions(cwd, name)} />
      )}
    </Item>
  );
}

export default function Skills({ cwd }: InFolder): JSX.Element {
  const draw = (all: ListedSkill[]): JSX.Element => {
    const { drafts, used } = Object.groupBy(all, ({ state }) => (state === "draft" ? "drafts" : "used"));
    return (
      <>
        {drafts && (
          <Group title="Waiting for review">
            <List of={drafts}>{(skill) => <Draft key={skill.name} cwd={cwd} skill={skill} />}</List>
          </Group>
        )}
        {used && (
          <Group title="In this folder">
            <List of={used}>{(skill) => <Skill key={skill.file} cwd={cwd} skill={skill} />}</List>
          </Group>
        )}
        {all.length === 0 && (
          <Empty icon="spark" title="No skills yet">
            <p>A skill is a folder with a SKILL.md, as in .agents/skills. You can also ask a thread to draft one.</p>
          </Empty>
        )}
      </>
    );
  };
  return (
    <>
      <Intro text="Instructions that a model loads when it needs them. A model's draft is used only once you approve it." />
      <Show of={useCurrent(() => dataOf<ListedSkill[]>("skills list", [], { cwd }))}>{draw}</Show>
    </>
  );
}
