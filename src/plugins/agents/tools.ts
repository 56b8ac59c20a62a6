import * as z from "zod/mini";
import { notify, type Thread } from "../../agent/thread.ts";
import { defineTool, type Tool } from "../../agent/tool.ts";
import { nameKey } from "../../models/repair-names.ts";
import { fitsPieces, parseRules } from "../../policy/rules.ts";
import { badUsage } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Definition } from "./definition.ts";
import { MEMORY_TOOL, partsOf, type Seat } from "./seat.ts";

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
const MOST_CHARS = 8000;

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

function read(seat: Seat, name: string): string {
  const parts = partsOf(seat);
  const plain = (text: string): string =>
    text
      .toLowerCase()
      .replace(/\.md$/, "")
      .replace(/^memory$/, "index");
  const part = parts.find((each) => plain(each.name) === plain(name));
  const text = part ? part.read() || "It is empty." : seat.memory.recall?.(name);
  if (text) return text;
  const names = parts.map((each) => each.name).join(", ");
  throw badUsage(
    `No memory is named "${oneLine(name)}". Read ${names}${seat.isOwner ? "" : ", or a [name] from the index"}.`,
  );
}

export function memoryTool(seatOf: (thread: Thread) => Promise<Seat | undefined>): Tool {
  const text = z.optional(z.string().check(z.maxLength(MOST_CHARS)));
  return defineTool({
    name: MEMORY_TOOL,
    description:
      "Your own memory across threads: read one by name, or save a fact, a correction or a handoff. general: for all projects.",
    input: z.object({ read: text, save: text, correction: text, handoff: text, general: z.optional(z.boolean()) }),
    example: { save: "The tests need Postgres on port 5433." },
    aliases: {
      args: {
        read: ["name", "file", "path"],
        save: ["memory", "fact", "text", "content"],
        correction: ["soul", "correct"],
        handoff: ["now"],
        general: ["global"],
      },
    },
    title: ({ general, ...texts }) =>
      `${general ? "for all projects, " : ""}${Object.entries(texts)
        .flatMap(([key, said]) => (said ? `${key}: ${said}` : []))
        .join("; ")}`,
    effects: ({ save, correction, handoff }) => (save || correction || handoff ? [{ kind: "other" }] : []),
    async run({ read: name, general, ...texts }, { thread, signal }) {
      const seat = (await seatOf(thread)) as Seat;
      const [memories = [], corrections = [], [doing] = []] = [texts.save, texts.correction, texts.handoff].map(
        (said) => (said?.trim() ? [said.trim()] : []),
      );
      if (!doing && memories.length + corrections.length === 0)
        return { text: read(seat, name?.trim() || seat.memory.parts[1]?.name || "") };
      const handoff = doing ? { Doing: doing } : undefined;
      const { saved, failures } = await seat.memory.save({ memories, corrections, handoff, general }, signal);
      // The model may keep quiet about it.
      for (const failure of failures) await notify(thread, "warning", failure);
      const places = saved.map((line) => line.split(": ")[0]).join(", ");
      const outcome =
        [places && `Saved: ${places}.`, ...failures].filter(Boolean).join(" ") || "You know that already.";
      return { text: outcome, failed: failures.length > 0, data: { summary: places || undefined } };
    },
  });
}
