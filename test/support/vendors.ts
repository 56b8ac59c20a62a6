import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./scratch.ts";

export type Act =
  | string
  | { update: object }
  /** So many words, one a millisecond. */
  | { words: number }
  /** Asks, and if allowed does the `writes`, the acts `meanwhile`, and reports the `output`. */
  | { ask: object; writes?: Record<string, string>; meanwhile?: Act[]; output?: string; options?: string[] }
  | { borrow: [tool: string, args: object] }
  | { notify: [method: string, params: object] }
  | { print: string }
  | { exit: number }
  | { error: object }
  | { answer: object }
  | { hang: "until cancelled" | "for ever" };

export interface Script {
  prompts: Act[][];
  capabilities?: object;
  /** An error to answer a method with; null is no answer at all. */
  faults?: Record<string, object | null>;
}

/** The scripted agent as a row of the user's own, and what it has been sent. */
export function scriptedAgent(prompts: Act[][], more: Omit<Script, "prompts"> = {}, row: object = {}) {
  const folder = scratch({ "script.json": JSON.stringify({ prompts, ...more }), journal: "" });
  const command = [process.execPath, join(import.meta.dir, "scripted-agent.ts"), folder];
  const journal = () =>
    readFileSync(join(folder, "journal"), "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const got = (name: string) => journal().flatMap(({ method, params }) => (method === name ? params : []));
  return {
    command,
    options: { backend: "acp:mock", vendors: { mock: { command, title: "Mock", ...row } } },
    journal,
    got,
    prompts: (): string[] => got("session/prompt").map(({ prompt }) => prompt[0].text),
    /** The options that were chosen in answer to its requests for permission. */
    chosen: (): string[] => journal().flatMap(({ result }) => (result ? (result.outcome.optionId ?? "cancelled") : [])),
  };
}

export const runs = (command: string, more: object = {}): Act => ({
  ask: { kind: "execute", rawInput: { command } },
  ...more,
});

export const writes = (...paths: string[]): Act => ({
  ask: { kind: "edit", content: paths.map((path) => ({ type: "diff", path, oldText: null, newText: "new\n" })) },
  writes: Object.fromEntries(paths.map((path) => [path, "new\n"])),
});
