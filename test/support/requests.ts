import { expect } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import type { Body } from "./model-server.ts";

export const jsonLines = (text: string): Body[] =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** The stored entries among the events that `--json` printed. */
export const entriesIn = (stdout: string, kind: string): Body[] =>
  jsonLines(stdout).flatMap((event) => (event.entry?.kind === kind ? [event.entry.data] : []));

export const lastText = (body: Body): string => body.messages.at(-1).content;

export function expectExtends(request: Body, before: Body): void {
  expect(JSON.stringify(request.tools)).toBe(JSON.stringify(before.tools));
  expect(JSON.stringify(request.messages.slice(0, before.messages.length))).toBe(JSON.stringify(before.messages));
}

export function expectOnlyGrows(requests: Body[]): void {
  expect(requests.length).toBeGreaterThan(1);
  for (let index = 1; index < requests.length; index++) expectExtends(requests[index], requests[index - 1]);
}

/** The rules of the strictest chat templates. */
export function expectLegal({ messages }: Body): void {
  expect(messages.findLastIndex((message: Body) => message.role === "system")).toBe(0);
  const plain = messages.filter((m: Body) => m.role === "user" || (m.role === "assistant" && !m.tool_calls?.length));
  expect(plain.map((message: Body) => message.role)).toEqual(
    plain.map((_: Body, at: number) => (at % 2 ? "assistant" : "user")),
  );
  for (const [at, message] of messages.entries()) {
    for (const [offset, call] of (message.tool_calls ?? []).entries()) {
      expect(messages[at + 1 + offset].tool_call_id).toBe(call.id);
      expect(JSON.parse(call.function.arguments)).toBeObject();
    }
  }
}

/** The whole lines of a file that another process may be making or writing right now. */
export function journalIn(file: string): Body[] {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : [];
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}
