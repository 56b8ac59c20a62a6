import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { toFailure } from "../../../../protocol/errors.ts";
import { Outbox } from "../composer/undelivered.tsx";
import { Dialogs } from "../parts/dialog.tsx";
import { useTask } from "../parts/effects.ts";
import { OnUse } from "../parts/on-use.tsx";
import { Empty, Failed } from "../parts/states.tsx";
import { attempt, Toasts } from "../parts/toasts.tsx";
import { fleet, watchFleet } from "./fleet.ts";
import { onKey } from "./keys.tsx";
import { connection, session, signIn } from "./link.ts";
import { Navigation } from "./navigation.tsx";
import { type Route, route } from "./route.ts";
import { SignIn, takeCode } from "./sign-in.tsx";
import { outdated, watchUpgrades } from "./upgrade.ts";
import { VIEWS, type ViewRow } from "./views.ts";
import "./shell.css";

function View({ row, at }: { row: ViewRow; at: Route }): JSX.Element {
  const [error] = useErrorBoundary();
  if (error) return <Failed failure={toFailure(error)} retry={() => location.reload()} />;
  return <OnUse load={row.load}>{({ default: Content }) => <Content {...at} />}</OnUse>;
}

function Title(): null {
  const waiting = fleet.value?.asks.length;
  const { view } = route.value;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${view ? `${VIEWS[view]?.title ?? "Not found"} · ` : ""}Hearth`;
  }, [waiting, view]);
  return null;
}

function Offline(): JSX.Element {
  return (
    <div role="status">
      {connection.value === "unreachable" && (
        <p class="offline">Hearth cannot be reached. What you send is kept until it is back.</p>
      )}
      {outdated.value && connection.value === "connected" && (
        <p class="offline row">
          <span class="grow">Hearth has been upgraded.</span>
          <button type="button" class="button" onClick={() => location.reload()}>
            Reload
          </button>
        </p>
      )}
    </div>
  );
}

function Shell(): JSX.Element {
  const main = useRef<HTMLElement>(null);
  const hasMoved = useRef(false);
  const at = route.value;
  const row = Object.hasOwn(VIEWS, at.view) ? VIEWS[at.view] : undefined;
  useTask((signal) => {
    watchFleet(signal);
    addEventListener("keydown", onKey, { signal });
    // Fetching its code is half of opening a first thread, so that begins with the first sign of a user.
    const prepare = (): unknown => connection.peek() === "connected" && VIEWS.thread?.load().catch(() => {});
    for (const sign of ["pointerover", "keydown"]) addEventListener(sign, prepare, { once: true, signal });
  });
  useEffect(watchUpgrades, []);
  useEffect(() => {
    // Only once the session is known to hold is a link's code not needed, and then only if it has all rights.
    const code = connection.value === "connected" && takeCode();
    if (code && session.value?.readOnly) attempt(signIn(code).then(() => location.reload()));
  }, [at, connection.value]);
  useEffect(() => {
    // Otherwise the next Tab would go on in the navigation. A view may then take the focus further.
    const moved = hasMoved.current;
    hasMoved.current = true;
    if (moved && !main.current?.contains(document.activeElement)) main.current?.focus();
  }, [at.view, at.id]);
  return (
    <div class="shell">
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Navigation />
      <main ref={main} tabIndex={-1} aria-label={row?.title}>
        <Offline />
        <Outbox />
        {row ? <View key={at.view} row={row} at={at} /> : <Empty icon="search" title="There is no such page" />}
      </main>
      <Title />
    </div>
  );
}

export function App(): JSX.Element {
  return (
    <>
      {session.value ? <Shell /> : <SignIn />}
      <Dialogs />
      <Toasts />
    </>
  );
}
