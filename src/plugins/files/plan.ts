import { lstatSync } from "node:fs";
import type { ToolContext, ToolOutput } from "../../agent/tool.ts";
import { HearthError } from "../../protocol/errors.ts";
import { count } from "../../protocol/text.ts";
import { notFound } from "../../sdk/paths.ts";
import { contentHash, lastSeen, type Seen } from "../../sdk/seen.ts";
import { type Diff, unifiedDiff } from "../../workspace/diff.ts";
import { disk } from "../../workspace/disk.ts";
import {
  decodesFully,
  encode,
  encodingOf,
  isBinary,
  textOf,
  UNDECODED,
  usualLineEnd,
} from "../../workspace/encoding.ts";
import {
  absolutePath,
  applyChanges,
  type FileChange,
  openForChange,
  sameBytes,
  shortPath,
} from "../../workspace/files.ts";
import { lineFeeds } from "../../workspace/spans.ts";
import { refuseElision } from "./elision.ts";
import type { Edit } from "./match.ts";
import { replaceIn } from "./replace.ts";

export interface PlannedFile extends FileChange {
  /** The hash of what the model last knew, where the file has changed since. */
  outdated?: string;
  movedFrom?: PlannedFile;
  /** What is done to it, in the model's result. */
  notes: string[];
}

/** New content in the encoding and with the line ends that the file has. */
function inStyleOf(file: Buffer, text: string, content: string): Buffer {
  const encoding = encodingOf(file);
  const body = encoding.bom.length > 0 ? content.replace(/^\ufeff/, "") : content;
  const ended = usualLineEnd(text) === "\r\n" ? body.replace(/\r?\n/g, "\r\n") : body;
  return Buffer.concat([encoding.bom, encode(ended, encoding)]);
}

function shownText(bytes?: Buffer): string {
  if (!bytes) return "";
  return isBinary(bytes) ? `[binary, ${bytes.length} bytes, ${contentHash(bytes)}]\n` : textOf(bytes);
}

/** Changes to files, made and checked in memory. Nothing reaches the disk before `apply`. */
export class Plan {
  private readonly files = new Map<string, PlannedFile>();
  private diffs?: Promise<Diff[]>;

  constructor(private readonly context: ToolContext) {}

  /** One record for each real file, by whatever name or link it is reached. */
  file(path: string): PlannedFile {
    const { thread } = this.context;
    const absolute = absolutePath(thread.cwd, path);
    if (path.startsWith("artifact:")) throw new HearthError("read_only", `${path} is read-only.`);
    if (path.endsWith("/")) throw new HearthError("not_a_file", `${path} names a folder, not a file.`);
    const real = disk.realPath(absolute);
    const known = this.files.get(real);
    if (known) return known;
    const file: PlannedFile = { ...openForChange(real, shortPath(thread.cwd, absolute)), notes: [] };
    const seen = lastSeen(thread, real);
    if (file.before && seen !== contentHash(file.before)) file.outdated = seen;
    this.files.set(real, file);
    return file;
  }

  async edit(path: string, sent: Edit): Promise<void> {
    const edit = { ...sent, old: sent.old.toWellFormed(), new: sent.new.toWellFormed() };
    const file = this.file(path);
    const unread = file.before && !lastSeen(this.context.thread, file.real) ? ` Read ${file.name} first.` : "";
    if (!edit.old) {
      if (!shownText(file.after).trim()) return this.write(path, edit.new);
      throw new HearthError(
        "no_match",
        `\`old\` is empty but ${file.name} is not. Give the lines to replace.${unread}`,
      );
    }
    if (edit.old === edit.new)
      throw new HearthError("no_change", `\`old\` and \`new\` are the same: nothing to change.${unread}`);
    const { bytes, text, where } = replaceIn(await this.existing(file), file.name, edit);
    refuseElision(this.context.thread, file.name, text, edit.old, edit.new);
    file.after = bytes;
    file.notes.push(`Edited ${file.name} ${where}.`);
  }

  write(path: string, content: string): void {
    const file = this.file(path);
    const current = file.after ?? Buffer.of();
    const text = textOf(current);
    file.after = inStyleOf(current, text, content);
    if (sameBytes(file.before, file.after)) {
      file.notes.push(`${file.name} already has this content.`);
    } else {
      if (text) this.requireKnown(file);
      if (content.includes(UNDECODED) && !decodesFully(current, text)) {
        const why = `${file.name} is not valid UTF-8, and each ${UNDECODED} would replace its real bytes. Use edit.`;
        throw new HearthError("encoding", why);
      }
      refuseElision(this.context.thread, file.name, text, text, content);
      const unread = text && !lastSeen(this.context.thread, file.real);
      const lost = unread ? `, in place of ${count(lineFeeds(text, 0, -1) + 1, "line")} that you had not read` : "";
      file.notes.push(`${file.before ? "Wrote" : "Created"} ${file.name}${lost}.`);
    }
    file.outdated = undefined;
  }

  async delete(path: string): Promise<void> {
    const file = await this.take(path);
    this.requireKnown(file);
    file.after = undefined;
    file.notes.push(`Deleted ${file.name}.`);
  }

  async move(path: string, to: string): Promise<void> {
    const from = await this.take(path);
    const target = this.file(to);
    if (target.before || target.after) throw new HearthError("exists", `${target.name} already exists.`);
    Object.assign(target, { after: from.after, mode: from.mode, outdated: from.outdated, movedFrom: from });
    from.after = undefined;
    target.notes.push(`Moved ${from.name} to ${target.name}.`);
  }

  async diff(): Promise<Diff> {
    const files = [...this.files.values()];
    const moved = new Set(files.map((file) => file.movedFrom));
    const changed = files.filter((file) => !moved.has(file) && !sameBytes(file.before, file.after));
    this.diffs ??= Promise.all(
      changed.map((file) => {
        const { before, name } = file.movedFrom ?? file;
        return unifiedDiff([before && name, file.after && file.name], shownText(before), shownText(file.after));
      }),
    );
    const diffs = await this.diffs;
    const sum = (key: "added" | "removed"): number => diffs.reduce((total, diff) => total + diff[key], 0);
    return { text: diffs.map((diff) => diff.text).join(""), added: sum("added"), removed: sum("removed") };
  }

  async apply(): Promise<ToolOutput> {
    const { text: diff, added, removed } = await this.diff();
    const files = [...this.files.values()];
    this.context.signal.throwIfAborted();
    applyChanges(files);
    const seen: Seen = {};
    // An edit does not show the model the rest of the file, so an outdated one stays outdated.
    for (const { real, after, outdated } of files) seen[real] = after ? (outdated ?? contentHash(after)) : null;
    const text = files.flatMap((file) => file.notes).join("\n");
    return { text, data: { diff, summary: `+${added} −${removed}`, seen } };
  }

  private async existing(file: PlannedFile): Promise<Buffer> {
    if (file.after) return file.after;
    throw await notFound(absolutePath(this.context.thread.cwd, file.name), this.context);
  }

  /** A file to move or delete. For a link that could mean the link or its target. */
  private async take(path: string): Promise<PlannedFile> {
    if (lstatSync(absolutePath(this.context.thread.cwd, path), { throwIfNoEntry: false })?.isSymbolicLink()) {
      throw new HearthError("not_a_file", `${path} is a link. Move or delete it with a command.`);
    }
    const file = this.file(path);
    await this.existing(file);
    return file;
  }

  private requireKnown({ name, outdated }: PlannedFile): void {
    if (outdated) throw new HearthError("stale", `${name} has changed since you last read it. Read it again first.`);
  }
}
