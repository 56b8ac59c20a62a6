import { statSync } from "node:fs";
import * as z from "zod/mini";
import { estimateTokens } from "../../agent/tokens.ts";
import { defineTool, type ToolContext, type ToolOutput } from "../../agent/tool.ts";
import { toFailure } from "../../protocol/errors.ts";
import { cleanText, count } from "../../protocol/text.ts";
import { anchorPath, FOLDER_ALIASES, notFound, PATH_ALIASES, readableIn, source } from "../../sdk/paths.ts";
import { disk } from "../../workspace/disk.ts";
import { encodingOf } from "../../workspace/encoding.ts";
import { fileOrFolder, shortPath } from "../../workspace/files.ts";
import { bytesOnDisk } from "../../workspace/files-lines.ts";
import { globFilter, globLikeness, nameGlob } from "../../workspace/globs.ts";
import { findLines, type Hit, LINE_CHARS, listFiles } from "../../workspace/ripgrep.ts";

const MOST = { line: 200, file: 500 };
const MORE = "[There are more. Narrow the pattern, path or glob.]";
/** For the line that says there is more, and one that says how the pattern was read. */
const RESERVED_TOKENS = 40;

interface Scope {
  root: string;
  /** The name to show, when the root is one file. */
  single?: string;
  glob?: string;
  includes(file: string): boolean;
  context: ToolContext;
}

/** Takes results until the budget or the cap is reached, which ends the search. Undefined when there are none. */
async function collect(
  results: AsyncIterable<string>,
  noun: keyof typeof MOST,
  budget: number,
): Promise<ToolOutput | undefined> {
  const taken: string[] = [];
  let room = budget - RESERVED_TOKENS;
  for await (const result of results) {
    room -= estimateTokens(`${result}\n`);
    if (taken.length === MOST[noun] || (room < 0 && taken.length > 0)) {
      return { text: [...taken, MORE].join("\n"), data: { summary: `over ${count(taken.length, noun)}`, more: true } };
    }
    taken.push(result);
  }
  return taken.length > 0 ? { text: taken.join("\n"), data: { summary: count(taken.length, noun) } } : undefined;
}

async function* names(
  { root, single, includes, glob: within = "", context }: Scope,
  glob = "",
): AsyncGenerator<string> {
  const { cwd } = context.thread;
  const named = globFilter(glob, [root, cwd]);
  for await (const file of listFiles(root, context.signal, single ? undefined : nameGlob(glob || within))) {
    if (named(file) && includes(file)) yield single ?? shortPath(cwd, file);
  }
}

/** A long line is shown around its match, which is read from the file so that no more of it passes through memory. */
function excerpt({ path, lineStart, column, text, cut }: Hit): string {
  if (!cut) return text;
  if (column < LINE_CHARS / 2) return `${text}…`;
  using bytes = bytesOnDisk(path, statSync(path).size);
  const { name, bom } = encodingOf(bytes.view(0, 3));
  // ripgrep's offsets are those of the text as UTF-8.
  if (name !== "utf-8") return `${text}…`;
  const start = bom.length + lineStart + column - LINE_CHARS / 4;
  const part = bytes.view(start, LINE_CHARS).toString();
  const [line = "", next] = part.replace(/^\ufffd+|\ufffd+$/g, "").split(/\r?\n/);
  return `…${line}${next === undefined && start + LINE_CHARS < bytes.size ? "…" : ""}`;
}

async function* lines(scope: Scope, pattern: string, literal: boolean): AsyncGenerator<string> {
  const { root, single, glob = "", includes, context } = scope;
  let file = { path: "", included: false };
  for await (const hit of findLines(
    root,
    { pattern, literal, name: nameGlob(glob), binary: !!single },
    context.signal,
  )) {
    const isFirst = hit.path !== file.path;
    if (isFirst) file = { path: hit.path, included: includes(hit.path) };
    if (!file.included) continue;
    const heading = isFirst ? `${single ?? shortPath(context.thread.cwd, hit.path)}\n` : "";
    yield cleanText(`${heading}${hit.line}:${excerpt(hit)}`);
  }
}

function noted(note: string, output: ToolOutput | undefined): ToolOutput | undefined {
  return output && { ...output, text: `[${note}]\n${output.text}` };
}

const NOTHING: ToolOutput = {
  text: "No matches. Ignored and secret files are skipped.",
  data: { summary: "no matches" },
};

/** Tries the readings of a pattern from the likeliest on, since each one that is not tried costs the model a step. */
async function searchFor(pattern: string, scope: Scope): Promise<ToolOutput | undefined> {
  const { budget } = scope.context;
  const byName = (): Promise<ToolOutput | undefined> => collect(names(scope, pattern), "file", budget);
  const byText = (literal: boolean): Promise<ToolOutput | undefined> =>
    collect(lines(scope, pattern, literal), "line", budget);
  const likeness = scope.single ? "none" : globLikeness(pattern);
  try {
    return (
      (likeness === "likely" ? await byName() : undefined) ??
      // As a regular expression, a leading star would be dropped or match everything.
      (await byText(pattern.startsWith("*"))) ??
      (/[()[\]{}*+?^$]/.test(pattern) ? noted("Found only as plain text.", await byText(true)) : undefined) ??
      (likeness === "possible" ? noted("Found only as a file name.", await byName()) : undefined)
    );
  } catch (error) {
    if (toFailure(error).code !== "bad_regex") throw error;
    return noted("Not a valid regex, so searched as plain text.", (await byText(true)) ?? NOTHING);
  }
}

export const searchTool = defineTool({
  name: "search",
  description: "Search files by regex pattern or glob.",
  listed: true,
  input: z.object({ pattern: z.optional(z.string()), path: z.optional(z.string()), glob: z.optional(z.string()) }),
  example: { pattern: "function main", glob: "*.ts" },
  aliases: {
    tool: [
      ...["grep", "rg", "ripgrep", "grep_search", "grep_files", "search_files", "search_file_content", "search_code"],
      ...["codebase_search", "glob", "find", "find_file", "find_files", "file_search", "glob_file_search"],
    ],
    args: {
      pattern: ["regex", "regexp", "query", "text", "search_term", "search_pattern"],
      path: [...PATH_ALIASES, ...FOLDER_ALIASES, "root"],
      glob: ["include", "include_pattern", "file_pattern", "glob_pattern", "file_glob", "name"],
    },
  },
  anchor: anchorPath,
  title: ({ pattern, path, glob }) => [pattern, glob, path && `in ${path}`].filter(Boolean).join(" ") || "all files",
  effects: ({ path = "" }, thread) => source(path, thread).effects,
  async run({ pattern, path = "", glob }, context) {
    const { thread } = context;
    const { file } = source(path, thread);
    const stat = fileOrFolder(file, path);
    if (!stat) throw await notFound(file, context);
    const root = disk.realPath(file);
    const named = globFilter(glob ?? "", [root, thread.cwd]);
    const readable = readableIn(thread);
    // The policy has judged a file that the call names itself. Any other is judged by both paths to it.
    const includes = (real: string): boolean =>
      stat.isFile() || (named(real) && readable(real) && (file === root || readable(file + real.slice(root.length))));
    const scope = { root, context, includes, ...(stat.isFile() ? { single: path } : { glob }) };
    return (await (pattern ? searchFor(pattern, scope) : collect(names(scope), "file", context.budget))) ?? NOTHING;
  },
});
