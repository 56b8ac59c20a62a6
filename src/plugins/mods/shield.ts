import type { Chunk, Model } from "../../agent/model.ts";
import type { Tool } from "../../agent/tool.ts";
import type { Turn } from "../../agent/turn.ts";
import { HearthError, toFailure } from "../../protocol/errors.ts";
import { oneLine } from "../../protocol/text.ts";
import type { Command, Contribution } from "../../sdk/plugin.ts";
import type { Mod } from "./contract.ts";
import { expectShape, PLACES, type Place, TOOL_OUTPUT } from "./places.ts";
import { sourcesOf } from "./sources.ts";

type Fn = (...args: unknown[]) => unknown;
type Next = (context: unknown) => unknown;

const mapValues = <Value>(from: object, change: (value: Value, key: string) => unknown): Record<string, unknown> =>
  Object.fromEntries(Object.entries(from).map(([key, value]) => [key, change(value, key)]));

async function* watched(chunks: () => unknown, onError: (error: unknown) => unknown): AsyncIterable<Chunk> {
  try {
    yield* (await chunks()) as AsyncIterable<Chunk>;
  } catch (error) {
    throw onError(error);
  }
}

/** The message, with the line where a syntax error or the stack names one. */
function describe(error: unknown, file: string): string {
  const first = error instanceof AggregateError ? (error.errors[0] ?? error) : error;
  const { position, stack } = Object(first) as { position?: { file: string; line: number }; stack?: string };
  const line = position?.file === file ? position.line : /^\d+/.exec(String(stack).split(`${file}:`)[1] ?? "")?.[0];
  return oneLine(toFailure(first).message, 500).replace(/\.$/, "") + (line ? ` (line ${line})` : "");
}

/** Stands between Hearth and one mod, so that whatever fails in it is named with its file. */
export class Shield {
  constructor(
    readonly mod: Mod,
    private readonly warn: (text: string) => void,
  ) {}

  /** Records a failure, and gives the error that names it. */
  failure(where: string, error: unknown): HearthError {
    const what = `failed ${where}: ${describe(error, this.mod.file)}.`;
    this.mod.failures.set(where, what);
    return new HearthError("mod", `The mod ${this.mod.file} ${what}`);
  }

  /** Whether an error that nothing caught was thrown in this mod's files. It is then named. */
  claims(error: unknown): boolean {
    const files = [...sourcesOf(this.mod.file).texts.keys()];
    const own = error instanceof Error && files.some((file) => error.stack?.includes(`${file}:`));
    if (own) this.goOnWithout("the background", error);
    return own;
  }

  contribution(given: Contribution): Contribution {
    return mapValues<unknown>(given, (value, key) => {
      const place = PLACES[key as keyof Contribution];
      if (!value) return undefined;
      if (key === "tools") return (value as Tool[]).map((tool) => this.tool(tool));
      if (key === "resident") return this.functionsOf(value as object, key);
      if (Array.isArray(value)) return value.map((item) => this.functionsOf(item, item.name ?? item.group));
      if (typeof value !== "function") return mapValues<object>(value, (item, name) => this.functionsOf(item, name));
      const own = value.bind(given);
      if (key === "request" || key === "send") return this.request(key, own);
      return place.form === "wraps" ? this.wrapper(key, place, own) : this.runner(key, place, own);
    });
  }

  /** A copy whose functions name the mod when they throw. */
  functionsOf<Item extends object>(item: Item, name: string): Item {
    const fail = (error: unknown): never => {
      throw this.named(`in ${name}`, error);
    };
    return mapValues<unknown>(item, (value) => {
      if (typeof value !== "function") return value;
      return (...args: unknown[]) => {
        try {
          const result = value.apply(item, args);
          return result instanceof Promise ? result.catch(fail) : result;
        } catch (error) {
          return fail(error);
        }
      };
    }) as Item;
  }

