import { isAbsolute } from "node:path";
import type { Env } from "../../../store/paths.ts";
import { type Fact, factOf, PLAIN_EVENTS } from "./facts.ts";
import { fill } from "./placeholders.ts";
import type { Row, Rule } from "./row.ts";
import { Tail } from "./tail.ts";
import { apply, type Track } from "./track.ts";

/** The file of the conversation with that id, and never merely the newest. A glob may start with a variable. */
function locate(globs: string[], conversation: string, env: Env): string | undefined {
  for (const glob of globs) {
    const [, variable, rest = ""] = /^(?:\$(\w+))?\/(.*)/.exec(glob) ?? [];
    const cwd = variable ? env[variable] : "/";
    if (!cwd || !rest) continue;
    const filled = fill(rest, { conversation, short: conversation.slice(0, 8) });
    try {
      const found = [...new Bun.Glob(filled).scanSync({ cwd, absolute: true, dot: true, followSymlinks: true })];
      if (found.length > 0) return found.sort().at(-1);
    } catch {
      // The program has not made its folder yet.
    }
  }
  return undefined;
}

/** A member's hooks and transcript. */
export class Sources {
  private readonly events: Tail;
  private transcript?: Tail;

  constructor(
    events: string,
    private readonly row: Row,
    private readonly env: Env,
    private readonly changed: () => void,
  ) {
    this.events = new Tail(events, changed);
  }

  /** Applies all that is new, and gives it with the time at which it was written. */
  drain(track: Track): Fact[] {
    const take = (tail: Tail, file: keyof Track["offsets"], rules: Rule[]): Fact[] => {
      const { lines, next, time } = tail.read(track.offsets[file]);
      const facts = lines.flatMap((line) => factOf(line, rules) ?? []);
      for (const fact of facts) apply(track, fact);
      track.offsets[file] = next;
      return facts.map((fact) => ({ ...fact, time: fact.time ?? time }));
    };
    const told = take(this.events, "events", this.row.events ?? PLAIN_EVENTS);
    const { globs = [], rules } = this.row.transcript ?? {};
    if (!rules) return told;
    if (track.conversation) track.transcript ??= locate(globs, track.conversation, this.env);
    const path = track.transcript && isAbsolute(track.transcript) ? track.transcript : undefined;
    if (this.transcript?.path !== path) {
      this.transcript?.close();
      this.transcript = path ? new Tail(path, this.changed) : undefined;
    }
    return this.transcript ? [...told, ...take(this.transcript, "transcript", rules)] : told;
  }

  close(): void {
    this.events.close();
    this.transcript?.close();
  }
}
