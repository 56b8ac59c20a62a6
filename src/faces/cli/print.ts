import { writeSync } from "node:fs";
import { isatty } from "node:tty";
import { HearthError } from "../../protocol/errors.ts";
import type { FormTab } from "../../protocol/form.ts";
import type { CommandOutcome } from "../../protocol/methods.ts";
import { oneLine, printable } from "../../protocol/text.ts";

/** Writes straight to the descriptor: setting up `process.stdout` takes longer than a whole tool step. */
function writeAll(descriptor: number, text: string): void {
  const bytes = Buffer.from(text);
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "EPIPE") throw new HearthError("closed_pipe", "Standard output was closed before all was written.");
      if (code !== "EAGAIN") throw error;
      Bun.sleepSync(1);
    }
  }
}

let toTerminal: boolean | undefined;

/** To standard output: exactly as it is for a file or pipe, and with controls spelled out for a terminal. */
export function write(text: string): void {
  toTerminal ??= isatty(1);
  writeAll(1, toTerminal ? printable(text) : text);
}

/** For Hearth's own text alone. */
export const writeStyled = (text: string): void => writeAll(1, text);

export function print(line: string): void {
  write(`${line}\n`);
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value));
}

/** To standard error. With that closed there is nobody left to tell. */
export function report(line: string): void {
  try {
    writeAll(2, `${printable(line)}\n`);
  } catch {}
}

/** Rows as aligned columns. */
export function columns(rows: readonly (readonly string[])[], indent = ""): string {
  const widths: number[] = [];
  for (const row of rows) for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, cell.length);
  const line = (row: readonly string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  ");
  return rows.map((row) => printable(indent + line(row)).trimEnd()).join("\n");
}

function tabText({ name, rows }: FormTab): string {
  const cells = rows.map(({ label, value, placeholder = "", disabled, command = "" }) =>
    disabled ? [label, "unavailable", disabled] : [label, oneLine(value ?? placeholder, 500), command],
  );
  return `${name}\n${columns(cells, "  ")}`;
}

export function outcomeText({ text, markdown, diff, choices = [], form, draft }: CommandOutcome): string {
  const rows = choices.map(({ label, detail = "", command = "" }) => [label, detail, command]);
  return [text, markdown, diff?.trimEnd(), columns(rows, "  "), form?.tabs.map(tabText).join("\n\n"), draft]
    .filter(Boolean)
    .join("\n");
}
