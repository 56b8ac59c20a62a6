import type { Answer, Choice } from "../protocol/entries.ts";
import type { Progress } from "../protocol/events.ts";

/** How long work of Hearth's own talks to whoever asked for it, in a thread or on the command line. */
export interface Dialog {
  signal: AbortSignal;
  progress(progress: Progress): void;
  warn(text: string): void;
  /** The option that a person picked; undefined when they backed out. Absent when there is nobody to ask. */
  choose?(choice: Choice): Promise<string | undefined>;
  /** The same with the whole answer, which only a thread can give. */
  review?(choice: Choice): Promise<Answer>;
}
