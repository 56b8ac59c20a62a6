import { chmodSync } from "node:fs";
import { join } from "node:path";
import type { Host, ParamsOf } from "../../src/protocol/methods.ts";
import { scratch } from "./scratch.ts";

/** Runs a host's subcommands of one group, as `verb("add", ["name"], { flags })`. */
export function subcommandsOf(host: Pick<Host, "call">, group: string, cwd: string) {
  // biome-ignore lint/suspicious/noExplicitAny: each verb has data of its own
  return (verb: string, words: string[] = [], more: Partial<ParamsOf<"subcommand.run">> = {}): Promise<any> =>
    host.call("subcommand.run", { id: crypto.randomUUID(), group, verb, words, cwd, attended: false, ...more });
}

/** A PATH on which these shell scripts stand in for the programs of their names. */
export function pathWith(scripts: Record<string, string>): string {
  const folder = scratch(
    Object.fromEntries(Object.entries(scripts).map(([name, body]) => [name, `#!/bin/sh\n${body}\n`])),
  );
  for (const name of Object.keys(scripts)) chmodSync(join(folder, name), 0o755);
  return `${folder}:${process.env.PATH}`;
}
