import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Member } from "../../../../plugins/fleet/contract.ts";
import type { Terminal } from "../../../../plugins/terminals/contract.ts";
import { percent } from "../../../../protocol/amounts.ts";
import { count } from "../../../../protocol/text.ts";
import { Composer } from "../composer/composer.tsx";
import { Answering } from "../home/answering.tsx";
import { confirmed } from "../parts/dialog.tsx";
import { Icon, IconButton } from "../parts/icon.tsx";
import { OnUse } from "../parts/on-use.tsx";
import { Empty, Failed, Loading } from "../parts/states.tsx";
import { attempt } from "../parts/toasts.tsx";
import { useActions } from "../shell/actions.ts";
import { fleet, fleetFailure, memberLink } from "../shell/fleet.ts";
import { host, session } from "../shell/link.ts";
import { go, linkTo, type Route } from "../shell/route.ts";
import { Answer } from "./answer.tsx";
import { State } from "./member.tsx";
import { terminalOf, useTerminals } from "./output.ts";
import { Pane } from "./pane.tsx";
import { Tabs } from "./tabs.tsx";
import "@xterm/xterm/css/xterm.css";
import "./terminal.css";

const interrupt = ({ id }: Member): unknown => attempt(host.call("fleet.interrupt", { member: id }));
const restore = ({ id }: Member): unknown => attempt(host.call("fleet.restore", { members: [id] }));

async function stop({ id, name, state }: Member, adopted: boolean): Promise<void> {
  const [action, text] = adopted
    ? ["Let go", "Your tmux session goes on, and Hearth no longer shows it."]
    : state === "exited"
      ? ["Close", "Its last screen is not kept."]
      : ["Stop", "Its program is ended, and its screen is not kept."];
  if (await confirmed(`${action === "Let go" ? "Let go of" : action} ${name}?`, text, action))
    await attempt(host.call("fleet.stop", { member: id }).then(() => go("tiles")));
}

function factsOf({ cli, model, away, used, window, queued, place, cwd, detail }: Member, { life }: Terminal): string {
  const facts = [
    life === "alive" && detail,
    queued && `${count(queued, "message")} waiting`,
    cli,
    model && away ? `${model} at ${away}` : model,
    used && window && `${percent(used, window)} of its window`,
    place ? `${place} ${cwd}` : cwd,
  ];
  return facts.filter(Boolean).join(" · ");
}

function noteOn({ life, exitCode, problem }: Terminal): string | undefined {
  if (life === "unreachable") return `Hearth keeps trying to reach this terminal. ${problem ?? ""}`;
  if (life === "lost") return "This terminal was lost, as happens with a reboot.";
  if (life === "exited") return `The program has exited${exitCode === undefined ? "" : ` with code ${exitCode}`}.`;
  return undefined;
}

function View({ member, terminal }: { member: Member; terminal: Terminal }): JSX.Element {
  const [reading, setReading] = useState(false);
  const switcher = useRef<HTMLButtonElement>(null);
  const mayChange = !session.value?.readOnly;
  const ask = fleet.value?.asks.find((each) => each.member === member.id);
  const busy = member.state === "working" || member.state === "blocked";
  const end = (): unknown => stop(member, !!terminal.adopted);
  const [facts, note] = [factsOf(member, terminal), noteOn(terminal)];
  useActions(() => [
    { title: reading ? "Show the terminal" : "Show the last answer", run: () => setReading(!reading) },
    ...(mayChange && busy ? [{ title: `Interrupt ${member.name}`, run: () => interrupt(member) }] : []),
    ...(mayChange && member.restorable ? [{ title: `Restore ${member.name}`, run: () => restore(member) }] : []),
    ...(mayChange ? [{ title: `Stop ${member.name}`, run: end }] : []),
  ]);
  return (
    <>
      <header class="bar term-bar">
        <h1 class="clip">
          <bdi>{member.name}</bdi>
        </h1>
        <State member={member} />
        <span class="grow clip faint small" title={facts}>
          <span class="on-desk">{facts}</span>
        </span>
        {mayChange && !reading && member.state !== "exited" && (
          <span class="term-way-out faint small">
            <kbd>Ctrl \</kbd> leaves the terminal
          </span>
        )}
        {mayChange && busy && (
          <button type="button" class="button quiet term-interrupt" onClick={() => interrupt(member)}>
            <Icon name="stop" />
            <span>Interrupt</span>
          </button>
        )}
        <button
          ref={switcher}
          type="button"
          class="button quiet"
          aria-pressed={reading}
          onClick={() => setReading(!reading)}
        >
          Last answer
        </button>
        {mayChange && <IconButton icon="trash" label="Stop" onClick={end} />}
      </header>
      {note && (
        <div class={`term-note row ${terminal.life === "exited" ? "" : "warn"}`} role="status">
          <p class="grow">{note}</p>
          {mayChange && member.restorable && (
            <button type="button" class="button primary" onClick={() => restore(member)}>
              Restore
            </button>
          )}
        </div>
      )}
      {reading ? (
        <Answer member={member} />
      ) : (
        <OnUse load={() => import("./screen.ts")}>
          {({ Screen }) => <Pane terminal={terminal} Kind={Screen} leave={() => switcher.current?.focus()} />}
        </OnUse>
      )}
      {ask && ask.options.length > 0 && (
        <div class="term-ask">
          <Answering key={ask.id} ask={ask} answer={(reply) => host.call("fleet.answer", { ...reply, ask: ask.id })} />
        </div>
      )}
      {member.state !== "exited" && (
        <div class={reading ? "term-compose reading" : "term-compose"}>
          <Composer member={member.id} compact />
        </div>
      )}
    </>
  );
}

export default function TerminalView({ id }: Route): JSX.Element {
  useTerminals();
  const member = fleet.value?.members.find((each) => each.id === id);
  const terminal = terminalOf(member?.terminal);
  useEffect(() => void (member?.thread && location.replace(memberLink(member))), [member?.thread]);
  if (fleetFailure.value) return <Failed failure={fleetFailure.value} retry={() => location.reload()} />;
  // An exited member may have no terminal left at all.
  const known = terminal ?? (member?.state === "exited" && !member.thread ? gone(member) : undefined);
  return (
    <>
      <Tabs current={id} />
      {member && known ? (
        <View key={id} member={member} terminal={known} />
      ) : member || !fleet.value ? (
        <Loading />
      ) : (
        <Empty icon="terminal" title="There is no such terminal">
          <p>It may have been stopped.</p>
          <a href={linkTo("tiles")}>See what is running</a>
        </Empty>
      )}
    </>
  );
}

const gone = ({ terminal = "", cwd, created }: Member): Terminal => ({
  ...{ id: terminal, cwd, created },
  ...{ life: "exited", columns: 0, rows: 0 },
});
