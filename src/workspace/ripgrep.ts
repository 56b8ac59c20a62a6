import { HearthError } from "../protocol/errors.ts";
import { disk } from "./disk.ts";
import { gitTop } from "./look.ts";
import { ripgrepPath } from "./ripgrep-program.ts";

const WALK = [
  "--no-config",
  "--no-messages",
  "--hidden",
  "--glob=!.git",
  // Output is read by lines, and part of such a name would pass for another file's.
  "--glob=!*\n*",
];

/** It makes ripgrep work on one core. */
const IN_ORDER = "--sort=path";
/** Up to so many lines of output are found on all cores, and sorted here. */
const FEW_LINES = 1000;

/** ripgrep's lines of output, as many at a time as have come. Leaving the loop ends the process. */
async function* ripgrep(options: string[], root: string, signal: AbortSignal): AsyncGenerator<string[]> {
  // Inside a repository this option would also apply the .gitignore files above it.
  const ignoring = gitTop(root) ? [] : ["--no-require-git"];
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

/** As ripgrep sorts: by the bytes of each part of the path. */
const sortKey = (line: string): Buffer => Buffer.from(line.replace(/\0.*/s, "").replaceAll("/", "\0"));

/**
 * ripgrep's lines in the order of their paths. A search that finds little must look everywhere, so it uses all cores.
 * One that turns out to find much is begun again in order, since its reader will soon have enough.
 */
async function* inOrder(options: string[], root: string, signal: AbortSignal): AsyncGenerator<string[]> {
  const found: string[] = [];
  const sorted = (): string[] =>
    found
      .map((line) => ({ line, key: sortKey(line) }))
      .sort((a, b) => a.key.compare(b.key))
      .map(({ line }) => line);
  if (disk.kind(root) === "folder") {
    try {
      // Each file's output is held in memory until the file ends.
      for await (const lines of ripgrep([`--max-count=${FEW_LINES + 1}`, ...options], root, signal)) {
        for (const line of lines) found.push(line);
        if (found.length > FEW_LINES) break;
      }
    } catch (error) {
      // A caller whose time is up shows what there is.
      if (signal.aborted) yield sorted();
      throw error;
    }
    if (found.length <= FEW_LINES) return yield sorted();
  }
  yield* ripgrep([IN_ORDER, ...options], root, signal);
}

/** Unlike --glob, a type does not bring ignored files back. */
const named = (glob?: string): string[] => (glob ? [`--type-add=named:${glob}`, "--type=named"] : []);

/** The files under an absolute path that no ignore file excludes, in order. With `name`, those whose own name matches that glob. */
export async function* listFiles(root: string, signal: AbortSignal, name?: string): AsyncGenerator<string> {
  const batches = name ? inOrder(["--files", ...named(name)], root, signal) : listInBatches(root, signal);
  for await (const files of batches) yield* files;
}

/** The same files, as many at a time as have come. */
export function listInBatches(root: string, signal: AbortSignal): AsyncGenerator<string[]> {
  return ripgrep([IN_ORDER, "--files"], root, signal);
}

/** The same in no order, which is sooner for a caller that wants them all. */
export function listUnordered(root: string, signal: AbortSignal): AsyncGenerator<string[]> {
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
    ...named(name),
    ...["--regexp", pattern],
  ];
  for await (const batch of inOrder(options, root, signal)) {
    for (const output of batch) {
      const [, path, line, column, lineStart, text = "", cut] = HIT.exec(output) ?? [];
      if (!path) continue;
      yield { path, line: Number(line), lineStart: Number(lineStart), column: Number(column) - 1, text, cut: !!cut };
    }
  }
}
