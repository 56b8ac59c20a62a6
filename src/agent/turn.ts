import type { Effect, Situation, Verdict } from "../policy/effects.ts";
import type { Answer, Args, Call, CallRef, EntryKinds, Note, TurnSummary } from "../protocol/entries.ts";
import type { Input } from "../protocol/events.ts";
import type { Supervised } from "../workspace/processes.ts";
import type { Dialog } from "./dialog.ts";
import type { Chunk, Model, ModelRequest, RawCall } from "./model.ts";
import type { Thread } from "./thread.ts";
import type { CallResult, Tool, ToolContext, ToolOutput } from "./tool.ts";

/** Wraps a piece of work. It may change the context, call `next` any number of times, and change the outcome. */
export type Middleware<Context, Outcome> = (context: Context, next: (context: Context) => Outcome) => Outcome;

/** Runs `core` inside the middleware, the first being the outermost. */
export function compose<Context, Outcome>(
  middleware: readonly Middleware<Context, Outcome>[],
  core: (context: Context) => Outcome,
): (context: Context) => Outcome {
  return middleware.reduceRight<typeof core>((next, wrap) => (context) => wrap(context, next), core);
}

export interface RequestContext {
  turn: Turn;
  request: ModelRequest;
  signal: AbortSignal;
  /** `aside` is a question whose reply stays out of the conversation; `warm` only fills the engine's cache. */
  purpose: "step" | "aside" | "warm";
}

/** One attempt at a request, as it goes out. `model` is the turn's, or another that a plugin asks. */
export interface Sending extends RequestContext {
  model: Model;
}

/** A call that the policy has allowed and that is about to run. */
export interface CallContext extends Omit<ToolContext, "launch" | "ask"> {
  turn: Turn;
  ref: CallRef;
  tool: Tool;
  args: Args;
  effects: Effect[];
  /** It is not known to be read-only. */
  changes: boolean;
  /** As in its verdict. */
  targets?: string[];
  /** A person approved this very call. */
  byPerson: boolean;
  advice?: Advice;
}

/** `allow` approves what `--yes` would, and no more. `ask` and `deny` hold whatever the policy says. */
export type Advice = Pick<Verdict, "decision" | "reason">;

/** A repaired call before the policy sees it. Changed `args` are validated again. */
export interface Proposal extends Pick<CallContext, "turn" | "ref" | "tool" | "args" | "signal" | "advice"> {}

export interface ToolSearch {
  thread: Thread;
  /** Names that a call has used and that no tool has so far, or only an `unopened` one. */
  wanted: readonly string[];
  signal: AbortSignal;
}

/** A message of the user's on its way into the conversation. A wrapper that throws keeps it out. */
export interface Delivery {
  turn: Turn;
  input: Input;
}

/** The model's answer, or why there is none. */
export type Aside = { text: string; cutOff: boolean; failure?: undefined } | { text?: undefined; failure: string };

export interface Compaction {
  turn: Turn;
  /** `overflow`: the engine has refused the conversation, so it cannot be sent again as it is. */
  cause: "user" | "full" | "overflow";
  /** What the user wants kept. */
  hint?: string;
  /** The pinned notes, which the model is given again before the summary. */
  notes: Note[];
  /**
   * Puts a question at the end of the live conversation. It is told how many words a summary may have. Once a wrapper
   * has asked, the model is not asked for a summary as well: the wrapper passes one on, or a digest takes its place.
   */
  ask(question: (words: number) => string): Promise<Aside>;
  summary?: string;
}

/** A program that is about to start in the workspace. */
export interface Launch {
  turn: Turn;
  argv: readonly string[];
  env: Thread["env"];
  /** The call that starts it, if one does. */
  call?: CallContext;
  onOutput(chunk: Uint8Array): void;
}

