import type { Host, SubcommandRow } from "../../protocol/methods.ts";
import type { CommandLine } from "./flags.ts";

/** `data` is printed with `--json`, else `text`. */
export interface Outcome {
  data: unknown;
  text: string;
  remark?: string;
  failed?: boolean;
  stopped?: boolean;
}

export interface Subcommand extends SubcommandRow {
  /** Returns nothing when it has printed for itself. */
  run(words: string[], context: CommandLine & { host: Host; cwd: string }): Promise<Outcome | undefined>;
}
