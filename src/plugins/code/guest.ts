/** What the worker hands to the guest. Only text and numbers cross. */
export interface Outside {
  /** Starts a call and returns its id, or else why not, as JSON of `Uncaught`. */
  call(tool: string, json: string): number | string;
  print(text: string): void;
}

export interface Guest {
  start(program: () => Promise<unknown>): void;
  settle(id: number, json: string): void;
  rejection(promise: Promise<unknown>, reason: unknown, handled: boolean): void;
  /** Called when the program has nothing left to run and no call is under way. True when there is more to run. */
  conclude(): boolean;
  /** The first error that nothing caught, as JSON of `Uncaught`; else empty. */
  uncaught(): string;
}

export interface Uncaught {
  message: string;
  stack?: string;
  hint?: string;
}

/** Runs inside QuickJS, from its own source text, so it can use nothing outside itself. */
export function guest(call: Outside["call"], print: Outside["print"], toolNames: string): Guest {
  const waiting = new Map<number, (json: string) => void>();
  const unhandled = new Map<Promise<unknown>, unknown>();
  const resolved = new WeakMap<Promise<unknown>, unknown>();
  let returned: { value: unknown } | undefined;
  let concluded = false;

  /** A promise anywhere in the values is waited for, which makes a forgotten `await` harmless here. */
  function log(...values: unknown[]): void {
    const missing: Promise<unknown>[] = [];
    const plain = (_key: string, value: unknown): unknown => {
      if (value instanceof Promise) {
        if (resolved.has(value)) return plain("", resolved.get(value));
        return missing.push(value.then((result) => void resolved.set(value, result)));
      }
      if (value instanceof Map) return Object.fromEntries(value);
      if (value instanceof Set) return [...value];
      return value instanceof Error || value instanceof RegExp || typeof value === "bigint" ? String(value) : value;
    };
    const texts = values.map((value) => {
      const shown = plain("", value);
      return typeof shown === "object" ? JSON.stringify(shown, plain) : String(shown);
    });
    if (missing.length) void Promise.all(missing).then(() => log(...values));
    else print(texts.join(" "));
  }

  function forgotAwait(): never {
    throw Object.assign(new Error("a tool's result was used before it arrived"), {
      hint: "Put await before the call: (await tools.read({path})).text.",
    });
  }
  /** The prototype of a call's promise: it has what any promise has, and all else is taken for a part of the result. */
  const tripwire = new Proxy(Object.create(Promise.prototype), {
    get(target, name, receiver) {
      const isUse =
        typeof name === "string" ? name !== "toJSON" : name === Symbol.toPrimitive || name === Symbol.iterator;
      return isUse && !(name in target) ? forgotAwait() : Reflect.get(target, name, receiver);
    },
  });

  function callTool(name: string, args: unknown[]): Promise<unknown> {
    // Made now, while the stack still holds the line of the call.
    const error = new Error();
    const id = call(name, JSON.stringify(args));
    if (typeof id === "string") throw Object.assign(error, JSON.parse(id));
    const promise = new Promise((resolve, reject) => {
      waiting.set(id, (json) => {
        const { status, ...result } = JSON.parse(json);
        if (status === "ok") return resolve(Object.defineProperty(result, "toString", { value: () => result.text }));
        const message = `tools.${name} ${status === "error" ? "failed" : `was ${status}`}: ${result.text.replace(/^Refused: /, "")}`;
        const hint = status === "error" ? "Use try/catch to go on after a call that fails." : undefined;
        reject(Object.assign(error, result, { message, status, hint }));
      });
    });
    return Object.setPrototypeOf(promise, tripwire);
  }

  const bind =
    (name: string) =>
    (...args: unknown[]): Promise<unknown> =>
      callTool(name, args);
  const listed = Object.fromEntries((JSON.parse(toolNames) as string[]).map((name) => [name, bind(name)]));
  const tools = new Proxy(listed, {
    get: (target, name) =>
      typeof name === "symbol" || name in target || name === "then" || name === "toJSON"
        ? Reflect.get(target, name)
        : bind(name),
  });
  const console = { log, info: log, warn: log, error: log, debug: log, dir: log, table: log };
  Object.assign(globalThis, { tools, console, print: log });

  return {
    start(program) {
      void program().then((value) => {
        returned = { value };
      });
    },
    settle(id, json) {
      waiting.get(id)?.(json);
      waiting.delete(id);
    },
    rejection(promise, reason, handled) {
      if (handled) unhandled.delete(promise);
      else unhandled.set(promise, reason);
    },
    conclude() {
      if (!returned) throw new Error("the program waits for a promise that nothing will resolve");
      if (concluded || returned.value === undefined) return false;
      concluded = true;
      log(returned.value);
      return true;
    },
    uncaught() {
      for (const reason of unhandled.values()) {
        if (!(reason instanceof Error)) return JSON.stringify({ message: `uncaught ${JSON.stringify(reason)}` });
        const { name, message, stack, hint } = reason as Error & Uncaught;
        return JSON.stringify({ message: name === "Error" ? message : `${name}: ${message}`, stack, hint });
      }
      return "";
    },
  };
}
