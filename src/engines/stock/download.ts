import { appendFileSync, ftruncateSync, mkdirSync, renameSync, rmSync, statfsSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname } from "node:path";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import { size } from "../../protocol/text.ts";
import { pause } from "../../protocol/waiting.ts";
import { closestExisting } from "../../workspace/files.ts";
import type { Job } from "./job.ts";
import { get, hostOf, type Remote, type Reply, STALL_MS, Transient } from "./remote.ts";

/** What a file must be. */
export interface Expected {
  /** For the user. */
  name: string;
  bytes: number;
  sha256: string;
}

export type Source = Remote & Expected;

/** `retryMs` are the pauses before each further try. They start over whenever a try gets further than all before it. */
const PATIENCE = { stallMs: STALL_MS, retryMs: [250, 1000, 4000, 10_000] };
type Patience = typeof PATIENCE;

const READ_BYTES = 4 * 2 ** 20;

const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** The hash in the name keeps the start of one version from being continued with another. */
export const partialOf = (path: string, { sha256 }: Expected): string => `${path}.${sha256.slice(0, 16)}.partial`;

/** How much a download to `path` has yet to write. */
export function bytesLeft(path: string, file: Expected): number {
  return Math.max(0, file.bytes - sizeOf(path) - sizeOf(partialOf(path, file)));
}

export function requireSpace(folder: string, bytes: number, name: string): void {
  const { bavail, bsize, blocks } = statfsSync(closestExisting(folder));
  // Some network file systems report no size at all.
  if (blocks === 0 || bavail * bsize >= bytes) return;
  const lack = `${name} needs ${size(bytes)} in ${folder}, where ${size(bavail * bsize)} is free`;
  throw new HearthError("disk_full", `${lack}. Free some space, or set HEARTH_HOME to a folder on another disk.`);
}

/** Feeds a file to a new hash, through one buffer. */
async function hashOf(path: string, { name, bytes }: Expected, job: Job): Promise<Bun.CryptoHasher> {
  const hash = new Bun.CryptoHasher("sha256");
  const buffer = Buffer.allocUnsafe(READ_BYTES);
  await using file = await open(path);
  for (let done = 0; ; ) {
    job.signal.throwIfAborted();
    const { bytesRead } = await file.read(buffer, 0, READ_BYTES, done);
    if (bytesRead === 0) return hash;
    hash.update(buffer.subarray(0, bytesRead));
    job.progress({ label: `Checking ${name}`, done, total: bytes });
    done += bytesRead;
  }
}

export async function isRight(path: string, expected: Expected, job: Job): Promise<boolean> {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found?.isFile() || found.size !== expected.bytes) return false;
  return (await hashOf(path, expected, job)).digest("hex") === expected.sha256;
}

function wrongFile({ name, url }: Source, fault: string): HearthError {
  return new HearthError(
    "bad_hash",
    `${name} from ${hostOf(url)} has the wrong ${fault}, so it is not used. Try again.`,
  );
}

/** The offset at which a reply starts. It throws before anything is written if the reply is of some other file. */
function startOf({ status, headers }: Reply, source: Source, asked: number): number {
  const [, start = 0, total = status === 206 ? null : headers.get("content-length")] =
    /^bytes (\d+)-\d+\/(\d+)?/.exec(headers.get("content-range") ?? "") ?? [];
  if (total !== null && Number(total) !== source.bytes) throw wrongFile(source, "size");
  if (Number(start) === asked || Number(start) === 0) return Number(start);
  throw new HearthError("bad_reply", `${hostOf(source.url)} sent another part of ${source.name} than was asked for.`);
}

/** Brings the partial file to its full size, and tells whether it is right. */
async function complete(source: Source, partial: string, job: Job, { stallMs, retryMs }: Patience): Promise<boolean> {
  await using file = await open(partial, "a");
  let hash = await hashOf(partial, source, job);
  let done = sizeOf(partial);
  const append = async (reply: Reply): Promise<void> => {
    if (startOf(reply, source, done) !== done) {
      ftruncateSync(file.fd);
      [hash, done] = [new Bun.CryptoHasher("sha256"), 0];
    }
    for await (const bytes of reply.body) {
      done += bytes.length;
      if (done > source.bytes) return;
      appendFileSync(file.fd, bytes);
      hash.update(bytes);
      job.progress({ label: `Downloading ${source.name}`, done, total: source.bytes });
    }
    if (done < source.bytes)
      throw new Transient("unreachable", `${hostOf(source.url)} broke off ${source.name}. Try again.`);
  };
  for (let furthest = done, failures = 0; done < source.bytes; ) {
    try {
      await get(source, { signal: job.signal, stallMs, range: done ? `${done}-` : undefined }, append);
    } catch (error) {
      if (done > furthest) [furthest, failures] = [done, 0];
      const wait = retryMs[failures++];
      if (!(error instanceof Transient) || wait === undefined) throw error;
      await pause(wait, job.signal);
    }
  }
  await file.sync();
  return done === source.bytes && hash.digest("hex") === source.sha256;
}

/**
 * Puts the verified file at `path`, continuing what an earlier call left. The caller holds a lock that covers `path`.
 * What was fetched is kept unless it is wrong or has filled the disk.
 */
export async function download(source: Source, path: string, job: Job, patience: Patience = PATIENCE): Promise<void> {
  const partial = partialOf(path, source);
  const inherited = sizeOf(partial);
  requireSpace(dirname(path), source.bytes - inherited, source.name);
  try {
    mkdirSync(dirname(path), { recursive: true });
    if (await complete(source, partial, job, patience)) return renameSync(partial, path);
  } catch (error) {
    const full = toFailure(error).code === "disk_full";
    if (full || sizeOf(partial) === 0) rmSync(partial, { force: true });
    if (!full) throw error;
    const message = `The disk filled up, so the part of ${source.name} was removed. Free ${size(source.bytes)} and try again.`;
    throw new HearthError("disk_full", message);
  }
  rmSync(partial);
  // The fault may lie in what an earlier run left, as after a power cut.
  if (inherited) return download(source, path, job, patience);
  throw wrongFile(source, "SHA-256");
}