  /** A `HearthError` is thrown on purpose, and says what it should. */
  private named(where: string, error: unknown): unknown {
    const meant = error instanceof HearthError || (error as Error | undefined)?.name === "AbortError";
    return meant ? error : this.failure(where, error);
  }

  private goOnWithout(key: string, error: unknown): void {
    const before = this.mod.failures.get(`in ${key}`);
    const { message } = this.failure(`in ${key}`, error);
    if (!before) this.warn(`${message} Going on without that.`);
  }

  private tool(tool: Tool): Tool {
    const run: Tool["run"] = async (input, context) => {
      const output = await tool.run(input, context);
      expectShape(TOOL_OUTPUT, output, "result");
      return output;
    };
    const aliases = tool.aliases && this.functionsOf(tool.aliases, tool.name);
    return this.functionsOf({ ...tool, aliases, run }, tool.name);
  }

  private model(model: Model): Model {
    return {
      info: model.info,
      mayWarm: () => model.mayWarm(),
      stream: (request, signal) =>
        watched(
          () => model.stream(request, signal),
          (error) => this.named("in its model", error),
        ),
    };
  }

  /** Shields the code that a result brings with it. `inner` is what the rest of Hearth gave the mod. */
  private adopt(key: string, result: unknown, inner?: unknown): unknown {
    if (result === inner) return result;
    if (key === "connect") return this.model(result as Model);
    if (key === "findCommands") return (result as Command[]).map((command) => this.functionsOf(command, command.name));
    if (key !== "toolbox") return result;
    const known = inner as ReadonlyMap<string, Tool> | undefined;
    const tools = [...(result as ReadonlyMap<string, Tool>)];
    return new Map(tools.map(([name, tool]) => [name, known?.get(name) === tool ? tool : this.tool(tool)]));
  }

  private runner(key: string, { guards, gives, otherwise }: Place, own: Fn): Fn {
    return async (...args) => {
      try {
        const result = await own(...args);
        if (gives) expectShape(gives, result, "result");
        return this.adopt(key, result);
      } catch (error) {
        if (guards) throw this.named(`in ${key}`, error);
        if (!(args[0] as Partial<Turn> | undefined)?.signal?.aborted) this.goOnWithout(key, error);
        return otherwise;
      }
    };
  }

  private wrapper(key: string, { guards, gives }: Place, own: Fn): (context: unknown, next: Next) => Promise<unknown> {
    return async (context, next) => {
      let inner: Promise<unknown> | undefined;
      let given: unknown;
      const theirs = new Set<unknown>();
      try {
        const result = await own(context, (changed: unknown = context) => {
          inner = Promise.try(next, changed);
          inner.then(
            (outcome) => (given = outcome),
            (error: unknown) => theirs.add(error),
          );
          return inner;
        });
        // Work that the mod started and forgot to wait for must not outlive its place.
        await inner?.catch(() => {});
        if (gives) expectShape(gives, result, "result");
        return this.adopt(key, result, given);
      } catch (error) {
        const { signal = (context as { turn?: Turn }).turn?.signal } = context as Partial<Turn>;
        if (theirs.has(error) || error instanceof HearthError || signal?.aborted) throw error;
        const ran = key === "call" && (await inner?.catch(() => {}));
        if (guards) throw this.failure(ran ? "after the call had run" : `in ${key}`, error);
        this.goOnWithout(key, error);
        // What has been done is not done again.
        return inner ?? next(context);
      }
    };
  }

  private request(key: string, own: Fn): (context: unknown, next: Next) => AsyncIterable<Chunk> {
    return (context, next) => {
      const theirs = new Set<unknown>();
      const inner = (changed: unknown = context): AsyncIterable<Chunk> =>
        watched(
          () => next(changed),
          (error) => theirs.add(error) && error,
        );
      return watched(
        () => own(context, inner),
        (error) => (theirs.has(error) ? error : this.named(`in ${key}`, error)),
      );
    };
  }
}
