import { createPatch } from "diff";
import { fenced } from "../src/protocol/export.ts";
import type { ChatRequest, Exchange, Message } from "./proxy.ts";
import { readReply } from "./reply.ts";
import { outcome } from "./report.ts";
import type { Run } from "./run.ts";
import type { Files, Task } from "./task.ts";

/** A labelled code block, or nothing for an empty text. */
function block(label: string, text = ""): string[] {
  return text.trim() ? [`**${label}**\n\n${fenced(text.replace(/^\n+/, ""))}`] : [];
}

function message({ role, content, tool_calls: calls = [] }: Message): string[] {
  const parts = Array.isArray(content) ? content.map((part) => part.text ?? `[${part.type}]`) : [content ?? ""];
  const lines = [...parts, ...calls.map((call) => `${call.function.name} ${call.function.arguments}`)];
  return block(`sent as ${role}`, lines.join("\n").trim() || "(empty)");
}

/** Only what a request adds to the one before. */
function additions({ messages, tools }: ChatRequest, before?: ChatRequest): string[] {
  const earlier = before?.messages ?? [];
  const changed = earlier.findIndex((old, index) => !Bun.deepEquals(old, messages[index]));
  const toolLines = Bun.deepEquals(tools, before?.tools) ? [] : (tools ?? ["none"]).map((tool) => JSON.stringify(tool));
  return [
    ...block("tools", toolLines.join("\n")),
    ...(changed < 0 ? [] : [`The conversation was rewritten from message ${changed + 1} on.`]),
    ...messages.slice(changed < 0 ? earlier.length : changed).flatMap(message),
  ];
}

function step(exchange: Exchange, index: number, all: Exchange[]): string[] {
  const { reasoning, text, calls, error, finish = "nothing", tokens } = readReply(exchange);
  return [
    `## Step ${index + 1}`,
    ...additions(exchange.request, all[index - 1]?.request),
    ...Object.entries({ reasoning, text, calls, error }).flatMap(([part, value]) => block(`reply: ${part}`, value)),
    `Finished with ${finish}; ${tokens ? `${tokens.prefilled} prefilled, ${tokens.decoded} decoded` : "no counts"}.`,
  ];
}

function changes(before: Files, after: Files): string {
  const paths = Object.keys({ ...before, ...after }).filter((path) => before[path] !== after[path]);
  return paths.map((path) => createPatch(path, before[path] ?? "", after[path] ?? "")).join("");
}

/** The files that record a run: a transcript to read, the raw exchanges, and what the harness printed. */
export function transcript(task: Task, { result, exchanges, ended, answer, files }: Run): Files {
  const sections = [
    `# ${task.name}, ${result.harness}: ${outcome(result)}`,
    ...block("why it failed", result.fault),
    ...exchanges.flatMap(step),
    "## End",
    ...block("answer", answer),
    ...block("changes", changes(task.files, files)),
    ...block("standard error", ended.stderr),
  ];
  return {
    "transcript.md": `${sections.join("\n\n")}\n`,
    "exchanges.jsonl": exchanges.map((exchange) => `${JSON.stringify(exchange)}\n`).join(""),
    "stdout.txt": ended.stdout,
  };
}
