import type { JSX } from "preact";
import { openNotifications, openPhone } from "../device/open.ts";
import { Dot } from "../parts/dot.tsx";
import { Icon, IconButton } from "../parts/icon.tsx";
import { attempt } from "../parts/toasts.tsx";
import { useActions } from "./actions.ts";
import { fleet, memberLink } from "./fleet.ts";
import { showShortcuts, start } from "./keys.tsx";
import { session } from "./link.ts";
import { openPalette } from "./palette.tsx";
import { go, linkTo, route } from "./route.ts";
import { signOut } from "./sign-out.ts";
import { switchTheme } from "./theme.ts";
import { VIEWS } from "./views.ts";

/** A sidebar on a desk, and a row of tabs on a phone. */
export function Navigation(): JSX.Element {
  const { members = [], asks = [] } = fleet.value ?? {};
  const { view, id } = route.value;
  const places = Object.entries(VIEWS).filter(([, { icon, changes }]) => icon && !(changes && session.value?.readOnly));
  useActions(() => [
    ...places.map(([name, { title }]) => ({ title: `Go to ${title}`, run: () => go(name) })),
    ...members.map((member) => ({
      title: member.name,
      detail: `${member.cli}, ${member.state}`,
      run: () => location.assign(memberLink(member)),
    })),
    ...(session.value?.readOnly
      ? []
      : [
          { title: "Start a thread", run: () => start("hearth") },
          { title: "Open a terminal", run: () => start("shell") },
          { title: "Notifications", run: openNotifications },
          { title: "Sign in a phone", detail: "and see who is signed in", run: openPhone },
        ]),
    { title: "Keyboard shortcuts", run: showShortcuts },
    { title: "Switch between light and dark", run: switchTheme },
    { title: "Sign out", run: signOut },
  ]);
  return (
    <nav class="navigation" aria-label="Hearth">
      <div class="brand row">
        <span class="logo" />
        Hearth
      </div>
      <div class="places">
        {places.map(([name, { title, icon = "home" }]) => (
          <a key={name} href={linkTo(name)} aria-current={name === (VIEWS[view]?.under ?? view) && "page"}>
            <Icon name={icon} />
            {title}
            {name === "" && asks.length > 0 && (
              <span class="count">
                {asks.length}
                <span class="unseen"> waiting</span>
              </span>
            )}
          </a>
        ))}
        <button type="button" onClick={openPalette}>
          <Icon name="search" />
          <span class="on-desk">Commands</span>
          <span class="on-phone">More</span>
          <kbd class="on-desk">Ctrl K</kbd>
        </button>
      </div>
      <div class="running">
        {members.length > 0 && <h2>Running</h2>}
        {members.map((member) => (
          <a key={member.id} href={memberLink(member)} aria-current={linkTo(view, id) === memberLink(member)}>
            <Dot member={member} />
            <bdi class="clip">{member.name}</bdi>
          </a>
        ))}
      </div>
      <div class="foot row">
        <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
        <IconButton icon="leave" label="Sign out" onClick={() => attempt(signOut())} />
        {session.value?.readOnly && <span class="badge">read-only</span>}
      </div>
    </nav>
  );
}
