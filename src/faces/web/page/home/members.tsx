import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { stopMeans } from "../../../../client/members.ts";
import { NEARLY_FULL, stateWord } from "../../../../client/standing.ts";
import type { Member } from "../../../../plugins/fleet/contract.ts";
import { lasted, percent } from "../../../../protocol/amounts.ts";
import type { ThreadInfo } from "../../../../protocol/entries.ts";
import { count, printable } from "../../../../protocol/text.ts";
import { confirmed } from "../parts/dialog.tsx";
import { Dot } from "../parts/dot.tsx";
import { Icon, IconButton } from "../parts/icon.tsx";
import { OnUse } from "../parts/on-use.tsx";
import { folderName } from "../parts/paths.ts";
import { attempt, toast } from "../parts/toasts.tsx";
import { type Action, useActions } from "../shell/actions.ts";
import { memberLink, toneOf } from "../shell/fleet.ts";
import { host, session } from "../shell/link.ts";
import { now } from "./news.ts";
import { Section } from "./section.tsx";

async function stop(member: Member): Promise<void> {
  if (await confirmed(`Stop ${member.name}?`, stopMeans(member), "Stop it"))
    await host.call("fleet.stop", { member: member.id });
}

/** What can be done with it now. A subagent takes no commands, and a guest is stopped where it runs. */
function verbsOf(member: Member): { send?: boolean; interrupt?(): unknown; stop?(): unknown } {
  const { id, name, state, guest, terminal } = member;
  if (session.value?.readOnly || guest === "subagent") return {};
  const send = state !== "exited";
  const interrupt = (): unknown =>
    attempt(host.call("fleet.interrupt", { member: id }).then(() => toast(`Interrupted ${name}.`)));
  return {
    send,
    interrupt: send && (state !== "idle" || terminal) ? interrupt : undefined,
    stop: guest && send ? undefined : () => attempt(stop(member)),
  };
}

function Engine({ model, away, localOnly, used, window }: Member): JSX.Element {
  return (
    <div class="member-engine small faint">
      {model && <bdi class="clip">{printable(model.slice(model.lastIndexOf("/") + 1))}</bdi>}
      {away && (
        <span class="row member-away">
          <Icon name="cloud" />
          <span class="clip">sent to {printable(away)}</span>
        </span>
      )}
      {localOnly && <span>local only</span>}
      {!!used && !!window && (
        <span class={used > window * NEARLY_FULL ? "row member-window full" : "row member-window"} title="Window used">
          <i style={{ "--used": percent(Math.min(used, window), window) }} />
          {percent(used, window)}
          <span class="unseen"> of the window</span>
        </span>
      )}
    </div>
  );
}

interface RowProps {
  member: Member;
  parent?: string;
  /** Of its thread. */
  title?: string;
  writing: boolean;
  write(): void;
}

function Row({ member, parent, title, writing, write }: RowProps): JSX.Element {
  const { id, name, state, since, cli, cwd, place, worktree, detail, guest, queued, mail } = member;
  const verbs = verbsOf(member);
  const facts = [
    cli,
    place ? `${place} ${cwd}` : worktree ? `worktree ${worktree}` : folderName(cwd),
    parent && `${guest ? "subagent of" : "spawned by"} ${parent}`,
    queued && `${queued} queued`,
    mail && count(mail, "letter"),
    !guest && title !== name && title,
  ];
  return (
    <li class="member">
      <Dot member={member} />
      <div class="member-name row">
        <a class="clip" href={memberLink(member)}>
          <bdi>{name}</bdi>
        </a>
        <span class={`badge ${toneOf(stateWord(member))}`}>
          {stateWord(member)} · {lasted(now.value - since)}
        </span>
      </div>
      <div class="member-facts small faint">
        <p class="clip" title={cwd}>
          {printable(facts.filter(Boolean).join(" · "))}
        </p>
        {detail && state !== "blocked" && <p class="clip">{printable(detail)}</p>}
      </div>
      <Engine {...member} />
      <div class="member-verbs">
        {verbs.interrupt && <IconButton icon="pause" label={`Interrupt ${name}`} onClick={verbs.interrupt} />}
        {verbs.send && <IconButton icon="thread" label={`Send to ${name}`} aria-pressed={writing} onClick={write} />}
        {verbs.stop && <IconButton icon="close" label={`Stop ${name}`} onClick={verbs.stop} />}
      </div>
      {writing && verbs.send && (
        <div class="member-message">
          <OnUse load={() => import("./message.tsx")}>{({ Message }) => <Message member={id} />}</OnUse>
        </div>
      )}
    </li>
  );
}

export function Members({ members, threads = [] }: { members: Member[]; threads?: ThreadInfo[] }): JSX.Element {
  const [writing, setWriting] = useState<string>();
  useActions(() =>
    members.flatMap((member): Action[] => {
      const { send, interrupt, stop: end } = verbsOf(member);
      const runs = { "Send to": send && (() => setWriting(member.id)), Interrupt: interrupt, Stop: end };
      return Object.entries(runs).flatMap(([verb, run]) => (run ? { title: `${verb} ${member.name}`, run } : []));
    }),
  );
  return (
    <Section title="Fleet">
      <ul class="list">
        {members.map((member) => (
          <Row
            key={member.id}
            member={member}
            parent={members.find(({ id }) => id === member.parent)?.name}
            title={threads.find(({ id }) => id === member.thread)?.title}
            writing={writing === member.id}
            write={() => setWriting(writing === member.id ? undefined : member.id)}
          />
        ))}
      </ul>
    </Section>
  );
}
