import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { type Failure, toFailure } from "../../../../protocol/errors.ts";
import { connection, persist } from "../shell/link.ts";
import { useTask } from "./effects.ts";
import { Icon, type IconName } from "./icon.tsx";
import "./parts.css";

export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="state">
      <Icon name={props.icon} />
      <p class="state-title">{props.title}</p>
      {props.children}
    </div>
  );
}

export function Loading(): JSX.Element {
  return (
    <div class="state late" role="status">
      <span class="spinner" />
      {connection.value === "unreachable" ? "Waiting for Hearth…" : "Loading…"}
    </div>
  );
}

export function Failed({ failure, retry }: { failure: Failure; retry?(): void }): JSX.Element {
  return (
    <div class="state failed" role="alert">
      <Icon name="alert" />
      <p>{failure.message}</p>
      {retry && (
        <button type="button" class="button" onClick={retry}>
          Try again
        </button>
      )}
    </div>
  );
}

export interface Fetched<Value> {
  value?: Value;
  failure?: Failure;
  /** The old value stays until the new one is there. */
  reload(): void;
}

/**
 * Runs a call that only reads, and again when `inputs` change. While the server is away, it waits.
 * A new `version` says that the same thing may have changed, and acts as `reload`.
 */
export function useFetched<Value>(
  read: () => Promise<Value>,
  inputs: readonly unknown[],
  version?: unknown,
): Fetched<Value> {
  const key = JSON.stringify(inputs);
  const [outcome, setOutcome] = useState<{ key: string; value?: Value; failure?: Failure }>();
  const [round, setRound] = useState(0);
  useTask(
    (stop) =>
      persist(read, stop).then(
        (value) => stop.aborted || setOutcome({ key, value }),
        (error) => stop.aborted || setOutcome({ key, failure: toFailure(error) }),
      ),
    [key, round, version],
  );
  return { ...(outcome?.key === key && outcome), reload: () => setRound((before) => before + 1) };
}

/** The value once it is there, and until then that it is loading or why it failed. */
export function Show<Value>({
  of,
  children,
}: {
  of: Fetched<Value>;
  children(value: Value): ComponentChildren;
}): ComponentChildren {
  if (of.failure) return <Failed failure={of.failure} retry={of.reload} />;
  return of.value === undefined ? <Loading /> : children(of.value);
}
