import type { JSX } from "preact";
import { Icon } from "../parts/icon.tsx";
import { Empty, useFetched } from "../parts/states.tsx";
import { start } from "../shell/keys.tsx";
import { session } from "../shell/link.ts";
import { linkTo } from "../shell/route.ts";
import { hasModel } from "./models.ts";

/** Nothing, where there is one. */
export function NoModel(): JSX.Element | null {
  const found = useFetched(hasModel, []);
  if (found.value !== false) return null;
  return (
    <div class="card stack">
      <h3>No model was found</h3>
      <p class="faint">
        Start Ollama, LM Studio or llama-server, or let Hearth get a model that fits this machine. Terminals work
        without one.
      </p>
      <div class="row wrap">
        <a class="button" href={linkTo("manage", "models")}>
          Get a model
        </a>
        <button type="button" class="button quiet" onClick={found.reload}>
          Look again
        </button>
      </div>
    </div>
  );
}

function Invitation({ isNew }: { isNew: boolean }): JSX.Element {
  return (
    <div class={isNew ? "welcome new stack" : "welcome stack"}>
      {isNew && <span class="logo" />}
      <h2>{isNew ? "Welcome to Hearth" : "Nothing is running"}</h2>
      <p class="faint">What you start here goes on when you close the page, and asks here when it needs you.</p>
      <div class="row wrap">
        <button type="button" class="button primary" onClick={() => start("hearth")}>
          <Icon name="thread" />
          Start a thread
        </button>
        <button type="button" class="button" onClick={() => start("shell")}>
          <Icon name="terminal" />
          Open a terminal
        </button>
      </div>
      <NoModel />
    </div>
  );
}

export function Welcome({ isNew }: { isNew: boolean }): JSX.Element {
  return session.value?.readOnly ? <Empty icon="home" title="Nothing is running" /> : <Invitation isNew={isNew} />;
}
