// What a server sends is not trusted: it has the shape that a face draws, and holds no control characters.
import * as z from "zod/mini";
import { MODES } from "../protocol/entries.ts";
import { HearthError, toFailure } from "../protocol/errors.ts";
import type { Event } from "../protocol/events.ts";
import type { Host, MethodName } from "../protocol/methods.ts";
import { cleanText, printable } from "../protocol/text.ts";

const { object, array, optional } = z;
const text = z.string();
const texts = array(text);
const number = z.number();
const some = { text: optional(text), number: optional(number) };
const values = z.record(text, z.unknown());
const id = text.check(z.regex(/^\w{1,64}$/));
const mode = z.enum(MODES);
const level = z.enum(["info", "warning"]);
const failure = object({ code: text, message: text });
const usage = object({ input: number, cached: number, output: number, cost: some.number, costAtLeast: some.number });
const place = object({ away: array(text), via: some.text });
const images = optional(array(object({ mime: text, base64: text })));
const call = object({ id: text, tool: text, title: text, parent: some.text });
const from = optional(object({ title: text }));
const inputs = array(object({ key: text, text }));
const info = object({ id, title: text, cwd: text, updated: number });
const windowUse = object({ window: number, used: number, parts: array(object({ name: text, tokens: number })) });
const labelled = { label: text, detail: some.text, command: some.text, disabled: some.text };

/** The data of the entries that faces read. They pass over the other kinds. */
const ENTRIES = new Map<string, z.ZodMiniType>(
  Object.entries({
    mode: object({ mode }),
    model: object({ id: text }),
    options: object({ values }),
    user: object({ text, images }),
    assistant: object({
      text,
      reasoning: some.text,
      calls: array(values),
      usage: optional(usage),
      timings: optional(object({ tokensPerSecond: some.number })),
    }),
    question: object({
      call,
      args: values,
      reason: text,
      preview: object({ diff: some.text, command: some.text }),
      grants: texts,
      form: optional(object({ choices: texts })),
      from,
    }),
    choice: object({ title: text, text, options: texts, from }),
    route: object({ usage }),
    intent: object({ call, args: values }),
    result: object({
      call,
      status: z.enum(["ok", "error", "refused", "cancelled", "unknown"]),
      text,
      images,
      artifact: some.text,
      ms: number,
      data: optional(
        object({
          diff: some.text,
          summary: some.text,
          refusal: some.text,
          exitCode: some.number,
          childUsage: optional(usage),
          todos: optional(array(object({ text, state: z.enum(["open", "doing", "done"]) }))),
        }),
      ),
    }),
    resolution: object({ outcome: z.enum(["done", "not-done"]), note: some.text }),
    compaction: object({ summary: text, tokensBefore: number, tokensAfter: number, usage: optional(usage) }),
    notice: object({ level, text }),
    end: object({ status: text, text, usage, error: optional(failure) }),
  }),
);

const fits = (schema: z.ZodMiniType | undefined, value: unknown): boolean => schema?.safeParse(value).success ?? true;

const entry = object({ id: text, parent: z.nullable(text), seq: number, time: number, kind: text, data: values }).check(
  z.refine(({ kind, data }) => fits(ENTRIES.get(kind), data)),
);

const activity = z.union([
  object({
    phase: z.enum(["idle", "connecting", "queued", "waiting", "warming", "compacting", "checking", "calling"]),
  }),
  object({ phase: z.literal("prefill"), done: number, total: number, ms: number }),
  object({ phase: z.literal("working"), label: text, done: some.number, total: some.number }),
  object({ phase: z.literal("retrying"), attempt: number, delayMs: number, reason: text }),
]);

const EVENTS = new Map<unknown, z.ZodMiniType>(
  Object.entries({
    entry: object({ entry }),
    text: object({ text }),
    reasoning: object({ text }),
    draft: object({ text, reasoning: text }),
    output: object({ call: text, text }),
    activity: object({ activity }),
    inbox: object({ inputs }),
    window: object({ model: text, use: windowUse }),
    status: object({
      status: object({
        topic: text,
        label: some.text,
        hints: optional(texts),
        place: optional(place),
        spent: optional(usage),
      }),
    }),
    title: object({ title: text }),
    branch: object({ entries: array(entry) }),
    failure: object({ error: failure }),
    toast: object({ level, text }),
  }),
);

const formRow = object({
  ...labelled,
  value: some.text,
  placeholder: some.text,
  help: some.text,
  expects: some.text,
  choices: optional(array(object({ ...labelled, value: text }))),
});

/** The results that are kept and drawn later. A wrong one of the others fails the command that asked for it. */
const RESULTS: Partial<Record<MethodName, z.ZodMiniType>> = {
  "thread.open": object({
    info,
    mode,
    settings: values,
    untrusted: array(object({ file: text, text })),
    unresolved: array(object({ id: text, call })),
  }),
  "thread.read": object({ info, entries: array(entry) }),
  "thread.list": array(info),
  "thread.connect": object({ id: text }),
  "thread.recall": texts,
  "thread.withdraw": inputs,
  "thread.window": windowUse,
  "files.find": texts,
  "versions.list": array(object({ entry: text })),
  "inspector.tabs": texts,
  "inspector.read": z.union([object({ text }), object({ columns: texts, rows: array(texts), empty: text })]),
  "command.list": array(object({ name: text, hint: some.text, summary: text })),
  "command.run": object({
    text: some.text,
    markdown: some.text,
    send: some.text,
    diff: some.text,
    draft: some.text,
    choices: optional(array(object(labelled))),
    cancel: optional(object({ label: text, command: text })),
    form: optional(object({ title: text, reload: text, tabs: array(object({ name: text, rows: array(formRow) })) })),
  }),
};

/** Carriage returns stay, since they are part of files and diffs. Faces spell them out where they show them. */
const spelled = (given: string): string => given.replace(/[^\r]+/g, printable);

function defused<Value>(value: Value): Value {
  if (typeof value === "string") return spelled(value) as Value;
  if (typeof value !== "object" || !value) return value;
  if (Array.isArray(value)) return value.map(defused) as Value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [spelled(key), defused(inner)])) as Value;
}

function checkedEvent(event: Event, thread: string): Event | undefined {
  try {
    const schema = EVENTS.get(event.type);
    if (!schema || event.thread !== thread || !fits(schema, event)) return undefined;
    return defused(event.type === "output" ? { ...event, text: cleanText(event.text) } : event);
  } catch {
    // It is no object, or is nested too deeply.
    return undefined;
  }
}

function rethrow(error: unknown): never {
  const { code, message } = toFailure(error);
  throw new HearthError(spelled(code), spelled(String(message)));
}

/** The server's calls and streams. A malformed event is dropped, and a malformed result is an error. */
export function checked(server: Host): Pick<Host, "call" | "follow"> {
  return {
    async call(name, params) {
      const result = await server.call(name, params).catch(rethrow);
      if (fits(RESULTS[name], result)) return defused(result);
      throw new HearthError("bad_reply", `The server's answer to ${name} is not what Hearth sends.`);
    },
    follow(thread, listener, position) {
      const pass = (given: Event): void => {
        const event = checkedEvent(given, thread);
        if (event) listener(event);
      };
      return server.follow(thread, pass, position).catch(rethrow);
    },
  };
}
