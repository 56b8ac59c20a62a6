// The files that go between a run's worker and the server, piece by piece.
import { closeSync, constants, mkdirSync, openSync, rmSync, writeSync } from "node:fs";
import { dirname, join } from "node:path";
import { HearthError } from "../../../protocol/errors.ts";
import type { ParamsOf, ResultOf } from "../../../protocol/methods.ts";
import { size } from "../../../protocol/text.ts";
import { ARTIFACT_BYTES } from "../../../store/artifacts.ts";
import { MOST_UPLOAD } from "../git/packs.ts";
import { PIECE_BYTES } from "../methods.ts";
import type { RemoteRun } from "./remote-run.ts";
import type { Runs } from "./runs.ts";
import { requireOwn } from "./store-calls.ts";

function transferFile(run: RemoteRun, pass: string, way: "up" | "down"): string {
  mkdirSync(run.transfers, { recursive: true, mode: 0o700 });
  return join(run.transfers, `${pass}.${way}`);
}

export async function download(
  run: RemoteRun,
  { pass, file, offset }: ParamsOf<"worker.download">,
): Promise<ResultOf<"worker.download">> {
  const isOutput = "artifact" in file;
  const path = isOutput
    ? join(run.threads.artifacts.folderOf(run.record.thread), file.artifact)
    : transferFile(run, pass, "down");
  if (!isOutput && offset === 0) await run.origin.pack(file.commit, file.has, path);
  const whole = Bun.file(path);
  return { base64: (await whole.slice(offset, offset + PIECE_BYTES).bytes()).toBase64(), size: Bun.file(path).size };
}

export async function upload(runs: Runs, run: RemoteRun, given: ParamsOf<"worker.upload">): Promise<void> {
  const { pass, artifact, offset } = given;
  const bytes = Uint8Array.fromBase64(given.base64);
  const most = artifact ? ARTIFACT_BYTES : MOST_UPLOAD;
  if (offset + bytes.length > most) throw new HearthError("too_large", `That is over ${size(most)}.`);
  const path = artifact
    ? join(run.threads.artifacts.folderOf(await requireOwn(runs, run, artifact.thread)), artifact.name)
    : transferFile(run, pass, "up");
  if (!artifact && offset === 0) rmSync(path, { force: true });
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const file = openSync(path, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    for (let done = 0; done < bytes.length; ) done += writeSync(file, bytes, done, bytes.length - done, offset + done);
  } finally {
    closeSync(file);
  }
}

export async function checkpoint(
  run: RemoteRun,
  { pass, seq, commit = run.record.checkpoint.commit, result }: ParamsOf<"worker.checkpoint">,
): Promise<ResultOf<"worker.checkpoint">> {
  const { record, origin } = run;
  if (commit && commit !== record.checkpoint.commit) await origin.take(transferFile(run, pass, "up"), commit);
  await run.save({ checkpoint: { commit, seq } });
  if (result && result !== record.delivered?.commit) {
    const { title } = await run.threads.store.findThread(record.thread);
    await run.save({ delivered: await origin.deliver(title || record.thread, result, record.delivered) });
  }
  return record.delivered;
}
