import { existsSync, readFileSync, statSync } from "node:fs";
import { extname, resolve } from "node:path";
import { isSecret } from "../../policy/paths.ts";
import { badUsage, toFailure } from "../../protocol/errors.ts";
import type { Progress } from "../../protocol/events.ts";
import type { SubcommandOutcome } from "../../protocol/methods.ts";
import { count, localTime, size } from "../../protocol/text.ts";
import type { SubcommandContext } from "../../sdk/plugin.ts";
import { type Source as Content, Reader } from "../../sdk/readable/reader.ts";
import { disk } from "../../workspace/disk.ts";
import { shortPath } from "../../workspace/files.ts";
import { listFiles } from "../../workspace/ripgrep.ts";
import { isWithin } from "../../workspace/within.ts";
import type { ListedDocument } from "./contract.ts";
import { Embedder } from "./embeddings.ts";
import { digestOf, type Library, type Passage } from "./library.ts";
import { passagesOf } from "./passages.ts";
import { isGeneral } from "./shelves.ts";

const MOST_BYTES = 256 * 2 ** 20;
const READ_SECONDS = 300;
const BATCH_SECONDS = 300;
/** What is taken from a folder. A file that is named itself may be any text. */
const DOCUMENT = /\.(?:txt|text|md|markdown|mdx|rst|adoc|org|tex|x?html?|pdf)$|\/(?:readme|changelog|notes)$/i;
const REASONS: Record<string, string> = { enoent: "it does not exist", eacces: "you may not read it" };

/** Off a terminal, each new label is a line. */
function inTenths(work: string, done: number, total: number): Progress {
  return { label: total < 100 ? work : `${work}: ${Math.floor((10 * done) / total) * 10}%` };
}

function formatOf(path: string): Content["format"] {
  if (/\.x?html?$/i.test(path)) return "html";
  return extname(path) ? "text" : undefined;
}

function bytesOf(path: string): Buffer {
  const stat = statSync(path);
  if (!stat.isFile()) throw new Error("it is not a file");
  if (stat.size > MOST_BYTES) throw new Error(`it is larger than ${size(MOST_BYTES)}`);
  return readFileSync(path);
}

async function read(reader: Reader, path: string, bytes: Buffer, signal: AbortSignal): Promise<Passage[]> {
  const readable = await reader.read({ bytes, format: formatOf(path) }, signal);
  if (/\.pdf$/i.test(path) && readable.format !== "pdf") throw new Error("it is not a PDF");
  return passagesOf(readable);
}

interface Gathered {
  files: Set<string>;
  secret: string[];
  folders: string[];
  otherKinds: number;
}

/** The files that the words name or hold, by real path. */
async function gather(words: string[], { cwd, dialog }: SubcommandContext): Promise<Gathered> {
  if (words.includes("")) throw badUsage("A path is empty. For this folder, write a dot.");
  const files = new Set<string>();
  const secret: string[] = [];
  const folders: string[] = [];
  let otherKinds = 0;
  for (const named of words.map((word) => resolve(cwd, word))) {
    const real = disk.realPath(named);
    if (isSecret(named) || isSecret(real)) secret.push(named);
    else if (disk.kind(real) !== "folder") files.add(real);
    else {
      folders.push(real);
      for await (const path of listFiles(real, dialog.signal)) {
        if (isSecret(path)) secret.push(path);
        else if (DOCUMENT.test(path)) files.add(path);
        else otherKinds++;
      }
    }
  }
  return { files, secret, folders, otherKinds };
}

/** How many vectors it made. */
export async function embedAll(library: Library, { settings, dialog }: SubcommandContext): Promise<number> {
  if (!settings.embeddingUrl) throw badUsage("No embedding endpoint is set. Run: hearth config set embeddingUrl URL");
  const embedder = new Embedder(settings, dialog.signal, BATCH_SECONDS);
  // Only an answer tells which model is behind the endpoint.
  const { model } = await embedder.embed(["hello"]);
  let total: number | undefined;
  for await (const left of embedder.fill(library.database, library.shelves("memory", "document"), model)) {
    total ??= left;
    if (total > 0) dialog.progress(inTenths(`Making ${count(total, "vector")}`, total - left, total));
  }
  return total ?? 0;
}

