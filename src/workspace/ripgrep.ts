import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { HearthError } from "../protocol/errors.ts";
import { ripgrepPath } from "./ripgrep-program.ts";

const WALK = [
  "--no-config",
  "--no-messages",
  "--hidden",
  "--sort=path",
  "--glob=!.git",
  // Output is read by lines, and part of such a name would pass for another file's.
  "--glob=!*\n*",
];

function inRepository(path: string): boolean {
  return existsSync(join(path, ".git")) || (path !== "/" && inRepository(dirname(path)));
}

/** ripgrep's lines of output, as many at a time as have come. Leaving the loop ends the process. */
async function* ripgrep(options: string[], root: string, signal: AbortSignal): AsyncGenerator<string[]> {
  // Inside a repository this option would also apply the .gitignore files above it.
  const ignoring = inRepository(root) ? [] : ["--no-require-git"];
  const command = [await ripgrepPath(), ...WALK, ...ignoring, ...options, "--", root];
  signal.throwIfAborted();
  const child = Bun.spawn(command, { cwd: "/", stdin: "ignore", stdout: "pipe", stderr: "pipe", signal });
  try {
    const complaint = child.stderr.text();
    let rest = "";
    for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
      const lines = (rest + text).split("\n");
      rest = lines.pop() ?? "";
      yield lines;
    }
    await child.exited;
    signal.throwIfAborted();
    if (child.signalCode) throw new HearthError("ripgrep", `ripgrep was ended by ${child.signalCode}.`);
    // A file that cannot be read also gives status 2, but no message.
    const message = child.exitCode === 2 ? (await complaint).trim() : "";
    if (message) throw new HearthError(message.includes("regex") ? "bad_regex" : "ripgrep", message);
  } finally {
    child.kill();
  }
}

/** The files under an absolute path that no ignore file excludes, in order. */
export async function* listFiles(root: string, signal: AbortSignal): AsyncGenerator<string> {
  for await (const files of listInBatches(root, signal)) yield* files;
}

/** The same files, as many at a time as have come. */
export function listInBatches(root: string, signal: AbortSignal): AsyncGenerator<string[]> {
  return ripgrep(["--files"], root, signal);
}

export interface Query {
  pattern: string;
  literal: boolean;
  /** Only files whose own name matches this glob are opened. */
  name?: string;
  /** Search binary files too. */
  binary: boolean;
}

export interface Hit {
  path: string;
  line: number;
  /** Bytes before the line in the file, and before the match in the line. */
  lineStart: number;
  column: number;
  /** At most the first `LINE_CHARS` of the line. */
  text: string;
  cut: boolean;
}

export const LINE_CHARS = 200;
const HIT = /^([^\0]+)\0(\d+):(\d+):(\d+):(.*?)( \[\.\.\. (?:\d+ more match(?:es)?|omitted end of long line)\])?\r?$/s;

/** The matching lines under an absolute path, in order. A pattern that does not compile throws `bad_regex`. */
export async function* findLines(root: string, query: Query, signal: AbortSignal): AsyncGenerator<Hit> {
  const { pattern, literal, name, binary } = query;
  const options = [
    ...["--with-filename", "--null", "--line-number", "--column", "--byte-offset"],
    ...[`--max-columns=${LINE_CHARS}`, "--max-columns-preview", "--smart-case", "--crlf", "--no-mmap"],
    literal ? "--fixed-strings" : "--engine=auto",
    ...(/[\r\n]|\\[rn]/.test(pattern) ? ["--multiline"] : []),
    ...(binary ? ["--text"] : []),
    // Unlike --glob, a type does not bring ignored files back.
    ...(name ? [`--type-add=named:${name}`, "--type=named"] : []),
    ...["--regexp", pattern],
  ];
  for await (const batch of ripgrep(options, root, signal)) {
    for (const output of batch) {
      const [, path, line, column, lineStart, text = "", cut] = HIT.exec(output) ?? [];
      if (!path) continue;
      yield { path, line: Number(line), lineStart: Number(lineStart), column: Number(column) - 1, text, cut: !!cut };
    }
  }
}
