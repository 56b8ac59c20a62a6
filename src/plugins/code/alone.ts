import type { Thread } from "../../agent/thread.ts";
import type { Tool } from "../../agent/tool.ts";
import { type EntryKinds, latest, type ToolSpec } from "../../protocol/entries.ts";
import { badUsage } from "../../protocol/errors.ts";

type Prompt = EntryKinds["prompt"];

const OPENING = "Run JavaScript; you see only what it returns or logs.";
const EXAMPLE = 'return (await tools.read({path: "a.js"})).text';
/** Notes and results of any plugin name other tools in the form `use {...}`, so the model is told how to read that. */
const OTHERS =
  'For any other tool, such as todo or task (subagent), and wherever you are told to use {"tool":...}: return (await tools.use({tool, args})).text. ' +
  "Without args it explains a tool, or finds tools by keywords.";

function signature({ name, parameters: { properties = {}, required = [] } }: ToolSpec): string {
  const fields = Object.keys(properties).map((field) => (required.includes(field) ? field : `${field}?`));
  return `tools.${name}({${fields}})`;
}

/** The prompt with `code` as its only tool, whose description names the others as functions. */
export function withCodeAlone({ system, tools }: Prompt, more: ToolSpec[]): Prompt {
  const code = tools.find(({ name }) => name === "code");
  if (!code) throw badUsage("--code-mode needs the code tool, which this thread may not use.");
  const functions = [...tools.filter(({ name }) => name !== "code" && name !== "use"), ...more].map(signature);
  const lines = [
    `${OPENING} Example: ${EXAMPLE}`,
    `These give {text, data} or throw: ${functions.join(", ")}.`,
    ...(tools.some(({ name }) => name === "use") ? [OTHERS] : []),
  ];
  return { system, tools: [{ ...code, description: lines.join("\n") }] };
}

/** By the frozen prompt and not the setting, since the list of tools never changes within a thread. */
export function isAlone({ entries }: Thread): boolean {
  return latest(entries, "prompt")?.tools[0]?.description.startsWith(OPENING) ?? false;
}

/** The same copy each time, since schemas are cached by tool. */
const copies = new WeakMap<Tool, Tool>();

/** So that hints name `code` alone, and `use` finds the rest. */
export function unlisted(tool: Tool): Tool {
  if (!tool.listed || tool.name === "code") return tool;
  const copy = copies.get(tool) ?? { ...tool, listed: false };
  copies.set(tool, copy);
  return copy;
}
