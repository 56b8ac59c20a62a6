import type { JSX } from "preact";
import type { Run, Schedule } from "../../../../plugins/schedule/contract.ts";
import { interval } from "../../../../protocol/amounts.ts";
import { count, oneLine } from "../../../../protocol/text.ts";
import { confirmed } from "../parts/dialog.tsx";
import { useInterval } from "../parts/effects.ts";
import { folderName } from "../parts/paths.ts";
import { Empty, Show } from "../parts/states.tsx";
import { fleet, memberLink } from "../shell/fleet.ts";
import { host } from "../shell/link.ts";
import { usualFolder, wantedFolder } from "./folder.tsx";
import { showForm } from "./form.tsx";
import { Act, Badge, facts, Intro, Item, List, type Look, when } from "./parts.tsx";
import { run, useCurrent } from "./run.ts";

const LOOKS: Partial<Record<Run["status"], Look>> = {
  succeeded: "good",
  failed: "bad",
  missed: "warn",
  skipped: "warn",
};
/** A run ends, and one is missed, with no word to the page. */
const REFRESH_MS = 5000;

async function add(): Promise<string | undefined> {
  const is =
    (wanted: string) =>
    (values: Record<string, string>): boolean =>
      values.kind === wanted;
  return showForm({
    title: "New schedule",
    action: "Create",
    fields: {
      name: { label: "Name", placeholder: "morning-review" },
      prompt: { label: "Prompt", kind: "lines" },
      cwd: { label: "Folder", kind: "folder", value: wantedFolder.value ?? (await usualFolder()) },
      kind: { label: "When", choices: { every: "At an interval", cron: "By a cron pattern", at: "Once" } },
      every: { label: "Interval", value: "1d", help: "Such as 30m, 12h or 7d.", shown: is("every") },
      cron: {
        label: "Pattern",
        placeholder: "30 7 * * mon-fri",
        help: "Minute, hour, day, month and weekday.",
        shown: is("cron"),
      },
      at: { label: "Time", kind: "datetime-local", shown: is("at") },
      zone: {
        label: "Time zone",
        value: Intl.DateTimeFormat().resolvedOptions().timeZone,
        suggestions: Intl.supportedValuesOf("timeZone"),
      },
      missed: { label: "If runs were missed", choices: { run: "Make up for them with one", skip: "Skip them" } },
      model: { label: "Model", placeholder: "The usual one", optional: true },
      worktree: { label: "Give each run a git worktree of its own", kind: "tick" },
    },
    async submit(values) {
      const { name, prompt, cwd, zone, missed, model, worktree } = values;
      const kind = values.kind as "every" | "cron" | "at";
      const flags = { [kind]: values[kind], zone: zone.trim(), missed, ...(worktree && { worktree: true as const }) };
      return (
        await run("schedule add", [name.trim(), prompt], { cwd, flags, options: { model: model.trim() || undefined } })
      ).text;
    },
  });
}

function History({ runs, zone }: Schedule): JSX.Element {
  const row = ({ number, due, status, member: id, name, detail }: Run): JSX.Element => {
    const member = fleet.value?.members.find((each) => each.id === id);
    return (
      <li key={number} class="row wrap">
        <Badge look={LOOKS[status]}>{status}</Badge>
        {when(due, zone)}
        {member ? <a href={memberLink(member)}>{name}</a> : name}
        <span class="faint">{facts(detail)}</span>
      </li>
    );
  };
  return (
    <details class="small">
      <summary class="faint">{`History: ${count(runs.length, "run")}, the last ${runs[0]?.status}`}</summary>
      <ul class="manage-history">{runs.map(row)}</ul>
    </details>
  );
}

function Row({ schedule }: { schedule: Schedule }): JSX.Element {
  const { name, when: rule, zone, next, paused, prompt, cwd, cli, runs } = schedule;
  const how = "at" in rule ? "Once" : "cron" in rule ? rule.cron : `Every ${interval(rule.every)}`;
  const start = async (): Promise<string> => {
    const started = await host.call("schedule.run", { name });
    if (!started.member) throw new Error(`Not started: ${started.detail}`);
    return `Started ${started.name}.`;
  };
  const remove = async (): Promise<void> => {
    if (await confirmed(`Remove ${name}?`, "Its history goes with it. What it has started goes on.", "Remove"))
      await host.call("schedule.remove", { name });
  };
  return (
    <Item
      title={name}
      badge={next === undefined && <Badge>{paused ? "Paused" : "No more runs"}</Badge>}
      text={oneLine(prompt, 240)}
      detail={facts(how, next && `next ${when(next, zone)}`, zone, `in ${folderName(cwd)}`, cli)}
      below={runs.length > 0 && <History {...schedule} />}
    >
      <Act label="Run" on={`${name} now`} run={start} />
      {(paused || next !== undefined) && (
        <Act
          label={paused ? "Resume" : "Pause"}
          on={name}
          run={() => host.call(paused ? "schedule.resume" : "schedule.pause", { name })}
        />
      )}
      <Act label="Remove" on={name} icon="trash" run={remove} />
    </Item>
  );
}

export default function Schedules(): JSX.Element {
  const schedules = useCurrent(() => host.call("schedule.list", {}));
  useInterval(REFRESH_MS, () => document.hidden || schedules.reload());
  return (
    <>
      <Intro text="Each run starts a thread with the prompt. What needs approval waits in your inbox.">
        <Act label="New schedule" look="primary" run={add} />
      </Intro>
      <Show of={schedules}>
        {(all) =>
          all.length === 0 ? (
            <Empty icon="clock" title="No schedules yet" />
          ) : (
            <List of={all}>{(schedule) => <Row key={schedule.name} schedule={schedule} />}</List>
          )
        }
      </Show>
    </>
  );
}
