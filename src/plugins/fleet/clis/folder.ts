import { appendFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { writeAtomic } from "../../../store/atomic.ts";
import type { Launch } from "../driver.ts";
import type { Amendment } from "./table.ts";
import type { Track } from "./track.ts";

/** How a member was started. */
export interface Started {
  launch: Launch;
  amendments: Amendment[];
  away?: string;
  /** Those of its variables that lead to its program and its transcript. */
  lasting?: Record<string, string>;
}

interface Files {
  started: Started;
  track: Track;
  /** The screen, as it was when the last message was sent. */
  before: string;
}

const PRIVATE = 0o600;

/** What Hearth keeps for one member. */
export class Folder {
  readonly events: string;
  /** For the files that its row gives the program. */
  readonly setup: string;

  constructor(private readonly path: string) {
    this.events = join(path, "events.jsonl");
    this.setup = join(path, "setup");
  }

  make(): void {
    mkdirSync(this.setup, { recursive: true, mode: 0o700 });
    appendFileSync(this.events, "", { mode: PRIVATE });
  }

  read<Name extends keyof Files>(name: Name): Files[Name] | undefined {
    try {
      return JSON.parse(readFileSync(join(this.path, `${name}.json`), "utf8"));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw error;
    }
  }

  write<Name extends keyof Files>(name: Name, value: Files[Name]): void {
    writeAtomic(join(this.path, `${name}.json`), JSON.stringify(value), PRIVATE);
  }

  give(name: string, text: string): void {
    writeAtomic(join(this.setup, name), text, PRIVATE);
  }

  remove(): void {
    rmSync(this.path, { recursive: true, force: true });
  }
}
