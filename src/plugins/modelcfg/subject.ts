import type { Model, ModelInfo } from "../../agent/model.ts";
import type { Thread } from "../../agent/thread.ts";
import { type Connection, choiceBehind } from "../../engines/connect.ts";
import type { Target } from "../../engines/controls/table.ts";
import type { Depot } from "../../engines/depot.ts";
import type { ModelFacts } from "../../engines/library/model.ts";
import type { Host } from "../../protocol/methods.ts";
import { isHosted } from "../../store/services.ts";

/** The model that is being set, and the kind of engine that runs it. */
export interface Subject {
  info: ModelInfo;
  target: Target;
  choice?: Connection;
  facts?: ModelFacts;
}

/** All that `/modelcfg` works with. */
export interface Desk extends Subject {
  /** A thread, or what a subcommand has in its place. */
  thread: Pick<Thread, "cwd" | "settings">;
  host: Host;
  depot: Depot;
  /** Has `thread` read its settings again. */
  refresh(): Promise<unknown>;
  load(): Promise<{ text?: string }>;
}

function targetOf(choice?: Connection): Target {
  if (!choice) return "other";
  const { managed, row, selfHosted } = choice.engine;
  if (isHosted(row.name)) return selfHosted ? "llamacpp" : row.name;
  if (choice.offer.remote) return "other";
  if (managed) return "managed";
  return row.name === "openai" ? (selfHosted ? "vllm" : "other") : row.name;
}

export function subjectOf(model: Model): Subject {
  const choice = choiceBehind(model);
  return {
    info: model.info,
    target: targetOf(choice),
    choice,
    facts: choice?.offer.facts,
  };
}
