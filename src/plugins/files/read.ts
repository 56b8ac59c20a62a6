import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import * as z from "zod/mini";
import type { Thread } from "../../agent/thread.ts";
import { defineTool, type ToolContext, type ToolOutput } from "../../agent/tool.ts";
import { HearthError } from "../../protocol/errors.ts";
import { imageMime, MOST_IMAGE_BYTES } from "../../protocol/images.ts";
import { count } from "../../protocol/text.ts";
import { anchorPath, FOLDER_ALIASES, notFound, PATH_ALIASES, source } from "../../sdk/paths.ts";
import { contentHash } from "../../sdk/seen.ts";
import { disk } from "../../workspace/disk.ts";
import { isBinary } from "../../workspace/encoding.ts";
import { absolutePath, fileOrFolder, WHOLE_FILE_BYTES } from "../../workspace/files.ts";
import { type Bytes, bytesInMemory, bytesOnDisk } from "../../workspace/files-lines.ts";
import { attempt } from "../../workspace/look.ts";
import { page, type Range } from "./page.ts";

/** Reading this much costs less than a second call. */
const SHORT_FILE_BYTES = 2000;

/** `file:LINE` and `file:LINE:COLUMN`, as compilers print them, unless a file really has such a name. */
function splitPosition(path: string, thread: Thread): { name: string; line?: number; column?: number } {
  const [, name, line, column = 1] = /^(artifact:\w+|(?!artifact:).+?):(\d+)(?::(\d+))?$/.exec(path) ?? [];
  if (!name || existsSync(absolutePath(thread.cwd, path))) return { name: path };
  return { name, line: Number(line), column: Number(column) };
}

function listing(folder: string): Buffer {
  const names = readdirSync(folder, { withFileTypes: true }).map(
    (entry) => `${entry.name.replaceAll("\n", "\\n")}${entry.isDirectory() ? "/" : ""}\n`,
  );
  return Buffer.from(names.sort().join(""));
}

function image(bytes: Bytes, name: string, mime: string, context: ToolContext): ToolOutput {
  if (context.model.vision === false) {
    throw new HearthError("no_vision", `${name} is an image, and ${context.model.id} cannot see images.`);
  }
  if (bytes.size > MOST_IMAGE_BYTES) {
    throw new HearthError("too_large", `${name} is over 5 MiB, the limit for an image. Make a smaller copy.`);
  }
  const images = [{ mime, base64: bytes.view(0, bytes.size).toString("base64") }];
  return { text: `[The image ${name}]`, images, data: { summary: `${mime}, ${Math.ceil(bytes.size / 1024)} KiB` } };
}

async function content(bytes: Bytes, name: string, range: Range, context: ToolContext): Promise<ToolOutput> {
  const head = bytes.view(0, 8192);
  const mime = imageMime(head);
  if (mime) return image(bytes, name, mime, context);
  if (isBinary(head)) {
    throw new HearthError("binary", `${name} is a binary file of ${count(bytes.size, "byte")}, not text.`);
  }
  return page(bytes, name, range, context);
}

export const readTool = defineTool({
  name: "read",
  description: "Read a file or list a folder.",
  listed: true,
  input: z.object({ path: z.string(), offset: z.optional(z.int()), limit: z.optional(z.int()) }),
  example: { path: "src/main.ts" },
  aliases: {
    tool: [
      ...["read_file", "file_read", "open", "open_file", "view", "view_file", "view_image", "cat", "print_file"],
      ...["ls", "list", "list_dir", "list_directory", "list_files", "read_dir", "read_folder"],
    ],
    args: {
      path: [...PATH_ALIASES, ...FOLDER_ALIASES],
      offset: ["start", "start_line", "line_start", "from_line", "line"],
      limit: ["lines", "max_lines", "num_lines", "line_count", "count"],
    },
    reshape(args, called) {
      const namesNothing = Object.values(args).every((value) => !value || value === true);
      return namesNothing && /^(?:ls|list)|dir|folder/i.test(called) ? { ...args, path: "." } : args;
    },
  },
  anchor(given, thread) {
    const input = anchorPath(given, thread);
    // Lines start at 1. A range from 0 was filled in blindly, and a small model answers from the one line that it gets.
    if (input.offset !== 0) return input;
    const stats = attempt(() => statSync(absolutePath(thread.cwd, input.path)));
    return stats?.isFile() && stats.size <= SHORT_FILE_BYTES ? { path: input.path } : input;
  },
  title: ({ path, offset }) => (offset ? `${path}:${offset}` : path),
  effects: ({ path }, thread) => source(splitPosition(path, thread).name, thread).effects,
  async run({ path, offset, limit = 0 }, context) {
    const { name, line, column = 1 } = splitPosition(path, context.thread);
    const first = offset || line || 1;
    const range = {
      offset: first,
      limit: limit > 0 ? limit : Infinity,
      column: first === line ? Math.max(0, column - 1) : 0,
    };
    const { file, effects } = source(name, context.thread);
    const stat = fileOrFolder(file, name);
    if (!stat) throw await notFound(file, context);
    if (stat.isDirectory()) return page(bytesInMemory(listing(file)), name, range, context);
    // A command's output is shown whatever bytes it holds.
    const show = effects.length === 0 ? page : content;
    if (stat.size > WHOLE_FILE_BYTES) {
      using bytes = bytesOnDisk(file, stat.size);
      return await show(bytes, name, range, context);
    }
    const whole = readFileSync(file);
    const output = await show(bytesInMemory(whole), name, range, context);
    const hash = contentHash(whole);
    return { ...output, data: { ...output.data, hash, seen: { [disk.realPath(file)]: hash } } };
  },
});
