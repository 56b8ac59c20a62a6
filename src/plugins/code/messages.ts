/** What Hearth and the worker say to each other. */

export interface Limits {
  calls: number;
  seconds: number;
  mebibytes: number;
  characters: number;
}

export interface Program {
  source: string;
  /** The names of the tools. */
  tools: string[];
  /** A tool's name by the `spelling` of each name and alias that it has. */
  spellings: Map<string, string>;
  limits: Limits;
  /** `code` is the only tool that the model is shown. */
  alone: boolean;
  /** Shared memory, indexed by `STOP` and `BUSY`: a worker that computes reads no messages. */
  flags: Int32Array;
}

export const STOP = 0;
export const BUSY = 1;

/** Why a program did not finish. `syntax` and `names` are found before it runs. */
export interface Fault {
  phase: "syntax" | "names" | "run" | "limit";
  message: string;
  line?: number;
  hint?: string;
}

export type ToWorker = { type: "run"; program: Program } | { type: "result"; id: number; json: string };

export type FromWorker =
  /** `json` is the list of the function's arguments. */
  | { type: "call"; id: number; tool: string; json: string }
  | { type: "print"; text: string }
  | { type: "end"; fault?: Fault };

export function spelling(name: string): string {
  return name.toLowerCase().replace(/[^a-z0-9]/g, "");
}

const LIMIT_FAULTS: Record<keyof Limits, (limit: number) => [message: string, hint: string]> = {
  calls: (limit) => [`more than ${limit} tool calls`, "Do the rest in another program."],
  seconds: (limit) => [`more than ${limit} s of computing`, "Look for an endless loop; use bash for heavy work."],
  mebibytes: (limit) => [`more than ${limit} MiB of memory`, "Keep less data at once."],
  characters: (limit) => [`more than ${limit} characters of output`, "Return a summary or a part."],
};

export function limitFault(kind: keyof Limits, limits: Limits): Fault {
  const [message, hint] = LIMIT_FAULTS[kind](limits[kind]);
  return { phase: "limit", message, hint };
}