export async function add(library: Library, words: string[], context: SubcommandContext): Promise<SubcommandOutcome> {
  const { cwd, dialog, settings } = context;
  const { general } = settings;
  const { files, secret, folders, otherKinds } = await gather(words, context);
  const data = { added: [] as string[], unchanged: 0, passages: 0, failed: [] as { path: string; reason: string }[] };
  for (const path of secret) dialog.warn(`${shortPath(cwd, path)} was left out: it may hold secrets.`);
  const gone = library
    .documents()
    .filter(({ shelf, name }) => isGeneral(shelf) === general && folders.some((folder) => isWithin(name ?? "", folder)))
    .filter(({ name }) => !existsSync(name ?? ""));
  using reader = new Reader(READ_SECONDS);
  for (const [done, path] of [...files].entries()) {
    dialog.progress(inTenths(`Reading ${count(files.size, "file")}`, done, files.size));
    // Reading text never waits, and Ctrl+C needs a turn of the event loop.
    await new Promise(setImmediate);
    dialog.signal.throwIfAborted();
    const earlier = library.document(path, general);
    let document: { digest: string; passages: Passage[] };
    try {
      const bytes = bytesOf(path);
      const digest = digestOf(bytes);
      if (digest === earlier?.digest) {
        data.unchanged++;
        continue;
      }
      document = { digest, passages: await read(reader, path, bytes, dialog.signal) };
    } catch (error) {
      dialog.signal.throwIfAborted();
      const { code, message } = toFailure(error);
      const reason = REASONS[code] ?? message.replace(/\.$/, "");
      data.failed.push({ path, reason });
      dialog.warn(`${shortPath(cwd, path)} was not added: ${reason}.`);
      continue;
    }
    if (document.passages.length > 0) {
      library.addDocument(path, general, document.digest, document.passages);
      data.added.push(path);
      data.passages += document.passages.length;
    } else {
      dialog.warn(`${shortPath(cwd, path)} was left out: it has no text.`);
      if (earlier) gone.push(earlier);
    }
  }
  if (gone.length + data.added.length > 0) library.removeDocuments(gone);
  const held = data.added.length + data.unchanged;
  if (held > 0 && settings.embeddingUrl) {
    await embedAll(library, context).catch((error) => {
      dialog.signal.throwIfAborted();
      dialog.warn(`${toFailure(error).message} Full-text search works; hearth corpus embed makes the missing vectors.`);
    });
  }
  const sentences = [
    `Added ${count(data.added.length, "document")} (${count(data.passages, "passage")}) for ${general ? "every project" : "this project"}.`,
    data.unchanged && `Unchanged: ${data.unchanged}.`,
    gone.length && `Removed ${gone.length} whose file is gone or empty.`,
    otherKinds && `Left out ${count(otherKinds, "file")} of other kinds; name such a file to add it.`,
  ];
  return {
    data: { ...data, removed: gone.map(({ name }) => name), secret, otherKinds },
    text: sentences.filter(Boolean).join(" "),
    failed: data.failed.length > 0 || held + gone.length === 0,
  };
}

export function list(library: Library): SubcommandOutcome {
  const data: ListedDocument[] = library
    .documents()
    .map(({ name, shelf, passages, time }) => ({ path: name ?? "", general: isGeneral(shelf), passages, time }));
  if (data.length === 0) return { data, text: "No documents. Add some with: hearth corpus add PATH" };
  const rows = data.map(({ path, general, passages, time }) => [
    shortPath(library.cwd, path),
    count(passages, "passage"),
    localTime(time),
    general ? "general" : "",
  ]);
  return { data, rows };
}

export function remove(library: Library, words: string[]): SubcommandOutcome {
  const documents = library.documents();
  const named = words.flatMap((word) => {
    const real = word && disk.realPath(resolve(library.cwd, word));
    const found = real ? documents.filter(({ name }) => isWithin(name ?? "", real)) : [];
    if (found.length === 0) throw badUsage(`No document is at or under "${word}", so none was removed.`);
    return found;
  });
  const removed = [...new Set(named)];
  library.removeDocuments(removed);
  return {
    data: removed.map(({ name }) => name),
    text: `Removed ${count(removed.length, "document")} from the corpus.`,
  };
}
