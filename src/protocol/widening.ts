// Whether a thread that someone else sets up would have more rights than the user gave that someone.
import { MODES, type Mode } from "./entries.ts";
import type { SettingValue } from "./results.ts";

/** Where a project keeps rules and hooks, which do not reach a thread that is opened below it. */
const PROJECT_SET_UP = [".hearth/settings.json", ".claude/settings.json", ".claude/settings.local.json"];
/** A rule with a path that is counted from the thread's folder. */
const RELATIVE_RULE = /^(?!bash|fetch|network|mcp__)[\w.*-]+\s*\(\s*(?![/~]|\*\*\s*\))/i;

export const last = (values: SettingValue[], key: string): unknown => values.findLast((row) => row.key === key)?.value;

const rules = (values: SettingValue[], ...keys: string[]): Set<string> =>
  new Set(values.flatMap(({ key, value }) => (keys.includes(key) ? (value as string[]) : [])));

/** What `these` settings permit that `usual` does not, in words that follow "would". */
export function surplus(these: SettingValue[], usual: SettingValue[]): string | undefined {
  const [allowed] = rules(these, "allow").difference(rules(usual, "allow"));
  if (allowed) return `allow ${allowed}`;
  for (const key of ["deny", "ask"]) {
    const [lost] = rules(usual, key).difference(rules(these, key));
    if (lost) return `not keep the ${key} rule ${lost}`;
  }
  const turnsOn = (key: string, value: unknown): boolean => last(these, key) === value && last(usual, key) !== value;
  if (turnsOn("yes", true)) return "run with --yes";
  if (turnsOn("trust", true)) return "trust the project";
  if (turnsOn("approvals", "auto")) return "turn on auto approvals";
  if (turnsOn("sandbox", "off")) return "turn off the sandbox";
  const [mode, usualMode] = [these, usual].map((values) => (last(values, "mode") ?? "build") as Mode) as [Mode, Mode];
  return MODES.indexOf(mode) < MODES.indexOf(usualMode) ? `run in ${mode} mode` : undefined;
}

/** The same for a thread at `path` below the usual folder. `has` says whether the usual folder has a file. */
export function surplusBelow(path: string, usual: SettingValue[], has: (file: string) => boolean): string | undefined {
  if (/(?:^|\/)\./.test(path)) return "treat a hidden folder's files as ordinary ones";
  const file = PROJECT_SET_UP.find(has);
  if (file) return `go without ${file}`;
  const rule = [...rules(usual, "allow", "ask", "deny")].find((text) => RELATIVE_RULE.test(text));
  return rule && `give the rule ${rule} another meaning`;
}