/** What the tool itself is handed. */
export function toolContext(call: CallContext): ToolContext {
  const { turn, ref, args, signal } = call;
  const ask: ToolContext["ask"] = async (reason, form) => {
    const answer = await turn.ask?.(
      { call: ref, args, reason, form, preview: {}, grants: [], offersAuto: false },
      signal,
    );
    return answer?.decision === "once" ? answer.note : undefined;
  };
  return {
    ...call,
    ask: turn.ask && ask,
    launch: (argv, onOutput) => turn.kit.launch({ turn, argv, env: turn.thread.env, call, onOutput }),
  };
}

export interface StepOutcome {
  reply: EntryKinds["assistant"];
  /** In the order of the reply's calls. */
  results: CallResult[];
  /** Whether the turn goes on. */
  more: boolean;
}

/** The places where plugins wrap the loop, from the outside in. */
export interface Wrappers {
  message: Middleware<Delivery, Promise<void>>;
  /** Adds a thread's own tools or takes some away. It runs for each turn and step, so it answers from memory. */
  toolbox: Middleware<ToolSearch, Promise<ReadonlyMap<string, Tool>>>;
  /** The system text and listed tools, which are frozen at a thread's first message. */
  prompt: Middleware<Turn, Promise<EntryKinds["prompt"]>>;
  turn: Middleware<Turn, Promise<void>>;
  step: Middleware<Turn, Promise<StepOutcome>>;
  request: Middleware<RequestContext, AsyncIterable<Chunk>>;
  /** Inside `request`, and around every other request that holds the thread's text. */
  send: Middleware<Sending, AsyncIterable<Chunk>>;
  compact: Middleware<Compaction, Promise<void>>;
  /** Once for each call, and again for arguments that the user has edited. */
  propose: Middleware<Proposal, Promise<Pick<Proposal, "args" | "advice">>>;
  /** The policy. It may be asked about a call several times, so it has no effects. */
  judge: Middleware<CallContext & { situation: Situation }, Promise<Verdict>>;
  call: Middleware<CallContext, Promise<ToolOutput>>;
  process: Middleware<Launch, Promise<Supervised>>;
}

/** What the plugins give a turn to work with. */
export interface Kit {
  /** As `findTools` last found them. */
  tools: ReadonlyMap<string, Tool>;
  /** Brings `tools` up to date. Names that are about to be called let a plugin fetch tools that it does not know yet. */
  findTools(names?: readonly string[], byUser?: boolean): Promise<ReadonlyMap<string, Tool>>;
  /** Whether the plugins leave the model a tool of that name, be it known yet or not. */
  limit(): Promise<(tool: string) => boolean>;
  wrappers: { [Place in Exclude<keyof Wrappers, "process" | "toolbox">]: readonly Wrappers[Place][] };
  /** Starts a program under the supervisor, inside the `process` wrappers. */
  launch(request: Launch): Promise<Supervised>;
  /** Notes with a topic, checked as each turn starts and appended when their text has changed. */
  notes(thread: Thread, model: Model): Promise<Note[]>;
  /** Mends a call's name and arguments, and validates them. Any id is the caller's to set. */
  repair(call: RawCall, tools: ReadonlyMap<string, Tool>): Omit<Call, "id">;
}

/** One user message and all the work that it causes. Plugins key their per-turn state on this object. */
export interface Turn {
  readonly thread: Thread;
  readonly model: Model;
  readonly kit: Kit;
  readonly signal: AbortSignal;
  /** Counted as the turn goes, for its receipt. */
  readonly tally: Pick<TurnSummary, "text" | "steps" | "refused" | "usage">;
  /** The mode and rules as they are now. */
  situation(): Promise<Situation>;
  /** Asks a person. Absent when there is nobody to ask. */
  ask?(question: EntryKinds["question"], signal: AbortSignal): Promise<Answer>;
  /** For what Hearth itself has to ask or report, such as the loading of a model. */
  readonly dialog: Dialog;
  /** Says that the user, or a hook of theirs, wants no more turns. Only there when one would follow, as in a goal. */
  makeLast?(reason: string): void;
  /** Appends the steering messages that have arrived, and the notes too if there is a next step. True if there is. */
  takeInput(more: boolean): Promise<boolean>;
}
