import type { JSX } from "preact";
import type { Backup, BackupDiff } from "../../../../plugins/backups/contract.ts";
import { Diff } from "../content/diff.tsx";
import { confirmed } from "../parts/dialog.tsx";
import { Empty, Show } from "../parts/states.tsx";
import type { InFolder } from "./folder.tsx";
import { Act, Badge, Group, Intro, Item, List, Notes, showDetails, when } from "./parts.tsx";
import { run, useCurrent } from "./run.ts";

function Copy({ cwd, backup: { id, file, time, present, problem } }: InFolder & { backup: Backup }): JSX.Element {
  const compare = (): unknown =>
    showDetails(
      `${file} since ${when(time)}`,
      () => run<BackupDiff>("config diff", [id], { cwd }),
      ({ data, text }) => (
        <>
          <p class="faint small">
            {data.diff ? "What has changed from this copy to the file as it is now. Secrets are hidden." : text}
          </p>
          {data.diff && <Diff diff={data.diff} titled />}
        </>
      ),
    );
  const restore = async (): Promise<string | undefined> => {
    const text = `It will be as it was at ${when(time)}${problem ? `: ${problem}` : ""}. What is there now is kept as a backup.`;
    if (!(await confirmed(`Restore ${file}?`, text, "Restore"))) return undefined;
    await run("config restore", [id], { cwd });
    return `Restored ${file}.`;
  };
  const usable = !present && problem !== "damaged";
  return (
    <Item
      title={when(time)}
      badge={present && <Badge look="good">As it is now</Badge>}
      detail={id}
      problem={problem && `This copy is ${problem}.`}
    >
      {usable && <Act label="Compare" on={id} run={compare} />}
      {usable && <Act label="Restore" on={id} run={restore} />}
    </Item>
  );
}

export default function Backups({ cwd }: InFolder): JSX.Element {
  return (
    <>
      <Intro text="Hearth keeps a copy of your settings files whenever they change." />
      <Show of={useCurrent(() => run<Backup[]>("config backups", [], { cwd }))}>
        {({ data, warnings }) => (
          <>
            <Notes of={warnings} />
            {[...Map.groupBy(data, ({ file }) => file)].map(([file, copies]) => (
              <Group key={file} title={file}>
                <List of={copies}>{(backup) => <Copy key={backup.id} cwd={cwd} backup={backup} />}</List>
              </Group>
            ))}
            {data.length === 0 && <Empty icon="undo" title="No backups, since you have no settings files yet" />}
          </>
        )}
      </Show>
    </>
  );
}
