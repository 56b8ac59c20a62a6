import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Member } from "../../../../plugins/fleet/contract.ts";
import type { Digest, DigestItem } from "../../../../plugins/unattended/contract.ts";
import { age } from "../../../../protocol/amounts.ts";
import { count, printable } from "../../../../protocol/text.ts";
import { useTask } from "../parts/effects.ts";
import { Icon } from "../parts/icon.tsx";
import { useFetched } from "../parts/states.tsx";
import { attempt, toast } from "../parts/toasts.tsx";
import { useActions } from "../shell/actions.ts";
import { fleet, memberLink } from "../shell/fleet.ts";
import { host, session } from "../shell/link.ts";
import { now } from "./news.ts";
import { Section } from "./section.tsx";

const FIRST_SHOWN = 3;
const TROUBLE: Record<string, string> = { failed: "failed", limited: "at limit", exited: "exited" };

export function Restore({ lost }: { lost: Member[] }): JSX.Element {
  const [busy, setBusy] = useState(false);
  const restore = async (): Promise<void> => {
    setBusy(true);
    const back = await attempt(host.call("fleet.restore", { members: lost.map(({ id }) => id) }));
    setBusy(false);
    if (back) toast(`Restored ${back.map(({ name }) => name).join(", ") || "nothing"}.`);
  };
  const may = !session.value?.readOnly;
  useActions(() => (may && !busy ? [{ title: "Restore what the reboot ended", run: restore }] : []));
  return (
    <div class="home-note row">
      <Icon name="undo" />
      <p class="grow">
        A reboot ended {lost.map(({ name }) => name).join(", ")}. Each can start again with its own conversation.
      </p>
      {may && (
        <button type="button" class="button" disabled={busy} onClick={restore}>
          Restore
        </button>
      )}
    </div>
  );
}

function Happened({
  member: id,
  name,
  needs = "blocked",
  finished,
  failed,
  time,
  text,
  notes,
}: DigestItem): JSX.Element {
  const member = fleet.value?.members.find((each) => each.id === id);
  const turns = [finished && `${count(finished, "turn")} finished`, failed && `${failed} failed`];
  return (
    <li class="home-happened">
      <p class="row">
        <strong class="clip">{member ? <a href={memberLink(member)}>{name}</a> : name}</strong>
        {TROUBLE[needs] && <span class="badge bad">{TROUBLE[needs]}</span>}
        <span class="grow clip faint small">{turns.filter(Boolean).join(", ")}</span>
        <time class="faint small">{age(now.value - time)}</time>
      </p>
      {[text, ...notes].filter(Boolean).map((line) => (
        <p key={line} class="faint small" dir="auto">
          {printable(line ?? "")}
        </p>
      ))}
    </li>
  );
}

/** What happens while the page is looked at is in the fleet's list, so this is read only on coming back. */
export function Away(): JSX.Element | null {
  const digest = useFetched(() => host.call("unattended.digest", {}), []);
  const [all, setAll] = useState(false);
  const [read, setRead] = useState<Digest>();
  useTask((signal) =>
    document.addEventListener("visibilitychange", () => document.hidden || digest.reload(), { signal }),
  );
  // Mail, and what only waits for an answer or a restore, stands above.
  const items = ((digest.value !== read && digest.value?.items) || []).filter(
    ({ finished, failed, notes, needs = "" }) => finished + failed + notes.length > 0 || TROUBLE[needs],
  );
  const may = items.length > 0 && !session.value?.readOnly;
  const seen = (): unknown =>
    attempt(host.call("unattended.seen", { through: digest.value?.through ?? 0 }).then(() => setRead(digest.value)));
  useActions(() => (may ? [{ title: "Mark the digest as seen", run: seen }] : []));
  if (items.length === 0) return null;
  const button = (label: string, onClick: () => void): JSX.Element => (
    <button type="button" class="button quiet" onClick={onClick}>
      {label}
    </button>
  );
  return (
    <Section title="While you were away" action={may && button("Mark as seen", seen)}>
      <ul class="list">
        {items.slice(0, all ? undefined : FIRST_SHOWN).map((item) => (
          <Happened key={item.member || item.name} {...item} />
        ))}
      </ul>
      {items.length > FIRST_SHOWN && button(all ? "Show fewer" : `Show all ${items.length}`, () => setAll(!all))}
    </Section>
  );
}
