import { mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { HearthError } from "../../protocol/errors.ts";
import { writeAtomic } from "../../store/atomic.ts";
import { attempt } from "../../workspace/look.ts";
import { factsOf, positive } from "./facts.ts";
import { readHeader, withFile } from "./gguf.ts";
import type { ModelFacts } from "./model.ts";
import type { ModelFile } from "./walk.ts";

/** What the library keeps of a sound file. */
export interface Summary {
  facts: ModelFacts;
  /** Of its metadata and size. */
  digest: string;
  /** The model's name as its maker gave it. */
  title?: string;
  /** The width of the model that a projector feeds. */
  feeds?: number;
  /** The number of files that the header says the model has. */
  parts?: number;
  /** Of pieces of its weights; read only when another file has the same digest. */
  sample?: string;
}

type Entry = Summary | { flaw: string };

/** Raise it when a header would be summarised differently. */
const FORMAT = 1;
const SAMPLES = 64;
const SAMPLE_BYTES = 512;

const hash = (data: string | Uint8Array): string => Bun.hash(data).toString(36);
const seal = (body: string): string => `${FORMAT} ${hash(body)}`;

async function summarise({ path, bytes }: ModelFile): Promise<Summary> {
  const metadata = await readHeader(path);
  const title = metadata["general.name"];
  return {
    facts: factsOf(metadata),
    digest: hash(JSON.stringify([bytes, metadata])),
    title: typeof title === "string" ? title.slice(0, 200) : undefined,
    feeds: positive(metadata["clip.vision.projection_dim"] ?? metadata["clip.audio.projection_dim"]),
    parts: positive(metadata["split.count"]),
  };
}

function sampleOf(path: string): Promise<string> {
  return withFile(path, async ({ bytes, read }) => {
    const starts = Array.from({ length: SAMPLES }, (_, index) => Math.floor((bytes * index) / SAMPLES));
    const pieces = starts.map((start) => read(start, Math.min(SAMPLE_BYTES, bytes - start)));
    return hash(Buffer.concat(await Promise.all(pieces)));
  });
}

/** Summaries by file identity. The file's first line is a checksum of the rest, so a damaged one counts as empty. */
export class Headers {
  private readonly stored: Record<string, Entry> = {};
  private readonly used = new Map<string, Entry>();
  private changed = false;

  constructor(private readonly path: string) {
    const [check, body = ""] = attempt(() => readFileSync(path, "utf8").split("\n")) ?? [];
    if (check === seal(body)) this.stored = JSON.parse(body);
  }

  async of(file: ModelFile): Promise<Entry> {
    let entry = this.used.get(file.identity) ?? this.stored[file.identity];
    if (!entry) {
      try {
        entry = await summarise(file);
      } catch (error) {
        // Not kept, since it may be readable next time.
        if (!(error instanceof HearthError)) return { flaw: `cannot be read (${(error as { code?: string }).code})` };
        entry = { flaw: error.message };
      }
      this.changed = true;
    }
    this.used.set(file.identity, entry);
    return entry;
  }

  async sample(file: ModelFile, summary: Summary): Promise<string> {
    if (summary.sample) return summary.sample;
    summary.sample = await sampleOf(file.path).catch(() => undefined);
    this.changed = true;
    return summary.sample ?? file.identity;
  }

  /** Keeps only the files that were asked about. */
  save(): void {
    if (!this.changed) return;
    const body = JSON.stringify(Object.fromEntries(this.used));
    attempt(() => {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      writeAtomic(this.path, `${seal(body)}\n${body}`, 0o600);
    });
  }
}
