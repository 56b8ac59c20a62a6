import { nameKey } from "../../models/repair-names.ts";
import { fitsPieces, parseRules } from "../../policy/rules.ts";
import type { Definition } from "./definition.ts";
import { MEMORY_TOOL } from "./seat.ts";

/** Claude Code's names that are not Hearth's in another letter case. */
const CLAUDE_TOOLS = new Map(
  Object.entries({
    ...{ grep: "search", glob: "search", ls: "read", notebookread: "read", multiedit: "edit", webfetch: "fetch" },
    ...{
      bashoutput: "job",
      killshell: "job",
      killbash: "job",
      todowrite: "todo",
      askuserquestion: "ask",
      agent: "task",
    },
  }),
);
/** These give nothing that the other tools do not. */
const ALWAYS = ["use", "code", MEMORY_TOOL];
/** A tool that comes with all of these, and goes with any. */
const COMES_WITH = new Map(
  Object.entries({
    patch: ["edit", "write"],
    collect: ["read", "search"],
    worktree: ["task", "edit", "write"],
    job: ["bash"],
    network: ["bash"],
    unsandboxed: ["bash"],
    fetch_hop: ["fetch"],
  }),
);
/** The tools whose calls a pattern can be checked against. */
const TAKES_PATTERN = ["bash", "read", "search", "edit", "write", "fetch"];

const patternOf = (written: string): string | undefined => parseRules([written])[0]?.pattern?.replace(/^\*$/, "");

/** Whether a name in a definition covers the tool. `mcp__SERVER` is all of a server's tools. */
export function covers(written: string, tool: string): boolean {
  const name = written.replace(/\s*\(.*/s, "").toLowerCase();
  if (name.includes("*") || name.startsWith("mcp__"))
    return [name, `${name}__*`].some((pattern) => fitsPieces(pattern.split("*"), tool.toLowerCase()));
  return nameKey(CLAUDE_TOOLS.get(nameKey(name)) ?? name) === nameKey(tool);
}

/** Whether an entry of `tools` has a pattern that cannot be checked, and so gives nothing. */
export function isUnchecked(written: string): boolean {
  return !!patternOf(written) && !TAKES_PATTERN.some((tool) => covers(written, tool));
}

const entriesGiving = (tools: string[], tool: string): string[] =>
  tools.filter((name) => covers(name, tool) && !isUnchecked(name));

/** The lists of rules that a call of the tool must each keep within. */
export function patternsFor({ tools = [] }: Definition, tool: string): string[][] {
  // What a command connects to is no command.
  if (tool === "network") return [];
  const own = entriesGiving(tools, tool).length > 0;
  return ((!own && COMES_WITH.get(tool)) || [tool]).flatMap((each) => {
    const patterns = entriesGiving(tools, each).map(patternOf);
    return patterns.length > 0 && patterns.every(Boolean) ? [patterns.map((pattern) => `${each}(${pattern})`)] : [];
  });
}

export function permits({ tools, disallowedTools }: Definition, tool: string): boolean {
  const parents = COMES_WITH.get(tool);
  if ([tool, ...(parents ?? [])].some((one) => disallowedTools.some((name) => covers(name, one)))) return false;
  if (!tools || ALWAYS.includes(tool)) return true;
  // A group, such as a server, is how its tools are looked up.
  const isGroup = tools.some((name) => name.toLowerCase().startsWith(`${tool.toLowerCase()}__`) && !isUnchecked(name));
  const isGiven = (one: string): boolean => entriesGiving(tools, one).length > 0;
  return isGroup || isGiven(tool) || !!parents?.every(isGiven);
}
