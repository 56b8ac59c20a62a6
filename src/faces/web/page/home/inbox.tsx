import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Ask, Letter } from "../../../../plugins/fleet/contract.ts";
import { age } from "../../../../protocol/amounts.ts";
import { printable } from "../../../../protocol/text.ts";
import { Icon, IconButton } from "../parts/icon.tsx";
import { OnUse } from "../parts/on-use.tsx";
import { folderName } from "../parts/paths.ts";
import { useFetched } from "../parts/states.tsx";
import { attempt } from "../parts/toasts.tsx";
import { fleet, memberLink } from "../shell/fleet.ts";
import { host, session } from "../shell/link.ts";
import { now } from "./news.ts";
import { Section } from "./section.tsx";

/** The asks that this page has answered, and so need not be told are over. */
const answered = new Set<string>();

function Waiting({ ask, sought }: { ask: Ask; sought: boolean }): JSX.Element {
  const member = fleet.value?.members.find(({ id }) => id === ask.member);
  const element = useRef<HTMLElement>(null);
  const show = (): void => {
    if (!sought) return;
    element.current?.focus({ preventScroll: true });
    element.current?.scrollIntoView({ block: "nearest" });
  };
  useEffect(show, [sought]);
  const answer = async (reply: object): Promise<void> => {
    answered.add(ask.id);
    await host.call("fleet.answer", { ...reply, ask: ask.id }).catch((error: unknown) => {
      answered.delete(ask.id);
      throw error;
    });
  };
  return (
    <article ref={element} class="home-ask" aria-label={member?.name} aria-current={sought} tabIndex={-1}>
      <p class="row small">
        {member && (
          <a class="clip" href={memberLink(member)}>
            <bdi>{member.name}</bdi>
          </a>
        )}
        <bdi class="grow clip faint" title={member?.cwd}>
          {member && printable(folderName(member.cwd))}
        </bdi>
        <span class="faint">{age(now.value - ask.since)}</span>
      </p>
      <OnUse load={() => import("./answering.tsx")}>
        {({ Answering }) => <Answering ask={ask} link={member && memberLink(member)} answer={answer} drawn={show} />}
      </OnUse>
    </article>
  );
}

function Mail({ letter, done }: { letter: Letter; done(): void }): JSX.Element {
  const sender = fleet.value?.members.find(({ name }) => name === letter.from);
  const acknowledge = (): unknown => attempt(host.call("fleet.acknowledge", { letters: [letter.id] }).then(done));
  return (
    <li class="home-letter">
      <div class="grow">
        <p class="faint small">
          Mail from {sender ? <a href={memberLink(sender)}>{letter.from}</a> : letter.from},{" "}
          {age(now.value - letter.time)}
        </p>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls by keyboard */}
        <p class="dialog-text" dir="auto" tabIndex={0}>
          {printable(letter.text)}
        </p>
      </div>
      {!session.value?.readOnly && <IconButton icon="check" label="Mark as read" onClick={acknowledge} />}
    </li>
  );
}

/** A link or a notification names an ask that is no longer open. */
function Over({ query }: { query: URLSearchParams }): JSX.Element | null {
  // A page that has slept has yet to hear of the ask, so only the server can say that it is over.
  const open = useFetched(() => host.call("fleet.inbox", {}), [query.get("ask"), fleet.value?.asks.length]).value?.asks;
  if (!open || open.some(({ id }) => id === query.get("ask"))) return null;
  const member = fleet.value?.members.find(({ id }) => id === query.get("member"));
  const asksAgain = fleet.value?.asks.some((ask) => ask.member === member?.id);
  return (
    <p class="home-note row" role="status">
      <Icon name="check" />
      <span class="grow">
        That question is no longer open: it has been answered, or is over.{" "}
        {member && <a href={memberLink(member)}>{member.name}</a>}
        {member && (asksAgain ? " is asking another." : ` is ${member.state}.`)}
      </span>
    </p>
  );
}

interface Props {
  letters: Letter[];
  query: URLSearchParams;
  reload(): void;
}

export function Inbox({ letters, query, reload }: Props): JSX.Element {
  const asks = fleet.value?.asks ?? [];
  const sought = query.get("ask");
  return (
    <>
      {sought && !answered.has(sought) && asks.every(({ id }) => id !== sought) && <Over query={query} />}
      {asks.length + letters.length > 0 && (
        <Section title="Inbox">
          {asks.map((ask) => (
            <Waiting key={ask.id} ask={ask} sought={ask.id === sought} />
          ))}
          {letters.length > 0 && (
            <ul class="list">
              {letters.map((letter) => (
                <Mail key={letter.id} letter={letter} done={reload} />
              ))}
            </ul>
          )}
        </Section>
      )}
    </>
  );
}
