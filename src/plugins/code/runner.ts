import type { Tool, ToolContext, ToolOutput } from "../../agent/tool.ts";
import type { Args } from "../../protocol/entries.ts";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import { isMarked, unmarked } from "../../sdk/outside.ts";
import { isAlone } from "./alone.ts";
import {
  BUSY,
  type Fault,
  type FromWorker,
  limitFault,
  type Program,
  STOP,
  spelling,
  type ToWorker,
} from "./messages.ts";
import { type Made, report } from "./report.ts";

/** Results of nested calls stay out of the window; this is a few megabytes of text. */
const NESTED_BUDGET = 1_000_000;
const MOST_AT_ONCE = 16;
const SAMPLE_MS = 100;
/** The compiled program holds the worker under its path from src. */
const WORKER = import.meta.path.startsWith("/$bunfs/")
  ? "./plugins/code/worker.ts"
  : new URL("./worker.ts", import.meta.url).href;

interface Outcome {
  printed: string;
  made: Made[];
  fault?: Fault;
  /** The worker ended the program itself, and within its limits, so it is idle and has not grown. */
  reusable: boolean;
}

/** A name such as `mcp__server__get-sum`, whose tool may have to be fetched first. */
const QUALIFIED = /(?<![\w-])[a-z\d]+__[\w-]+/gi;

function programFor(source: string, { tools, thread }: ToolContext): Program {
  const callable = [...tools.values()].filter(({ name }) => name !== "code");
  const aliases = callable.flatMap(({ name, aliases }) => (aliases?.tool ?? []).map((alias) => [alias, name] as const));
  const names = callable.map(({ name }) => [name, name] as const);
  const { codeCalls: calls, codeSeconds: seconds, codeMemory: mebibytes, codeOutput: characters } = thread.settings;
  return {
    source,
    tools: callable.map(({ name }) => name),
    spellings: new Map([...aliases, ...names].map(([written, name]) => [spelling(written), name])),
    limits: { calls, seconds, mebibytes, characters },
    alone: isAlone(thread),
    flags: new Int32Array(new SharedArrayBuffer(8)),
  };
}

/** `tools.read("a.txt")` is taken too: plain values fill the arguments in the order of the tool's example. */
function namedArgs(values: unknown[], tool: Tool | undefined): Args {
  const names = Object.keys(tool?.example ?? {});
  const parts = values.map((value, index) =>
    typeof value === "object" && !Array.isArray(value) ? value : { [names[index] ?? index]: value },
  );
  return Object.assign({}, ...parts);
}

/** Runs a program to its end, and then waits for the calls that it left under way, which are cancelled. */
async function converse(worker: Worker, program: Program, context: ToolContext): Promise<Outcome> {
  const send = (message: ToWorker): void => worker.postMessage(message);
  const ended = Promise.withResolvers<Fault | undefined>();
  const over = new AbortController();
  const calls: Promise<Made>[] = [];
  let printed = "";
  let reusable = false;

  async function call({ id, tool, json }: Extract<FromWorker, { type: "call" }>): Promise<Made> {
    const args = namedArgs(JSON.parse(json), context.tools.get(tool));
    const result = await context.call(tool, args, { budget: NESTED_BUDGET, signal: over.signal });
    const { call, status, text, exact, data = {}, artifact } = result;
    const truncated = Boolean(artifact || data.truncated || data.next);
    const given = { status, text: exact ?? unmarked(text), data: data.structured ?? data, truncated };
    if (!over.signal.aborted) send({ type: "result", id, json: JSON.stringify(given) });
    return { call, status, outside: isMarked(text) };
  }

  const fail = (message: string): void => ended.resolve({ phase: "run", message });
  worker.onerror = ({ message }) => fail(message);
  worker.onmessage = ({ data }: MessageEvent<FromWorker>) => {
    if (data.type === "end") {
      reusable = data.fault?.phase !== "limit";
      return ended.resolve(data.fault);
    }
    if (data.type === "print") {
      printed += data.text;
      return context.output(data.text);
    }
    calls.push(call(data));
    calls.at(-1)?.catch((error) => fail(toFailure(error).message));
  };
  const interrupt = (): void => fail("the user interrupted the program");
  context.signal.addEventListener("abort", interrupt);
  // QuickJS minds the time itself, except inside some of its built-in functions.
  let busyMs = 0;
  const sampler = setInterval(() => {
    busyMs += Atomics.load(program.flags, BUSY) * SAMPLE_MS;
    if (busyMs > (program.limits.seconds + 1) * 1000) ended.resolve(limitFault("seconds", program.limits));
  }, SAMPLE_MS);

  send({ type: "run", program });
  const fault = await ended.promise;
  Atomics.store(program.flags, STOP, 1);
  clearInterval(sampler);
  context.signal.removeEventListener("abort", interrupt);
  worker.onmessage = null;
  over.abort();
  return { printed, fault, reusable, made: await Promise.all(calls) };
}

/** Runs programs, each in a worker of its own, and keeps one worker for the next. */
export class Runner {
  private idle?: Worker;
  private running = 0;

  async run(source: string, given: ToolContext): Promise<ToolOutput> {
    const context = { ...given, tools: await given.findTools([...new Set(source.match(QUALIFIED))]) };
    context.signal.throwIfAborted();
    if (this.running >= MOST_AT_ONCE) throw new HearthError("limit", `${MOST_AT_ONCE} programs are running already.`);
    const worker = this.idle ?? new Worker(WORKER, { ref: false, env: {} });
    this.idle = undefined;
    this.running++;
    let reusable = false;
    try {
      const program = programFor(source, context);
      const outcome = await converse(worker, program, context);
      reusable = outcome.reusable;
      return report(program, outcome, context.budget);
    } finally {
      this.running--;
      if (reusable && !this.idle) this.idle = worker;
      else worker.terminate();
    }
  }

  close(): void {
    this.idle?.terminate();
    this.idle = undefined;
  }
}
