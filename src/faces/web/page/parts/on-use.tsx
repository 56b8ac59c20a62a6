import type { ComponentChildren } from "preact";
import { connection } from "../shell/link.ts";
import { Failed, Show, useFetched } from "./states.tsx";

const NOT_LOADED = { code: "unreachable", message: "This part of the page could not be loaded." };

/** Draws with code that is fetched when it is first needed. */
export function OnUse<Code>(props: {
  load(): Promise<Code>;
  children(code: Code): ComponentChildren;
}): ComponentChildren {
  const code = useFetched(props.load, []);
  // A browser does not try a module twice, and after an upgrade, the files that this page knows are gone.
  const retry = connection.value === "unreachable" ? undefined : (): void => location.reload();
  return code.failure ? <Failed failure={NOT_LOADED} retry={retry} /> : <Show of={code}>{props.children}</Show>;
}
