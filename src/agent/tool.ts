import type * as z from "zod/mini";
import type { Effect } from "../policy/effects.ts";
import type {
  Args,
  EntryKinds,
  Form,
  Image,
  JsonSchema,
  Preview,
  ResultData,
  ResultStatus,
} from "../protocol/entries.ts";
import type { Supervised } from "../workspace/processes.ts";
import type { ModelInfo } from "./model.ts";
import type { Thread } from "./thread.ts";

export interface ToolOutput {
  /** For the model. The gate cleans it, and keeps it as an artifact when it is over the budget. */
  text: string;
  /** The same before any cleaning or marking, for a program that may write it back. It is not stored. */
  exact?: string;
  data?: ResultData;
  images?: Image[];
  /** It ran and went wrong, as a command with a non-zero exit does. To fail with only a message, throw. */
  failed?: boolean;
  /** How it failed, for a call that was handed to another gate. */
  verdict?: Exclude<ResultStatus, "ok">;
  /** Set by a tool that has saved its whole output itself, and bounded `text` itself. */
  artifact?: string;
}

export type CallResult = EntryKinds["result"] & Pick<ToolOutput, "exact">;

export interface ToolContext {
  thread: Thread;
  model: ModelInfo;
  /** Aborts when the turn is interrupted. A tool must then return or throw at once. */
  signal: AbortSignal;
  /** How many tokens the result's text may take. */
  budget: number;
  /** Every tool that can be called, listed to the model or not. */
  tools: ReadonlyMap<string, Tool>;
  /** The same, after plugins have had the chance to fetch the tools with these names. */
  findTools(wanted: readonly string[]): Promise<ReadonlyMap<string, Tool>>;
  /** Shows live output on the call's card. */
  output(text: string): void;
  /** Starts a program in the workspace: supervised, and confined unless a person approved this call. */
  launch(argv: readonly string[], onOutput: (chunk: Uint8Array) => void): Promise<Supervised>;
  /** Puts a question to the user; undefined is no answer. Absent when there is nobody to ask. */
  ask?(question: string, form: Form): Promise<string | undefined>;
  /** Makes a nested call through the whole gate. A failed or refused call is a result, not an exception. */
  call(name: string, args: Args | string, options?: { budget?: number; signal?: AbortSignal }): Promise<CallResult>;
}

export interface Tool<Input = Args> {
  name: string;
  /** Every word of a listed tool's description and schema is prefilled in every thread. */
  description: string;
  /** Shown to the model in every request. The others are reached through `use`. */
  listed?: boolean;
  /** It stands for a group, `NAME__*`, whose tools are not known until `findTools` is given its name. */
  unopened?: boolean;
  /** Another program carries its calls out, so the sandbox confines none of them. */
  foreign?: boolean;
  /** Flat objects work best with small models. Calls are repaired and validated against it before the rest is used. */
  input: z.ZodMiniType<Input>;
  /** What the model is shown and calls are repaired by, for a tool that comes with a JSON Schema. */
  schema?: JsonSchema;
  /** Correct arguments, quoted to a model that got them wrong. */
  example: Input;
  /** Names that models learned elsewhere, for the tool and for each argument. Case and separators are ignored. */
  aliases?: {
    tool?: string[];
    args?: Record<string, string[]>;
    /** Turns a shape learned elsewhere into this tool's, before validation. `called` is the name that the model used. */
    reshape?(args: Args, called: string): Args;
  };
  /** Mends valid arguments of the model's by what is in the workspace, before they are stored, judged or shown. */
  anchor?(input: Input, thread: Thread): Input;
  /** A few words for the card, such as the path. */
  title(input: Input): string;
  effects(input: Input, thread: Thread): Effect[];
  /** It may run beside other calls, though it is not read-only. `inner` says the same of a call that it would make. */
  overlaps?(input: Input, inner: (name: string, args: Args) => boolean): boolean;
  /** What a person is shown before approving. It throws when the call cannot work, so nobody is asked in vain. */
  preview?(input: Input, context: ToolContext): Promise<Preview>;
  run(input: Input, context: ToolContext): Promise<ToolOutput>;
}

/** Infers the input type from the schema, then erases it so that tools fit in one list. */
export function defineTool<Input>(tool: Tool<Input>): Tool {
  return tool as unknown as Tool;
}
