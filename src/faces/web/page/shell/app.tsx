import type { JSX } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { toFailure } from "../../../../protocol/errors.ts";
import { Outbox } from "../composer/undelivered.tsx";
import { Dialogs } from "../parts/dialog.tsx";
import { Empty, Failed, Show, useFetched } from "../parts/states.tsx";
import { Toasts } from "../parts/toasts.tsx";
import { fleet, watchFleet } from "./fleet.ts";
import { connection, session } from "./link.ts";
import { Navigation } from "./navigation.tsx";
import { openPalette } from "./palette.tsx";
import { type Route, route } from "./route.ts";
import { SignIn, takeCode } from "./sign-in.tsx";
import { VIEWS, type ViewRow } from "./views.ts";
import "./shell.css";

const NOT_LOADED = { code: "unreachable", message: "This part of the page could not be loaded." };

function View({ row, at }: { row: ViewRow; at: Route }): JSX.Element {
  const [error] = useErrorBoundary();
  const code = useFetched(row.load, []);
  // After an upgrade, the files that this page knows are gone.
  const failure = code.failure ? NOT_LOADED : error && toFailure(error);
  if (failure) return <Failed failure={failure} retry={() => location.reload()} />;
  return <Show of={code}>{({ default: Content }) => <Content {...at} />}</Show>;
}

function onKey(event: KeyboardEvent): void {
  if (event.key.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
  event.preventDefault();
  openPalette();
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
    </div>
  );
}

function Shell(): JSX.Element {
  const main = useRef<HTMLElement>(null);
  const at = route.value;
  const row = Object.hasOwn(VIEWS, at.view) ? VIEWS[at.view] : undefined;
  useEffect(() => {
    const stop = new AbortController();
    watchFleet(stop.signal);
    addEventListener("keydown", onKey, { signal: stop.signal });
    return () => stop.abort();
  }, []);
  useEffect(() => {
    // Only once the session is known to hold is a link's code not needed.
    if (connection.value === "connected") takeCode();
  }, [at, connection.value]);
  return (
    <div class="shell">
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Navigation />
      <main ref={main} tabIndex={-1}>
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
