import { readFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./scratch.ts";
import type { Act, Script } from "./scripted-agent.ts";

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
