import type { JSX } from "preact";
import { age } from "../../../../protocol/amounts.ts";
import type { ThreadInfo } from "../../../../protocol/entries.ts";
import { printable } from "../../../../protocol/text.ts";
import { openNotifications, openPhone } from "../device/open.ts";
import { Icon, IconButton } from "../parts/icon.tsx";
import { folderName } from "../parts/paths.ts";
import { Empty, Failed, Loading } from "../parts/states.tsx";
import { fleet, fleetFailure } from "../shell/fleet.ts";
import { start } from "../shell/keys.tsx";
import { connection, host, session } from "../shell/link.ts";
import { linkTo, type Route } from "../shell/route.ts";
import { Away, Restore } from "./away.tsx";
import { Inbox } from "./inbox.tsx";
import { Members } from "./members.tsx";
import { now, useCurrent, useNews } from "./news.ts";
import { Section } from "./section.tsx";
import { NoModel, Welcome } from "./welcome.tsx";
import "./home.css";

const MOST_RECENT = 5;

function Recent({ threads }: { threads: ThreadInfo[] }): JSX.Element {
  const all = (
    <a class="button quiet" href={linkTo("threads")}>
      See all
    </a>
  );
  return (
    <Section title="Recent" action={all}>
      <ul class="list home-recent">
        {threads.map(({ id, title, cwd, updated }) => (
          <li key={id}>
            <a class="row" href={linkTo("thread", id)}>
              <bdi class="grow clip">{printable(title)}</bdi>
              <bdi class="clip faint small">{printable(folderName(cwd))}</bdi>
              <time class="faint small">{age(now.value - updated)}</time>
            </a>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Overview({ query }: Route): JSX.Element {
  useNews();
  const mail = useCurrent(() => host.call("fleet.inbox", {}));
  const threads = useCurrent(() => host.call("thread.list", { limit: 50 }));
  if (fleetFailure.value) return <Failed failure={fleetFailure.value} retry={() => location.reload()} />;
  if (!fleet.value && connection.value === "unreachable")
    return (
      <Empty icon="cloud" title="Waiting for Hearth">
        <p>This device is offline, or the server is not running. The page goes on by itself once it is back.</p>
      </Empty>
    );
  if (!fleet.value) return <Loading />;
  const { members } = fleet.value;
  const lost = members.filter(({ restorable }) => restorable);
  const recent = threads.value?.filter(({ id, title }) => title && members.every(({ thread }) => thread !== id));
  return (
    <div class="column home">
      {lost.length > 0 && <Restore lost={lost} />}
      <Inbox letters={mail.value?.letters ?? []} query={query} reload={mail.reload} />
      {!session.value?.readOnly && members.some(({ thread, model, detail }) => thread && !model && detail) && (
        <NoModel />
      )}
      <Away />
      {members.length > 0 && <Members members={members} threads={threads.value} />}
      {members.length === 0 && (recent || threads.failure) && <Welcome isNew={recent?.length === 0} />}
      {!!recent?.length && <Recent threads={recent.slice(0, MOST_RECENT)} />}
      {[mail, threads].map(
        ({ failure, reload }, at) => failure && <Failed key={at} failure={failure} retry={reload} />,
      )}
    </div>
  );
}

export default function Home(at: Route): JSX.Element {
  return (
    <>
      <header class="bar">
        <h1 class="grow">Home</h1>
        {!session.value?.readOnly && (
          <>
            <IconButton icon="bell" label="Notifications" onClick={openNotifications} />
            <IconButton icon="phone" label="Sign in a phone" onClick={openPhone} />
            <button type="button" class="button primary" onClick={() => start()}>
              <Icon name="plus" />
              New
            </button>
          </>
        )}
      </header>
      <div class="body">
        <Overview {...at} />
      </div>
    </>
  );
}
