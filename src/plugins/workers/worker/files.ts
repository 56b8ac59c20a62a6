import { existsSync, readdirSync } from "node:fs";
import { appendFile, mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { ParamsOf } from "../../../protocol/methods.ts";
import type { ArtifactFolder } from "../../../store/artifacts.ts";
import { PIECE_BYTES } from "../methods.ts";
import type { Pass } from "./line.ts";

export async function download(pass: Pass, file: ParamsOf<"worker.download">["file"], path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await rm(path, { force: true });
  for (let offset = 0, size = 1; offset < size; offset += PIECE_BYTES) {
    const piece = await pass.call("worker.download", { file, offset });
    await appendFile(path, Uint8Array.fromBase64(piece.base64), { mode: 0o600 });
    size = piece.size;
  }
}

/** Gives the size that has been sent. */
export async function upload(
  pass: Pass,
  path: string,
  artifact?: ParamsOf<"worker.upload">["artifact"],
  from = 0,
): Promise<number> {
  const { size } = Bun.file(path);
  for (let offset = from; offset < size; offset += PIECE_BYTES) {
    const bytes = await Bun.file(path)
      .slice(offset, Math.min(size, offset + PIECE_BYTES))
      .bytes();
    await pass.call("worker.upload", { artifact, offset, base64: bytes.toBase64() });
  }
  return size;
}

/** The whole outputs of a run's calls, which faces read on the server and the model here. They only grow. */
export class Outputs {
  private readonly sent = new Map<string, number>();

  constructor(
    private readonly pass: Pass,
    private readonly artifacts: ArtifactFolder,
  ) {}

  private of(thread: string): [name: string, path: string][] {
    const folder = this.artifacts.folderOf(thread);
    return existsSync(folder) ? readdirSync(folder).map((name) => [name, join(folder, name)]) : [];
  }

  /** Gets those that other workers made. What is here by then, the server has. */
  async fetch(names: readonly string[]): Promise<void> {
    const { pass } = this;
    for (const artifact of names) {
      const path = join(this.artifacts.folderOf(pass.run), artifact);
      if (/^\w+$/.test(artifact) && !existsSync(path)) await download(pass, { artifact }, path);
    }
    for (const [, path] of this.of(pass.run)) this.sent.set(path, Bun.file(path).size);
  }

  async send(thread: string): Promise<void> {
    for (const [name, path] of this.of(thread))
      this.sent.set(path, await upload(this.pass, path, { thread, name }, this.sent.get(path)));
  }
}
