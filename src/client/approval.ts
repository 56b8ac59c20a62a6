// What an approval offers and says, in every face that has a person in front of it.
import type { Args, Decision, EntryKinds } from "../protocol/entries.ts";

type Asked = EntryKinds["question"];

const reachOf = ({ threadOnly }: Asked): string => (threadOnly ? "this thread" : "this folder");

export const autoMeans = (asked: Asked): string =>
  `Auto: in ${reachOf(asked)}, undoable edits and sandboxed commands no longer ask.`;
export const TRUST_MEANS =
  "These settings can run programs and send your code elsewhere. You are asked again when they change.";

/** For a rule that is better said in words. */
export const ruleInWords = (rule: string): string | undefined =>
  rule === "edit(**)" ? "edits to any file in this folder" : undefined;

export const yesLabel = (asked: Asked): string => (asked.lasting ? `Yes, for ${reachOf(asked)}` : "Yes, once");

/** The answers that outlast the call. */
export function grantsOffered({
  grants,
  lasting,
  offersAuto,
  threadOnly,
}: Asked): [Exclude<Decision, "once" | "no">, string][] {
  const offered: ReturnType<typeof grantsOffered> = [];
  if (grants.length > 0 && !(lasting && threadOnly)) offered.push(["thread", "Yes, for this thread"]);
  if (grants.length > 0 && !lasting && !threadOnly) offered.push(["always", "Yes, always"]);
  if (offersAuto) offered.push(["auto", "Yes, and turn on auto"]);
  return offered;
}

/** The arguments that the preview does not stand for, each as `name: value`. */
export function otherArguments({ args, preview: { command, diff } }: Asked): string[] {
  const shown: Args = command === undefined && diff ? {} : args;
  return Object.entries(shown)
    .filter(([, value]) => command === undefined || value !== command)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`);
}
